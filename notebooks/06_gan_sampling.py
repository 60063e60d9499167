# %% [markdown]
# # 6. GAN sampling: stable, but faithful?
#
# [Chapter 5](05_lime.ipynb) showed that LIME's list of features changes from run to run. Chen and
# colleagues propose a cure: draw the neighbours from a *generative adversarial network* (GAN)
# instead of adding random noise. They report that the explanations become much more stable. They
# call the method GLIME; another method has that name too, so we say GAN-LIME.
#
# A stopped clock is perfectly stable. To trust an explanation we need it to repeat *and* to be
# right, and to credit the GAN we need to know that a simpler change would not have done as well. We
# first build the method as the paper describes it. Then we run the controls.
#
# **In this chapter you will**
#
# - train a GAN on noisy copies of one state, and read its training curve;
# - rebuild the paper's Table 4 and Figures 10 to 13;
# - separate what the GAN does from what its noise does;
# - measure faithfulness as well as stability.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper
seed: int = 0
agent_name: str = "shipped"  # or "own": the agent that this seed trains
noise: float = 0.3  # of the training copies, in background standard deviations
iterations: int = None  # of GAN training; None: the preset's
samples: int = None  # neighbours drawn for one explanation; None: the preset's
kernel_width: float = None  # sigma in LIME's kernel; None: the lime package's
generator_rate: float = 5e-5  # the two learning rates
discriminator_rate: float = 1e-4

# %%
import numpy as np
import pandas as pd

import swarmlens as sl
from swarmlens import page
from swarmlens.book.chen.agents import distilled_agent
from swarmlens.book.chen.decisions import agent_decisions, distances, in_words, planted_decisions
from swarmlens.book.presets import by_preset
from swarmlens.explain import gan, quality
from swarmlens.explain.permutation import leading_share
from swarmlens.explain.samplers import Gaussian
from swarmlens.intervals import mean_and_margin
from swarmlens.plots import charts
from swarmlens.plots.explanation import weight_panels
from swarmlens.progress import progress

iterations = iterations or by_preset(preset, smoke=10, standard=600, paper=600)
samples = samples or by_preset(preset, smoke=400, standard=5000, paper=5000)
count = by_preset(preset, smoke=7, standard=14, paper=28)  # decisions to explain
runs = by_preset(preset, smoke=2, standard=5, paper=10)  # in Figure 12
agent = distilled_agent(agent_name, preset, seed)
decisions = agent_decisions(agent, count, seed)
rng = np.random.default_rng(seed)

# %% [markdown]
# ## A forger and a detective
#
# A GAN is two networks in a contest. The *generator* $G$ turns random numbers $e$ into fake states.
# The *discriminator* $D$ sees real states $x$ and fakes, and gives the probability that each is
# real. They take turns to lower their own losses:
#
# $$
# L_D = -\tfrac{1}{2} \log D(x) - \tfrac{1}{2} \log\left(1 - D(G(e))\right), \qquad
# L_G = -\log D(G(e)).
# $$
#
# Whenever the discriminator finds a way to tell them apart, its gradient shows the generator what
# to mend. If the fakes become perfect, the discriminator can only guess: its accuracy is one half
# and both losses are $\log 2 \approx 0.69$.
#
# ![A generator turns random numbers into fakes. A discriminator judges fakes and real states, and
# both learn from its verdicts.](diagrams/gan.svg)
#
# *A GAN. The dashed arrows carry the gradients. Our version of Chen's Figure 9.*

# %%
page.show(gan.train_gan)

# %% [markdown]
# The layers are the paper's: 100-128-128-64-88 for the generator and 88-64-32-1 for the
# discriminator, trained for 600 iterations. The paper leaves the rest open. We scale the data,
# start from orthogonal weights and use leaky ReLUs, all of which help a GAN to keep its variety.
#
# ## An example to follow by eye
#
# With two features we can see what is learned. The real points lie along a tilted line, which the
# untrained generator knows nothing about.

# %%
real = rng.normal(size=(2000, 1)) * [1, -1] + 0.25 * rng.normal(size=(2000, 2))
toy = gan.train_gan(real, rng, iterations, rates=(1e-4, 1e-3))
clouds = {"real": real[:200], "generated": toy.sample(200, rng)}
clouds = {kind: pd.DataFrame(xy, columns=["x", "y"]) for kind, xy in clouds.items()}
points = pd.concat(cloud.assign(kind=kind) for kind, cloud in clouds.items())
page.figure(
    charts.scatter(points, "x", "y", hue="kind"),
    f"Real points, and the generator's after {iterations} iterations.",
    alt="Real points along a falling line, with generated points over them.",
)
tilt = [cloud["x"].corr(cloud["y"]) for cloud in clouds.values()]
page.say(f"The correlation is {tilt[0]:.2f} in the data, {tilt[1]:.2f} in the fakes.")

# %% [markdown]
# Two features make an easy task. With many, a weakness shows: the generator is rewarded for making
# each fake believable, and only indirectly for covering all of the data.
#
# ## A GAN for one state
#
# ![Two routes from a state to its neighbours: LIME adds noise, and GAN-LIME samples a GAN that was
# trained on noisy copies.](diagrams/gan_lime.svg)
#
# *The two methods differ only in where the neighbours come from. Our version of Chen's Figure 8.*
#
# As we read the paper, it trains a GAN for each decision that it explains. One state is too little
# to train on, so it makes many copies and adds noise to them. It does not give the size of that
# noise; ours is the parameter `noise`, by default 0.3 standard deviations where plain LIME uses 1.
# Here is our state, the same one as in chapter 5.

# %%
first = decisions[0]
action = sl.raid.ACTIONS[agent(first.state).argmax()]
page.table(
    first.state.tail(18).astype(int).rename(in_words).rename("value"),
    f"The 18 counts that follow the 70 positions (Chen's Table 4). Decision: {action}.",
)


# %%
def explainer_for(decision, sampler=None, width=kernel_width):
    options = {"sampler": sampler, "samples": samples, "kernel_width": width}
    return sl.Explainer(decision.model, decision.background, method="lime", **options)


def explain(decision, sampler, width=kernel_width):
    explainer = explainer_for(decision, sampler, width)
    return explainer.explain(decision.state, seed=rng.integers(2**31))


def train(decision, rates=(generator_rate, discriminator_rate)):
    state, background = decision.state.to_numpy(), explainer_for(decision).reference
    copies = Gaussian(noise)(state, background, 4096, rng)
    return gan.train_gan(copies, rng, iterations, rates)


def accuracy(trained):
    return trained.history()["accuracy"][-100:].mean()


trained = train(first)

# %%
history = pd.DataFrame(trained.history()).rolling(10, min_periods=1).mean()
history.columns = ["D's accuracy", "D's loss", "G's loss"]
page.figure(
    charts.lines(history, "iteration", "accuracy or loss", mark=("guessing", 0.5)),
    "Training on noisy copies, smoothed over ten iterations (Chen's Figure 10).",
    alt="The discriminator's accuracy and both losses against the training iteration.",
)
page.say(f"""
    Over the last hundred iterations the discriminator's accuracy is
    **{accuracy(trained):.2f}**. The paper reports about 0.5, and takes that as the sign
    that the generator is ready.
""")

# %% [markdown]
# Stop and ask what this GAN can learn. Its only data are the state plus noise that we made
# ourselves. A *perfect* generator would give back that noise. It cannot discover which states are
# realistic, for it has never seen a second one. So the natural control is to hand LIME the noisy
# copies directly.
#
# Nor can it be perfect. Its last hidden layer has 64 units, and our output layer is linear, so the
# fakes lie in a flat slice of at most 64 dimensions. The table shows how close it comes at several
# learning rates. *Directions* counts the independent directions in which the samples really vary.
# *Spread* is their standard deviation and *drift* is the distance of their mean from the state,
# both in units of the noise. *Agreement* is the correlation of LIME's weights on these samples with
# its weights on the noise itself. The first row is the GAN that we have just trained.


# %%
def describe(sampler):
    why = explain(first, sampler, width=np.inf)  # even far-flung fakes count
    offsets = (why.details.samples - first.state.to_numpy())[:, scale > 0]
    offsets /= noise * scale[scale > 0]
    variances = np.linalg.eigvalsh(np.cov(offsets.T))
    return {
        "directions": variances.sum() ** 2 / np.sum(variances**2),
        "spread": offsets.std(axis=0).mean(),
        "drift": np.abs(offsets.mean(axis=0)).mean(),
        "agreement": why.weights.corr(on_noise.weights),
    }


scale, on_noise = explainer_for(first).reference.scale, explain(first, Gaussian(noise))
gans = {(generator_rate, discriminator_rate): trained}
for rates in [(1e-4, 4e-4), (2e-4, 2e-4)]:
    gans[rates] = gans.get(rates) or train(first, rates)
rows = {
    f"G {g:.5f}, D {d:.4f}": {"accuracy": accuracy(each)} | describe(each)
    for (g, d), each in gans.items()
}
rows["fresh noise, no GAN"] = describe(Gaussian(noise))
page.table(pd.DataFrame(rows).T, "The samples at several learning rates.", digits=2)

# %% [markdown]
# A generator that learns too fast can *collapse* onto a few directions. It may then outrun the
# discriminator, whose accuracy falls far below one half although the fakes are poor. We use the
# first pair, which we chose before explaining any decision because it comes near the paper's
# accuracy of one half. The second pair tends to imitate the noise better, although it fools the
# discriminator less. The rates are parameters of this chapter, so you can rerun all of it on them.
#
# ## The paper's experiment
#
# The paper explains one state ten times, and does not say whether those runs share one GAN. That
# matters: a user who runs the method again tomorrow trains a new one. So we compare four methods.
# Each is a list of samplers, one for each run.

# %%
LIME, NOISE = "LIME", "same noise, no GAN"
RESAMPLED, RETRAINED = "one GAN, resampled", "GAN retrained"


def run_methods(decision, runs):
    gans = [train(decision) for _ in range(runs)]
    methods = {
        LIME: [Gaussian(1.0)] * runs,
        RESAMPLED: [gans[0]] * runs,
        NOISE: [Gaussian(noise)] * runs,  # the control: is it the GAN, or its noise?
        RETRAINED: gans,  # GAN-LIME as a whole
    }
    return {
        method: [explain(decision, sampler) for sampler in samplers]
        for method, samplers in methods.items()
    }


shown = run_methods(first, runs)

# %%
pair = enumerate(shown[RESAMPLED][:2], start=1)
pair = {f"run {i}": why.weights[why.top(20)].rename(in_words) for i, why in pair}
page.figure(
    weight_panels(pair, compare=True),
    "Two runs with one GAN. Yellow marks the differences (Chen's Figure 11c and d).",
    alt="Two bar charts of twenty weights, with the names that differ in yellow.",
)

# %%
panels = {method: distances(whys, 20) for method, whys in shown.items()}
page.figure(
    charts.heatmaps(panels, "top-20 Jaccard distance", limits=(0, 1)),
    "Distances between runs; pale is stable. Top: Chen's Figure 12. Bottom: controls.",
    alt="Four heat maps of the distance between repeated runs, one for each method.",
)
page.say(f"""
    On this state the mean distance is {quality.stability(shown[LIME], 20):.2f} for LIME
    and {quality.stability(shown[RESAMPLED], 20):.2f} for one GAN. In the paper's figure
    the GAN's panel is the paler of the two.
""")

# %% [markdown]
# ## Steadier, over many decisions?
#
# One state can mislead, and decisions differ more than runs do. So we spend our GANs on many
# decisions, spread evenly over the agent's rules, with two runs of every method on each. A method's
# *gain* is taken against LIME on the same decision.


# %%
def measure(score, decisions, trials):
    """A table of scores, with a row for each decision and a column for each method."""
    return pd.DataFrame(
        {method: score(decision, whys) for method, whys in trial.items()}
        for decision, trial in zip(decisions, trials, strict=True)
    )


def summary(scores, name, better=1):
    gains = better * scores.sub(scores[LIME], axis=0)
    table = gains.drop(columns=LIME).apply(mean_and_margin).T
    table.columns = ["gain", "± (95%)"]
    return pd.concat([scores.mean().rename(name), table], axis=1)


trials = [run_methods(decision, 2) for decision in progress(decisions, "decisions")]
top20 = measure(lambda _, whys: quality.stability(whys, 20), decisions, trials)
steadier = summary(top20, "top-20 distance", better=-1)
page.record(
    resampled_steadier=steadier["gain"][RESAMPLED],
    retrained_steadier=steadier["gain"][RETRAINED],
    noise_steadier=steadier["gain"][NOISE],
)

# %%
distance, wins = top20.mean(), top20.lt(top20[LIME], axis=0).sum()
page.table(steadier, f"Stability over {count} decisions. A gain is a fall.", digits=2)
page.say(f"""
    Sampling from one GAN takes the top-20 distance from {distance[LIME]:.2f} to
    **{distance[RESAMPLED]:.2f}**, and is steadier than LIME on {wins[RESAMPLED]} of the
    {count} decisions. The same noise with no GAN gives **{distance[NOISE]:.2f}**. With
    a new GAN for each run the distance is **{distance[RETRAINED]:.2f}**, and the method
    is steadier than LIME on {wins[RETRAINED]} of them.
""")

# %% [markdown]
# ## More faithful?
#
# The paper also credits GAN-LIME with "better explanatory power", but gives no measure of it. We
# use two. The *deletion score* replaces the features that the explanation credits most with
# background values, and records how far the action's probability falls. The *held-out correlation*
# asks how well the fitted line foresees the agent's answers on fresh noisy copies. For both, higher
# is better. Plain LIME set out to describe wider noise, so hold the GANs' correlations against the
# row "same noise, no GAN".


# %%
def deletion(decision, whys):
    explainer, state = explainer_for(decision), decision.state
    parts = [quality.contributions(explainer, state, why) for why in whys]
    return np.mean([quality.deletion_score(explainer, state, part) for part in parts])


def held_out(decision, whys):
    answers = agent(decision.state.to_numpy() + fresh * scale)[:, whys[0].action]
    lines = pd.DataFrame([fresh @ why.weights for why in whys]).T
    return lines.assign(agent=answers).corr()["agent"].drop("agent").mean()


fresh = noise * rng.standard_normal((samples, 88))
faithful = summary(measure(deletion, decisions, trials), "deletion score")
faithful["held-out correlation"] = measure(held_out, decisions, trials).mean()
page.record(
    retrained_deletion=faithful["gain"][RETRAINED],
    noise_deletion=faithful["gain"][NOISE],
)

# %%
fall, fit = faithful["deletion score"], faithful["held-out correlation"]
page.table(faithful, f"Faithfulness over the same {count} decisions.", digits=2)
page.say(f"""
    GAN-LIME's deletion score is **{fall[RETRAINED]:.2f}**, against {fall[LIME]:.2f} for
    LIME and {fall[NOISE]:.2f} for the same noise with no GAN. Its lines have a held-out
    correlation of {fit[RETRAINED]:.2f}, where plain noise gives {fit[NOISE]:.2f}.
""")

# %% [markdown]
# ## A check against a known answer
#
# Why might one GAN agree with itself better than with the next? In a generator's samples the
# features move together, in a pattern that is an accident of its training. If an irrelevant feature
# always moves with an important one, the regression cannot tell them apart and shares the credit.
# More samples from the same generator repeat the same accident. The error has not gone; it has been
# frozen.
#
# If that account is right, GAN-LIME should be *confidently wrong* on chapter 5's planted models,
# which read only six features. It should call many others significant.


# %%
def recovery(decision, whys):
    return np.mean([quality.recovery(why.weights, decision.relevant) for why in whys])


def significant(decision, whys):
    return np.mean([why.significant.sum() for why in whys])


planted = planted_decisions(count // 2, seed)
checks = [run_methods(decision, 1) for decision in progress(planted, "planted")]
found = summary(measure(recovery, planted, checks), "recovery").drop(RESAMPLED)
sure = measure(significant, planted, checks).mean().drop(RESAMPLED)
page.record(retrained_recovery=found["gain"][RETRAINED])
page.record(noise_recovery=found["gain"][NOISE])
assert preset == "smoke" or sure[RETRAINED] > 6

# %%
page.table(found, f"The true features found, in {len(planted)} models.", digits=2)
page.figure(
    charts.bars(sure, "features called significant", mark=("the truth", 6)),
    "How many features each method is sure of, when only six are read.",
    alt="Bars of the significant features for three methods, with a line at six.",
)
page.say(f"""
    With a GAN, **{sure[RETRAINED]:.0f}** features pass for significant, against
    {sure[NOISE]:.0f} with plain noise. The six largest weights hold
    **{found["recovery"][RETRAINED]:.0%}** of the true features with the GAN, and
    {found["recovery"][NOISE]:.0%} without it. The regression's standard errors cover
    the drawing of samples, not the training of the generator. That is why
    `method="gan-lime"` reports none.
""")

# %% [markdown]
# We have not seen the authors' code, and our game is not theirs. What we can say is that a Figure
# 12 like theirs is consistent with resampling a single generator, and that such a figure cannot
# show whether the explanations are right.
#
# ## One explanation for each rule
#
# The paper ends by explaining each of the seven rules in a state where it is chosen. It keeps the
# features that make up 80% of the positive weight, and drops those whose value is zero. We have
# those explanations already: the first of our decisions for each rule that the agent ever prefers.
#
# The paper also finds that each rule's leading features rank high in permutation importance. We
# count how many of the leading two are in the Table 5 of
# [chapter 4](04_permutation_importance.ipynb). The control is the share that features picked at
# random would get.


# %%
def supporters(why):
    leading = leading_share(why.weights, 0.8)
    return leading[why.values[leading.index] != 0]


by_rule = {}
for trial in trials:
    by_rule.setdefault(trial[RETRAINED][0].action, trial[RETRAINED][0])
assert all(agent(why.values).argmax() == rule for rule, why in by_rule.items())

table5 = sl.permutation_importance(agent, sl.raid.play(agent, 25, seed), 5, seed)
listed = table5.top(share=0.8).index
leaders = [name for why in by_rule.values() for name in supporters(why).index[:2]]
hits = np.isin(leaders, listed)
page.record(leaders_listed=hits.mean(), random_listed=len(listed) / 88)

# %%
panels = {
    f"{rule}. {sl.raid.ACTIONS[rule]}": supporters(why).head(5).rename(in_words)
    for rule, why in by_rule.items()
}
page.figure(
    weight_panels(panels),
    "Each rule's five strongest supporters under GAN-LIME, in a state where the agent "
    "prefers that rule (Chen's Figure 13).",
    alt="Small bar charts of positive weights, one for each rule.",
)
page.say(f"""
    The agent prefers {len(by_rule)} of the seven rules somewhere in its games. Of
    their {len(leaders)} leading features, **{hits.sum()}** are in our Table 5, which
    has {len(listed)} rows. Random picks would put {len(leaders) * len(listed) / 88:.1f}
    there. The paper says that all of its own are. By its text 11 of 14 are: the site's
    health is among the leading two for three rules, and is not in its Table 5.
""")

# %% [markdown]
# Read these panels with care. Each has its own scale: where the agent is very sure, narrow noise
# hardly moves it, and the weights are next to nothing. Dropping zeros hides real reasons: "no drone
# is idle" is an excellent reason to divert a busy one. Dropping negative weights hides more, such
# as "*few* drones are after the radar". And each panel comes from one generator, so another seed
# will redraw much of it. Chapter 4 found that no single position counts for much, so a position in
# a panel has probably been lent its weight by the generator.
#
# ## Recap
#
# - GAN-LIME trains a GAN on noisy copies of one state. At best, it learns that noise.
# - An accuracy of one half does not prove that the fakes are good. Look at their spread too.
# - Resampling one generator leaves out the randomness of training. Test stability by repeating the
#   *whole* method.
# - Stability is not faithfulness. Check against a model whose features are known.
# - [Chapter 7](07_trusted_explanations.ipynb) builds an explainer that is judged on both.
#
# ## Exercises
#
# **Exercise 1.** Make LIME perfectly stable without a GAN, by writing a sampler that ignores the
# random generator it is given. Has the explanation improved?


# %% tags=["exercise"]
def frozen(state, background, count, rng):
    """Call `Gaussian()` with a generator of your own. Try it with `explain`."""


# %% tags=["solution"]
def frozen(state, background, count, rng):
    return Gaussian()(state, background, count, np.random.default_rng(0))


apart = quality.stability([explain(first, frozen) for _ in range(3)], 20)
page.say(f"""
    The top-20 distance is {apart:.2f}. Yet this is an ordinary run of LIME, with an
    ordinary run's errors. We have only stopped ourselves from seeing them.
""")

# %% tags=["exercise"]
once, twice = explain(first, frozen), explain(first, frozen)
assert once.weights.equals(twice.weights), "two runs should give the very same weights"

# %% [markdown]
# **Exercise 2.** Imitate a generator with no training at all: mix 40 random numbers into 88
# features through one fixed random matrix. Does this sampler show GAN-LIME's symptoms on a planted
# model?

# %% tags=["exercise"]
mixing = rng.normal(size=(40, 88)) / np.sqrt(40)


def slice_of_noise(state, background, count, rng):
    """The state plus mixed numbers, times noise * background.scale. Try planted[0]."""


# %% tags=["solution"]
def slice_of_noise(state, background, count, rng):
    return state + noise * background.scale * (rng.normal(size=(count, 40)) @ mixing)


repeated = [explain(planted[0], slice_of_noise) for _ in range(3)]
page.say(f"""
    Its top-20 distance is {quality.stability(repeated, 20):.2f}, and it calls
    {repeated[0].significant.sum()} features significant where six are read. A GAN calls
    {sure[RETRAINED]:.0f}.
""")

# %% tags=["exercise"]
fakes = slice_of_noise(np.zeros(88), explainer_for(planted[0]).reference, 200, rng)
assert np.linalg.matrix_rank(fakes) == 40, "the fakes should vary in just 40 directions"

# %% [markdown]
# **Exercise 3.** The paper does not give the size of its noise. Without any GAN, compare
# explanations at several sizes with the one at our size. Are they answers to the same question?

# %% tags=["exercise"]
sizes = noise, noise / 3, noise * 3, noise * 10
weights = None  # a column for each size, from explain(first, Gaussian(size))

# %% tags=["solution"]
weights = pd.DataFrame({size: explain(first, Gaussian(size)).weights for size in sizes})
alike = weights.corr()[noise].sort_index().rename("correlation of the weights")
page.table(alike.rename("noise {:.2g}".format), "Each size against ours.", digits=2)
page.say("""
    Narrow noise measures the slope at the state. Wide noise averages over other
    decisions too.
""")
