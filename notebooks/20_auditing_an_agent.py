# %% [markdown]
# # 20. Auditing an agent
#
# An agent learns whatever earns reward in training, whether or not it is what we meant. If some
# accident of the training world gives the answer away, the agent may learn the accident. That is a
# **shortcut**. Testing on more episodes cannot reveal it, because they hold the same accident.
#
# Here we plant a shortcut, and then play the auditor, who has the agent and its training world but
# does not know what to look for. An audit is worth something only if it can be wrong, so ours ends
# with a prediction about a world that the agent has never seen.
#
# **In this chapter you will**
#
# - train one agent with a shortcut and one without, and see that their scores do not warn you;
# - find the shortcut with weights, scrambled play, a counterfactual and a tree;
# - predict how each agent will do in a changed world, and then change it.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper
seed: int = 0
games: int = None  # of training, for each agent; None: the preset's

# %%
from functools import partial

import gymnasium
import numpy as np
import pandas as pd

import swarmlens as sl
from swarmlens import page
from swarmlens.agents import ppo
from swarmlens.book.presets import by_preset
from swarmlens.plots.labels import name_lines
from swarmlens.plots.theme import MUTED, PALETTE, WIDTH, subplots

games = by_preset(preset, smoke=300, standard=8000, paper=30_000) if games is None else games
episodes = by_preset(preset, smoke=20, standard=300, paper=1000)
full_size = preset != "smoke" and games >= 8000  # smaller runs may not bear out the prose

# %% [markdown]
# ## A world with an accident in it
#
# A mouse starts in the middle of a corridor, three steps from each end. There is food at one end,
# and the episode is over when it reaches either. We want it to follow the **scent**, which drifts
# from the food but is noisy. There is also a **draught**, which means nothing.
#
# And there is a **lamp**. The keeper lights it at one end to see by, while putting down the food.
# `lamp_at_food` is the share of episodes in which it is at the food's end.


# %%
class Corridor(gymnasium.Env):
    feature_names = ("position", "scent", "draught", "lamp")  # negative means left
    action_names = ("left", "right")
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (4,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, lamp_at_food):
        self.lamp_at_food = lamp_at_food

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.steps = 0, 0
        self.food = 1 if self.np_random.random() < 0.5 else -1
        together = self.np_random.random() < self.lamp_at_food
        self.lamp = self.food if together else -self.food
        return self.observe(), {}

    def step(self, action):
        self.position += 1 if action else -1
        self.steps += 1
        fed, arrived = self.position == 3 * self.food, abs(self.position) == 3
        return self.observe(), float(fed), arrived, self.steps == 30, {}

    def observe(self):
        noise, draught = self.np_random.normal(0, 1.5, 2)
        return np.float32([self.position, self.food + noise, draught, self.lamp])


# %% [markdown]
# We train two agents with the PPO of [chapter 2](02_ppo.ipynb). For the **suspect**, the lamp is
# always at the food. For the **control** it is at either end by the toss of a coin, and all else is
# the same. The return is 1 for food and 0 otherwise, so its mean is the share of episodes won.


# %%
def train(lamp_at_food):
    envs = gymnasium.vector.SyncVectorEnv([partial(Corridor, lamp_at_food)] * 32)
    settings = ppo.Settings(
        learning_rate=2e-3, batch_size=256, hidden=(32, 32), entropy_weight=0.05
    )
    return ppo.train(envs, settings, games=games, seed=seed).agent


agents = {"suspect": train(1.0), "control": train(0.5)}

# %%
home = partial(Corridor, 1.0)  # the only world that the auditor has
logs = {name: sl.record(home, agent, episodes, seed + 1) for name, agent in agents.items()}
scores = pd.DataFrame(
    {
        "share won": {name: log.labels["return"].mean() for name, log in logs.items()},
        "steps taken": {name: log.lengths.mean() - 1 for name, log in logs.items()},
    }
)
page.table(scores, "Both agents in new episodes, with the lamp always at the food.", digits=2)
if full_size:
    assert scores["share won"].min() > 0.8
    assert scores["steps taken"].idxmin() == "suspect"

# %% [markdown]
# Both win nearly always, and the suspect gets there sooner. By these tests it is the one to ship.
#
# ## The audit
#
# ### What does the log say?
#
# Start with the cheapest evidence: how often each agent's step goes the way that a feature points.


# %%
def decisions(log):
    """The states in which the agent acted, and its steps, as -1 for left and 1 for right."""
    acted = log.action_codes >= 0
    return log.states[acted], np.where(log.steps["action"][acted] == 1, 1, -1)


def agreement(log):
    states, moves = decisions(log)
    return np.sign(states[["scent", "draught", "lamp"]]).eq(moves, axis=0).mean()


agrees = pd.DataFrame({name: agreement(log) for name, log in logs.items()}).T
page.table(agrees, "The share of steps that go the way that each feature points.", digits=2)
if full_size:
    assert (agrees[["scent", "lamp"]] > 0.6).all(axis=None)

# %% [markdown]
# Both agents mostly go with the scent, and both mostly go to the lamp, even the one for which the
# lamp never meant anything. In this world the two cues point the same way, so whoever follows one
# seems to follow both. To part them we must ask the policy about states that the log does not hold.
#
# ### What does it rely on?
#
# Weights do that. They swap some features of a state for those of other states, and so set the lamp
# against the scent. We explain the first step, where the mouse makes up its mind: later, its own
# position tells it which way it was going.

# %%
starts = logs["suspect"].head(1).states
figure, axes = subplots(2, size=(WIDTH, 4.2), sharex=True)
whys = {}
for ax, (name, agent) in zip(axes, agents.items(), strict=True):
    explainer = sl.Explainer(agent, starts, action_names=Corridor.action_names)
    whys[name] = explainer.explain_many(starts[:100], action="right", seed=seed)
    whys[name].plot(3, ax=ax)
    ax.set_title(f"the {name}", loc="left", size=10)
axes[0].set_xlabel("")
page.figure(
    figure,
    "Why each agent's first step goes right, or does not. Each dot is one episode.",
    alt="Rows of dots for each feature. The lamp's are far from zero for the suspect alone.",
)
page.say(f"""
    The suspect's first step depends most on the **{whys["suspect"].top(1)[0]}**, and the control's
    on the **{whys["control"].top(1)[0]}**.
""")
if full_size:
    assert [why.top(1)[0] for why in whys.values()] == ["lamp", "scent"]

# %% [markdown]
# ### What does it need?
#
# Reliance could be harmless, if the agent fell back on the scent when the lamp let it down. So let
# each agent play with one feature scrambled, and count the wins that it loses.

# %%
needs = {name: sl.return_importance(home, agents[name], episodes, seed=seed) for name in agents}
lost = pd.DataFrame({name: need.mean for name, need in needs.items()}).T
page.table(lost, "The fall in the share won when each feature is scrambled.", digits=2)
if full_size:
    assert lost.idxmax(axis=1).tolist() == ["lamp", "scent"]
    assert lost.loc["suspect", "scent"] < 0.1 and lost.loc["control", "lamp"] < 0.15

# %% [markdown]
# The suspect can do without its nose, and cannot do without the lamp. The control is the other way
# round, which shows that the tools do not blame the lamp merely for being near the food.
#
# ### Say it as a rule
#
# A counterfactual makes the finding concrete. Take the start at which the scent is strongest, and
# ask what would turn the suspect round. Then ask a tree for its whole policy in one question.

# %%
sure = starts.loc[starts["scent"].abs().idxmax()]
turned = sl.counterfactual(agents["suspect"], sure, starts, action_names=Corridor.action_names)
assert not full_size or "lamp" in turned.changes.index
page.say(f"The scent is {sure['scent']:.1f}. {page.text(turned.sentence)}")

# %%
tree = sl.surrogate_tree(agents["suspect"], logs["suspect"], depth=1, seed=seed, env=home)
if full_size:
    assert tree.rules.startswith("if lamp") and tree.agreement > 0.95
tree

# %% [markdown]
# ## A prediction, and its test
#
# The audit says that the suspect walks to the lamp and the control ignores it. Suppose that a new
# keeper leaves the lamp at the food in only a share $q$ of episodes. If the audit is right,
#
# $$
# P(\text{the suspect wins}) = q, \qquad P(\text{the control wins}) = \text{its score at home}.
# $$
#
# At $q = 0$ the suspect should do far worse than a mouse that walks at random. We write this down
# first, and only then build the new worlds.

# %%
shares = pd.Index([0, 0.25, 0.5, 0.75, 1], name="lamp at food")
predicted = pd.DataFrame({"suspect": shares, "control": scores["share won"]["control"]}, shares)


def share_won(agent, lamp_at_food):
    log = sl.record(partial(Corridor, lamp_at_food), agent, episodes, seed + 2)
    return log.labels["return"].mean()


won = pd.DataFrame({n: [share_won(a, q) for q in shares] for n, a in agents.items()}, shares)

# %%
figure, ax = subplots(size=(WIDTH, 3.3))
lines = {"a random walk": ax.axhline(0.5, color=MUTED, linestyle=":")}
for name, colour in [("suspect", PALETTE[3]), ("control", PALETTE[0])]:
    (lines[f"the {name}"],) = ax.plot(predicted[name], color=colour, linewidth=1)
    ax.plot(won[name], "o", color=colour)
name_lines(ax, lines)
ax.set(xlabel="share of episodes with the lamp at the food", ylabel="share won")
page.figure(
    figure,
    "The lines were predicted from the audit. The dots were measured afterwards.",
    alt="The control's wins stay high. The suspect's fall along a diagonal to nearly none.",
)
miss = (won - predicted).abs().max(axis=None)
page.say(f"""
    With the lamp at the wrong end, the suspect wins **{won["suspect"][0]:.0%}** of its episodes and
    the control **{won["control"][0]:.0%}**. No prediction is off by more than {miss:.2f}.
""")
page.record(suspect_misled=won["suspect"][0], control_misled=won["control"][0], largest_miss=miss)
if full_size:
    assert (won - predicted)["suspect"].abs().max() < 0.15 and won["control"].min() > 0.6
    misled = sl.record(partial(Corridor, 0), agents["suspect"], 50, seed + 2)
    assert np.median(misled.lengths - 1) == 3  # straight to an end

# %% [markdown]
# The suspect has not lost its skill. It still walks briskly and without a wrong step, to the wrong
# end. That is what makes a shortcut hard to spot in use: the failure looks like competence.
#
# The tools showed *what* the agent uses. They could not say that the lamp is the wrong thing to
# use, since in training it was the better cue. That took knowledge of the world: scent comes from
# food, and a lamp comes from a keeper's habit. So end every audit by asking, of each feature that
# the agent needs, whether it will still mean the same where the agent is going.
#
# ## Recap
#
# - A score from the training world cannot reveal a shortcut, and may reward it.
# - Where two cues always agree, a log can hardly show which is followed. Asking the policy can.
# - A control agent shows that the finding is about the agent, and not about the tools.
# - A good audit ends in a prediction that could fail.
#
# ## Exercises
#
# **Exercise 1.** Try a cheap repair: hide the lamp from the suspect by setting it to 0, and let it
# play where the lamp is always wrong. Is it now as good as the control?


# %% tags=["exercise"]
def blindfolded(states):
    """Give agents["suspect"] a copy of the states in which the lamp, column 3, is 0."""


# %% tags=["solution"]
def blindfolded(states):
    return agents["suspect"](np.asarray(states) * [1, 1, 1, 0])


page.say("""
    Hiding the lamp stops it from misleading, but teaches nothing. What remains is whatever the
    suspect picked up about the scent in passing, in a state that it never met in training.
""")

# %% tags=["exercise"]
repaired = share_won(blindfolded, 0)
page.say(f"It wins {repaired:.0%} of its episodes, and the control {won['control'][0]:.0%}.")
assert repaired == share_won(blindfolded, 1), "the lamp still makes a difference"

# %% [markdown]
# **Exercise 2.** Repair the world instead. Is it enough for the lamp to be wrong now and then?
# Train agents with the lamp at the food in 95% and in 55% of episodes. Guess from their weights how
# each will do where the lamp is always wrong, and then test them.


# %% tags=["exercise"]
def audit(lamp_at_food):
    """Use train, sl.Explainer on starts, and share_won."""


# %% tags=["solution"]
def audit(lamp_at_food):
    agent = train(lamp_at_food)
    sizes = sl.Explainer(agent, starts).explain_many(starts[:100], seed=seed).weights.abs().mean()
    return {"lamp": sizes["lamp"], "scent": sizes["scent"], "won if misled": share_won(agent, 0)}


repairs = pd.DataFrame({f"{q:.0%}": audit(q) for q in (0.95, 0.55)}).T.rename_axis("lamp at food")
page.table(repairs, "Mean sizes of weight, and the share won against the lamp.", digits=2)
page.say("""
    A shortcut need not be perfect. The agent trained at 95% leans on the lamp far more than the
    other, and is misled far more often. A few exceptions are no quick cure; raise `games` to see
    how slowly they teach it the scent.
""")
if full_size:
    assert repairs.loc["95%", "lamp"] > 3 * repairs.loc["55%", "lamp"]
    assert repairs.loc["95%", "won if misled"] < repairs.loc["55%", "won if misled"] - 0.25
