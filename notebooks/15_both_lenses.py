# %% [markdown]
# # 15. Both lenses on one agent
#
# So far each game has had its own question. We asked the raid agent *why*, by probing its policy,
# and we asked of the skirmish *what for*, by reading its logs. Nothing in the tools ties them to a
# game, so now we swap them over. If two such different methods tell the same story about one agent,
# that is better evidence than either alone. Where they part, the reason is worth knowing.
#
# **In this chapter you will**
#
# - explain a skirmish script that you can watch but cannot query;
# - tell raid agents apart from their logs;
# - plant a difference between two agents, and see whether each lens finds it;
# - meet a difference that no log can show.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper
seed: int = 0
games: int = None  # raid games for each agent; None: the preset's
depth: int = 8  # of the trees that stand in for the skirmish scripts

# %%
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

import swarmlens as sl
from swarmlens import page
from swarmlens.book.chen.decisions import in_words
from swarmlens.book.presets import by_preset
from swarmlens.plots import charts

# %% [markdown]
# ## What each lens can see
#
# A policy $\pi(a \mid s)$ says what the agent would do in *any* state. A log holds only the states
# that it reached, each as often as $d(s)$, and what it did there. So a log is a sample from
#
# $$
# P(s, a) = d(s) \, \pi(a \mid s)
# $$
#
# This one line predicts all that follows. The policy lens sees $\pi$ everywhere, but knows nothing
# of where the agent goes. The log lens sees $\pi$ only where $d(s) > 0$, but it also sees $d$. They
# should agree about a feature that the agent *reacts to* in states that it visits. They can differ
# about a feature that it *changes* without reading, or reads only in states that never come.
#
# ## Why does a script do that?
#
# An explainer has to ask the model about states of its own choosing, and a log cannot answer. The
# usual way round this is to fit a **stand-in** that imitates the logged actions, and explain that.


# %%
def decisions(log, strategy):
    """The states in which one strategy's drones chose an action, and the actions."""
    own = log.select(log.labels["strategy"] == strategy)
    actions = own.steps[own.action]
    chosen = actions.notna() & (actions != "START")
    return own.states[chosen], actions[chosen].astype(str)


def stand_in(log, strategy):
    tree = DecisionTreeClassifier(max_depth=depth, min_samples_leaf=20, random_state=seed)
    return tree.fit(*decisions(log, strategy))


# %%
scenarios = list(range(0, 144, by_preset(preset, smoke=7, standard=1, paper=1)))
seen, unseen = (sl.skirmish.play(scenarios, games=1, seed=2 * seed + i) for i in (0, 1))
models = {name: stand_in(seen, name) for name in sl.skirmish.STRATEGIES}

# %%
tests = {name: decisions(unseen, name) for name in models}
fit = pd.DataFrame({"stand-in": {name: models[name].score(*tests[name]) for name in models}})
fit["commonest action"] = [did.value_counts(normalize=True).max() for _, did in tests.values()]
page.table(
    fit.rename_axis("strategy"), "How often each stand-in picks the logged action, in new games."
)
page.say(f"The stand-ins match **{fit['stand-in'].mean():.0%}** of the actions.")

# %% [markdown]
# They cannot match them all. The scripts see exact cells, whereas the log holds coarse distances
# and no directions, and some moves are random. What follows therefore explains the part of a script
# that its log reveals. Start with a decision whose reason we know: a drone should fire because an
# enemy is near.

# %%
states, _ = tests["CS"]
firing = states[models["CS"].predict(states) == "ATTACK"].iloc[0]
why = sl.Explainer(models["CS"], states).explain(firing, seed=seed)
page.figure(
    why.plot(),
    "Why the stand-in for Clear the Swarm attacked in one state.",
    alt="Bars for the logged features, green for attacking and orange against it.",
)
page.say(f"The strongest reason is `{why.weights.idxmax()}`.")

# %% [markdown]
# Now take both lenses to all four strategies. The policy lens is
# [permutation importance](04_permutation_importance.ipynb): how many of a stand-in's decisions
# change when one feature is shuffled?

# %%
used = pd.DataFrame(
    {
        name: sl.permutation_importance(models[name], tests[name][0], seed=seed).mean
        for name in models
    }
)
page.figure(
    charts.heatmaps({"": used}, "share of decisions changed", size=(5.2, 3.4), digits=2),
    "The features that each strategy's stand-in reacts to.",
    alt="A heatmap of permutation importance, with a row for each feature and a column a strategy.",
)

# %% [markdown]
# For the log lens we show the [intent classifier](14_reading_intent.ipynb) the actions and just one
# feature. How much better does it name a single drone's strategy than from the actions alone?


# %%
def accuracy(*state):
    reader = sl.IntentClassifier(seed=seed).fit(replace(seen, state=state), "strategy")
    return reader.score(replace(unseen, state=state))


gain = pd.Series({feature: accuracy(feature) for feature in seen.state}) - accuracy()
views = pd.DataFrame({"policy lens": used.mean(axis=1), "log lens": gain.clip(lower=0)})
views = (views / views.sum()).sort_values("policy lens", ascending=False)

# %%
page.figure(
    charts.bars(views, "share of the lens's total"),
    "Each feature's mean importance to the stand-ins, and its gain to the classifier.",
    alt="Paired bars for each feature: its use to the stand-ins, and to the classifier.",
)
policy_rank, log_rank = (views[lens].rank() for lens in views)
agreement = policy_rank.corr(log_rank)
widest = views.loc[(views["policy lens"] - views["log lens"]).abs().idxmax()]
page.say(f"""
    The two rankings have a correlation of **{agreement:.2f}**. The stand-ins react most to
    `{policy_rank.idxmax()}`, and the classifier gains most from `{log_rank.idxmax()}`. The two bars
    differ most for `{widest.name}`: {widest["policy lens"]:.2f} against {widest["log lens"]:.2f}.
""")

# %% [markdown]
# We should not expect one ranking. A feature that every strategy reacts to *in the same way* is
# important to each, yet tells them apart poorly. And a stand-in leans on whatever it is given. The
# scripts steer by where things lie *relative* to the drone; the log has no directions, so the trees
# use `x` and `y` in their place.
#
# ## Who is playing the raid?
#
# In the other direction no stand-in is needed, since any policy can be made to leave a log. To have
# a known answer, we plant a difference. The scripted policy of [chapter
# 1](01_raid.ipynb) sends help when a vehicle threatens a drone. Its *aloof* twin
# always reads that one feature as zero.


# %%
def blind_to(model, feature):
    visible = np.array(sl.raid.FEATURES) != feature
    return lambda states: model(np.asarray(states) * visible)


def raid_log(players, games, seed):
    """One log of several players. Each gets starting positions of its own."""
    return sl.join_logs(
        sl.raid.play(model, games, seed * len(players) + i).with_labels(player=name)
        for i, (name, model) in enumerate(players.items())
    )


# %%
planted = "ack_plane_1"
agents = {name: sl.raid.load_agent(name) for name in ("ppo", "distilled")}
agents |= {"scripted": sl.raid.scripted, "aloof": blind_to(sl.raid.scripted, planted)}
count = games or by_preset(preset, smoke=5, standard=15, paper=100)
log = raid_log(agents, count, seed)
read = sl.predictability(log, "player", seed=seed)
page.table(read.table(), "Accuracy beside its controls, with 95% intervals.")
page.table(read.confusion, "Who played each game (rows), and who the classifier named (columns).")
page.say(read.sentence.splitlines()[0])
assert preset == "smoke" or games or read.readable

# %% [markdown]
# Set that beside the length control, since some players simply finish sooner than others. And
# accuracy says only *whether* the twins differ, not *how*. Ask each lens about the twins alone: the
# log lens for their tells, and the policy lens for the features that each one uses, on the very
# same states.

# %%
twins = log.select(log.labels["player"].isin(["scripted", "aloof"]))
tells = sl.IntentClassifier(seed=seed).fit(twins, "player").tells(top=4)
tells = tells[tells["class"] == "aloof"].drop(columns="class").reset_index(drop=True)
worded = tells.replace({"behaviour": sl.raid.PLAIN_NAMES}, regex=True)
page.table(worded, "The log lens: what sets the aloof twin apart.", digits=2)

# %%
probe = twins.states.sample(2000, replace=True, random_state=seed)
uses = pd.DataFrame(
    {
        name: sl.permutation_importance(agents[name], probe, seed=seed).mean
        for name in ("scripted", "aloof")
    }
)
either = uses[uses.any(axis=1)].rename(in_words)
page.table(either, "The policy lens: every feature that either twin uses.")
dropped = uses.index[(uses["scripted"] > 0) & (uses["aloof"] == 0)].tolist()
named = tells["behaviour"].str.contains(f"{planted}|action is [47]").sum()
page.say(f"""
    We planted {in_words(planted)}. The policy lens finds that the aloof twin has stopped using
    {" and ".join(map(in_words, dropped))}. The planted feature, or one of the two
    rules that it triggers (4 and 7), appears in {named} of the log lens's {len(tells)} tells.
""")
assert planted in dropped
page.record(rank_agreement=agreement, raid_accuracy=read.accuracy, tells_on_target=named)

# %% [markdown]
# The policy lens names the *cause*, because it can change one input and hold the rest still. It
# may also name the vehicles with no hunter: while the missile site stands, the script consults that
# feature only about a threat. The log lens names *symptoms*, which may be the missing orders or
# only what follows from them. It needs no access to the agent, and that is the price.
#
# ## A difference that no log shows
#
# One more twin. It plays exactly as the script does, except that with more than its 20 drones it
# would grow complacent and wait. No reinforcements ever come in the raid.


# %%
def idler(states):
    alive = np.asarray(states)[:, [sl.raid.FEATURES.index("plane_alive_num")]]
    return np.where(alive > 20, sl.raid.constant(0)(states), sl.raid.scripted(states))


pair = raid_log({"scripted": sl.raid.scripted, "idler": idler}, count, seed)
hidden = sl.predictability(pair, "player", folds=3, seed=seed)

# %%
reinforced = pair.states.head(1).assign(plane_alive_num=25, notask_plane=25)
chosen = [sl.raid.ACTIONS[model(reinforced).argmax()] for model in (sl.raid.scripted, idler)]
assert np.array_equal(idler(pair.states), sl.raid.scripted(pair.states))
assert chosen[0] != chosen[1]
page.say(f"""
    The most drones alive at any step of these games is
    {pair.states["plane_alive_num"].max():.0f}. The classifier scores **{hidden.accuracy:.2f}**
    (interval {hidden.interval[0]:.2f} to {hidden.interval[1]:.2f}), where chance is
    {hidden.chance:.2f}. One question to the policies settles it: with 25 drones, the script
    says *{chosen[0]}* and its twin says *{chosen[1]}*.
""")

# %% [markdown]
# A clean record shows how an agent behaves where it has been. It is no guarantee about anywhere
# else.
#
# ## Recap
#
# - A log samples $d(s)\,\pi(a \mid s)$. The policy lens sees all of $\pi$; the log lens sees part
#   of $\pi$, and $d$.
# - To explain an agent that you can only watch, fit a stand-in, and report how often it agrees.
# - The policy lens can isolate a cause. The log lens finds symptoms, which may lie far downstream.
# - Agents that differ only in states they never reach leave the same logs.
#
# ## Exercises
#
# **Exercise 1.** How early does the aloof twin give itself away? Cut the twins' games short with
# `head`, and plot the accuracy.

# %% tags=["exercise"]
fresh = raid_log({name: agents[name] for name in ("scripted", "aloof")}, count, seed + 99)
early = None  # by decisions seen: fit sl.IntentClassifier to `twins`, and score on `fresh`

# %% tags=["solution"]
readers = {n: sl.IntentClassifier(seed=seed).fit(twins.head(n), "player") for n in (10, 40, 100)}
early = pd.Series({n: reader.score(fresh.head(n)) for n, reader in readers.items()})
page.figure(
    charts.lines(early, "decisions seen", "accuracy", mark=("chance", 0.5)),
    "The twins cannot differ until a vehicle first threatens a drone.",
    alt="Accuracy against the number of decisions seen, with a line at chance.",
)

# %% [markdown]
# **Exercise 2.** Blind the script to `plane0_x`, which it never reads. Predict what both lenses
# will say, then check.

# %% tags=["exercise"]
same = None  # the blinded script, from blind_to
null = None  # what sl.predictability says of a raid_log of both players

# %% tags=["solution"]
same = blind_to(sl.raid.scripted, "plane0_x")
alike = raid_log({"a": sl.raid.scripted, "b": same}, count, seed)
null = sl.predictability(alike, "player", folds=3, seed=seed)
page.say(f"""
    The largest gap between their probabilities is
    {np.abs(same(probe) - sl.raid.scripted(probe)).max():g}, so the policy lens can find nothing.
    The classifier scores {null.accuracy:.2f}, and any distance from {null.chance:.2f} is luck.
    Running a method where there is nothing to find shows how much luck to expect.
""")

# %% tags=["exercise"]
assert np.array_equal(same(probe), sl.raid.scripted(probe)), "the two should never differ"
