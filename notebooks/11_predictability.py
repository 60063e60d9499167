# %% [markdown]
# # 11. Entropy, predictability and interference
#
# [Chapter 10](10_inverse_rl.ipynb) boiled ten games down to 100 numbers: one linear expected reward
# (LER) for each of 50 allied and 50 enemy drones. Is the commanders' intent still in there? Kim et
# al. ask in two ways. They measure how *spread out* the numbers are, and they train a classifier to
# name the strategy and style behind them. Where the classifier fails, they say, something must be
# getting between the intent and the behaviour, and they call that something **interference**.
#
# **In this chapter you will**
#
# - compute the entropy of a set of rewards, and see what has to be decided first;
# - cross-validate six classical learners and 96 small networks;
# - score them with accuracy and with macro F1;
# - turn an accuracy into an interference, by each of the paper's four formulas.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper
seed: int = 0
peak: float = 100.0  # the size of the reward targets
memory: int = 0  # earlier steps that a node of the graph remembers
bins: int = 10  # for the entropy
folds: int = None  # None: the preset's
trees: int = None  # in each forest; None: the preset's
epochs: int = None  # None: the preset's
learning_rate: float = 0.001
cap: float = 100.0  # the largest interference

# %%
from collections import Counter

import numpy as np
import pandas as pd
import torch
from scipy.stats import zscore
from sklearn.metrics import f1_score
from torch import nn

from swarmlens import page
from swarmlens.book.kim.entropy import entropy
from swarmlens.book.kim.graphs import all_graphs
from swarmlens.book.kim.heldout import TARGETS, Folds, by_fold, held_out
from swarmlens.book.kim.learners import networks
from swarmlens.book.kim.learners.classical import LEARNERS
from swarmlens.book.kim.learners.ftrl import Ftrl
from swarmlens.book.kim.printed import THEIR_ACCURACY
from swarmlens.book.presets import by_preset
from swarmlens.book.runs.cache import cached
from swarmlens.intent.interference import MODELS, interference
from swarmlens.plots import charts, theme

graphs = all_graphs(preset, seed, peak, memory)
table = graphs.table
lers = graphs.lers[:, ::10] if preset == "smoke" else graphs.lers  # few graphs, few LERs

splits = by_preset(preset, smoke=Folds(2, 2), standard=Folds(2, 2), paper=Folds(10, 30))
splits = splits if folds is None else Folds(folds, folds)
first_splits = Folds(splits.count, 3 if preset == "paper" else 1)  # for the slowest fits
scenario_trees = trees or by_preset(preset, smoke=3, standard=30, paper=100)
if trees is None:
    trees = by_preset(preset, smoke=5, standard=100, paper=100)
if epochs is None:
    epochs = by_preset(preset, smoke=1, standard=5, paper=7)

# %% [markdown]
# ## How varied are the rewards?
#
# If every drone in a graph earned the same LER, you could guess any drone's without asking. If the
# LERs are scattered widely and evenly, you would need several yes-or-no questions. **Entropy**
# measures this, in bits: it is about the number of questions that you would need on average. Sort
# the LERs into bins. With $p_i$ the share of drones in bin $i$,
#
# $$
# H = -\sum_i p_i \log_2 p_i .
# $$
#
# The word *bin* hides a decision. LERs are real numbers that seldom repeat, so they must be grouped
# before they can be counted, and the paper does not say how. We cut each graph's own range, from
# its lowest LER to its highest, into `bins` pieces of equal width.


# %%
def plain_entropy(values, bins):
    low, width = min(values), max(values) - min(values)
    if width == 0:
        return 0.0
    counts = Counter(min(int((v - low) * bins / width), bins - 1) for v in values)
    shares = [count / len(values) for count in counts.values()]
    return sum(-p * np.log2(p) for p in shares)


# %% [markdown]
# Check it by eye on four drones and four bins. One full bin needs no question, two equal bins need
# one, and four need two. The library's `entropy` does all graphs at once, and must agree.

# %%
tiny = pd.DataFrame([[5, 5, 5, 5], [0, 0, 9, 9], [0, 3, 6, 9]], columns=list("abcd"))
tiny["bits"] = [plain_entropy(row, bins=4) for row in tiny.to_numpy()]
page.table(tiny, "The LERs of four drones, and their entropy.")

bits = entropy(graphs.lers, bins)
assert np.allclose(bits[::50], [plain_entropy(row, bins) for row in graphs.lers[::50]])

# %% [markdown]
# The paper reports **z-scores**, $z = (x - \text{mean}) / \text{standard deviation}$, which say how
# unusual a value is among its fellows and put different measures on one scale. Each row below is a
# scenario and each column one of its graphs. If the scenario matters, we should see horizontal
# stripes.

# %%
rows = table.assign(graph=table.groupby("scenario").cumcount(), z=zscore(bits))
grid = rows.pivot(index="scenario", columns="graph", values="z")
page.figure(
    charts.heatmaps({"": grid}, "z-score of entropy", centred=True, size=(5.2, 4)),
    "Entropy of every graph, by scenario. Answers Kim's Figure 4.",
    alt="A heatmap with a row for each of 144 scenarios and a column for each graph.",
)

# %%
z = zscore(grid.mean(axis=1))
explained = grid.mean(axis=1).var(ddof=0)
page.say(f"""Differences between scenarios make up **{explained:.0%}** of the variance in entropy;
    the rest is chance in ten games. Standardising the 144 scenario means, {(z > 0).sum()} lie
    above average and they run from {z.min():.2f} to {z.max():.2f} (the paper: 85, from −1.53 to
    2.93).""")

# %% [markdown]
# ## Can a classifier name the intent?
#
# Now each graph is a sample, with its LERs as features. There are four things to predict, called
# **targets** (no relation to chapter 10's targets for rewards): each side's strategy (four classes,
# so guessing scores 1/4) and each side's style (three classes, 1/3).
#
# A classifier can memorise its training rows, so only rows it has not seen may be scored.
# **Cross-validation** divides the graphs into folds, holds out one fold, fits on the rest, and
# moves on to the next. Every fold gets its share of every scenario, and no two graphs have a game
# in common.
#
# ![Five rows of five folds. In each row a different fold is held out and scored, and the other four
# are learned from.](diagrams/folds.svg)
#
# *Cross-validation with five folds. No sample is scored by a classifier that has seen it.*

# %%
page.show(held_out)

# %% [markdown]
# The paper tries six learners. You need only a rough picture of each.
#
# | learner | how it decides |
# |---|---|
# | decision tree | asks a chain of questions, each about one LER |
# | random forest | lets many trees vote, each grown on a random part of the data |
# | AdaBoost | adds up one-question trees, each aimed at the mistakes of those before it |
# | SVM (support vector machine) | draws the smooth boundary that keeps the classes farthest apart |
# | naive Bayes | fits a bell curve to each LER in each class, and treats the LERs as independent |
# | QDA (quadratic discriminant analysis) | does the same, but lets the LERs be correlated |

# %%
answers = {
    learner: held_out(learner, lers, table, TARGETS, splits, seed, trees) for learner in LEARNERS
}
scores = {learner: by_fold(each) for learner, each in answers.items()}
page.say(f"""This run uses {len(lers):,} graphs, {lers.shape[1]} LERs from each, and
    **{splits}**, with {trees} trees in the forest. The paper, like our `paper`
    preset, uses 10 folds repeated three times; fewer folds train on fewer rows, which tends to
    cost a little accuracy. Every other setting is scikit-learn's default.""")

# %%
panels = {name: each.T for name, each in scores.items()}
page.figure(
    charts.heatmaps(panels, "accuracy", size=(5.2, 4.8), digits=2 if splits.fits <= 4 else None),
    "Held-out accuracy by fold and target. Answers Kim's Figures 5 and 6.",
    alt="A heatmap for each of six learners, with targets as rows and folds as columns.",
)

# %%
ours = pd.DataFrame({name: each.mean() for name, each in scores.items()}).T
beside = ours.map("{:.3f}".format) + THEIR_ACCURACY.map(" ({:.3f})".format)
page.table(beside, "Mean accuracy: ours (the paper's, on its own game).")

# %%
strategy, style, enemy, ally = (
    ours.filter(like=word).mean(axis=1) for word in ("strategy", "style", "enemy", "ally")
)
forest = ours.loc["random forest"]
gaps = {
    "strategy_over_style": (strategy - style).mean(),
    "enemy_over_ally": (enemy - ally).mean(),
    "forest_over_svm": (forest - ours.loc["SVM"]).mean(),
}
page.record(
    ally_strategy_accuracy=forest.ally_strategy,
    ally_style_accuracy=forest.ally_style,
    **gaps,
)
page.say(f"""The paper draws three comparisons from its table. Here they are, as gaps in accuracy.

    - Strategy less style, over the six learners: **{gaps["strategy_over_style"]:+.3f}** (the
      paper: +0.247). Remember that guessing does better on style.
    - The enemy less the allies: **{gaps["enemy_over_ally"]:+.3f}** (+0.037). Our rules treat the
      two sides alike, so we expect about zero.
    - The forest less the SVM, over the four targets: **{gaps["forest_over_svm"]:+.3f}** (+0.039).
    """)

# %% [markdown]
# ## Accuracy and F1
#
# The paper speaks of accuracy throughout, but says that it measures it with the **F1 score**, so we
# compute both. For one class, *precision* is the share of the classifier's calls for that class
# that were right, and *recall* is the share of the class's true members that it found. F1 is high
# only when both are:
#
# $$
# F_1 = \frac{2 \cdot \text{precision} \cdot \text{recall}}{\text{precision} + \text{recall}}
#     = \frac{2 \cdot \text{hits}}{\text{true members} + \text{calls}} .
# $$
#
# That is a score for *one* class. With several, we compute it for each and take the mean, called
# **macro F1**. A classifier that always says the same one of four equal classes has an F1 of $2
# \cdot 1 / (1 + 4) = 0.4$ on that class and 0 on the others, so its macro F1 must be 0.1.


# %%
def macro_f1(rows):
    return f1_score(rows.truth, rows.predicted, average="macro")


lazy = pd.DataFrame({"truth": [0, 1, 2, 3], "predicted": [1, 1, 1, 1]})
assert np.isclose(macro_f1(lazy), 0.1)
f1 = {name: each.groupby("target").apply(macro_f1) for name, each in answers.items()}
page.table(
    pd.DataFrame(f1).loc[TARGETS].rename_axis(None).T,
    "Macro F1. It falls below accuracy where a learner neglects a class.",
)

# %% [markdown]
# ## Ninety-six networks
#
# The paper's network has 100 inputs and hidden layers of 50 and 25 units. It is trained with four
# *optimisers* (rules for turning a gradient into a step) and six *activations* (the bend applied to
# each unit's output) on each of the four targets: $4 \times 6 \times 4 = 96$ networks. With
# activation $\phi$, each lowers the cross-entropy between the true class $y$ and its output:
#
# $$
# f(x) = W_3 \, \phi\big(W_2 \, \phi(W_1 x + b_1) + b_2\big) + b_3 , \qquad
# L = -\log \operatorname{softmax}\big(f(x)\big)_y .
# $$
#
# Here is one of them. The library trains 24 at a time with their weights stacked, which is several
# times faster. From the same start, the first in its stack must learn the same as ours.


# %%
def plain_network(x, y, start, steps):
    layers = [nn.Linear(x.shape[1], 50), nn.Linear(50, 25), nn.Linear(25, 4)]
    for layer, weights in zip(layers, start, strict=True):
        layer.load_state_dict({"weight": weights, "bias": torch.zeros(len(weights))})
    f = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    optimiser = torch.optim.Adam(f.parameters(), lr=0.001)
    for rows in steps:
        loss = nn.functional.cross_entropy(f(x[rows]), y[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return f


# %% tags=["hide-input"]
x = torch.randn(96, 100, generator=torch.Generator().manual_seed(0))
y = x[:, :4].argmax(dim=1)  # a made-up task with four classes
start = [weights[0] for weights in networks.Stack(100, [4], seed=0).weights]
plain = plain_network(x, y, start, networks.batches(96, epochs=3, seed=0))
stack = networks.train_stack(x, y[:, None], "Adam", epochs=3, learning_rate=0.001, seed=0)
assert torch.allclose(plain(x), stack(x)[0].T, atol=1e-3)
page.say("After nine steps on a made-up task, the two give the same outputs.")

# %% [markdown]
# Three of the optimisers come with torch. The fourth, **FTRL** (follow the regularised leader),
# does not nudge the weights at all. It keeps two running sums of the gradient $g$ and solves for
# the weights afresh at every step. With learning rate $\alpha$ and no penalties,
#
# $$
# \sigma = \frac{\sqrt{n + g^2} - \sqrt{n}}{\alpha}, \qquad z \leftarrow z + g - \sigma w, \qquad
# n \leftarrow n + g^2, \qquad w \leftarrow -\frac{\alpha z}{\sqrt{n}} .
# $$


# %%
def plain_ftrl(w, gradients, alpha):
    z, n = 0, 0.1  # as in TensorFlow, which the paper used
    for g in gradients:
        sigma = (np.sqrt(n + g**2) - np.sqrt(n)) / alpha
        z = z + g - sigma * w
        n = n + g**2
        w = -alpha * z / np.sqrt(n)
    return w


gradients = [0.01, -0.02, 0.03]
weight = torch.tensor(0.5, dtype=torch.float64)
optimiser = Ftrl([weight], lr=0.001)
for g in gradients:
    weight.grad = torch.full_like(weight, g)
    optimiser.step()
assert np.isclose(weight.item(), plain_ftrl(0.5, gradients, alpha=0.001))
page.say(f"In both versions, three small gradients take a weight from 0.5 to {weight:.4f}.")

# %% [markdown]
# When the first gradient is small, so are $\sigma$ and $z$, and the first step all but erases the
# random starting weights. A linear model does not mind, but a deep network needs those weights to
# pass any gradient back. One that is stuck in this way scores at chance: 0.29 over our four
# targets.

# %%
fit_networks = cached(networks.fit_predict_networks)
labels = np.column_stack([pd.factorize(table[target])[0] for target in TARGETS])
settings = {"epochs": epochs, "learning_rate": learning_rate, "seed": seed}
nets = {}
for fold, (train, test) in enumerate(first_splits.splits(table.scenario, seed)):
    for name in networks.OPTIMISERS:
        said = fit_networks(name, lers[train], labels[train], lers[test], **settings)
        for activation, predicted in zip(networks.ACTIVATIONS, said, strict=True):
            nets[name, activation, fold] = (predicted == labels[test]).mean(axis=0)
nets = pd.DataFrame(nets, TARGETS).T.groupby(level=[0, 1], sort=False).mean()

# %%
overall = nets.mean(axis=1)
panel = overall.unstack().loc[list(networks.OPTIMISERS)]
page.figure(
    charts.heatmaps({"": panel}, "accuracy", digits=2, size=(5.2, 2.2)),
    "Held-out accuracy of the networks, over the four targets. Answers Kim's Figure 7.",
    alt="A heatmap of accuracy, with optimisers as rows and activations as columns.",
)
page.table(nets, "Held-out accuracy by target.", summary="All 96 networks")

# %%
best = overall.idxmax()
rival = scores["random forest"].head(first_splits.fits).mean(axis=None)  # the same folds
page.record(network_over_forest=overall[best] - rival)
page.say(f"""The paper leaves the schedule open. Ours is {epochs} passes over the data in batches
    of {networks.BATCH}, on standardised inputs, scored on {first_splits}. The best network,
    {best[0]} with {best[1]}, scores **{overall[best]:.3f}** against the forest's **{rival:.3f}**
    (picking the best of 24 flatters it a little), and the worst {overall.min():.3f}. The paper
    reports 0.85–0.86 for strategy and 0.80 for style *whatever* the optimiser. Such agreement
    deserves a second look, which it gets in [chapter 13](13_controls.ipynb).""")

# %% [markdown]
# ## From accuracy to interference
#
# The paper's hypothesis is that an undisturbed swarm is easy to predict, so interference should be
# some falling function of the accuracy $x$. It tries four,
#
# $$
# \text{A: } 1 - x \qquad \text{B: } 1 / x \qquad \text{C: } -\log x \qquad \text{D: } 1 / e^x ,
# $$
#
# on the hardest question, "which of the 144 scenarios is this?". B and C are infinite at $x = 0$,
# so the paper asks for a *cap*, a largest allowed value.

# %%
page.show(interference)


# %%
def by_model(accuracies):
    columns = {model: interference(accuracies, model, cap=cap) for model in MODELS}
    return pd.DataFrame(columns, index=accuracies)


named = held_out("random forest", lers, table, ["scenario"], first_splits, seed, scenario_trees)
hardest = by_fold(named).scenario
page.record(scenario_accuracy=hardest.mean())

# %%
models = by_model(hardest).agg(["min", "max", "mean", "std"]).T
models = models if len(hardest) > 1 else models[["mean"]].copy()  # one fold has no spread
models["the paper's mean"] = [0.925, 13.613, 2.600, 0.928]
page.say(f"""A forest of {scenario_trees} trees, scored on {first_splits}, names the scenario
    **{hardest.mean():.3f}** of the time. Guessing scores {1 / 144:.3f}; the paper has 0.075.
    Ours depends on our game and on the size of the forest, so a close match would be luck.""")
page.table(models, "That accuracy as an interference, by each model. Answers Kim's Table 1.")

# %%
curves = by_model(np.linspace(0.02, 0.2, 60))
figure, axes = theme.subplots(2, 2, size=(5.2, 3.6))
for model, ax in zip(curves, axes.flat, strict=True):
    charts.lines(curves[model], "accuracy", f"model {model}", ax=ax)
page.figure(
    figure,
    "The four models at low accuracies, each on its own scale. Answers Kim's Figure 8.",
    alt="Four falling curves. A and D are nearly straight, C bends, and B falls steeply.",
)

# %% [markdown]
# The paper picks B, and so shall we. It spreads low accuracies out the most. B also has a plain
# reading: an interference of 10 means that the classifier does as well as someone who has narrowed
# the answer to ten candidates and then guesses.
#
# ## What it means
#
# All four models fall as accuracy rises, so below the cap they put any two swarms in the same
# order. None adds information to the accuracy it came from. And an accuracy depends on the observer
# as much as on the swarm: the table of learners gives six different interferences for the very same
# games. Read "high interference" as "hard for this learner to tell from these features". [Chapter
# 14](14_reading_intent.ipynb) changes the features.
#
# ## Recap
#
# - Entropy measures how evenly a graph's LERs fill their bins, and the bins are a choice.
# - Predictability is held-out accuracy. Always read it beside chance.
# - With more than two classes, F1 has to be computed class by class and then averaged.
# - Interference is a relabelled accuracy: 1 / accuracy, with a cap.
#
# ## Exercises
#
# **Exercise 1.** Would a different number of bins rank the graphs in the same way? Correlate the
# entropy at 10 bins with that at 3, 30 and 100.

# %% tags=["exercise"]
binned = None  # a column of entropy(graphs.lers, count) for each count; then use its corr

# %% tags=["solution"]
binned = pd.DataFrame({f"{count} bins": entropy(graphs.lers, count) for count in (10, 3, 30, 100)})
page.table(binned.corr("spearman").iloc[:1, 1:], "Rank correlation; 1 would mean the same order.")
page.say("The further these are below 1, the more a graph's rank owes to our choice of bins.")

# %% [markdown]
# **Exercise 2.** Which allied strategies does the forest confuse? Tabulate its answers against the
# truth.

# %% tags=["exercise"]
said = answers["random forest"].query("target == 'ally_strategy'")
confusion = None  # from pd.crosstab: a row of shares for each true strategy

# %% tags=["solution"]
confusion = pd.crosstab(said.truth, said.predicted, normalize="index")
page.table(confusion, "Each row: what the forest said, as shares of that true strategy.", digits=2)

# %% tags=["exercise"]
recalls = said.groupby("truth").correct.mean()
diagonal = [confusion.loc[strategy, strategy] for strategy in recalls.index]
assert np.allclose(diagonal, recalls), "each row should sum to 1"

# %% [markdown]
# **Exercise 3.** A graph's 50 allied LERs come first. Can the *enemy's* strategy be read from those
# alone? Try QDA, which is quick.

# %% tags=["exercise"]
allied = None  # the allies' columns of `lers`
half = None  # QDA's accuracy on "enemy_strategy"; the mean of held_out's "correct"

# %% tags=["solution"]
allied = lers[:, : lers.shape[1] // 2]
half = held_out("QDA", allied, table, ["enemy_strategy"], splits, seed).correct.mean()
page.say(f"""It scores {half:.2f}, against
    {ours.loc["QDA", "enemy_strategy"]:.2f} with both sides' LERs and 0.25 by chance. A drone's LER
    is a sum over its life, and its opponents have a say in how long that is.""")

# %% tags=["exercise"]
assert np.array_equal(allied, np.hsplit(lers, 2)[0]), "take the first half of the columns"
assert preset == "smoke" or half > 0.25, "it should beat chance"
