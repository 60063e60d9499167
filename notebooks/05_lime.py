# %% [markdown]
# # 5. LIME and its instability
#
# [Chapter 4](04_permutation_importance.ipynb) told us what the agent attends to on average. Someone
# who has just watched it send its drones at the radar wants something else: why *that* order, in
# *that* state? LIME (local interpretable model-agnostic explanations) is the best-known answer. It
# replaces the network, near one state, by a straight line that a person can read.
#
# ![Each decision goes to LIME, and the store of all decisions goes to permutation
# importance.](diagrams/two_scopes.svg)
#
# *A local method explains one decision, and a global one explains all of them. Our version of
# Chen's Figure 7.*
#
# LIME draws random numbers, so asking twice gives two answers. Chen and colleagues call this its
# main drawback, and build their own method to cure it. Before we try the cure, we should measure
# the illness: how much of an explanation changes between runs, and is it the part that matters?
#
# **In this chapter you will**
#
# - build LIME from its four steps, and check it against an exact answer;
# - explain one decision of the agent, with an error bar on each weight;
# - measure instability as the paper does, with the Jaccard distance;
# - test that measure on a model whose true features are known.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper
seed: int = 0
agent_name: str = "shipped"  # or "own": the agent that this seed trains
samples: int = None  # neighbours drawn for one explanation; None: the preset's
kernel_width: float = 1.06  # sigma in the kernel; this is the lime package's
runs: int = None  # repeated explanations of each decision; None: the preset's

# %%
import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

import swarmlens as sl
from swarmlens import page
from swarmlens.book.chen.agents import distilled_agent
from swarmlens.book.chen.decisions import agent_decisions, distances, in_words, planted_decisions
from swarmlens.book.presets import by_preset
from swarmlens.explain import lime, quality
from swarmlens.explain.samplers import Gaussian, resample
from swarmlens.plots import charts
from swarmlens.plots.explanation import weight_bars, weight_panels

samples = samples or by_preset(preset, smoke=400, standard=5000, paper=5000)
runs = runs or by_preset(preset, smoke=2, standard=3, paper=10)
count = by_preset(preset, smoke=2, standard=14, paper=28)  # decisions to explain
agent = distilled_agent(agent_name, preset, seed)
decisions = agent_decisions(agent, count, seed)

# %% [markdown]
# ## A straight line, close up
#
# A hillside is curved, but the ground under your feet is nearly flat, and you can describe it by
# how steeply it rises to the north and to the east. LIME does this for a model. The height is the
# probability $f(z)$ of the chosen action, and there is one direction for each feature.
#
# ![Noise turns one state into neighbours. The model answers for each, each is weighed by distance,
# and a line is fitted.](diagrams/lime.svg)
#
# *How LIME explains one state. Our version of Chen's Figure 6.*
#
# It finds the slopes by probing. It draws many *neighbours* $z$ of the state $x$, asks the model
# about each, and fits a line to the answers. Near neighbours should count for more than far ones,
# so each gets a weight from a *kernel* (the paper's equation 2):
#
# $$
# \pi_x(z) = \exp\left( -\frac{D(x, z)^2}{\sigma^2} \right).
# $$
#
# Features have different units, so we measure each offset $u_j = (z_j - x_j) / s_j$ in standard
# deviations $s_j$ of a *background* of typical states, and take $D$ to be the root mean square of
# the offsets. The explanation is the vector $w$ that solves a weighted least-squares problem, our
# form of the paper's equation 1:
#
# $$
# \min_{w, b} \sum_z \pi_x(z) \left( f(z) - b - w \cdot u \right)^2 + \lVert w \rVert^2 .
# $$
#
# The last term is a mild penalty that keeps the answer defined when the neighbours miss some
# direction. Read $w_j$ as "raising feature $j$ by one standard deviation raises the probability by
# about this much".


# %%
def plain_lime(f, x, s, sigma, samples, rng):
    u = rng.standard_normal((samples, len(x))) * (s > 0)  # 1. draw the neighbours
    z = x + u * s
    answers = f(z)  # 2. ask the model
    distance = np.sqrt(np.mean(u**2, axis=1))
    kernel = np.exp(-(distance**2) / sigma**2)  # 3. weigh them by closeness
    kernel /= kernel.max()  # the nearest counts 1, however narrow the kernel is
    line = Ridge(alpha=1).fit(u, answers, sample_weight=kernel)  # 4. fit the line
    return line.coef_, line.intercept_


# %% [markdown]
# The first step decides what "near" means: here, Gaussian noise one standard deviation wide on
# every feature that ever varies. Our default width $\sigma$ gives the kernel of the `lime` package.
#
# ## An example to follow by eye
#
# Take a model with two inputs. Its output is a wave in the first and ignores the second. The
# background has a standard deviation of 1 in both, and we explain the state at the origin.


# %%
def wave(states):
    return 0.5 + 0.4 * np.sin(states[:, 0])


rng = np.random.default_rng(seed)
slopes, intercept = plain_lime(wave, np.zeros(2), np.ones(2), 1.0, 5000, rng)
grid = np.linspace(-3, 3, 61)
curves = {"the model": wave(grid[:, None]), "LIME's line": intercept + slopes[0] * grid}
page.figure(
    charts.lines(pd.DataFrame(curves, grid), "first input", "output"),
    "The line follows the model near the state at 0, and is useless far from it.",
    alt="A sine wave and a straight line that agree near zero and part at both ends.",
)

# %% [markdown]
# The line is flatter than the wave's tangent, whose slope is 0.4. That is no error: LIME reports
# the *average* slope over its neighbourhood. Here we can work that average out. Noise of variance
# 1, weighted by the kernel $e^{-(u_1^2 + u_2^2)/2}$, is Gaussian with variance $1/2$, and the mean
# of $0.4 \cos u$ under it is $0.4\,e^{-1/4}$.

# %%
exact = [0.4 * np.exp(-1 / 4), 0]
assert np.allclose(slopes, exact, atol=0.01)
check = pd.DataFrame({"weight": slopes, "exact": exact}, ["first", "second"])
page.table(check, "LIME's weights beside the exact average slopes.", digits=5)

# %% [markdown]
# Notice that the ignored input does not get exactly zero. It gets a small random weight, which new
# neighbours would change. Keep this in mind, for the agent has dozens of inputs that it nearly
# ignores.
#
# ## One decision of the agent
#
# Like the paper, we pick at random a state in which the distilled agent gives its first rule, the
# attack on the radar. `sl.Explainer` fits the same line as `plain_lime`, as we check here. It also
# gives each weight a *standard error*: how much it would vary with new neighbours, which the
# regression can estimate from a single run.


# %%
def explainer_for(decision, **options):
    options = {"samples": samples, "kernel_width": kernel_width} | options
    return sl.Explainer(decision.model, decision.background, method="lime", **options)


first = decisions[0]
explainer = explainer_for(first)
why = explainer.explain(first.state, seed=seed)

x, s = first.state.to_numpy(), explainer.reference.scale
rng = np.random.default_rng(seed)  # the same neighbours
w, _ = plain_lime(lambda z: agent(z)[:, why.action], x, s, kernel_width, samples, rng)
assert np.allclose(w, why.weights, atol=1e-4)
assert (agent(why.details.samples).argmax(axis=1) != why.action).mean() > 0.1

# %%
top = why.top(10)
page.figure(
    weight_bars(
        why.weights[top].rename(in_words),
        why.stderr[top],
        title=f"Why {sl.raid.ACTIONS[why.action]}?",
        xlabel="change in probability, per deviation",
    ),
    "LIME's ten largest weights, with standard errors. Green: more of this would "
    "favour the action. Orange: the reverse.",
    alt="Horizontal green and orange bars with error bars, one for each of ten features.",
)
page.say(f"""
    The order has probability {why.output:.2f}, and the steepest slope belongs to
    {in_words(top[0])}. The line accounts for
    {why.details.r2:.0%} of the variation in the agent's answers to the {samples:,}
    neighbours; the rest is curvature that no line can follow. Of the 88 weights,
    {why.significant.sum()} lie more than three standard errors from zero. We call those
    *significant*.
""")

# %% [markdown]
# These are not the slopes at the state itself. The neighbours lie a whole standard deviation away
# in every feature, and for many of them the agent prefers another action. So the weights say in
# which directions the decision ends.
#
# A slope is not the same as a reason, either. An orange bar says that *more* of the feature would
# count against the action; if the feature is unusually low in this state, its lowness is helping.
# Note also that the noise gives the agent states with 2.4 drones or negative health, which no game
# produces. A slope that is measured on such states need not make sense in the game.
#
# ## Ask again
#
# Now we repeat the explanation with new random neighbours, changing nothing else. The paper
# compares the twenty largest weights of two runs, and marks the differences in yellow.

# %%
ten = [explainer.explain(first.state, seed=10 * seed + run) for run in range(10)]
pair = {f"run {i + 1}": ten[i].weights[ten[i].top(20)].rename(in_words) for i in (0, 1)}
page.figure(
    weight_panels(pair, compare=True),
    "Two runs on one state. Yellow features are in only one (Chen's Figure 11a and b).",
    alt="Two bar charts of twenty weights, with the names that differ in yellow.",
)

# %% [markdown]
# To put a number on this, take the two sets of twenty names, $S_1$ and $S_2$. Their *Jaccard
# distance* (the paper's equations 3 and 4) is
#
# $$
# 1 - \frac{|S_1 \cap S_2|}{|S_1 \cup S_2|},
# $$
#
# which is 0 for equal sets and 1 for sets with nothing in common. It is a harsh measure: two runs
# that share 15 of their 20 names are already at $1 - 15/25 = 0.4$.

# %%
panels = {f"top {k}": distances(ten, k) for k in (20, 5)}
page.figure(
    charts.heatmaps(panels, "Jaccard distance", limits=(0, 1)),
    "The distance between every two runs; pale is stable. Chen's Figure 12a is top 20.",
    alt="Two heat maps of the distance between runs, for the top 20 and the top 5.",
)
page.say(f"""
    The mean distance is **{quality.stability(ten, 20):.2f}** for the top 20 and
    **{quality.stability(ten, 5):.2f}** for the top 5. Twenty features picked at random
    would give {quality.random_distance(88, 20):.2f}.
""")

# %% [markdown]
# ## Is it the method, or the measure?
#
# Suppose that only six features matter. A top-20 list must still have twenty entries, so fourteen
# places go to whichever irrelevant features drew the largest errors. Even a method that found the
# six every time would look unstable.
#
# We can test this with *planted* models: networks of the agent's shape that are wired to read only
# 6 of their 88 inputs. One state can mislead, so we take several such models, and several decisions
# of the agent, spread evenly over its rules. Both subjects get the same control: keep the runs, and
# compare only their top five.


# %%
def repeat(decision, **options):
    explainer = explainer_for(decision, **options)
    seeds = rng.integers(2**31, size=runs)
    return [explainer.explain(decision.state, seed=each) for each in seeds]


def distance(trials, k):
    return np.mean([quality.stability(whys, k) for whys in trials])


planted = planted_decisions(count // 2, seed)
trials = {"agent": [*map(repeat, decisions)], "planted": [*map(repeat, planted)]}
lengths = range(1, 31)
by_length = pd.DataFrame(
    {name: [distance(found, k) for k in lengths] for name, found in trials.items()},
    index=lengths,
)
top20, top5 = by_length.loc[20], by_length.loc[5]
page.record(agent_top20=top20["agent"], agent_top5=top5["agent"])
page.record(planted_top20=top20["planted"], planted_top5=top5["planted"])

# %%
by_length["random picks"] = [quality.random_distance(88, k) for k in lengths]
page.figure(
    charts.lines(by_length, "features in the list", "mean Jaccard distance"),
    f"Instability against the length of the list, over {count} decisions of the agent "
    f"and {len(planted)} planted models, which read six features each.",
    alt="Distance against list length for the agent, planted models and random picks.",
)
pairs = zip(planted, trials["planted"], strict=True)
recovery = np.mean([quality.recovery(whys[0].weights, d.relevant) for d, whys in pairs])
assert preset == "smoke" or top5["planted"] < top20["planted"]
page.say(f"""
    On the planted models LIME's six largest weights include {recovery:.0%} of the true
    features (its *recovery*). Yet its top-20 distance is **{top20["planted"]:.2f}**,
    where the top five give **{top5["planted"]:.2f}**. On the agent the same two
    distances are **{top20["agent"]:.2f}** and **{top5["agent"]:.2f}**.
""")

# %% [markdown]
# The table adds the sets of significant features, whose length the data choose, and a second form
# of LIME. The `lime` package's default for tables, "on quartiles", cuts each feature's values into
# four equally common ranges, and asks only whether a neighbour stays in the state's range. The
# paper does not say which form it used.

# %%
quartiles = {"sampler": resample, "encode": lime.quartile_offsets}
trials["agent, on quartiles"] = [repeat(d, **quartiles) for d in decisions]
trials["planted, on quartiles"] = [repeat(d, **quartiles) for d in planted]
lists = {"top 20": 20, "top 5": 5, "significant set": None}
table = {name: [distance(t, k) for k in lists.values()] for name, t in trials.items()}
table = pd.DataFrame(table, list(lists)).T.sort_index()
page.table(table, "The mean Jaccard distance for three kinds of list.", digits=2)

# %% [markdown]
# When few features matter, a long list mostly measures the order of its tail. That does not make
# LIME's randomness harmless. A trained network gives a little weight to everything, so many
# features sit near any cut-off, significance included, and cross it from run to run. Trust the
# weights that are many times their standard error. One run is enough to find those.
#
# ## Recap
#
# - LIME samples neighbours, asks the model, and fits a kernel-weighted line.
# - Its weights are average slopes over a neighbourhood that *we* chose.
# - Every weight has a standard error. Features that do not matter get noise, not zero.
# - The top-20 Jaccard distance can be large even when every real feature is found. Compare it with
#   random picks, a shorter list and the significant set.
# - [Chapter 6](06_gan_sampling.ipynb) tests the paper's cure.
#
# ## Exercises
#
# **Exercise 1.** The plain cure for sampling error is more samples. By what factor should the
# standard errors fall with four times as many? Check.

# %% tags=["exercise"]
expected = None  # the factor that you predict
larger = None  # `first` explained again; give explainer_for another `samples`

# %% tags=["solution"]
expected = 2
larger = explainer_for(first, samples=4 * samples).explain(first.state, seed=seed)
factor = why.stderr.mean() / larger.stderr.mean()
page.say(f"""
    Errors shrink with the square root of the sample, so we expect about 2 (they are
    themselves estimates). They fall by a factor of {factor:.2f}, and the significant
    features go from {why.significant.sum()} to {larger.significant.sum()}.
""")

# %% tags=["exercise"]
assert len(larger.details.samples) == 4 * samples, "draw four times as many neighbours"
assert expected == 2, "how does the error of a mean depend on the size of the sample?"

# %% [markdown]
# **Exercise 2.** A sampler is any function of the state, the background, a count and a random
# generator. Write one that rounds the last 18 features, which are counts, to whole numbers that are
# not negative. Do the leading features change?


# %% tags=["exercise"]
def whole_counts(state, background, count, rng):
    """Neighbours from `Gaussian()`, mended. Pass it to explainer_for as `sampler`."""


# %% tags=["solution"]
def whole_counts(state, background, count, rng):
    neighbours = Gaussian()(state, background, count, rng)
    neighbours[:, -18:] = neighbours[:, -18:].round().clip(min=0)
    return neighbours


rounded = explainer_for(first, sampler=whole_counts).explain(first.state, seed=seed)
fives = pd.DataFrame({"any values": why.top(5), "whole counts": rounded.top(5)})
page.table(fives.map(in_words), "The top five.")
page.say(f"""
    The two lists share {why.top(5).isin(rounded.top(5)).sum()} of their five features.
    Whole counts are still not real states: they need not add up to the drones left.
""")

# %% tags=["exercise"]
drawn = whole_counts(first.state.to_numpy(), explainer.reference, 100, rng)
assert (drawn[:, -18:] % 1 == 0).all(), "the counts should be whole"
assert drawn[:, -18:].min() >= 0, "no count should be negative"
assert (drawn[:, :-18] % 1 != 0).any(), "leave the positions as they were drawn"

# %% [markdown]
# **Exercise 3.** The paper says that $D$ is usually the cosine distance. Try it. How much does the
# kernel matter with 88 features? The *effective* number of neighbours is
# $(\sum \pi)^2 / \sum \pi^2$.

# %% tags=["exercise"]
angled = None  # `first` explained with distance=lime.cosine; see its details.kernel


def effective(kernel):
    """The effective number of neighbours, from an array of their kernel weights."""


# %% tags=["solution"]
def effective(kernel):
    return kernel.sum() ** 2 / np.sum(kernel**2)


angled = explainer_for(first, distance=lime.cosine).explain(first.state, seed=seed)
kernels = why.details.kernel, angled.details.kernel
kept = [effective(kernel) / samples for kernel in kernels]
page.say(f"""
    The two sets of weights have a correlation of
    {why.weights.corr(angled.weights):.3f}. The effective number of neighbours is
    {kept[0]:.0%} of those drawn with our distance, and {kept[1]:.0%} with the cosine.
    In many dimensions nearly all random neighbours lie at about the same distance, so
    unless the kernel is very narrow it is the sampler that sets the neighbourhood.
""")

# %% tags=["exercise"]
assert np.isclose(effective(np.array([0.5, 0.5, 0])), 2), "two equal weights count as 2"
assert not np.allclose(angled.details.kernel, why.details.kernel), "change the distance"
