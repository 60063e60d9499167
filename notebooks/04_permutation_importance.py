# %% [markdown]
# # 4. Permutation importance
#
# The distilled agent of [chapter 3](03_distillation.ipynb) reads 88 numbers before each decision.
# It has about twenty thousand weights, and looking at them tells us nothing. So we treat it as a
# closed box and start with the broadest question: over whole games, which of the 88 does it use?
#
# Chen and colleagues answer with *permutation importance*. It needs no access to the network, takes
# a few lines to write, and is easy to over-read. We build it, check it on a player whose reasons we
# know, and then ask whether the features that change decisions are also the ones that win games.
#
# **In this chapter you will**
#
# - measure a feature's importance by shuffling it;
# - rebuild the paper's Table 5 for our agent;
# - see why related features should be shuffled together;
# - replay the game with a feature scrambled, and compare the two kinds of importance.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper
seed: int = 0
agent_name: str = "shipped"  # or "own": the agent that this seed trains
games: int = None  # games that supply the states; None: the preset's
repeats: int = 5  # shuffles of each feature
share: float = 0.8  # of the total importance, to list in the table
replays: int = None  # games replayed for each scrambled feature; None: the preset's

# %%
import numpy as np
import pandas as pd

import swarmlens as sl
from swarmlens import page
from swarmlens.book.chen.agents import distilled_agent
from swarmlens.book.chen.decisions import in_words
from swarmlens.book.presets import by_preset
from swarmlens.plots import charts

games = games or by_preset(preset, smoke=3, standard=25, paper=25)
replays = replays or by_preset(preset, smoke=4, standard=600, paper=2000)
agent = distilled_agent(agent_name, preset, seed)
states = sl.raid.play(agent, games, seed).states

# %% [markdown]
# ## Break one feature and count the damage
#
# To learn whether a driver uses the mirror, cover it and watch the driving. We cannot cover an
# input of a network, because it must be given *some* number, and zero is a message of its own: in
# the raid it means "destroyed" or "not seen". Instead we give each state the value that the feature
# had in another state, its *donor*, picked at random. The column keeps exactly the values it had,
# but they no longer say anything about the situation. If the agent decides as before, it can do
# without them.
#
# Write $a(x)$ for the agent's most probable action in state $x$, and $x_i^{(j)}$ for state $i$
# with feature $j$ taken from a shuffled copy of the table. Over $n$ states the importance is
#
# $$
# I_j = \frac{1}{n} \sum_{i=1}^{n} \mathbf{1}\left[ a(x_i^{(j)}) \ne a(x_i) \right],
# $$
#
# the share of decisions that change. The paper writes it as a fall in accuracy. We take the agent's
# own decisions as the labels, so accuracy starts at 1 and the two are the same number. One shuffle
# may be lucky, so we shuffle several times and report the mean and the standard deviation.


# %%
def plain_importance(model, states, repeats, rng):
    decisions = model(states).argmax(axis=1)
    changed = {feature: [] for feature in states}
    for _ in range(repeats):
        donors = rng.permutation(len(states))  # the shuffle
        for feature in states:
            shuffled = states.copy()
            shuffled[feature] = states[feature].to_numpy()[donors]
            now = model(shuffled).argmax(axis=1)
            changed[feature].append(np.mean(now != decisions))
    return pd.DataFrame(changed).mean()


# %% [markdown]
# That is the whole method. `sl.permutation_importance` gets there sooner: it skips every value that
# was swapped for an equal one, and when one input of a network moves it keeps most of the
# arithmetic in the first layers. Given the same shuffles, the two must agree, except where rounding
# breaks a tie between two actions.

# %%
some = states.head(500)
plain = plain_importance(agent, some, 2, np.random.default_rng(seed))
gap = (plain - sl.permutation_importance(agent, some, 2, seed).mean).abs().max()
assert gap <= 1 / len(some) < plain.max()
page.say(f"""
    On {len(some)} of the agent's states the importances reach {plain.max():.3f}. The
    two versions differ by at most {gap:.3f}.
""")

# %% [markdown]
# ## An example to follow by eye
#
# This player attacks whenever a drone is idle, and never looks at the wind. Here is one shuffle of
# the `idle` column in six states.


# %%
def keen(states):
    attack = np.asarray(states["idle"] > 0)
    return np.column_stack([~attack, attack]).astype(float)


tiny = pd.DataFrame({"idle": [0, 0, 0, 0, 2, 5], "wind": [3, 1, 4, 1, 5, 9]})
shuffled = tiny.assign(idle=tiny["idle"].to_numpy()[[4, 0, 1, 2, 5, 3]])

# %%
walk = tiny.assign(attacks=keen(tiny)[:, 1] > 0)
walk["shuffled idle"], walk["attacks now"] = shuffled["idle"], keen(shuffled)[:, 1] > 0
changed = (walk["attacks"] != walk["attacks now"]).sum()
page.table(walk, "Six states before and after one shuffle of the idle column.")
page.say(f"This shuffle changes {changed} of the 6 decisions.")

# %% [markdown]
# Look at the fifth row: its value changed from 2 to 5, and its decision did not. Only a value
# from the other side of the threshold counts. If a share $p$ of the states attack, a state and its
# donor lie on opposite sides with probability $2p(1-p)$. Here $p = 1/3$, so the average over many
# shuffles should be $4/9$, and the wind should get exactly nothing.

# %%
many = sl.permutation_importance(keen, tiny, repeats=2000, seed=seed)
check = pd.DataFrame({"measured": many.mean, "exact": [4 / 9, 0]})
assert np.allclose(check["measured"], check["exact"], atol=0.03)
page.table(check, "Importance over 2,000 shuffles, beside the exact answer.")

# %% [markdown]
# The formula carries a warning. This player depends on `idle` completely, yet its expected
# importance can never pass one half, and would be near zero if idle drones were rare. Importance
# describes a model *and* the states on which it was measured.
#
# ## A check in the real game
#
# Before we trust the method on a network, we try it on the scripted player of
# [chapter 1](01_raid.ipynb). We wrote that player, so we know which features it reads.

# %%
script_states = sl.raid.play(sl.raid.scripted, games, seed).states
script = sl.permutation_importance(sl.raid.scripted, script_states, repeats, seed)
used = script.top(share=1)
found, known = set(used.index), set(sl.raid.SCRIPTED_INPUTS)
assert found <= known
page.table(used.rename(in_words), "Every feature of the script that scores above zero.")
page.say(f"""
    The method finds **{len(found)} of the {len(known)}** features that the script
    reads, and credits none of the other {88 - len(known)}.
""")

# %% [markdown]
# ## The agent's Table 5
#
# The paper plays 25 games, shuffles each feature five times, and lists the features that together
# hold 80% of the total importance. Its list has 28 entries and begins with idle drones
# (`notask_plane`, 0.31), drones after the radar (`ack_radar_num`, 0.27) and vehicles destroyed
# (`destroy_car_num`, 0.22). Its first eleven are all counts or health; the rest are drones' x
# coordinates. Our game and agent are not theirs, so we should expect the same kind of answer, not
# the same list.

# %%
ranking = sl.permutation_importance(agent, states, repeats, seed)
listed, leading = ranking.top(share=share), ranking.top(11).rename(in_words)
page.table(
    listed.rename(in_words),
    f"The features that hold {share:.0%} of the importance (Chen's Table 5).",
    digits=4,
)
page.figure(
    charts.bars(leading["mean"], ranking.measure, errors=leading["std"]),
    "The eleven leading features. Whiskers show the standard deviation over shuffles.",
    alt="Horizontal bars of the share of decisions changed by shuffling each feature.",
)

# %%
waits = np.mean(agent(states).argmax(axis=1) == 0)
positions = sl.raid.GROUPS["drone positions"] + sl.raid.GROUPS["vehicle positions"]
is_count = ~ranking.top(11).index.isin(positions)
page.record(listed=len(listed), counts_in_top=is_count.mean())
page.say(f"""
    Our {games} games hold {len(states):,} states (the paper's held 22,096). The list
    needs **{len(listed)} features**, and **{is_count.sum()} of the first eleven** are
    counts or health. Shuffling the first, {leading.index[0]}, changes
    {leading["mean"].iloc[0]:.1%} of the decisions. Remember the toy player when you
    judge that figure: the agent waits in {waits:.0%} of these states, and the more one
    action dominates, the smaller every importance tends to be.
""")

# %% [markdown]
# Hold the list against the rules of [chapter 1](01_raid.ipynb). Blue holds its fire only while it
# is pinned by enough hunters, so a player must know how many drones are after each target, and
# which targets still stand. The counts say that directly. The positions say it hardly at all.
#
# The whiskers show only how much one shuffle differs from the next. They would shrink to nothing
# with enough states. They say nothing of how the list would change for an agent trained from
# another seed.
#
# ## Features that travel together
#
# Twenty drones fly in a loose flock, so their coordinates tell much the same story. A network can
# spread its trust over all of them. Shuffle one and the other nineteen outvote it, so each looks
# unimportant, however much the flock's position matters. The remedy is to shuffle a whole *group*
# with one permutation, so that each state receives another state's entire flock.

# %%
groups = sl.raid.GROUPS
together = sl.permutation_importance(agent, states, repeats, seed, groups=groups).mean
alone = pd.Series({name: ranking.mean[part].max() for name, part in groups.items()})
both = pd.DataFrame({"the whole group": together, "its strongest member alone": alone})
page.figure(
    charts.bars(both.sort_values("the whole group", ascending=False), ranking.measure),
    "Shuffling each group of related features at once, and one feature at a time.",
    alt="Paired bars for each group: its importance and its strongest member's.",
)
page.say(f"""
    No single drone coordinate changes more than {alone["drone positions"]:.1%} of the
    decisions; together they change {together["drone positions"]:.1%}. The task counts
    change {together["drone tasks"]:.1%} as a group, and up to
    {alone["drone tasks"]:.1%} alone.
""")

# %% [markdown]
# Groups ease a second fault too. The task counts are tied together: every living drone has one
# task or none. Shuffling a single count makes states that cannot occur, and the network's answer
# there was never trained. Part of a lone feature's importance may be only that confusion.
#
# ## Does it matter to the result?
#
# A changed decision need not be a worse one. Two orders may be equally good, and an order that is
# missed now can be given a moment later. To ask what a feature is *worth*, we must let the agent
# play with it scrambled. At every decision the agent reads that feature from a random recorded
# state, while the game itself goes on undisturbed. `sl.return_importance` plays the same starts
# with and without the scrambling, and takes the mean of the differences in return, the total reward
# of a game.
#
# If Table 5 finds what matters, its features should cost more than others do. So the control is as
# many features again, picked at random from those that it does not list.


# %%
def cost_in_play(model, **which):
    # The raid's agents learned without an action mask, so they play without one.
    return sl.return_importance(
        "swarmlens/Raid-v1", model, replays, seed=seed + 1, masking=False, **which
    )


others = ranking.mean.drop(listed.index)
unlisted = others.sample(min(len(listed), len(others)), random_state=seed)
costs = cost_in_play(agent, features=[*listed.index, *unlisted.index])
usual = costs.usual.mean()
lost = (costs.usual - costs.returns) / abs(usual)  # features x games
by_game = {"listed": lost.loc[listed.index], "unlisted": lost.loc[unlisted.index]}
by_game = pd.DataFrame({kind: rows.mean() for kind, rows in by_game.items()})
cost, error = by_game.mean(), by_game.sem()
page.record(listed_cost=cost["listed"], unlisted_cost=cost["unlisted"])

# %% [markdown]
# One lost game costs hundreds of points, so a few dozen games would mostly measure luck. A cost is
# called *significant* when luck is unlikely to give so large a one to any of the features on trial.

# %%
shown = costs.top(10).rename(lambda f: in_words(f) + " *" * (f in unlisted.index))
page.figure(
    charts.bars(shown["return lost"], "return lost in play", errors=shown["stderr"]),
    f"The dearest features, each scrambled through {replays} games. Whiskers show one "
    "standard error. A star, if any, marks a feature that our Table 5 lacks.",
    alt="Horizontal bars of the return lost when each feature is scrambled in play.",
)
clear = costs.significant
place = ranking.table().index.get_loc(costs.mean.idxmax()) + 1
page.say(f"""
    Undisturbed, the agent earns {usual:.0f} a game. Scrambling a listed feature costs
    **{cost["listed"]:.1%}** of that on average (standard error {error["listed"]:.1%}),
    and an unlisted one **{cost["unlisted"]:.1%}** ({error["unlisted"]:.1%}). The cost
    is significant for {clear[listed.index].sum()} of the {len(listed)} listed features
    and for {clear[unlisted.index].sum()} of the {len(unlisted)} others. The dearest is
    {shown.index[0]}, which is number {place} by decisions changed.
""")

# %% [markdown]
# Read the bars as well as the mean: a few features can carry most of the cost, while others high in
# the table cost nothing that we can measure. The reverse can happen too. A feature that is needed
# seldom, but badly, changes too few decisions to be listed.
#
# The two measures can part for three reasons. Counting decisions treats a harmless change like a
# fatal one. It stays on the recorded states, while a misled agent wanders into new ones. And the
# agent decides at every tick: an order that it misses is only delayed, but an order given by
# mistake moves a squad. Neither measure is the true one. The first says what the agent *attends
# to*; the second says what it *cannot do without*.
#
# ## Recap
#
# - Permutation importance is the share of decisions that change when one feature is shuffled.
# - A feature that the model never reads gets exactly zero. A feature that it needs only rarely
#   gets little.
# - Related features hide each other, and shuffling one alone makes impossible states. Use groups.
# - To learn what a feature is worth, scramble it in play and measure the return.
# - All of this describes the agent on average. For one decision, go on to
#   [chapter 5](05_lime.ipynb).
#
# ## Exercises
#
# **Exercise 1.** Waiting can drown out the decisions that we care about. Measure importance only on
# the states where the agent gives an order. Which features lead now, and why might the ranking
# change?

# %% tags=["exercise"]
ordering = None  # the rows of `states` in which the agent's likeliest action is not 0
orders = None  # their five largest importances, from sl.permutation_importance

# %% tags=["solution"]
ordering = states[agent(states).argmax(axis=1) > 0]
orders = sl.permutation_importance(agent, ordering, repeats, seed).mean.nlargest(5)
pair = pd.DataFrame({"orders only": orders, "all states": ranking.mean[orders.index]})
page.table(pair.rename(in_words), "The five leaders among the states with an order.")
page.say(f"""
    On these {len(ordering):,} states the leader is {in_words(orders.index[0])}. The
    donors now also come from states with an order, so a feature that only tells
    *whether* to act has less to change.
""")

# %% tags=["exercise"]
assert np.isclose(len(ordering) / len(states), 1 - waits), "keep all but the waits"

# %% [markdown]
# **Exercise 2.** Build a player that attacks when at least two of three gauges show an idle drone,
# and give it three identical gauges. Predict each gauge's importance, then that of the group.

# %% tags=["exercise"]
gauges = pd.DataFrame(dict.fromkeys(["a", "b", "c"], tiny["idle"]))
single, joint = None, None  # the importance of one gauge, and of the three as a group


def voter(states):
    """Two columns, as `keen` gives: 1 in the second if two or more gauges exceed 0."""


# %% tags=["solution"]
def voter(states):
    return keen({"idle": (states > 0).sum(axis=1) - 1})


single, joint = 0, 4 / 9
page.say("""
    A lone gauge is always outvoted, and scores nothing. The three together act as the
    `idle` column did, and score 4/9.
""")

# %% tags=["exercise"]
lone = sl.permutation_importance(voter, gauges, 500, seed)
group = sl.permutation_importance(voter, gauges, 500, seed, groups={"all": [*gauges]})
assert single == lone.mean.max(), "can one gauge ever change the vote?"
assert abs(joint - group.mean["all"]) < 0.05, "the group acts as one column"

# %% [markdown]
# **Exercise 3.** Can the agent do without the map? Scramble all the drones' positions in play, then
# all the vehicles', and compare the cost with the share of decisions that each group changes.

# %% tags=["exercise"]
maps = ["drone positions", "vehicle positions"]
blind = None  # what cost_in_play gives with groups=groups and features=maps

# %% tags=["solution"]
blind = cost_in_play(agent, groups=groups, features=maps)
page.table(blind.table(), "The two groups of positions, by return and by decisions.")
page.say(f"""
    The cost is significant for {blind.significant.sum()} of the two groups, which hold
    70 of the 88 features between them. A negative cost means that the misled agent did
    better; within two standard errors of zero, that may be luck.
""")
