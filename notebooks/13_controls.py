# %% [markdown]
# # 13. Controls: what would noise have shown?
#
# The last two chapters produced accuracies above chance, trends across groups and strong
# correlations. Each invites a story about swarms. A **control** is the same measurement with the
# supposed cause taken away. If the result stays, the story was not needed to explain it.
#
# We run one for each of six claims of Kim et al. Our game is not theirs and we have not seen their
# code, so a control cannot show what happened in their study. It shows what a result of that kind
# can and cannot establish.
#
# **In this chapter you will**
#
# - test whether inverse RL adds anything to simpler inputs;
# - get an impressive score from a classifier that sees only noise;
# - separate trends in the swarms from trends in the bookkeeping;
# - make strong, "significant" correlations out of random numbers;
# - try to fool our own tool.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper
seed: int = 0
folds: int = None  # None: the preset's
trees: int = None  # in each forest; None: the preset's
noise_draws: int = 1000  # random data sets for each size of group
null_logs: int = None  # of each kind in section 7; None: the preset's; 0 skips it

# %%
import numpy as np
import pandas as pd
from scipy.stats import zscore
from sklearn.metrics import accuracy_score, f1_score

import swarmlens as sl
from swarmlens import page
from swarmlens.book.beyond.null_logs import KINDS, null_log
from swarmlens.book.kim.correlation import agree, correlations
from swarmlens.book.kim.entropy import entropy
from swarmlens.book.kim.graphs import all_graphs
from swarmlens.book.kim.groups import H_GROUPS, h_group
from swarmlens.book.kim.heldout import Folds, by_fold, held_out
from swarmlens.book.kim.learners.networks import fit_predict_networks
from swarmlens.book.kim.printed import THEIR_GROUPS, THEIR_NETWORKS
from swarmlens.book.presets import by_preset
from swarmlens.intent.interference import corrected_interference, interference
from swarmlens.plots import charts, theme

graphs = all_graphs(preset, seed)
table = graphs.table.assign(group=h_group(graphs.table))
if folds is None:
    folds = by_preset(preset, smoke=2, standard=2, paper=5)
splits = Folds(folds, folds)
group_trees = trees or by_preset(preset, smoke=3, standard=15, paper=30)  # as in chapter 12
if trees is None:
    trees = by_preset(preset, smoke=5, standard=100, paper=100)  # as in chapter 11

# %% [markdown]
# ## 1. Do rewards reveal intent?
#
# Beating chance shows that the linear expected rewards (LERs) hold *some* information. It does not
# show that inverse RL put it there. A LER is a sum over a drone's steps, so a long life makes for a
# large one, and strategies differ in how long their drones live. Perhaps the forest is only reading
# lifetimes.
#
# So we give one and the same forest five inputs:
#
# - the **LERs**, as in the paper;
# - the drones' **lifetimes**, and nothing else;
# - each of those **sorted** within a side. The order of the ten games is arbitrary, and sorting
#   spares the forest from having to learn that;
# - **histograms** of the logged features and actions, with no graph and no rewards.
#
# Weak clues need more trees than strong ones, so a small forest would be hardest on the raw LERs.
# Every input gets the full forest of [chapter 11](11_predictability.ipynb), and the same folds.


# %%
def sort_sides(values):
    return np.hstack([np.sort(side) for side in np.hsplit(values, 2)])


inputs = {
    "LERs": graphs.lers,
    "lifetimes": graphs.lifetimes,
    "sorted LERs": sort_sides(graphs.lers),
    "sorted lifetimes": sort_sides(graphs.lifetimes),
    "histograms": graphs.histograms.to_numpy(),
}
targets = ["ally_strategy", "ally_style"]  # the sides mirror each other
read = {
    name: by_fold(held_out("random forest", x, table, targets, splits, seed, trees)).mean()
    for name, x in inputs.items()
}
read = pd.DataFrame(read).T.set_axis(["strategy", "style"], axis=1)
guessing = pd.Series({"strategy": 1 / 4, "style": 1 / 3})
above = read - guessing
page.record(
    ler_strategy=above.loc["LERs", "strategy"],
    ler_style=above.loc["LERs", "style"],
    lifetime_strategy=above.loc["lifetimes", "strategy"],
    lifetime_style=above.loc["lifetimes", "style"],
)

# %%
figure, axes = theme.subplots(1, 2, size=(5.2, 2.4), sharey=True)
for target, ax in zip(read, axes, strict=True):
    mark = ("chance", guessing[target])
    charts.bars(read[target], f"accuracy on {target}", mark=mark, ax=ax)
    ax.bar_label(ax.containers[0], fmt="%.2f", padding=3)
    ax.set(xlim=(0, 1.25), xticks=[0, 0.5, 1])
page.figure(
    figure,
    f"Five inputs to a forest of {trees} trees that reads the allies, on {splits}.",
    alt="Bars of held-out accuracy on strategy and on style, for each of the five inputs.",
)

# %%
raw = read.loc["LERs"] - read.loc["lifetimes"]
ranked = read.loc["sorted LERs"] - read.loc["sorted lifetimes"]
page.say(f"""The LERs' accuracy less that of lifetimes alone is **{raw["strategy"]:+.2f}** on
    strategy and **{raw["style"]:+.2f}** on style. With both sorted, it is
    **{ranked["strategy"]:+.2f}** and **{ranked["style"]:+.2f}**. Only a positive gap is something
    that inverse RL has added.""")
assert preset == "smoke" or (read.idxmax() == "histograms").all()

# %% [markdown]
# Plain histograms do best of all. The accuracy that they have over the LERs is intent that was in
# the log and that the forest could not get back from the rewards. The paper's measure would count
# that loss as interference in the swarm.

# %% [markdown]
# ## 2. Why do all the networks agree?
#
# The paper's networks score about 0.856 on strategy and 0.797 on style, and the four optimisers
# agree to within 0.002. Different learners seldom agree so closely. When they do, suspect that the
# score depends on the labels alone.
#
# The paper's score is F1, which was made for yes-or-no questions. Suppose that a two-class version
# is given labels 0, 1, 2, 3, and takes everything above 0 for "yes". A predictor that always says
# yes has a recall of 1, and with $k$ equal classes a precision of $(k - 1) / k$. Then
#
# $$
# F_1 = \frac{2 (k - 1)}{2k - 1} ,
# $$
#
# which is $6/7 = 0.857$ for four strategies and $4/5 = 0.800$ for three styles. Averaging over
# small batches, as training loops often do, takes a little off each.


# %%
def binary_f1(truth, predicted, batch=32):
    """A two-class F1 misapplied to many: every label above 0 counts as yes."""
    scores = []
    for first in range(0, len(truth), batch):
        yes, said = truth[first : first + batch] > 0, predicted[first : first + batch] > 0
        scores.append(2 * (yes & said).sum() / max(yes.sum() + said.sum(), 1))
    return np.mean(scores)


# %% [markdown]
# We score two blind predictors. One is a constant. The other is the network of [chapter
# 11](11_predictability.ipynb) with a yes-or-no output, as a single sigmoid unit would give, trained
# with Adam on random numbers in place of the LERs. We average over its six activations.

# %%
rng = np.random.default_rng(seed)
labels = np.column_stack([pd.factorize(table[target])[0] for target in targets])
train, test = np.array_split(rng.permutation(labels), 2)
noise_train, noise_test = np.array_split(rng.normal(size=graphs.lers.shape), 2)
yes_or_no = np.minimum(train, 1)
said = fit_predict_networks("Adam", noise_train, yes_or_no, noise_test, epochs=2, seed=seed)
predictors = [("constant", np.ones_like(test))] + [("noise", each) for each in said]

blind = pd.DataFrame(
    {
        "target": target,
        "predictor": name,
        "accuracy": accuracy_score(truth, predicted),
        "macro F1": f1_score(truth, predicted, average="macro"),
        "binary F1": binary_f1(truth, predicted),
        "the paper": THEIR_NETWORKS[target],
    }
    for name, answers in predictors
    for target, truth, predicted in zip(read, test.T, answers.T, strict=True)
)
means = blind.groupby(["target", "predictor"]).mean()
page.table(means, "Three scores for predictors that know nothing.")

# %%
constant = blind[blind.predictor == "constant"]
miss = (constant["binary F1"] - constant["the paper"]).abs().max()
assert preset == "smoke" or miss < 0.02
page.say(
    f"""The constant comes within **{miss:.3f}** of both of the paper's figures. We do not know how
    the paper extends F1 to several classes, so this does not show what its networks learnt. It
    shows that such figures can be reached with no learning at all. Accuracy and macro F1 are not
    fooled."""
)

# %% [markdown]
# ## 3. Does heterogeneity raise interference?
#
# Recall the groups of [chapter 12](12_homogeneity.ipynb), from mirror matches (H1) to sides with
# nothing in common (H4). A forest in H1 picks from 12 scenarios, and in H4 from 72. Pure guessing
# would give interferences of 12, 24, 36 and 72: a steep rise, with no swarm involved. The direct
# control gives every forest the same number of answers to choose from, by drawing 12 scenarios at
# random from every group.


# %%
def name_scenarios(chosen, seed):
    """A forest's answers to "which of the chosen scenarios is this?"."""
    inside = table.scenario.isin(chosen)
    given = graphs.lers[inside], table[inside], ["scenario"]
    return held_out("random forest", *given, splits, seed, group_trees)


pools = table.groupby("group").scenario.unique()
answers = {h: name_scenarios(pools[h], seed) for h in H_GROUPS}
whole = pd.DataFrame({h: by_fold(each).scenario for h, each in answers.items()})

rng = np.random.default_rng(seed)
equal = pd.DataFrame(
    {
        h: name_scenarios(rng.choice(pools[h], 12, replace=False), seed + draw).correct.mean()
        for h in H_GROUPS
    }
    for draw in range(by_preset(preset, smoke=2, standard=5, paper=5))
)

# %%
versions = {"all scenarios": whole.apply(interference), "12 scenarios": equal.apply(interference)}
level = pd.DataFrame({name: each.mean() for name, each in versions.items()})
spread = pd.DataFrame({name: each.std() for name, each in versions.items()})
page.figure(
    charts.bars(level, "interference (1 / accuracy)", errors=spread),
    "Unequal and equal class counts. Whiskers: one standard deviation over folds or draws.",
    alt="Two bars for each H group: interference on all its scenarios, and on 12 of them.",
)

# %%
rise, mixed = level.loc["H4"] - level.loc["H1"], level.loc["H2"] - level.loc["H3"]
page.record(
    h4_over_h1=rise["all scenarios"],
    h4_over_h1_equal=rise["12 scenarios"],
    h2_over_h3=mixed["all scenarios"],
    h2_over_h3_equal=mixed["12 scenarios"],
)
page.say(f"""From H1 to H4, interference changes by **{rise["all scenarios"]:+.1f}** on whole groups
    (the paper: +5.2), and by **{rise["12 scenarios"]:+.1f}** with equal class counts. The paper
    also finds mixed styles (H2) above mixed strategies (H3), by 1.8. Our H2 less H3 is
    **{mixed["all scenarios"]:+.1f}** on whole groups, and **{mixed["12 scenarios"]:+.1f}** with
    equal counts.""")
assert preset == "smoke" or abs(rise["12 scenarios"]) < rise["all scenarios"] / 3

# %% [markdown]
# So in our game most of the rise comes from the number of answers, and not from the swarms.
#
# Refitting is not always possible, so it helps to have a measure that allows for the number of
# classes. Suppose that a reader scores 1/2 on a question with 4 answers. Ask it two such questions
# at once, and it scores 1/4 on 16 answers. It is no worse a reader, yet 1 / accuracy has doubled.
# Accuracy and chance were both squared, so the ratio of their logarithms has not moved, and we call
# it the **corrected interference**:
#
# $$
# \frac{\log(\text{accuracy})}{\log(\text{chance})} .
# $$
#
# It is 0 for a perfect reader and 1 for a guesser. It is only a rough allowance when some classes
# are much alike, but it can be applied to published figures. `sl.predictability` reports it beside
# 1 / accuracy.

# %%
chance = 1 / THEIR_GROUPS.scenarios
corrected = {
    "ours": corrected_interference(whole.mean(), chance),
    "from the paper's means": corrected_interference(1 / THEIR_GROUPS.interference, chance),
}
page.table(pd.DataFrame(corrected, index=chance.index).T, "Corrected interference.", digits=2)
page.say(f"""
    Ours changes by {corrected["ours"][-1] - corrected["ours"][0]:+.2f} from H1 to H4. That need not
    agree with the control above, since the formula takes every wrong answer to be equally tempting.
""")

# %% [markdown]
# ## 4. Do unlike sides perform better?
#
# Performance is the *allies'* count of wins. But every H group holds each of its scenarios both
# ways round, and our rules favour neither side. Over a whole group the allies must, luck aside, win
# as often as they lose, so
#
# $$
# \text{share of wins} = \frac{1 - \text{share of draws}}{2} .
# $$
#
# In a fair game, a group can only "perform better" by drawing less. That gives two controls. Swap
# the sides and count the *enemy's* wins: a real advantage for the allies would reverse. And count a
# draw as half a win: a trend made of draws would vanish.


# %%
def scenario_z(values):
    """The z-score of each scenario's mean, from a value for each graph."""
    return pd.DataFrame(values).groupby(table.scenario).mean().apply(zscore)


group = table.groupby("scenario").group.first()
counts = {
    "ally wins": table.wins,
    "enemy wins": table.losses,
    "draws as halves": table.wins + table.draws / 2,
}
performance = scenario_z(counts)
z = performance.groupby(group).mean()
page.figure(
    charts.lines(z, "group", "mean z-score", colours=[*theme.SIDES.values(), "black"]),
    "Three ways to count the results of the same games.",
    alt="Three lines across H1 to H4, for ally wins, enemy wins, and wins with draws as halves.",
)

# %%
results = table.groupby("group")[["wins", "draws", "losses"]].sum()
drawn, gain = results.draws / results.sum(axis=1), z.loc["H4"] - z.loc["H1"]
page.record(performance_gap=gain["ally wins"], performance_gap_halves=gain["draws as halves"])
page.say(f"""
    From H1 to H4 the z-score of ally wins changes by **{gain["ally wins"]:+.2f}** (the paper:
    +0.28), and that of *enemy* wins by **{gain["enemy wins"]:+.2f}**. With draws as halves the
    change is **{gain["draws as halves"]:+z.2f}**. Games in H1 are drawn {drawn.H1:.0%} of the time,
    and in H4 {drawn.H4:.0%}. The paper does not say how often its games were drawn, or whether its
    rules are symmetric.
""")
if preset != "smoke":
    assert min(gain["ally wins"], gain["enemy wins"]) > 2 * abs(gain["draws as halves"])

# %% [markdown]
# Both sides "perform better" against strangers, because fewer of those games are drawn.
#
# ## 5. Does heterogeneity raise entropy?
#
# Entropy needed bins, and the paper names none. When an analysis has a free choice in it, the
# control is to make the other reasonable choices too. We vary the number of bins, try one set of
# bins shared by all graphs, and try giving every distinct value a bin of its own.

# %%
binnings = {
    "10 bins": entropy(graphs.lers, 10),  # as in chapters 11 and 12
    "3 bins": entropy(graphs.lers, 3),
    "50 bins": entropy(graphs.lers, 50),
    "10 shared bins": entropy(graphs.lers, 10, shared=True),
    "50 shared bins": entropy(graphs.lers, 50, shared=True),
    "distinct values": entropy(graphs.lers.round(6), None),  # ignore rounding errors
}
binned = scenario_z(binnings).groupby(group).mean()
page.figure(
    charts.heatmaps({"": binned.T}, "mean z-score of entropy", centred=True, digits=2),
    "Entropy by H group under six binnings. The paper has −0.28, 0.00, 0.03 and 0.03.",
    alt="A heatmap with a row for each binning and a column for each H group.",
)

# %%
climb = binned.loc["H4"] - binned.loc["H1"]
others = climb.drop("10 bins").mean()
page.record(entropy_gap=climb["10 bins"], entropy_gap_other_bins=others)
steady = sum(binned[name].is_monotonic_increasing for name in binned)
page.say(f"""
    H4 lies above H1 under **{(climb > 0).sum()} of the {len(climb)}** binnings, and {steady} of
    them rise at every step from H1 to H4. The gap is **{climb["10 bins"]:+.2f}** with our ten bins
    (the paper: +0.31), and **{others:+.2f}** on average with the other five.
    A control can also support a claim: a trend that
    survives these choices deserves more belief.
""")

# %% [markdown]
# ## 6. Are there positive and negative subgroups?
#
# In [chapter 12](12_homogeneity.ipynb) we kept the points in two opposite quadrants and then found
# them correlated. Here is the same procedure on 72 pairs of independent random numbers.

# %%
cloud = pd.DataFrame(np.random.default_rng(seed).normal(size=(72, 2)), columns=["x", "y"])
sign = np.where(agree(cloud.x, cloud.y), "positive", "negative")
figure = charts.scatter(cloud.assign(sign=sign), "x", "y", hue="sign", colours=theme.SIGNS)
figure.axes[0].axvline(cloud.x.mean(), color=theme.MUTED, linestyle=":")
figure.axes[0].axhline(cloud.y.mean(), color=theme.MUTED, linestyle=":")
page.figure(
    figure,
    "Pure noise, divided at its means (dotted). Each subgroup leans along a diagonal.",
    alt="A round cloud of points in which each colour fills two opposite quadrants.",
)
parts = {"all": cloud, **dict(list(cloud.groupby(sign)))}
found = pd.concat({name: correlations(part) for name, part in parts.items()}).droplevel(1)
page.table(found[["r", "p", "n"]], "Correlations in that noise.", digits=4)

# %% [markdown]
# This has a known answer. In the positive subgroup the product $xy$ equals $|x|\,|y|$. For standard
# normal noise each factor averages $\sqrt{2/\pi}$, so in a large sample $r$ tends to $2/\pi \approx
# 0.64$. The p-values mean nothing, since they assume points chosen without regard to their values.
#
# Now repeat it many times at the size of each H group, and see where the paper's eight correlations
# fall.


# %%
def split_r(x, y):
    """r in the positive and the negative subgroup, where it is defined."""
    x, y, r = np.asarray(x), np.asarray(y), {"+": np.nan, "−": np.nan}
    for sign, inside in (("+", agree(x, y)), ("−", ~agree(x, y))):
        if inside.sum() > 2 and np.ptp(x[inside]) > 0 and np.ptp(y[inside]) > 0:
            r[sign] = np.corrcoef(x[inside], y[inside])[0, 1]
    return r


recall = pd.concat(answers.values()).groupby("scenario").correct.mean()
wins, hardness = performance["ally wins"], pd.Series(interference(recall), recall.index)
rng, ours, noise = np.random.default_rng(seed), {}, {}
for h, pool in pools.items():
    ours[h] = split_r(wins[pool], hardness[pool])
    samples = rng.normal(size=(noise_draws, 2, len(pool)))
    noise[h] = pd.DataFrame(split_r(x, y) for x, y in samples)
ours = pd.DataFrame(ours).stack()
noise = pd.concat(noise, axis=1).swaplevel(axis=1).sort_index(axis=1)

# %%
bands = noise.quantile([0.025, 0.5, 0.975]).T
bands.columns = ["noise, 2.5%", "noise, median", "noise, 97.5%"]
bands = bands.assign(paper=THEIR_GROUPS[["+", "−"]].unstack(), ours=ours)
page.table(
    bands, "r of performance with interference, beside the range that noise gives.", digits=2
)

# %%
low, high = bands["noise, 2.5%"], bands["noise, 97.5%"]
inside = {name: bands[name].between(low, high).sum() for name in ("paper", "ours")}
strength, by_chance = ours.abs().mean(), noise.abs().mean().mean()
page.record(subgroup_r=strength, noise_subgroup_r=by_chance)
page.say(f"""
    The mean size of the eight correlations is 0.65 in the paper, **{strength:.2f}** in our game and
    **{by_chance:.2f}** in noise.
    Of the paper's 8 correlations, **{inside["paper"]}** lie within the central 95% of noise, as do
    {inside["ours"]} of ours. (Our interference is more skewed than normal noise, which shifts its
    range; exercise 3 allows for that.) The paper's rule may differ from ours, but any rule that
    looks at the two measures needs this control.
""")

# %% [markdown]
# ## 7. Can our own tool be fooled?
#
# It is only fair to turn the question on ourselves. `sl.predictability` says whether a label can be
# read from behaviour, using the classifier of the next chapter. A **null log** is one whose label
# has nothing to do with how anyone plays. Here are eight kinds, each recorded in a way that real
# experiments often are.

# %%
page.table(pd.Series(KINDS, name="the trap").rename_axis("null log"), "Eight null logs.")
page.show(null_log)

# %% [markdown]
# The tool has three defences. It keeps a recurring player, or a copied game, within one fold. It
# calls a label **readable** only if behaviour clearly beats chance and four controls: shuffled
# labels, the lengths alone, the starting state alone, and the same log with its behaviour
# scrambled. And where classes were recorded in turn, it asks for a jump at the change of class,
# which a drift does not make.
#
# We count its false findings, beside those of a reader who only compares the accuracy with chance.

# %%
if null_logs is None:
    null_logs = by_preset(preset, smoke=1, standard=4, paper=40)
seeds = range(seed * null_logs, (seed + 1) * null_logs)
trials = []
for kind in KINDS:
    for each in seeds:
        result = sl.predictability(null_log(kind, each), "kind")
        beats_chance = result.interval[0] > result.chance
        trials.append((kind, result.accuracy, result.chance, beats_chance, result.readable))
columns = ["null log", "accuracy", "chance", "clearly above chance", "called readable"]
trials = pd.DataFrame(trials, columns=columns).set_index("null log")
means, totals = (trials.groupby(level=0, sort=False).agg(how) for how in ("mean", "sum"))
page.table(
    means[columns[1:3]].join(totals[columns[3:]]),
    f"Mean accuracy, and false findings in {null_logs} logs of each kind.",
    digits=2,
)

# %% [markdown]
# A tool that never found anything would pass that test, so it needs the opposite control as well.
# We keep the drift, and make one class really call heads more often.

# %%
real = [null_log("drift", each, signal=0.4) for each in seeds]
hits = sum(sl.predictability(log, "kind").readable for log in real)
naive, fooled = trials[columns[3:]].sum()
page.say(f"""
    Of {len(trials)} null logs, **{naive}** score clearly above chance, and **{fooled}** are
    called readable. With a real difference on top of the drift, {hits} of {null_logs} are.
""")
assert null_logs < 4 or fooled < naive

# %% [markdown]
# No control can catch everything. If each class was recorded on a day of its own, and the day
# changed how people played, the log really does hold two ways of playing. Only the design of the
# experiment can say why.
#
# ## What it means
#
# None of these controls needed a new idea about swarms. Each came from one question: *what would
# this number be if the claim were false?* They leave the paper's aim standing, for intent does
# leave traces in behaviour. [Chapter 14](14_reading_intent.ipynb) builds a better reader for those
# traces, and [chapter 19](19_claims.ipynb) gives a verdict on each claim.
#
# ## Recap
#
# - Compare a method with the simplest input that might do its job, as well as with chance.
# - Score a constant predictor before you trust a metric.
# - Accuracies over different numbers of classes cannot be compared as they stand.
# - Use a symmetry of the problem to find out what a trend must be made of.
# - Vary the choices that the analysis left free, and run any selection rule on noise.
# - Test your own tools on logs with nothing to find, and on logs with something.
#
# ## Exercises
#
# **Exercise 1.** What would the misapplied F1 give a constant predictor on all 144 scenarios? Use
# the formula, then check.

# %% tags=["exercise"]
by_formula = None  # the F1 that you predict, to three decimal places

# %% tags=["solution"]
by_formula = 2 * (144 - 1) / (2 * 144 - 1)
labels = np.random.default_rng(seed).permutation(table.scenario)
page.say(f"""The formula gives {by_formula:.3f} and the function
    {binary_f1(labels, np.ones_like(labels)):.3f}. The harder the question, the better it looks.""")

# %% tags=["exercise"]
in_one_batch = binary_f1(np.arange(144), np.ones(144), batch=144)
assert abs(by_formula - in_one_batch) < 0.001, "there are k = 144 classes"

# %% [markdown]
# **Exercise 2.** Check the limit of $2/\pi$ with a single sample of 100,000 points.

# %% tags=["exercise"]
large = None  # what split_r gives for two unrelated normal samples

# %% tags=["solution"]
large = split_r(*np.random.default_rng(seed).normal(size=(2, 100_000)))
page.say(f"""The subgroups give {large["+"]:.3f} and {large["−"]:.3f}, and 2/π is {2 / np.pi:.3f}.
    More data does not cure a biased selection.""")

# %% tags=["exercise"]
assert np.allclose([large["+"], -large["−"]], 2 / np.pi, atol=0.02), "draw x and y independently"

# %% [markdown]
# **Exercise 3.** Normal noise is only a model of "no link". Build a control from our own H4
# scenarios instead: shuffle their interference, which keeps its shape and breaks any link, and
# split again.

# %% tags=["exercise"]
h4, rng = pools["H4"], np.random.default_rng(seed)
shuffled = None  # 200 values of split_r's "+", for wins[h4] and a shuffled hardness[h4]

# %% tags=["solution"]
shuffled = [split_r(wins[h4], rng.permutation(hardness[h4]))["+"] for _ in range(200)]
low, high = np.nanquantile(shuffled, [0.025, 0.975])
place = "inside" if low <= ours["+", "H4"] <= high else "outside"
page.say(f"""In the positive subgroup, 95% of shuffles give an r from {low:.2f} to {high:.2f}. It is
    that range, and not zero, that a real link has to stand out from. The unshuffled value,
    {ours["+", "H4"]:.2f}, lies {place} it.""")

# %% tags=["exercise"]
assert len(set(shuffled)) > 1, "shuffle afresh for each value"
assert np.nanmedian(shuffled) > 0, "split again after each shuffle"
