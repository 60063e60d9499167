# %% [markdown]
# # 3. Distilling a tidier agent
#
# The agent of [chapter 2](02_ppo.ipynb) was paid to win, and hardly at all to give orders that make
# sense. Chen and colleagues found that only 14.81% of their agent's decisions were effective. Their
# remedy is to record its games, clean up the record, and train a second network to imitate the
# clean version. They call the result a strategy fitted by an autoencoder, and it reaches 79.32%.
#
# The recipe has several ingredients, and the paper tests them only together. We will follow it,
# then leave out the autoencoder and the relabelling in turn to see which does the work.
#
# **In this chapter you will**
#
# - build a library of games and screen it with the paper's three rules;
# - pretrain an autoencoder and turn it into a policy;
# - rebuild the paper's Table 3, with controls beside it;
# - watch the finished agent play, with an explanation for each decision.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper
seed: int = 0
games: int = None  # games in the library; None: the preset's
limit: int = None  # keep wins shorter than this; None: keep the paper's share of them
pretrain_epochs: int = 2  # passes over the samples for the autoencoder
epochs: int = 6  # passes over the samples for the policy

# %%
from dataclasses import replace

import numpy as np
import pandas as pd

import swarmlens as sl
from swarmlens import page
from swarmlens.agents.distill import distill, screen
from swarmlens.book.chen import agents
from swarmlens.book.chen.scorecards import scorecard
from swarmlens.book.figures.raid import raid_replay
from swarmlens.book.presets import by_preset
from swarmlens.games import raid
from swarmlens.plots import charts

# %% [markdown]
# ## Imitation with a tidied record
#
# *Distillation* trains one network, the student, to copy the decisions of another, the teacher. It
# is ordinary supervised learning: the inputs are states and the labels are actions. The attraction
# is that we can edit the labels first, and so teach behaviour that the teacher never showed. The
# paper makes three edits:
#
# 1. keep only the games that were won;
# 2. of those, keep only the short ones;
# 3. wherever a decision was ineffective, change its label to *wait*.
#
# The third costs nothing. An ineffective order already acts like waiting, so the relabelled record
# describes the very same games.
#
# ![The teacher plays a library of games, a screen tidies them into samples, and the student is
# fitted to those.](diagrams/distillation.svg)
#
# *From teacher to student. Our version of Chen's Figure 4.*

# %%
page.show(screen)

# %% [markdown]
# Here are the first decisions of one game by the PPO agent that ships with swarmlens. Check that
# each label is the action where the decision was effective, and *wait* elsewhere.

# %%
shipped = raid.load_agent("ppo")
kept, labels = screen(raid.play(shipped, games=3, seed=seed))
names = np.array(raid.ACTIONS)
opening = kept.steps[["action", "effective"]]
opening = opening.assign(action=names[kept.action_codes], label=names[labels])
page.table(opening.head(8).rename_axis("tick"), "The start of one game, and its new labels.")

# %% [markdown]
# ## A library of games
#
# Now the full run, with the agent of chapter 2 as teacher. The paper plays 2,000 games and keeps
# the wins of under 1,000 decisions, which leaves 1,157. Our games are much shorter than theirs, so
# that limit would remove nothing. We set ours so that it keeps about the same share. The paper does
# not say whether the teacher samples its actions here. Ours does, as it did in training, and
# exercise 3 shows what happens otherwise.

# %%
teacher = agents.teacher(preset, seed)
size, test_games = by_preset(preset, smoke=(60, 20), standard=(2000, 1000), paper=(2000, 1000))
library = raid.play(teacher, games or size, seed=2 * seed + 1)
won, length = library.labels["won"], library.labels["decisions"]
limit = limit or int(length[won].quantile(agents.PAPER_SHARE)) + 1
kept, labels = screen(library, limit)

# %%
passed, longest = won & (length < limit), 2 * limit
lengths = {"kept": length[passed], "dropped": length[~passed].clip(upper=longest)}
edges = np.arange(limit % 5, longest + 6, 5) - 0.5  # with an edge at the limit
page.figure(
    charts.histogram(lengths, "decisions in the game", ylabel="games", bins=edges[limit // 15 :]),
    f"The lengths of the library's games; the last bar holds all from {longest} up. Our "
    "counterpart of Chen's Figure 5.",
    alt="A histogram of game lengths, with the kept games to the left of the dropped ones.",
)
page.say(f"""
    The teacher lost {(~won).sum()} of {len(library):,} games (the paper: 24 of 2,000). The limit
    of {limit} decisions keeps **{len(kept):,}** games.
""")

# %%
played = kept.action_codes.astype(np.int64)
tally = {"played": played, "relabelled": labels}
tally = pd.DataFrame({k: np.bincount(v, minlength=8) for k, v in tally.items()}, names)
page.figure(
    charts.bars(tally, "samples"),
    "The actions in the kept games, as played and after the third rule.",
    alt="Paired bars for the eight actions, counting samples before and after relabelling.",
)
page.say(f"""
    They give **{len(labels):,}** samples, or {len(labels) / len(kept):.0f} a game. After
    relabelling, {(labels > 0).sum() / len(kept):.0f} a game are orders and the rest are waits.
""")

# %% [markdown]
# Counting samples raises a question about the paper. Its 1,157 games give 61,499 samples, which is
# 53 a game, although it says that most games last 600 decisions or more. None of the three rules
# removes a decision from a kept game, so they alone would leave over ten times as many. The count
# is consistent with a further step that is not described, such as thinning the samples or dropping
# repeats. We keep every sample.
#
# ## From autoencoder to policy
#
# An **autoencoder** is a network trained to reproduce its input through a narrow middle. Its
# encoder $e$ squeezes the 88 features into 64 numbers, and its decoder $d$ tries to get them back:
#
# $$
# \text{minimise} \quad \lVert d(e(s)) - s \rVert^2 .
# $$
#
# This needs no labels. The hope is that an encoder which keeps enough to rebuild a state is a good
# starting point for other tasks. We then discard the decoder, attach a new last layer $h$, and
# train the whole network to give high probability to each label $y$:
#
# $$
# \text{minimise} \quad -\log\, p_y , \qquad p = \text{softmax}(h(e(s))) .
# $$
#
# The paper names the autoencoder but does not say how it becomes a policy, so these two stages are
# our reading. We give the student the same shape as the teacher, so that size cannot explain a
# difference between them. In the source, the two calls to `_fit` are the two stages; they share the
# `encoder`.
#
# ![Above, an encoder and a decoder rebuild the state. Below, the same encoder feeds a new layer of
# eight actions.](diagrams/autoencoder.svg)
#
# *The two stages. The numbers count each layer's units.*

# %%
page.show(distill)

# %%
fitting = {"actions": 8, "epochs": epochs, "seed": seed}
student = distill(kept.states, labels, pretrain_epochs=pretrain_epochs, **fitting)
losses = student.losses.pivot(index="epoch", columns="stage", values="loss")
page.figure(
    charts.lines(losses, "epoch of the stage", "training loss"),
    "Squared error for the autoencoder, and cross-entropy for the policy that follows it.",
    alt="Training loss against epoch, with a line for each stage.",
)

# %% [markdown]
# ## Table 3, with controls
#
# The paper compares the teacher with the student. We add two agents that reach for the same goal by
# other roads:
#
# - a **plain classifier**: the same network, labels and supervised training, with no autoencoder
#   before it;
# - **masked PPO**: trained from scratch, but allowed to choose only among effective actions. It
#   needs the game to say which those are, both in training and in play. To save time we give it
#   chapter 2's quick settings and a sixth of the games, so do not hold its reward against it.
#
# A third student has the autoencoder and the same short wins, but no relabelling. All of them play
# the same fresh starts.

# %%
plain = distill(kept.states, labels, pretrain_epochs=0, **fitting)
literal = distill(kept.states, played, pretrain_epochs=pretrain_epochs, **fitting)
masking = replace(agents.QUICK_SETTINGS, masking=True)
masked = agents.train_raid(size, min(size, 256), masking, raid.RULES, seed)
players = {
    "PPO": teacher,
    "distilled": student.agent,
    "plain classifier": plain.agent,
    "masked PPO": masked.agent,
    "no relabelling": literal.agent,
}
outcomes = {
    name: raid.evaluate(agent, test_games, 2 * seed + 2, masking=name == "masked PPO")
    for name, agent in players.items()
}
card = scorecard(outcomes)
assert card.loc["effective rate", "masked PPO"] == 1

# %%
theirs = pd.DataFrame(
    {
        "before": [0.99, 455.4017, 1085.08, 160.71, 0.1481],
        "after": [1.0, 476.6818, 887.22, 703.77, 0.7932],
    },
    index=card.index[:5],
)
page.table(
    card.iloc[:, :4],
    f"Our agents over {test_games:,} games. Our counterpart of Chen's Table 3.",
)
page.table(theirs, "The paper's own Table 3, over 100 games of its simulator.", digits=2)

# %% [markdown]
# The last row of our table is an addition. Waiting always counts as effective, so an agent can
# raise its effective rate just by doing less. The rate without waits asks the harder question: when
# it does give an order, how often does the order apply?
#
# Masked PPO is our check against a known answer. It cannot make an ineffective decision, so both of
# its rates must be exactly 1.
#
# ## Which ingredient does the work?

# %%
rates = card.loc["effective rate"]
page.figure(
    charts.bars(rates, "effective rate", mark=("the paper's distilled agent", 0.7932)),
    "The share of effective decisions, with and without each of two ingredients.",
    alt="Five horizontal bars, one for each agent's effective rate.",
)
autoencoder = rates["distilled"] - rates["plain classifier"]
relabelling = rates["distilled"] - rates["no relabelling"]
page.say(
    f"""Distillation takes the effective rate from **{rates["PPO"]:.1%}** to
    **{rates["distilled"]:.1%}**. Leaving out the autoencoder changes it by
    {-100 * autoencoder:+.1f} points, and leaving out the relabelling by {-100 * relabelling:+.1f}.
    Of the two, it is the **{"relabelling" if relabelling > autoencoder else "autoencoder"}** that
    matters more here."""
)

# %% [markdown]
# There is a reason to expect little from pretraining in this setting. It helps most when labels are
# scarce and unlabelled states are plentiful, whereas here every state has a label. And an
# autoencoder spends its effort on whatever varies, whether or not it decides that a rule applies.
#
# ## Is the student a better player?
#
# The paper's student also earns more reward and finishes 18% sooner. Differences like these need an
# error bar. Since our agents play the same starts, we can subtract game by game, which cancels much
# of the luck.

# %%
after, before = (outcomes[name].astype(float) for name in ("distilled", "PPO"))
gain = after - before
order_term = raid.RULES.order_reward * (2 * gain["effective"] - gain["decisions"])
change = gain[["won", "decisions", "return"]].set_axis(["win rate", "decisions", "reward"], axis=1)
change["reward without the order term"] = change["reward"] - order_term
summary = pd.DataFrame({"distilled less PPO": change.mean(), "standard error": change.sem()})
saved, error = summary.loc["decisions"] * [-1, 1] / card.loc["decisions", "PPO"]
page.table(summary, f"Paired differences over {len(change):,} games.")
page.say(
    f"""The student's games are {abs(saved):.1%} {"shorter" if saved > 0 else "longer"}, which is
    {"more" if abs(saved) > 2 * error else "no more"} than two standard errors. Its reward differs
    by {change["reward"].mean():+.2f}, or by {change["reward without the order term"].mean():+.2f}
    once the ±0.01 for orders is taken out."""
)
relative = change.mean() / abs(before["return"].mean())
page.record(
    win_rate=after["won"].mean(),
    win_gain=change["win rate"].mean(),
    effective_rate=rates["distilled"],
    effective_gain=rates["distilled"] - rates["PPO"],
    plain_effective_gain=rates["plain classifier"] - rates["PPO"],
    decisions_saved=saved,
    reward_gain=relative["reward"],
    reward_gain_without_orders=relative["reward without the order term"],
)

# %% [markdown]
# Those errors are over games, for one teacher and one student. Another seed trains another pair, so
# [chapter 19](19_claims.ipynb) repeats the comparison over ten.
#
# Relabelling does not change how a recorded game went, so the ingredient that could teach faster
# play is keeping the short wins. That works when games are short because of what the teacher
# *chose*, and does nothing when they are short by luck. The paper's games fall into two clusters,
# around 700 and 1,500 decisions, which is consistent with a teacher that had a fast plan and a slow
# one. A screen has far more to work with there than where most games take about the same time.
#
# ## Watching it play
#
# swarmlens ships the teacher and the student from one run of this recipe, and the following
# chapters explain that student. The replay below is a preview. Drag the slider: each frame is an
# order, and the bars show the features that count most for it, and against it.

# %%
tidy = raid.load_agent("distilled")
log = raid.play(tidy, games=20, seed=seed)
shown = log.select([0]).steps.query("action != 0")
shown = shown.head(by_preset(preset, smoke=3, standard=100, paper=100))
states = shown[list(raid.FEATURES)]
whys = sl.Explainer(tidy, log).explain_many(states, action=list(shown["action"]), seed=seed)

# %% tags=["cover"]
captions = [f"tick {row.step}: {raid.ACTIONS[row.action]}" for row in shown.itertuples()]
bars = []
for why in whys:
    words = {name: f"{raid.PLAIN_NAMES[name]}: {why.values[name]:.2g}" for name in why.top(5)}
    bars.append(why.weights[why.top(5)].rename(words))
page.html(raid_replay(states, raid.RADAR_AT, raid.SITE_AT, captions, bars, "why this order"))

# %% [markdown]
# ## Recap
#
# - Distillation is supervised learning on a teacher's decisions, so we can edit what is learned by
#   editing the labels.
# - A recipe with several ingredients needs a control for each. Ours are a student with no
#   autoencoder and a student with no relabelling.
# - The effective rate counts waiting, so read it beside the win rate and the rate without waits.
# - If the game can say which actions apply, masking gives a perfect rate with no second network.
#
# Next we ask [which features the agent depends on](04_permutation_importance.ipynb).
#
# ## Exercises
#
# **Exercise 1.** Part of the reward gain in the paper's Table 3 is just the ±0.01 for orders. Use
# its counts of decisions and of effective decisions to work out how much.

# %% tags=["exercise"]
part = None  # points of reward, from the rows of `theirs`

# %% tags=["solution"]
effective, decisions = theirs.loc["effective decisions"], theirs.loc["decisions"]
part = (0.01 * effective - 0.01 * (decisions - effective)).diff()["after"]
total = theirs.loc["reward"].diff()["after"]
page.say(f"""
    The order term accounts for {part:.1f} of the paper's gain of {total:.1f}, or
    {part / total:.0%}. Turning one loss in 100 into a win adds about {2 * 200 / 100:.0f} more.
""")

# %% tags=["exercise"]
assert abs(part - 12.84) < 0.01, "an effective decision earns 0.01, and any other costs 0.01"

# %% [markdown]
# **Exercise 2.** Pretraining might matter more when there is little data. Distil the shipped
# teacher from only 20 games, with and without a long pretraining, and compare how often each
# student gives the right label on other games. Use three seeds.

# %% tags=["exercise"]
few, few_labels = screen(raid.play(shipped, 20, seed))
test, test_labels = screen(raid.play(shipped, 50, seed + 1))


def agreement(pretrain_epochs, seed):
    """The share of `test_labels` that a student of `few` gets right. Use `distill`."""


# %% tags=["solution"]
def agreement(pretrain_epochs, seed):
    passes = {"pretrain_epochs": pretrain_epochs, "epochs": 5 * epochs}
    pupil = distill(few.states, few_labels, 8, seed=seed, **passes).agent
    return (pupil(test.states).argmax(axis=1) == test_labels).mean()


recipes = {"pretrained": 30, "plain": 0}
scores = pd.DataFrame({k: [agreement(n, seed + i) for i in range(3)] for k, n in recipes.items()})
page.table(scores, "Agreement with the labels of unseen games, for three seeds.")
page.say(f"""
    Pretraining changes the agreement by {100 * (scores.pretrained - scores.plain).mean():+.1f}
    points on average. For scale, always answering *wait* scores {(test_labels == 0).mean():.1%},
    and no student can be perfect, since the teacher draws its actions at random.
""")

# %% [markdown]
# **Exercise 3.** Let the shipped teacher and student play with `greedy=True`, so that each always
# takes its most probable action. Why could that be dangerous in this game?

# %% tags=["exercise"]
greedy = None  # a dict of two outcomes, from raid.evaluate, for `shipped` and `tidy`

# %% tags=["solution"]
pair = {"teacher": shipped, "student": tidy}
greedy = {k: raid.evaluate(p, test_games // 5, seed, greedy=True) for k, p in pair.items()}
ends = pd.DataFrame(index=["won", "ran out of time"])
for name, games_played in greedy.items():
    stalled = games_played["decisions"] == raid.RULES.max_decisions
    ends[name] = [games_played["won"].mean(), stalled.mean()]
page.table(ends, "How the games end when nobody samples.", digits=2)
assert test_games < 1000 or ends.loc["ran out of time"].min() > 0.03
page.say("""
    An agent that samples need not put the right order first. One chance in three gives it within a
    few ticks, and nothing is lost by the useless orders or waits in between. Playing greedily it
    may never give that order: the board stays the same, and so does its choice. A student of
    greedy games can inherit the habit.
""")
