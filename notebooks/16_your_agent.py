# %% [markdown]
# # 16. Your own agent
#
# Nothing in the explainer knows about the raid. It needs a model that it can question and some
# states that the model has met, and one line gets those states from any Gymnasium environment. If
# your agent was saved by Stable-Baselines3, a widely used library of reinforcement learning
# algorithms, one command puts every question in this book to it:
#
# ```text
# swarmlens report agent ppo.zip --env Acrobot-v1 --out report.html
# ```
#
# The result is a single HTML file that you can send to a colleague. This chapter shows the sections
# of such a report, and how to read each. Left alone, it trains a small agent to balance the pole in
# CartPole. To have your own agent between the same lessons, run it with other parameters:
#
# ```text
# papermill notebooks/16_your_agent.ipynb report.ipynb -p model_path ppo.zip -p env_id Acrobot-v1
# ```
#
# **In this chapter you will**
#
# - read a report on an agent, returns first;
# - tell what an agent relies on from what it needs;
# - check that the explanations hold for your agent;
# - make the report's calls yourself, on a model of any kind.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper
seed: int = 0
env_id: str = "CartPole-v1"
model_path: str = None  # a saved Stable-Baselines3 model; None: train a small agent here
normalize_path: str = None  # its saved VecNormalize, if it was trained with one
dimension: int = 0  # which part to explain, if the action has several
episodes: int = None  # how many to record; None: the preset's

# %%
import numpy as np
import pandas as pd

import swarmlens as sl
from swarmlens import page
from swarmlens.book.beyond.own_agent import train_example
from swarmlens.book.presets import by_preset
from swarmlens.book.runs.report import Report

episodes = by_preset(preset, smoke=4, standard=60, paper=200) if episodes is None else episodes

# %% [markdown]
# ## The verdict
#
# `Report` runs the notebook that the command runs, `notebooks/report_agent.py`, and shows it a
# section at a time. The first has one line for each question, and the others hold the evidence.

# %%
report = Report(
    "agent",
    model=model_path or train_example(env_id, preset, seed),
    env=env_id,
    normalize=normalize_path,
    dimension=dimension,
    episodes=episodes,
    explained=by_preset(preset, smoke=5, standard=100, paper=400),
    steps=by_preset(preset, smoke=500, standard=60_000, paper=400_000),
    seed=seed,
)
report.show("verdict")

# %% [markdown]
# ## Is the agent worth explaining?
#
# Look at the returns first. An explainer will faithfully report the reasons of an agent that has
# learned nothing, so random play is the yardstick. Look at the spread too: a fair mean can hide a
# mix of triumphs and disasters.

# %%
report.show("returns")

# %% [markdown]
# ## Where does it fail?
#
# The report picks out the episodes that ended with a penalty, such as a crash, or else the worst
# quarter. It compares them with the others in every feature and action, stretch by stretch. With so
# many comparisons some would stand out by luck, so it asks more of each, the more there are.
#
# Read the stretches in order. A difference *at the start* means that some starts are harder. One
# that grows as the episode goes on is a warning sign. One that comes only *just before the end* is
# usually the failure itself. None of them proves a cause.

# %%
report.show("failures")

# %% [markdown]
# Averages say what failures share, and one episode shows how a failure unfolds. Drag the slider to
# a critical moment, where most was at stake, and see which features spoke for the action. The last
# line is a *counterfactual*: a small change of state that would have changed the decision.

# %%
report.show("episode")

# %% [markdown]
# ## What does it rely on?
#
# As in [chapter 0](00_five_lines.ipynb), the weights of one decision share out a gap. With $\phi_j$
# for the weight of feature $j$,
#
# $$
# \sum_j \phi_j = p(\text{action} \mid \text{this state}) - \text{the mean of } p(\text{action})
# \text{ over the log}.
# $$
#
# So they say what is special about a moment *among the moments that this agent meets*. A good agent
# keeps itself out of trouble, and its log holds few emergencies. To learn how it handles one, you
# must put one in front of it.
#
# In the first figure, a wide row is a feature that often sways the decision. The second shows *how*
# the leading one does. Discrete actions get a cloud each, and the clouds may cross, since a value
# that speaks for one action speaks against another. A thin cloud means that the feature acts alone,
# and a thick one that its effect depends on the rest of the state.

# %%
report.show("reasons")

# %% [markdown]
# ## What does it need?
#
# Reliance is not need. An agent can react to a feature that makes no difference to its return, and
# can depend on one that it consults only in a crisis. So the report lets it play with one feature
# scrambled, and counts what it loses. Look for rows of the table whose columns disagree. A loss
# well below zero means that the agent would do better to ignore the feature.

# %%
report.show("needs")

# %% [markdown]
# ## Could a few rules do the same?
#
# Judge the tree by its return before you read its rules. If it plays as well as the agent, you have
# a policy that you can read in full. If it agrees often and still plays badly, the skill lies in
# the decisions that it gets wrong.

# %%
report.show("rules")

# %% [markdown]
# ## Can you trust this report?
#
# [Chapter 7](07_trusted_explanations.ipynb) tested the method on our models. Yours may be harder,
# so the report repeats two of those tests on it. If the standard errors are honest, about one
# weight in twenty, or fewer, will move by two of them.

# %%
report.show("checks")

# %% [markdown]
# If many weights jump, pass a larger `samples` to `Explainer`. Low fidelity with steady weights is
# a fact about the agent: its features act so much in concert that no list of separate weights can
# describe it. Putting related features in `groups` often helps.
#
# The report ends with its numbers. Each link holds a CSV file, and the arrow shows it as text.

# %%
report.show("tables")

# %% [markdown]
# ## The calls behind it
#
# The command takes a saved model, but the library takes a function, a torch module or a
# scikit-learn classifier just as well, and there is no wrapper to write.
#
# | section | call |
# |---|---|
# | the returns | `log = sl.record(env, model)` |
# | one episode | `sl.Explainer(model, log).explain_episode(log, number)`, `sl.counterfactual` |
# | what it relies on | `sl.Explainer(model, log).explain_many(states)` |
# | what it needs | `sl.return_importance(env, model)` |
# | the rules | `sl.surrogate_tree(model, log, env=env)` |
#
# Before trusting a tool with an agent that you do not understand, try it on one that you do. This
# rule for CartPole pushes the cart the way that the pole is falling. It reads columns 2 and 3, so
# columns 0 and 1 must get no weight at all, even though they move in step with the others.


# %%
def follow_the_pole(states):
    angle, turning = np.asarray(states)[:, 2:].T
    right = 1 / (1 + np.exp(-40 * angle - 10 * turning))
    return np.column_stack([1 - right, right])


known = sl.record("CartPole-v1", follow_the_pole, episodes=3, seed=seed)
whys = sl.Explainer(follow_the_pole, known).explain_many(known.states[:20], seed=seed)
page.table(whys.table(), "A rule whose inputs we know.")
assert np.allclose(whys.weights.iloc[:, :2], 0)

# %% [markdown]
# ## Where to be careful
#
# - **What is explained.** By default, what the agent plays by: a probability if it draws its
#   actions, the choice itself if it takes the largest Q-value, and the amount if its action is
#   continuous. A drawn action is a coin toss, and explaining it would mean explaining the coin.
# - **Columns that belong together.** A one-hot code, or the sine and cosine of one angle, should be
#   declared in `groups`. Otherwise the agent is asked about states that cannot exist.
# - **Wrappers.** The agent must meet the observations that it was trained on. If it had wrappers,
#   register the wrapped environment under an id of its own.
# - **Memory.** A recurrent policy depends on more than its state, and is refused.
#
# ## Recap
#
# - `swarmlens report agent` writes one file, with the verdict first.
# - Check the returns before the reasons.
# - What sets the failures apart is a lead to follow, and not yet a cause.
# - Weights show reliance, and scrambled play shows need.
#
# ## Exercises
#
# **Exercise 1.** Group the cart's two features and the pole's two, and explain the sixth decision
# of `follow_the_pole`. Predict both weights first.

# %% tags=["exercise"]
halves = {"cart": [0, 1], "pole": [2, 3]}
grouped = ...  # use sl.Explainer with groups=halves, on known.states.iloc[5]

# %% tags=["solution"]
grouped = sl.Explainer(follow_the_pole, known, groups=halves).explain(known.states.iloc[5])
page.say(f"""
    The cart gets nothing, since the rule ignores it. That leaves the pole with the whole gap,
    {grouped.weights["pole"]:.3f}.
""")

# %% tags=["exercise"]
assert np.allclose(grouped.weights, [0, grouped.output - grouped.baseline], atol=1e-6)

# %% [markdown]
# **Exercise 2.** Explain the report's states again, with random play as the background. Does the
# leading feature keep its place?

# %% tags=["exercise"]
changed = ...  # use report.model, report.random_log, report.states and dimension=report.part

# %% tags=["solution"]
against_random = sl.Explainer(report.model, report.random_log, dimension=report.part)
changed = against_random.explain_many(report.states, seed=seed)
backgrounds = {"its own states": report.whys, "random play": changed}
sizes = pd.DataFrame({name: each.weights.abs().mean() for name, each in backgrounds.items()})
page.table(sizes.nlargest(8, "its own states"), "The mean size of each weight, by background.")
before, after = sizes.idxmax()
outcome = "keeps its place" if before == after else f"gives way to {page.text(after)}"
page.say(f"""
    Here {page.text(before)} {outcome}. The agent is the same in both columns; what has changed is
    which values count as ordinary. Always say what your background was.
""")
