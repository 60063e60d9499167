# %% [markdown]
# # 22. Strategies without labels
#
# The reader of [chapter 14](14_reading_intent.ipynb) had a teacher: every training game came with
# the name of its strategy. Most logs come with no such column. Nobody knows what the strategies
# are, how many there are, or whether there is more than one.
#
# Sorting samples into groups is easy, and that is the trouble. A clustering method will cut up
# anything, noise included. The hard part is to say when a cut is real.
#
# **In this chapter you will**
#
# - write a test that tells two groups from one stretched cloud;
# - find the skirmish's strategies unaided, and check them against the truth;
# - make sure that noise, skew, episode length and one fixed policy give one group;
# - flag a strategy that was not in the log.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper
seed: int = 0
stranger: str = "BF"  # the strategy that turns up later: CS, BF, FF or AN

# %%
from itertools import combinations

import numpy as np
import pandas as pd
import seaborn as sns
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, roc_auc_score, silhouette_score
from sklearn.preprocessing import StandardScaler

import swarmlens as sl
from swarmlens import page
from swarmlens.book.presets import by_preset
from swarmlens.games.skirmish import STRATEGY_NAMES
from swarmlens.plots.theme import AGAINST, MUTED, subplots

# %% [markdown]
# ## A group needs a gap
#
# **k-means** cuts points into $k$ compact pieces. The usual way to choose $k$ is the
# **silhouette**, which is high when points lie much nearer to their own piece than to the next.
# But it has no value for $k = 1$, and it rewards cutting off a long tail.
#
# We ask something else. One population, however lopsided, has one peak: its density rises and then
# falls. So the density between two places is never below the density at *both* of them. Put the
# points of two pieces on the line through their centres, and count those in three equal windows:
# $n_a$ and $n_b$ at the centres, and $n_m$ midway. With $n = \min(n_a, n_b)$, there is a **gap** if
#
# $$
# n - n_m > 3 \sqrt{n + n_m},
# $$
#
# that is, if the middle is emptier than either end by three standard errors.


# %%
def gap(first, second):
    a, b = first.mean(axis=0), second.mean(axis=0)
    place = (np.vstack([first, second]) - a) @ (b - a) / np.sum((b - a) ** 2)
    n_a, n_m, n_b = (np.sum(np.abs(place - at) < 0.2) for at in (0, 0.5, 1))
    n = min(n_a, n_b)
    return n - n_m > 3 * np.sqrt(n + n_m)


rng = np.random.default_rng(seed)
clouds = {
    "One skewed population": rng.lognormal(0, 0.7, (600, 1)),
    "Two populations": rng.normal(np.arange(600)[:, None] % 2 * 4 + 3, 0.8),
}
figure, axes = subplots(1, 2, size=(5.2, 2.5), sharey=True)
for ax, (name, points) in zip(axes, clouds.items(), strict=True):
    piece = KMeans(2, n_init=5, random_state=seed).fit_predict(points)
    found = gap(points[piece == 0], points[piece == 1])
    assert found == (name == "Two populations")
    stacked = {"multiple": "stack", "binwidth": 0.4, "legend": False, "linewidth": 0}
    sns.histplot(x=points[:, 0], hue=piece, palette="colorblind", ax=ax, **stacked)
    verdict = f"silhouette {silhouette_score(points, piece):.2f}, {'a' if found else 'no'} gap"
    ax.set(title=f"{name}\n{verdict}", xlabel="some behaviour", ylabel="samples")
page.figure(
    figure,
    "k-means cuts both in two, with a good silhouette. Only one cut runs through a gap.",
    alt="Two histograms, each coloured by its two k-means pieces: one peak, and two peaks.",
)

# %% [markdown]
# The test also finds the number of groups. Cut the points into too many pieces. Then join the
# nearest two that have no gap between them, again and again, until every two have one. This is the
# plan of Magland and Barnett's [ISO-SPLIT](https://github.com/flatironinstitute/isosplit5), with a
# simpler test.


# %%
def plain_groups(points, pieces=8):
    group = KMeans(pieces, n_init=5, random_state=seed).fit_predict(points)
    while True:
        parts = {g: points[group == g] for g in np.unique(group)}
        joinable = [
            (np.linalg.norm(parts[a].mean(axis=0) - parts[b].mean(axis=0)), a, b)
            for a, b in combinations(parts, 2)
            if not gap(parts[a], parts[b])
        ]
        if not joinable:
            return group
        _, a, b = min(joinable)
        group[group == b] = a


# %% [markdown]
# ## The skirmish, unaided
#
# The allies play each of their four strategies, in one style and against one enemy. A sample is a
# game. For the plain version, its point is its row of `sl.behaviours`, scaled, clipped and reduced
# to five principal components. No label plays any part.
#
# Afterwards we may look at the truth. The **adjusted Rand index** (ARI) counts the pairs of samples
# that two groupings treat alike, scaled so that chance gives 0 and full agreement gives 1.


# %%
def components(log, pool=None):
    scores = StandardScaler().fit_transform(sl.behaviours(log, pool)).clip(-2, 2)
    return PCA(5, random_state=seed).fit_transform(scores)


def by_game(log, values):
    return values.groupby(log.labels["game"]).first()


four = [(name, "rational", "FF", "rational") for name in STRATEGY_NAMES]
games = by_preset(preset, smoke=15, standard=50, paper=200)
log = sl.skirmish.play(four, games, seed)
truth = by_game(log, log.labels["ally_strategy"]).map(STRATEGY_NAMES)

plain = plain_groups(components(log, "game"))
found = sl.find_strategies(log, pool="game", seed=seed)
group = by_game(log, found.assignments)
agreement, ari = adjusted_rand_score(plain, group), adjusted_rand_score(truth, group)
assert preset == "smoke" or (ari > 0.85 and agreement > 0.6)
page.say(f"""
    {found.sentence} The ARI with the true strategies is **{ari:.2f}**. Our plain version finds
    {len(set(plain))} groups, with an ARI of {adjusted_rand_score(truth, plain):.2f} against the
    truth and {agreement:.2f} against the library.
""")
page.figure(
    found.plot(),
    "Each game, along the two directions in which the groups differ most. Groups that touch "
    "here are parted along another direction.",
    alt="A scatter of games in clusters, with a colour and a marker for each group.",
)
page.table(pd.crosstab(group, truth.rename("true strategy")), "Games in each group.")
page.record(k=found.k, ari=ari)

# %% [markdown]
# `sl.find_strategies` follows the same plan with more care. It keeps only behaviours that vary
# between samples more than their counts would by luck. It tilts the line to allow for the shape of
# the groups, tries several windows and starting cuts, and then looks again inside each group.
#
# A group has only a number. Its tells are what you would name it by, so compare these with the
# scripts of [chapter 8](08_skirmish.ipynb). The allies start at low `y`.

# %%
tells = found.tells.groupby("group").head(2).set_index("group")
page.table(tells, "Two tells of each group. Separation is in standard deviations.", digits=2)

# %% [markdown]
# ## Logs with nothing to find
#
# A method that finds four groups where there are four has passed half of its exam. Here are three
# kinds of log that hold one population. In the first, everyone tosses a fair coin. In the second,
# each has a bias of their own, mostly small but with a long tail. In the third, all are alike but
# some play for longer, and so reach a higher total of heads.
# The control is k-means with the best silhouette.


# %%
def coins(bias, lengths, rng):
    game = np.arange(len(bias)).repeat(lengths)
    steps = pd.DataFrame({"game": game, "heads": rng.random(len(game)) < bias[game]})
    steps["total"] = steps.groupby("game")["heads"].cumsum() - steps["heads"]
    return sl.read_trajectories(steps, episode="game", action="heads", state="total")


def best_silhouette(points):
    cuts = [KMeans(k, random_state=seed).fit_predict(points) for k in range(2, 7)]
    return max(cuts, key=lambda cut: silhouette_score(points, cut))


fair, rows = np.full(120, 0.5), []
trials = by_preset(preset, smoke=1, standard=10, paper=50)
for _ in range(trials):
    for name, each in {
        "noise": coins(fair, 40, rng),
        "a long tail": coins(rng.beta(3, 9, 120), 40, rng),
        "two lengths": coins(fair, rng.choice([15, 80], 120), rng),
    }.items():
        points = components(each)
        rows.append(
            {
                "log": name,
                "best silhouette": len(set(best_silhouette(points))),
                "plain version": len(set(plain_groups(points))),
                "find_strategies": sl.find_strategies(each, seed=seed).k,
            }
        )
right = (pd.DataFrame(rows).set_index("log") == 1).groupby("log", sort=False).sum()
page.table(right, f"Logs, out of {trials}, in which one group was found.")
assert preset == "smoke" or right["find_strategies"].min() >= 0.7 * trials
assert preset == "smoke" or right.loc["two lengths", "plain version"] < trials
page.record(one_group=right["find_strategies"].mean() / trials)

# %% [markdown]
# The silhouette can never answer "one". The plain version can, but length can fool it: short and
# long games really do have a gap between them, though nobody plays differently. So the library
# checks every two groups once more. They must differ in their actions, and still differ when the
# longer games are cut to the length of the shorter.
#
# They must also differ *in the same states*. This CartPole rule pushes the way that the pole leans.
# Its episodes end with a fall to the left or to the right, and the two kinds hold different pushes.
# But one rule predicts both kinds as well as a rule for each, so they are joined.


# %%
def lean(states):
    return (np.asarray(states)[:, 2] > 0) * 1


poles = sl.record("CartPole-v1", lean, 200, seed, output="choice")
one = sl.find_strategies(poles, seed=seed)
page.say(one.sentence)
assert one.k == 1

# %% [markdown]
# ## A strategy that was not in the log
#
# Groups can serve as labels. Below, the first log lacks one strategy. We find its groups, teach
# them to an `IntentClassifier`, and show it new games of all four. A game's **novelty** is the
# share of the training games that were less unusual, so familiar games should spread from 0 to 1,
# and the stranger's should crowd near 1.

# %%
old = log.select(log.labels["ally_strategy"] != stranger)
known = sl.find_strategies(old, pool="game", seed=seed)
reader = sl.IntentClassifier(seed=seed)
reader.fit(old.with_labels(group=known.assignments), "group")

new = sl.skirmish.play(four, games, seed + 1)
played, novelty = by_game(new, new.labels["ally_strategy"]), reader.novelty(new)
strange, flagged = (played == stranger).to_numpy(), novelty > 0.95
auroc = roc_auc_score(strange, novelty)
assert preset == "smoke" or auroc > 0.85

figure, ax = subplots(size=(5.2, 2.2))
names = played.map(STRATEGY_NAMES).astype(str).to_numpy()
colours = {False: MUTED, True: AGAINST}
sns.scatterplot(x=novelty, y=names, hue=strange, palette=colours, alpha=0.5, ax=ax)
ax.axvline(0.95, color="black", linestyle=":")
ax.set(xlabel="novelty (flagged beyond the dotted line)", ymargin=0.15)
ax.get_legend().remove()
page.figure(
    figure,
    f"New games, by true strategy. The first log had no {STRATEGY_NAMES[stranger]}.",
    alt="Four rows of dots. Three spread from 0 to 1, and the stranger's gathers near 1.",
)
page.say(f"""
    The first log gave {known.k} groups. A novelty over 0.95 flags **{flagged[strange].mean():.0%}**
    of the stranger's games and {flagged[~strange].mean():.0%} of the others. The AUROC is
    {auroc:.2f}, and no label was used at any step.
""")
page.record(novelty_auroc=auroc)

# %% [markdown]
# ## Recap
#
# - Any cloud can be cut. A cut is real when the samples thin out across it.
# - Cutting too finely and merging where there is no gap finds the number of groups, which may be
#   one. One group means that no gap was seen, not that all play alike.
# - A gap can come from something other than strategy, such as length. Run the controls, and read
#   the tells before you name a group.
# - Found groups can teach a classifier, whose novelty flags what fits none of them.
#
# ## Exercises
#
# **Exercise 1.** Half of the players call heads 40% of the time, and half 60%. How many calls does
# it take before two groups are found? Work out first when the two means lie four standard
# deviations apart.

# %% tags=["exercise"]
bias = np.tile([0.4, 0.6], 100)
calls = None  # how many put the two means four standard deviations apart
counts = None  # the groups found at 25, 100 and 400 calls; use coins and sl.find_strategies

# %% tags=["solution"]
calls = 100
counts = {n: sl.find_strategies(coins(bias, n, rng), seed=seed).k for n in (25, 100, 400)}
page.table(pd.Series(counts, name="groups").rename_axis("calls"), "200 players.")
page.say(r"""
    A player's share of heads has a standard deviation of about $0.5 / \sqrt{n}$, so the means are
    four apart at $n = 100$. Well below that, the two kinds make a single peak. Pooling several
    games of one player is the way out.
""")

# %% tags=["exercise"]
deviation = np.sqrt(0.4 * 0.6 / calls)
assert abs(0.2 / deviation - 4) < 0.2, "a share of n calls has a variance of p(1 - p) / n"

# %% [markdown]
# **Exercise 2.** Our log was kind: only the allies' strategy varied. Play all 144 scenarios, so
# that styles and enemies vary too, and pool the allies of each scenario. Pick them with
# `among=`, which keeps the enemies as context. What do the groups follow?

# %% tags=["exercise"]
count = by_preset(preset, smoke=1, standard=5, paper=10)
every = sl.skirmish.play(sl.skirmish.SCENARIOS, count, seed)
allies = every.labels["side"] == "ally"
mixed = None  # from sl.find_strategies; hold its assignments against every.labels

# %% tags=["solution"]
mixed = sl.find_strategies(every, pool="scenario", seed=seed, among=allies)
labels = every.labels.loc[allies, ["ally_strategy", "ally_style", "enemy_strategy"]]
match = labels.apply(adjusted_rand_score, args=(mixed.assignments,))
page.table(match.rename("ARI"), f"Agreement of the {mixed.k} groups with three labels.", digits=2)
assert preset == "smoke" or 0.1 < match["ally_strategy"] < 0.9
page.say("""
    The groups follow the strategy only in part. Style and enemy change behaviour too, and nothing
    tells the method which of those differences you would call a strategy.
""")

# %% tags=["exercise"]
in_scenario = mixed.assignments.groupby(every.labels["scenario"]).nunique()
assert in_scenario.max() == 1, "pool by scenario, so that each falls in one group"
