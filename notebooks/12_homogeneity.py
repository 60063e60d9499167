# %% [markdown]
# # 12. Homogeneity and correlation
#
# We now have three measures of a scenario: how often the allies win (**performance**), how varied
# the rewards are (**entropy**), and how hard the intent is to read (**interference**). Kim et al.
# ask what moves them. Their candidate is *homogeneity*, which here means how alike the two opposing
# sides are; its opposite is *heterogeneity*. They conclude that the more the sides differ, the
# higher all three measures rise, and that interference helps performance in some scenarios and
# harms it in others.
#
# This chapter follows their analysis step by step, filling in what the paper leaves open, and takes
# each result at face value. [The next](13_controls.ipynb) asks what else could have produced it. As
# you read, try to get there first.
#
# **In this chapter you will**
#
# - sort the 144 scenarios into groups by how alike their sides are;
# - compare performance, entropy and interference across the groups;
# - compute correlations and read their p-values;
# - split each group into a "positive" and a "negative" subgroup, as the paper does.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper
seed: int = 0
peak: float = 100.0  # the size of the reward targets
memory: int = 0  # earlier steps that a node of the graph remembers
bins: int = 10  # for the entropy
folds: int = None  # None: the preset's
trees: int = None  # in each forest; None: the preset's
cap: float = 100.0  # the largest interference

# %%
import numpy as np
import pandas as pd
import seaborn as sns
from scipy.stats import zscore

from swarmlens import page
from swarmlens.book.kim.correlation import agree, correlations
from swarmlens.book.kim.entropy import entropy
from swarmlens.book.kim.graphs import all_graphs
from swarmlens.book.kim.groups import G_GROUPS, H_GROUPS, h_group, members
from swarmlens.book.kim.heldout import TARGETS, Folds, by_fold, held_out
from swarmlens.book.kim.printed import THEIR_CORRELATIONS, THEIR_GROUPS
from swarmlens.book.presets import by_preset
from swarmlens.intent.interference import interference
from swarmlens.plots import charts, theme

graphs = all_graphs(preset, seed, peak, memory)
if folds is None:
    folds = by_preset(preset, smoke=2, standard=2, paper=5)
if trees is None:
    trees = by_preset(preset, smoke=3, standard=15, paper=30)

# %% [markdown]
# ## Eight groups
#
# Two sides can share a strategy or not, and share a style or not. Asking one question at a time
# gives the G groups. Asking both gives the H groups, from mirror matches (H1) to sides with nothing
# in common (H4).
#
# | | same style (G3) | different styles (G4) |
# |---|---|---|
# | **same strategy (G1)** | H1 | H2 |
# | **different strategies (G2)** | H3 | H4 |
#
# You can count them by hand. Of the 16 pairs of strategies 4 are alike, and of the 9 pairs of
# styles 3 are alike. So H1 has $4 \times 3 = 12$ scenarios, and H4 has $12 \times 6 = 72$.

# %%
page.show(members)

# %%
sizes = members(graphs.table.drop_duplicates("scenario")).sum()
page.table(sizes.to_frame("scenarios").T, "The groups are far from equal in size.")

# %% [markdown]
# ## One likeness at a time
#
# The first experiment repeats that of [chapter 11](11_predictability.ipynb) inside each G group: a
# forest sees only that group's graphs, and learns the same four targets. If like sides interfere
# less, G1 should be easier than G2, and G3 easier than G4.


# %%
def forest_within(group, targets):
    """The held-out answers of a forest that sees one group's graphs and no others."""
    inside = members(graphs.table)[group]
    given = graphs.lers[inside], graphs.table[inside], targets
    return held_out("random forest", *given, Folds(folds, folds), seed, trees)


within = pd.concat({g: by_fold(forest_within(g, TARGETS)) for g in G_GROUPS})
accuracy = within.groupby(level=0).mean().T
inverse = within.apply(interference, cap=cap).groupby(level=0).mean().T
page.say(f"""The paper gives no forest size for its groups. Every forest in this chapter has
    {trees} trees and is scored on {folds} folds, which keeps the many fits quick.
    Compare these accuracies with each other, not with those of chapter 11's forest.""")

# %%
for table, name in ((accuracy, "accuracy"), (inverse, "interference")):
    panels = {
        "same or mixed strategy": table[["G1", "G2"]],
        "same or mixed style": table[["G3", "G4"]],
    }
    page.figure(
        charts.heatmaps(panels, name, digits=2, size=(5.2, 2.1)),
        f"Mean {name} within each G group. Answers Kim's Figures 9 (left) and 10 (right).",
        alt=f"Two small heatmaps of {name} by target, for G1 and G2 and for G3 and G4.",
    )

# %%
assert accuracy.G1.ally_strategy == accuracy.G1.enemy_strategy
assert accuracy.G3.ally_style == accuracy.G3.enemy_style
g = inverse.mean()
page.record(g2_over_g1=g.G2 - g.G1, g4_over_g3=g.G4 - g.G3)
page.say(f"""
    Mean interference is **{g.G1:.2f}** in G1 against **{g.G2:.2f}** in G2 (the paper: 1.84 and
    2.00), and **{g.G3:.2f}** in G3 against **{g.G4:.2f}** in G4 (1.84 and 1.98).
""")

# %% [markdown]
# There is a simple reason to expect less interference between like sides. In G1 the allies'
# strategy *is* the enemy's, so all 100 drones are witnesses to one answer, where in G2 only 50 are.
# In G1 the two strategy targets are also the same question, which is why their cells match. The
# same goes for style in G3.
#
# ## From mirror matches to strangers
#
# For the H groups we look at all three measures. Performance and entropy need no learning: each
# graph has its count of allied wins and its entropy, which we standardise over all graphs. Blue is
# above average and red below. A solid red row of performance is a scenario that the allies almost
# never win.

# %%
rows = graphs.table.assign(
    graph=graphs.table.groupby("scenario").cumcount(),
    group=h_group(graphs.table),
    entropy=entropy(graphs.lers, bins),
)
for column, name, number in (("wins", "performance", 11), ("entropy", "entropy", 12)):
    scored = rows.assign(z=zscore(rows[column])).groupby("group")
    panels = {h: part.pivot(index="scenario", columns="graph", values="z") for h, part in scored}
    page.figure(
        charts.heatmaps(panels, f"z-score of {name}", centred=True, size=(5.2, 4.4)),
        f"The {name} of every graph, by H group. Answers Kim's Figure {number}.",
        alt=f"Four heatmaps of {name}, with a row for each scenario and a column for each graph.",
    )

# %% [markdown]
# Interference needs a question to get wrong. Within each H group, we ask a forest *which of this
# group's scenarios* a graph came from; the paper's values are consistent with that reading. A
# group's interference is 1 / accuracy, as before.
#
# For correlations we shall also need a value for each single scenario, and the paper does not say
# how it gets one. We use the scenario's **recall**, the share of its own graphs that the forest
# named correctly. A scenario that is recognised one time in five has an interference of 5, and one
# that is never recognised gets the cap.

# %%
answers = {h: forest_within(h, ["scenario"]) for h in H_GROUPS}
named = pd.DataFrame({h: by_fold(each).scenario for h, each in answers.items()})
by_group = named.apply(interference, cap=cap)

recall = pd.concat(answers.values()).groupby("scenario").correct.mean()
by_scenario = rows.groupby("scenario")
scenarios = by_scenario[[*TARGETS, "group"]].first()
scenarios["performance"] = zscore(by_scenario.wins.mean())
scenarios["entropy"] = zscore(by_scenario.entropy.mean())
scenarios["interference"] = interference(recall, cap=cap)
MEASURES = ["performance", "entropy", "interference"]

# %%
page.figure(
    charts.heatmaps({"": by_group.T}, "interference", digits=1, size=(4.2, 2.3)),
    "Interference by H group and fold. Answers Kim's Figure 13.",
    alt="A heatmap with a row for each of H1 to H4 and a column for each fold.",
)

# %%
means = scenarios.groupby("group")[MEASURES].mean().assign(interference=by_group.mean())
beside = means.map("{:.2f}".format) + THEIR_GROUPS[MEASURES].map(" ({:.2f})".format)
page.table(beside, "Group means: ours (the paper's). z-scores are of the 144 scenario means.")
rising = [name for name in MEASURES if means[name].H4 > means[name].H1]
page.say(f"""The paper finds H4 above H1 on all three measures. In our game H4 is above H1 on
    **{"all three" if len(rising) == 3 else " and ".join(rising) or "none of them"}**. The paper
    also has more interference in H2 than in H3, and infers that style matters more than strategy.
    Our H2 lies {"above" if means.interference.H2 > means.interference.H3 else "below"} our H3.""")

# %% [markdown]
# ## Do the measures move together?
#
# Groups that rise together do not show that the measures are linked scenario by scenario.
# **Pearson's correlation** measures that link. It is the mean product of two z-scores,
#
# $$
# r = \frac{1}{n} \sum_{i=1}^{n} z_{x,i} \, z_{y,i} ,
# $$
#
# so a point counts in favour when it is above average on both measures or below on both, and
# against otherwise. It runs from $-1$ to $1$. Its **p-value** is the chance that $n$ independent
# points of two *unrelated* measures would give an $r$ at least as far from zero.
#
# Here are four points to follow by eye. Both means are zero, so the products of deviations are $4,
# -1, -1, 4$. They sum to 6, each column's squares sum to 10, and so $r = 0.6$.

# %%
tiny = pd.DataFrame({"x": [-2, -1, 1, 2], "y": [-2, 1, -1, 2]})
page.table(correlations(tiny), "With four points, even r = 0.6 is nothing unusual.")

# %%
link = scenarios.performance.corr(scenarios.interference)
overall = correlations(scenarios[MEASURES])
page.record(performance_entropy_r=scenarios.performance.corr(scenarios.entropy))
pairs = zip(overall["first"], overall["second"], strict=True)
overall["the paper's r"] = [THEIR_CORRELATIONS[pair] for pair in pairs]
page.table(overall, "Correlations over all 144 scenarios. A p of 0.000 means below 0.0005.")
page.say(f"""Performance and interference have **r = {link:.2f}**, so a straight line through one
    accounts for {link**2:.0%} of the variance of the other. Take the p-values as rough: most
    scenarios have a twin with the sides swapped, so the 144 points are not independent.""")

# %% [markdown]
# ## Positive and negative subgroups
#
# The paper's overall correlation between performance and interference is close to zero. Perhaps,
# its authors reason, interference helps in some scenarios and harms in others, and the two effects
# cancel. So they divide each H group into a positive and a negative subgroup and correlate within
# each.
#
# They give no rule for the division. We take the most direct one: a scenario is positive if it
# counts in favour of $r$, lying above its group's mean on both measures or below on both.

# %%
page.show(agree)

# %%
signed = scenarios.assign(sign="")
for _, part in scenarios.groupby("group"):
    positive = agree(part.performance, part.interference)
    signed.loc[part.index, "sign"] = np.where(positive, "+", "−")

# %%
h4 = signed[signed.group == "H4"].replace({"sign": {"+": "positive", "−": "negative"}})
figure = charts.scatter(h4, "interference", "performance", hue="sign", colours=theme.SIGNS)
figure.axes[0].axvline(h4.interference.mean(), color=theme.MUTED, linestyle=":")
figure.axes[0].axhline(h4.performance.mean(), color=theme.MUTED, linestyle=":")
page.figure(
    figure,
    "The 72 scenarios of H4, divided at the group's means (dotted). "
    "Low recalls take few values, hence the columns.",
    alt="A scatter plot in which each subgroup fills two opposite quadrants.",
)

# %%
short = {"performance": "perf", "entropy": "entr", "interference": "intf"}
parts = signed.rename(columns=short).groupby(["sign", "group"])
panels = {f"{h} ({sign})": part[list(short.values())].corr() for (sign, h), part in parts}
look = {"limits": (-1, 1), "centred": True, "digits": 1}
page.figure(
    charts.heatmaps(panels, "correlation, r", columns=4, size=(5.2, 3.2), **look),
    "Performance, entropy and interference in each subgroup. Answers Kim's Figure 14.",
    alt="Eight three-by-three correlation matrices, the positive subgroups first.",
)

# %%
subgroups = signed.groupby(["group", "sign"])[MEASURES]
table = subgroups.apply(correlations).droplevel(-1).reset_index()
wide = table.pivot(index=["group", "first", "second"], columns="sign", values=["r", "p", "n"])
wide = wide.swaplevel(axis=1).sort_index(axis=1, level=0, sort_remaining=False)
wide = wide.astype({column: "Int64" for column in wide if column[1] == "n"})
page.table(wide, "Subgroup correlations, p-values and sizes. Answers Kim's Table 2.")

# %%
main = table.query("first == 'performance' and second == 'interference'")
strength, significant = main.r.abs().mean(), (main.p < 0.05).sum()
page.say(f"""Within the subgroups, the mean size of the correlation between performance and
    interference is **{strength:.2f}**, and {significant} of the
    {len(main)} have p < 0.05. The paper's eight run from 0.51 to 0.88 in size.""")

# %% [markdown]
# Last, the paper lists the combinations of strategy and style on each side of the divide, and
# concludes that these, more than homogeneity, set the direction of interference. Its table is a
# long list, so we draw ours as a map, with one cell for each scenario. Find the allies' command on
# the left and the enemy's along the bottom. If commands set the direction, whole rows, columns or
# blocks will share a colour.

# %%
cells = signed.assign(
    allies=signed.ally_strategy + " " + signed.ally_style,
    enemy=signed.enemy_strategy + " " + signed.enemy_style,
    positive=(signed.sign == "+").astype(int),
    text=signed.group + signed.sign,
)
order = cells.allies.unique()
colour, text = (
    cells.pivot(index="allies", columns="enemy", values=name).loc[order, order]
    for name in ("positive", "text")
)
figure, ax = theme.subplots(size=(5.6, 5.2))
pale = [sns.set_hls_values(theme.SIGNS[sign], l=0.8) for sign in ("negative", "positive")]
look = {"cmap": pale, "cbar": False, "linewidths": 0.5}
sns.heatmap(colour, annot=text, fmt="", annot_kws={"size": 9}, ax=ax, **look)
ax.tick_params(length=0, labelsize=9)
ax.hlines([3, 6, 9], 0, 12, color="white", linewidth=4)
ax.vlines([3, 6, 9], 0, 12, color="white", linewidth=4)
page.figure(
    figure,
    "Each scenario's H group, and its subgroup: positive (+) or negative (−). "
    "Answers Kim's Table 3.",
    alt="A 12 by 12 grid of allied commands against enemy commands, coloured by subgroup.",
)

# %%
counts = pd.DataFrame({"scenarios": THEIR_GROUPS.scenarios, "the paper's": [5, 12, 18, 39]})
counts.insert(1, "our positives", cells.groupby("group").positive.sum())
page.table(counts, "How many scenarios of each group fall in its positive subgroup.")

# %% [markdown]
# ## What it means
#
# We have rebuilt the paper's whole chain of evidence on a different game. Before you trust any link
# of it, three things should nag. Our rules favour neither side, so how could a whole group of
# scenarios favour the allies? The forest in H4 chooses among 72 answers and the one in H1 among 12.
# And we picked the subgroups by looking at the very measures that we then correlated.
#
# ## Recap
#
# - G1–G4 and H1–H4 sort scenarios by whether the sides share a strategy, a style or both.
# - A group's interference is 1 / accuracy within it; a scenario's is 1 / recall.
# - Pearson's $r$ is a mean product of z-scores. Its p-value assumes independent points that were
#   chosen without regard to their values.
#
# ## Exercises
#
# **Exercise 1.** 1 / recall has a long tail, and $r$ is sensitive to outliers. Correlate the
# *ranks* of the measures instead. Does the picture change?

# %% tags=["exercise"]
ranked = None  # what `correlations` gives for the ranks of scenarios[MEASURES]

# %% tags=["solution"]
ranked = correlations(scenarios[MEASURES].rank())
page.table(
    ranked.assign(**{"r before": overall.r}), "Correlations of ranks, beside those of values."
)
shift = (ranked.r - overall.r).abs().max()
page.say(f"""The largest change in r is {shift:.2f}. Ranks give a scenario at the cap no more pull
    than any other, so a conclusion is safer if it holds both ways.""")

# %% tags=["exercise"]
spearman = scenarios[MEASURES].corr("spearman").to_numpy()[np.triu_indices(3, 1)]
assert np.allclose(ranked.r, spearman, equal_nan=True), "rank each measure on its own"

# %% [markdown]
# **Exercise 2.** The subgroups of the four points above are $\{(-2, -2), (2, 2)\}$ and
# $\{(-1, 1), (1, -1)\}$. Work out $r$ in each, then check.

# %% tags=["exercise"]
up, down = None, None  # r in the first subgroup, and in the second

# %% tags=["solution"]
up, down = 1, -1
page.say("""Any two points lie on a line. So we have two perfect correlations, from points
    that were only loosely related.""")

# %% tags=["exercise"]
positive = agree(tiny.x, tiny.y)
measured = [part.x.corr(part.y) for part in (tiny[positive], tiny[~positive])]
assert np.allclose([up, down], measured), "how well does a line fit two points?"

# %% [markdown]
# **Exercise 3.** Which five scenarios are the hardest to recognise, and which groups are they in?

# %% tags=["exercise"]
hardest = None  # five rows of `scenarios`

# %% tags=["solution"]
hardest = scenarios.nlargest(5, "interference").drop(columns=["performance", "entropy"])
page.table(
    hardest, "The highest interference. A value at the cap was almost never named.", digits=1
)
page.say(f"""The number of scenarios at the cap is {(scenarios.interference >= cap).sum()}. Among
    those, the order means nothing.""")

# %% tags=["exercise"]
rest = scenarios.drop(hardest.index)
assert len(hardest) == 5, "keep five scenarios"
assert hardest.interference.min() >= rest.interference.max(), "a harder one is left out"
