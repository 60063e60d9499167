# %% [markdown]
# # 0. Explain one decision in five lines
#
# A neural network has learned to win a board game. It commands twenty drones against a radar, a
# missile site and fifteen vehicles, and at every tick it reads the board and gives one order.
# Nobody wrote down its reasons. They are spread over twenty thousand numbers, and reading those
# would tell you nothing.
#
# You can still find out why it gave an order, and you need not open the network to do it. You can
# ask it questions of the form *would you still do this if that were different?* This chapter asks
# a few thousand such questions in a blink and turns the answers into a sentence.
#
# **In this chapter you will**
#
# - explain a decision of a trained agent, and read the answer;
# - check the idea on a model small enough to work out in your head;
# - ask "why this order rather than that one?";
# - test an explanation instead of taking it on trust.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper
seed: int = 0
agent_name: str = "distilled"  # or "ppo"
decision: int = 0  # which of the moments with the radar down and drones idle

# %%
import numpy as np
import pandas as pd

from swarmlens import page
from swarmlens.book.figures.raid import board
from swarmlens.book.presets import by_preset
from swarmlens.explain import quality
from swarmlens.plots import charts

games = by_preset(preset, smoke=4, standard=25, paper=100)

# %% [markdown]
# ## The five lines
#
# Load the agent that comes with the library, watch it play a few games, and ask about one moment.
# We take the first at which the radar has fallen and some drones are waiting for orders.

# %%
import swarmlens as sl

agent = sl.raid.load_agent(agent_name)
log = sl.raid.play(agent, games=games, seed=seed)
state = log.states.query("radarlife == 0 and notask_plane > 0").iloc[decision]
sl.Explainer(agent, log).explain(state, seed=seed).rename(sl.raid.PLAIN_NAMES)

# %% [markdown]
# That is the whole recipe. The answer is a sentence, and a table in which each of the agent's
# inputs has a **weight**: how strongly it speaks for the order, or against it. The rest of the
# chapter is about what that means.
#
# ## What the agent saw
#
# The game is called the raid. It is an abstract board game with invented rules, and
# [chapter 1](01_raid.ipynb) sets them out. For now you need only this: the site and the vehicles
# shoot at drones unless drones are hunting them, so the agent must keep sharing its drones out
# among the targets. From here on we let the explainer ask more questions (`samples`), which
# sharpens the smaller weights.

# %%
explainer = sl.Explainer(agent, log, samples=30_000)
why = explainer.explain(state, seed=seed)
order = sl.raid.ACTIONS[why.action]
page.figure(
    board(state, sl.raid.RADAR_AT, sl.raid.SITE_AT, f"The order: {order}"),
    "The moment that we are explaining. Only the vehicles that red knows of are shown.",
    alt="A square board with the drones and whatever they can see of the defence.",
)

# %% [markdown]
# The agent does not see a picture. It sees a row of numbers called the **state**, and each number
# is a **feature**. Seventy are positions, and the other eighteen are counts. The columns bear the
# names of the paper that the game comes from: `plane3_x` is how far across the board drone 3 is,
# `notask_plane` counts the idle drones, and `radarlife` is the radar's health. `PLAIN_NAMES` puts
# them into words.
#
# ## Reading the answer

# %%
page.figure(
    why.rename(sl.raid.PLAIN_NAMES).plot(),
    "The ten largest weights. Green speaks for the order and orange, if any, against it."
    " Whiskers show one standard error; a hatched bar could be zero.",
    alt="Horizontal bars, one for each of the ten features that mattered most.",
)

# %%
first = why.top(1)[0]  # the feature with the largest weight
here, usual = state[first], log.states[first].mean()
page.say(f"""
    Over all the states in the log, the agent gives "{order}" a probability of {why.baseline:.2f}
    on average. In this state it gives it **{why.output:.2f}**. The explanation shares out the
    difference: the {len(why.weights)} weights add up to {why.weights.sum():.2f}, which leaves
    {why.unexplained:z.2f} **unexplained**, through the luck of the questions. The largest share,
    {why.weights[first]:+.2f}, goes to *{sl.raid.PLAIN_NAMES[first]}* (`{first}`), which is
    {here:.3g} here against an average of {usual:.3g}.
""")

# %% [markdown]
# Notice that every statement there is a comparison. A feature earns weight by being *different
# from usual* in a way that the agent cares about, and "usual" is whatever you passed as the second
# argument of `Explainer`. That table of states is the **background**. A feature that is the same
# here as everywhere in the background gets no weight, however much the agent depends on it, just as
# nobody explains a house fire by the presence of oxygen.
#
# The weights are estimated from random questions, so each comes with a **standard error**
# (`stderr`): about how far it would move if we asked afresh. When a weight is within three standard
# errors of zero, the table says "could be zero" and the bar is hatched. Do not build a story on
# such a bar.
#
# ## The idea, on a model that you can hold in your head
#
# Here is a whole agent in one line. It takes an umbrella with probability
#
# $$
# p = 0.1 + 0.6 \times \text{rain} + 0.2 \times \text{wind},
# $$
#
# and it is also told whether today is Tuesday, which it ignores. The background is a single calm,
# dry Monday, when $p = 0.1$. Today is a wet and windy Tuesday, and $p = 0.9$. Who gets the credit
# for the extra 0.8?
#
# Start from Monday and change one thing at a time. Turn on the rain, and $p$ rises by 0.6. Turn on
# the wind, and it rises by 0.2. Turn the calendar, and nothing happens. The explainer should say
# the same, though all it can do is call the function.


# %%
def umbrella(days):
    take = 0.1 + 0.6 * days["rain"] + 0.2 * days["wind"]
    return np.column_stack([1 - take, take])


monday = pd.DataFrame({"rain": [0], "wind": [0], "tuesday": [0]})
today = {"rain": 1, "wind": 1, "tuesday": 1}
wet = sl.Explainer(umbrella, monday, action_names=["leave it", "take it"]).explain(today)
assert np.allclose(wet.weights, [0.6, 0.2, 0])
wet

# %% [markdown]
# It does. With a real agent there is one complication: the effect of a change depends on which
# changes came before it. Idle drones matter little unless there is somewhere to send them. So the
# explainer averages each feature's effect over many sequences of changes and many background
# states. That average is the **Shapley value**, and [chapter 7](07_trusted_explanations.ipynb)
# shows how to get it quickly.
#
# ## Why this rather than that?
#
# People seldom ask a bare "why?". They have an alternative in mind. Name it with `versus`, and the
# weights share out the gap between the two probabilities. Features that favour this target over
# that one come forward. Idle drones can still count, since without them the agent would give
# neither order and there would be no gap.

# %%
rival = "attack vehicles" if order != "attack vehicles" else "attack site"
explainer.explain(state, versus=rival, seed=seed).rename(sl.raid.PLAIN_NAMES)

# %% [markdown]
# ## Should you believe it?
#
# An explanation is a claim about the agent, so it can be tested. If the green features really are
# the reasons, then taking them away should change the agent's mind. We replace the best-ranked
# feature by values from the background, then the best two, and so on, and watch the probability of
# the order. As a control we do the same with features picked at random.

# %%
guesses = np.random.default_rng(seed).random((20, len(state)))
at_random = [quality.deletion_curve(explainer, state, guess) for guess in guesses]
curves = pd.DataFrame(
    {
        "largest weights first": quality.deletion_curve(explainer, state, why.weights),
        "picked at random": np.mean(at_random, axis=0),
    }
)
page.figure(
    charts.lines(curves, "features replaced", f'probability of "{order}"'),
    "Taking away the reasons. The faster a line falls, the better the ranking behind it.",
    alt="Two lines of probability against the number of features replaced.",
)
named, chance = curves.iloc[5]  # after five replacements
assert named < chance
page.say(f"""
    Replacing the five features that the explanation ranks highest moves the probability from
    {why.output:.2f} to **{named:.2f}**. Replacing five at random leaves it at {chance:.2f}.
""")
page.record(probability=why.output, after_top_five=named, after_random_five=chance)

# %% [markdown]
# A flat step in the curve does not clear the feature just removed: when two features carry the same
# news, the agent misses neither until both have gone.
#
# This tests what the *agent* relies on. It does not show that the agent is right to rely on it, nor
# that the feature matters in the game. An agent can lean on a drone's position simply because
# position is a handy clock. Finding that out is one of the best uses of an explanation.
#
# ## Where the book goes from here
#
# The book asks two questions, and rebuilds one research paper for each, with controls.
#
# - **Why did it do that?** Here you hold the agent and can question it. Chapters
#   [1](01_raid.ipynb) to [7](07_trusted_explanations.ipynb) follow Chen and colleagues (2024). We
#   build the raid, train this agent, and compare ways of explaining it.
# - **What is it trying to do?** Here you hold only a record of its moves. Chapters
#   [8](08_skirmish.ipynb) to [14](14_reading_intent.ipynb) follow Kim and colleagues (2022). We
#   read a team's strategy from its logs.
#
# If you came with an agent or a log of your own, go straight to [chapter 16](16_your_agent.ipynb)
# or [chapter 17](17_your_logs.ipynb).
#
# ## Recap
#
# - `sl.Explainer(model, background).explain(state)` says why a model chose an action.
# - The weights share out the gap between the action's probability here and its average over the
#   background. Another background asks another question.
# - `versus` explains a choice between two actions.
# - Deleting the named features tests the explanation.
#
# ## Exercises
#
# **Exercise 1.** Seventy separate coordinates make a poor story. `sl.raid.GROUPS` gathers the 88
# features under a few headings. Pass it as `groups` and explain the same decision.

# %% tags=["exercise"]
by_group = None  # the explanation of `state`, from an sl.Explainer with groups

# %% tags=["solution"]
grouped = sl.Explainer(agent, log.states, groups=sl.raid.GROUPS, action_names=sl.raid.ACTIONS)
by_group = grouped.explain(state, seed=seed)
page.table(by_group.table(8), "The same decision, by groups of features.")
page.say(f"""
    The columns of a group are switched together and get one weight. The total is
    {by_group.weights.sum():.2f}, and the largest part of it belongs to **{by_group.top(1)[0]}**.
    Features that are each too small for the top ten get their say together.
""")

# %% tags=["exercise"]
assert set(by_group.weights.index) == set(sl.raid.GROUPS), "expect a weight for each group"

# %% [markdown]
# **Exercise 2.** A hardier walker takes the umbrella only in rain *and* wind:
# $p = 0.1 + 0.8 \times \text{rain} \times \text{wind}$. Changing either one alone on Monday does
# nothing. Predict the weights for today, then check.


# %% tags=["exercise"]
def hardy(days):
    take = 0.1 + 0.8 * days["rain"] * days["wind"]
    return np.column_stack([1 - take, take])


predicted = None  # three weights: for rain, wind and tuesday

# %% tags=["solution"]
predicted = [0.4, 0.4, 0]
page.say("""
    Whichever is switched on second gets the whole rise of 0.8, and each is second half of the
    time. So rain and wind split it.
""")

# %% tags=["exercise"]
shares = sl.Explainer(hardy, monday).explain(today).weights
assert np.allclose(predicted, shares), "switch them on in both orders, and take the mean"

# %% [markdown]
# **Exercise 3.** Explain the same state against a background of only those moments with just as
# many idle drones. What happens to the weight of `notask_plane`, and why?

# %% tags=["exercise"]
alike = None  # the rows of log.states whose "notask_plane" equals that of `state`
narrow = None  # the explanation of `state`, with `alike` as the background

# %% tags=["solution"]
alike = log.states[log.states["notask_plane"] == state["notask_plane"]]
narrow = sl.Explainer(agent, alike).explain(state, seed=seed)
page.say(f"""
    It goes from {why.weights["notask_plane"]:.2f} to {narrow.weights["notask_plane"]:.2f}, because
    a feature earns weight only by differing from the background. The agent is the same, but the
    question has changed from "why now, of all the moments in a game?" to "why this order, given
    that these drones were idle?".
""")

# %% tags=["exercise"]
assert abs(narrow.weights["notask_plane"]) < 1e-6, "it still varies in your background"
