# %% [markdown]
# # 17. Your own logs
#
# The chapters on intent all used one game, which we wrote ourselves. The methods never looked at
# its rules, though. They saw a table of who did what and when, and many people have such a table:
# the rounds of an experiment in economics, the replays of a tournament, the rollouts of an agent
# in training. This chapter takes a table like that from a file on disk to a finished report.
#
# One command writes that report, as a single HTML file that you can send to a colleague:
#
# ```bash
# swarmlens report log mine.csv --episode game --agent player --time round \
#     --action move --state x y --label strategy --out report.html
# ```
#
# This chapter shows the sections of such a report, and how to read each. Left alone, it studies
# games of rock-paper-scissors from PettingZoo. To have your own file between the same lessons, run
# the notebook with other parameters:
#
# ```bash
# papermill notebooks/17_your_logs.ipynb report.ipynb -p path mine.csv \
#     -p episode game -p agent player -p action move -p label strategy
# ```
#
# **In this chapter you will**
#
# - give each column of a table its role, and see what the library refuses to guess;
# - record a log from an environment that someone else wrote;
# - read a report on a log, controls first;
# - check the report against the best score that any reader could expect.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper: the size of the example log
seed: int = 0
path: str = ""  # a file, a folder or a pattern of files; empty for the example
episode: str = ""  # the column, or columns with commas between, that name an episode
action: str = ""
agent: str = ""
time: str = ""
state: str = ""  # columns with commas between
position: str = ""  # the columns of coordinates, if the agents move
geographic: bool = False  # whether those are longitude and latitude
names: str = ""  # a name for every column, if the file has no header
encoding: str = ""  # such as cp1252, for text that is neither UTF-8 nor UTF-16
label: str = ""  # the column to be read from behaviour; empty to look for strategies
groups: str = ""  # a column that folds must not split, such as a person
pool: str = ""  # a column whose trajectories are judged together, as one sample
better: str = ""  # the label's value that rewards should rank first; empty for the commonest
decimal: str = ""  # "." or ",", if the file's numbers leave it in doubt
folds: int = None  # None: 5, or 2 in the smoke preset
bins: int = 8  # ranges into which a continuous state column is cut
memory: int = 0  # earlier steps that count as part of a state

# %%
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

import swarmlens as sl
from swarmlens import page
from swarmlens.book.beyond import rock_paper_scissors
from swarmlens.book.presets import by_preset
from swarmlens.book.runs.report import Report

# %% [markdown]
# ## One row per agent per step
#
# A *trajectory* is what one agent did in one episode, in order, and a *log* is a collection of
# trajectories. To cut a flat table into them, `sl.read_trajectories` must know what each column is
# for.
#
# | role | the question it answers | if you leave it out |
# |---|---|---|
# | `episode` | which game is this row from? | each file is one episode |
# | `action` | what did the agent do? | the analyses use states and movement |
# | `agent` | who did it? | each episode has one agent |
# | `time` | when? | rows are taken in the order of the file |
# | `state` | what could the agent see? | the analyses use actions alone |
# | `position` | where was it? | no column is read as a coordinate |
# | `labels` | what do we know about the whole trajectory? | the report looks for strategies |
#
# The line between a state and a label matters most. A state may change at every step, and the
# analyses treat it as *evidence*. A label holds for the whole trajectory, and is the *answer* that
# they try to recover. Put a column that merely restates the label among the states, and you will
# get a perfect score that means nothing.
#
# Here is a file small enough to read by eye, as a spreadsheet set to German might save it. It has
# a title, semicolons, decimal commas, a blank row, and rounds that are out of order.

# %%
sheet = """Tuesday's games;;;;
Game;Round;Move;Seconds;Player Type
1;2;;0,8;novice
1;1;rock;1,5;novice
1;3;none;9,0;novice
;;;;
2;1;paper;0,4;expert
"""
roles = {"episode": "game", "time": "round", "action": "move", "state": "seconds"}


def read_text(text):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("games.csv").write_text(text, encoding="utf-8")
        return sl.read_trajectories("games.csv", **roles, labels="player_type")


# %%
tiny = read_text(sheet)
page.table(tiny.steps, "log.steps: one row per agent per step, in order.", digits=1)
page.table(tiny.labels, "log.labels: one row per trajectory.")

# %% [markdown]
# Compare the first table with the file. The rounds are sorted, and the seconds are numbers. The
# word `none` is still a move, although many programs would take it for a gap. The move that really
# is missing has become `(unknown)`. Dropping that row would have made round 3 seem to follow
# round 1, a transition that never happened. Game 2 lasted one round, and it is kept too.
#
# Some files cannot be read safely. Is `1.500` one and a half, or fifteen hundred? Which of two
# rows for the same round is the true one? A wrong guess would not crash anything; it would give
# you a plausible report on the wrong data. So the library stops, and says where to look.

# %%
damaged = {
    "A word among the numbers": sheet.replace("0,8", "slow"),
    "A round entered twice": sheet.replace("1;3;", "1;1;"),
    "A column under another name": sheet.replace("Move", "Choice"),
}
for fault, text in damaged.items():
    try:
        read_text(text)
    except ValueError as error:
        page.say(f"**{fault}.** {page.text(error)}")
    else:
        raise AssertionError(f"{fault} was not refused.")

# %% [markdown]
# ## No file yet? Record one
#
# If you have an environment and a model, `sl.record` plays the episodes and returns the same kind
# of log. It takes Gymnasium and PettingZoo environments, and one model or one for each agent.
#
# We use it to make a log whose secret we know. In PettingZoo's rock-paper-scissors, a player
# observes the opponent's previous move. Our player has one of four weak habits: it tends to
# *copy* that move, to play what would *beat* it, to *yield* by playing what would lose to it, or
# simply to play *rock*. Most of the time it ignores its habit and plays at random, as its opponent
# always does.

# %%
page.show(rock_paper_scissors.play_habit)

# %%
example = rock_paper_scissors.habit_log(preset, seed)
page.say(
    f"The example has {len(example) // 2} games of {rock_paper_scissors.ROUNDS} rounds, and the "
    f"player follows its habit on {rock_paper_scissors.STRENGTH:.0%} of its moves. The opponent's "
    "trajectories have no label, so they serve only as context."
)

# %% [markdown]
# ## The report
#
# From here to the end of the section, everything comes from your file if you gave a path, and from
# the example if you did not. `Report` runs the notebook that the command runs,
# `notebooks/report_log.py`, and shows it a section at a time.


# %%
def one(value):
    """A column's name. Papermill turns a name such as 7 into a number."""
    return None if value in ("", None) else str(value)


def several(value):
    """Names, from a list or from text with commas between."""
    listed = value if isinstance(value, list | tuple) else (one(value) or "").split(",")
    return [str(name).strip() for name in listed if str(name).strip()] or None


# %%
folds = by_preset(preset, smoke=2, standard=5, paper=5) if folds is None else folds
target = one(label) or (None if one(path) else "habit")
report = Report(
    "log",
    source=one(path) or example,
    episode=several(episode),
    agent=one(agent),
    time=one(time),
    action=one(action),
    state=several(state),
    position=several(position),
    geographic=geographic,
    names=several(names),
    encoding=one(encoding),
    decimal=one(decimal),
    label=target,
    groups=several(groups),
    pool=several(pool),
    folds=folds,
    seed=seed,
)
log = report.log

# %% [markdown]
# ### The verdict, and what was read
#
# A report opens with its verdict. Before you believe it, check the counts against what you know of
# the data. Too few episodes usually means that the episode needs a second column, as when each
# person's games are numbered from 1.

# %%
report.show("verdict")
report.show("contents")

# %% [markdown]
# Then look at what was done, with no model in the way. If the classes already differ here, you may
# need nothing cleverer than a count.

# %%
report.show("behaviour")

# %% [markdown]
# ### Can the label be read from behaviour?
#
# `sl.predictability` trains the classifier of [chapter 14](14_reading_intent.ipynb) on some
# episodes and tests it on the others. An accuracy alone says little, so it comes with controls, in
# the spirit of [chapter 13](13_controls.ipynb). The label counts as readable only if behaviour
# clearly beats them all.
#
# - **Chance** is the score for always naming the commonest class.
# - **Shuffled labels** runs the same classifier after the labels have been dealt out at random.
#   It should be near chance. If it is well above, the test itself is leaking.
# - **Length only**, **starting state** and **scrambled behaviour** see how the episodes were set up
#   and recorded, and nothing of what anyone did. If one scores well, the label is written into the
#   design of the experiment.
#
# If one person played many episodes, name the person's column in `groups`. Otherwise the
# classifier can meet that person in training, recognise them in the test, and seem to have learnt
# the label.

# %%
report.show("controls")

# %% [markdown]
# The mistakes say as much as the score. Two classes that are often taken for each other behave
# alike, at least in the columns that were logged. A *tell* is a behaviour that sets one class well
# apart. A label that cannot be read gets none, since they would be noise.

# %%
report.show("confusion")
report.show("tells")

# %% [markdown]
# ### If you have no label
#
# The report then asks two other questions. `sl.find_strategies` looks for groups that play alike
# ([chapter 22](22_strategies_without_labels.ipynb)), and `sl.fit_reward` looks for a reward that
# would explain the play ([chapter 21](21_reward_in_words.ipynb)). Each can answer that there is
# none. This run shows them only if it was given a file and no `label`.

# %%
report.show("strategies")
report.show("reward")

# %% [markdown]
# ### The tables
#
# Each link holds a CSV file inside the page, and the arrow beside it shows the same as text. Text
# that a spreadsheet would run as a formula is written with an apostrophe in front.

# %%
report.show("tables")

# %% [markdown]
# ## What would one class have to value?
#
# The inverse reinforcement learning of [chapter 10](10_inverse_rl.ipynb) asks another question.
# Suppose that one class plays better than the rest: what rewards would make that so? It gives a
# reward to every triple of state, action and next state. A trajectory's *linear expected reward*
# is the sum over its triples, each weighted by how likely that next state was:
#
# $$
# \mathrm{LER} = \sum_t P(s_{t+1} \mid s_t, a_t)\, r(s_t, a_t, s_{t+1}).
# $$
#
# The method looks for rewards that put every trajectory of the chosen class above all the others.
# With few states there may be none, since the classes take the same triples. With very many
# states it nearly always succeeds, since each trajectory has triples of its own. And $P$ is counted
# for the chosen class and for the rest separately, so the label itself enters the sum. An ordering
# is therefore no evidence that the classes differ. The held-out accuracy above is the test of
# that; the rewards are a description, and the report leaves them out.

# %%
rewards = None
if target:
    spelt = {str(value): value for value in log.labels[target].value_counts().index}
    first = spelt.get(str(better), better) if one(better) else next(iter(spelt.values()))
    try:
        rewards = sl.infer_rewards(log, target, first, bins=bins, memory=memory)
    except ValueError as error:
        page.say(f"**No rewards were inferred.** {page.text(error)}")

# %%
if rewards:
    states = len(rewards.graph.states)
    verdict = "rank every one" if rewards.ordered else "do not rank every one"
    page.say(
        f"The graph has {states:,} state{'s' * (states != 1)} and "
        f"{len(rewards.triples):,} triples. With “{page.text(first)}” as the better class, the "
        f"rewards {verdict} of its trajectories above the rest ({page.text(rewards.status)})."
    )
    page.figure(
        rewards.plot(),
        "The linear expected reward of each trajectory. These are the trajectories that the "
        "rewards were fitted to, so some gap between the groups is built in.",
        alt="Two histograms of linear expected reward: the chosen class and all the others.",
    )
    expected = pd.concat([log.labels, rewards.expected], axis=1)
    page.download(expected.head(10_000), "expected_rewards.csv")
    if len(expected) > 10_000:
        page.say("The last file has the first 10,000 trajectories; `rewards.expected` has all.")

# %% [markdown]
# ## A check against a known answer
#
# On your own data you cannot know how high the accuracy ought to be. In the example we can,
# because we wrote the habits. A reader who is told each habit's true probabilities $\pi_h$ should
# pick the habit under which the moves were likeliest:
#
# $$
# \hat h = \text{argmax}_h \sum_t \log \pi_h(a_t \mid s_t).
# $$
#
# No method can beat that reader on average. Yet it too makes mistakes, since a short run of mostly
# random moves can look like the wrong habit. A score far below it would mean that our classifier
# wastes evidence, and a score far above it would mean a leak.

# %%
ideal = rock_paper_scissors.ideal_accuracy(example)
reported = log is example and target == "habit" and not pool
ours = report.result if reported else sl.predictability(example, "habit", folds=folds, seed=seed)
low, high = ours.interval
place = "inside" if low <= ideal <= high else "above" if ideal > high else "below"
page.say(
    f"The ideal reader scores **{ideal:.1%}** on the example. Ours, which had to learn the habits "
    f"from the log, scores **{ours.accuracy:.1%}** ({low:.1%} to {high:.1%}). The ideal score "
    f"lies {place} that interval."
)
page.record(example_accuracy=ours.accuracy, ideal_accuracy=ideal)

# %% [markdown]
# ## Recap
#
# - `swarmlens report log` turns a table with a row per agent per step into one HTML file.
# - States are evidence and labels are answers. Keep anything that restates the label out of the
#   states.
# - `sl.read_trajectories` keeps odd values as typed, counts missing actions, and stops at a cell
#   that could be read in two ways.
# - An accuracy means something only beside its controls.
# - A score below 100% need not be the classifier's fault: the log may hold no more evidence.
#
# ## Exercises
#
# The exercises use `example`, whichever file the report was about.
#
# **Exercise 1.** How soon does a habit show? Write `held_out`, which trains `sl.IntentClassifier`
# on the even games of a log and scores it on the odd ones. The last cell gives it the first 5, 15
# and 30 rounds, and compares it with the ideal reader.


# %% tags=["exercise"]
def held_out(games):
    """Use games.episode_codes, games.select, and the classifier's fit and score."""


# %% tags=["solution"]
def held_out(games):
    odd = games.episode_codes % 2 == 1
    classifier = sl.IntentClassifier(seed=seed).fit(games.select(~odd), "habit")
    return classifier.score(games.select(odd))


# %% tags=["exercise"]
tested = example.select(example.episode_codes % 2 == 1)
curve = pd.DataFrame({"rounds": [5, 15, rock_paper_scissors.ROUNDS]})
curve["ours"] = [held_out(example.head(n)) for n in curve["rounds"]]
curve["ideal"] = [rock_paper_scissors.ideal_accuracy(tested.head(n)) for n in curve["rounds"]]
page.table(curve, "Where the ideal reader also does badly, the cure is longer games.")
lead = (curve["ours"] - curve["ideal"]).max()
assert preset == "smoke" or curve["ours"].iloc[0] < curve["ours"].iloc[-1]
assert preset == "smoke" or lead < 0.1, "did a test game get into training?"

# %% [markdown]
# **Exercise 2.** Make a leak on purpose. Keep only the random opponents, who have no habit. Label
# half of their games "long", and stop the other half after 20 rounds and label them "short". What
# is the verdict?

# %% tags=["exercise"]
opponents = example.select(example.labels["habit"].isna())
sessions = ...  # use select, head, with_labels(session=...) and sl.join_logs

# %% tags=["solution"]
odd = np.arange(len(opponents)) % 2 == 1
long = opponents.select(odd).with_labels(session="long")
short = opponents.select(~odd).head(20).with_labels(session="short")
sessions = sl.join_logs([long, short])

# %% tags=["exercise"]
leak = sl.predictability(sessions, "session", folds=2, seed=seed)
for line in leak.sentence.splitlines():
    page.say(page.text(line))
assert leak.controls["length only"] > 0.9 and not leak.readable

# %% [markdown]
# **Exercise 3.** Many real logs have no state column. Read `example.steps` again without one,
# naming only the episode, agent, time and action. Can the habits still be read?

# %% tags=["exercise"]
bare = ...  # use sl.read_trajectories, then with_labels(habit=example.labels["habit"])

# %% tags=["solution"]
bare = sl.read_trajectories(
    example.steps, episode=example.episode, agent="agent", time="step", action="action"
).with_labels(habit=example.labels["habit"])
page.say("""
    They can. The state was only the opponent's previous move, and the classifier can look that up
    in the opponent's own trajectory. This is the reason to log every agent, even those with no
    label.
""")

# %% tags=["exercise"]
without, with_state = held_out(bare), curve["ours"].iloc[-1]
page.say(f"Without the state the accuracy is {without:.1%}; with it, {with_state:.1%}.")
assert not bare.state and (preset == "smoke" or without > with_state - 0.15)
