# %% [markdown]
# # 7. Explanations you can trust
#
# Every method in the last three chapters produced a tidy bar chart, and a wrong bar chart looks
# just like a right one. Chen and colleagues judge an explainer by its stability: run it again and
# see whether it names the same features. That is a good start, but a method that always named the
# first five columns would pass it perfectly.
#
# This chapter adds tests that such a method would fail. It then builds the library's default
# explainer, and puts it through the same tests as LIME and GAN-LIME.
#
# **In this chapter you will**
#
# - measure an explanation's stability, recovery, deletion score and fidelity;
# - compute Shapley values in a dozen lines, and check the library's faster estimate against them;
# - test whether its error bars keep their promise;
# - find the smallest change that flips a decision;
# - imitate the agent with a small tree, and see why agreeing with it is not enough to win;
# - watch the reasons change over a whole game.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper
seed: int = 0
relevant: int = 8  # how many of a planted model's 88 features matter
samples: int = None  # questions for each default explanation; None: the library's choice
depth: int = 3  # of the tree that is printed

# %%
import functools

import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.tree import DecisionTreeClassifier

import swarmlens as sl
from swarmlens import page
from swarmlens.book.chen import explainers
from swarmlens.book.figures.raid import raid_replay
from swarmlens.book.presets import by_preset
from swarmlens.explain import quality
from swarmlens.explain.planted import planted_model
from swarmlens.plots import charts

games = by_preset(preset, smoke=8, standard=100, paper=1000)
repeats = by_preset(preset, smoke=3, standard=25, paper=200)
full_size = preset != "smoke"
rng = np.random.default_rng(seed)

# %% [markdown]
# ## Four ways to catch a bad explanation
#
# **Stability.** Explain one state with several seeds and take the Jaccard distance between the sets
# of features named, as in [chapter 5](05_lime.ipynb): 0 is the same set, 1 is nothing in common. We
# use the top five. We also use the *significant set*, the features whose weights are more than
# three standard errors from zero, which lets a method choose how many to name.
#
# **Recovery.** Build a model that reads only $k$ of its 88 inputs, so that we know the answer. What
# share of those $k$ *planted* features are among the $k$ largest weights? We plant them in a
# network, in a decision tree, and in a "joint" model whose features act only in teams of two or
# three. The raid has a known answer too: its scripted player reads a few features and no others.
#
# **Deletion.** For a trained agent nobody knows the answer, but we can still experiment. Replace
# the best-ranked feature by background values, then the best two, and so on up to ten. The score is
# the mean fall in the probability of the chosen action.

# %%
page.show(quality.deletion_curve)

# %% [markdown]
# **Held-out fidelity.** Deletion tests the top of the ranking; fidelity tests the sizes of all the
# weights. Delete a fresh random half of the features, and predict the fall by adding up their
# weights. Fidelity is the correlation between that prediction and the real fall, over many halves.
#
# ## Shapley values: sharing out the credit
#
# Write $v(S)$ for the probability of the action when the features in a set $S$ come from our state
# and all the others from a background state, averaged over the background. Adding feature $j$ to
# $S$ changes it by $v(S \cup \{j\}) - v(S)$. That change depends on $S$: a key matters only if
# there is also a door. The **Shapley value** settles the matter by averaging. Add the features in a
# random order, and let $S$ be those that came before $j$:
#
# $$
# \phi_j = \mathbb{E}_S \left[ v(S \cup \{j\}) - v(S) \right].
# $$
#
# In any one order the changes add up to $v(\text{all}) - v(\text{none})$, so their averages do too.
# A feature that the model ignores changes nothing in any order, and gets exactly zero.
#
# The equation is also a recipe. Draw a background state and an order. Walk from that state to ours,
# one feature at a time, and credit each feature with the change that its step made. Then average.


# %%
def plain_shapley(model, state, background, walks, rng):
    """Weights and their standard errors: a row for each feature, a column for each action."""
    changes = []
    for _ in range(walks):
        start = background[rng.integers(len(background))]
        turn = rng.permutation(len(state))  # feature j moves at step turn[j]
        # Row k of the path has our state's values in the first k features to move.
        path = [np.where(turn < k, state, start) for k in range(len(state) + 1)]
        v = model(np.array(path))
        changes.append(v[turn + 1] - v[turn])  # v(S and j) - v(S), for every j
    return np.mean(changes, axis=0), np.std(changes, axis=0, ddof=1) / walks**0.5


# %% [markdown]
# Try it by eye first. An agent leaves a room with probability 0.2 if it has a map, and 0.6 more if
# it has both a key and a door. It ignores whether it has a hat. The background has none of the
# four, and our state has them all. The map adds 0.2 whenever it comes. The key adds 0.6 if it comes
# after the door, which is half the time. So we expect 0.3 for the key, 0.3 for the door, 0.2 for
# the map and nothing for the hat.
#
# ![Two orders of map, key, hat and door, with what each adds. The key adds 0 in one and 0.6 in the
# other.](diagrams/shapley_orders.svg)
#
# *Two of the 24 orders, with what each feature adds on its arrival.*


# %%
def leaves(rooms):
    key, door, has_map, _ = rooms.T
    p = 0.6 * key * door + 0.2 * has_map
    return np.column_stack([1 - p, p])


empty, full = np.zeros((1, 4)), np.ones(4)
by_eye = [0.3, 0.3, 0.2, 0]
room = {
    "by eye": by_eye,
    "plain, 400 walks": plain_shapley(leaves, full, empty, 400, rng)[0][:, 1],
    "library": sl.Explainer(leaves, empty).explain(full).weights.to_numpy(),
}
assert np.allclose(room["library"], by_eye)
assert np.allclose(room["plain, 400 walks"], by_eye, atol=0.07)
page.table(pd.DataFrame(room, ["key", "door", "map", "hat"]).T, "Who opened the door?")

# %% [markdown]
# ## Asking fewer questions
#
# The library is exact here, because with so few features and rows it can try every set. Usually it
# must sample too. It estimates the same values as the plain recipe, and wastes fewer questions:
#
# - **It draws the background evenly.** Similar states are sorted side by side, and it takes some
#   from every stretch. Since it knows each column's mean, it also corrects for having drawn
#   unusually high or low values.
# - **It tries every set together with its opposite**, so the key is always tried once with the door
#   and once without.
# - **With many features, it first finds those that matter.** It tries each a few times, and then
#   switches *all* the quiet ones at once, hundreds of times. Where the output stays put, one
#   question has cleared the lot. Where it moves, it splits the group until it finds the cause, as a
#   laboratory does with pooled blood tests. The questions go to the features that it found.
#
# Every value that either version sends is one that its column really takes, so the model never
# meets 2.4 drones or a negative health. Do the two agree? We give the plain version a long run on a
# planted network, and the library its default.

# %%
planted = planted_model("network", 88, relevant, seed)
typical, point = planted.sample(1000, seed), planted.sample(1, seed + 1)[0]
asked = []
judge = sl.Explainer(lambda s: asked.append(len(s)) or planted(s), typical)
asked.clear()
fast = judge.explain(point, seed=seed)
walks = 1000
slow, error = (x[:, fast.action] for x in plain_shapley(planted, point, typical, walks, rng))

assert (abs(fast.weights - slow) <= 5 * np.hypot(fast.stderr, error) + 1e-5).all()
both = pd.DataFrame({"plain": slow, "library": fast.weights}).loc[fast.top(relevant)]
errors = pd.DataFrame({"plain": error, "library": fast.stderr}).loc[both.index]
page.figure(
    charts.bars(both, f"contribution to {fast.subject()}", errors=errors),
    "The plain algorithm and the library on the planted features. Whiskers show one"
    " standard error.",
    alt="Pairs of horizontal bars of nearly equal length, one pair for each feature.",
)
page.say(f"""
    They agree to within their errors. The plain version asked {walks * 89:,} questions and
    the library {sum(asked):,}. Every walk adds up to the whole gap, but the library measures
    each feature separately, and its weights leave {fast.unexplained:+.3f} of
    {fast.output - fast.baseline:.3f} over. It reports that as `unexplained`, and gives it to no
    feature.
""")

# %% [markdown]
# ## The three methods, measured
#
# Each method explains the same states of five models, more than once. LIME's weights are
# slopes, so for deletion and fidelity we multiply each by how far its feature is from the mean.
# GAN-LIME trains a new GAN for each run, since a new user would have to. Its noise is here as wide
# as LIME's, so that the two describe the same neighbourhood; [chapter 6](06_gan_sampling.ipynb)
# tried narrower noise. It calls no weight significant, because one run cannot tell how much its
# weights owe to that GAN's training.

# %%
size = explainers.sizes(preset)
result = explainers.compare_methods(preset, seed, relevant, samples)
distances = {name: result.table(name) for name in ("top-5 distance", "significant-set distance")}
merits = {name: result.table(name) for name in ("deletion", "fidelity")}
page.table(
    pd.concat(distances, axis=1),
    f"Stability over {size.states} states, {size.runs} runs each. Lower is better.",
    digits=2,
)
page.table(pd.concat(merits, axis=1), "Deletion score and fidelity. Higher is better.", digits=2)

# %%
page.figure(
    charts.bars(result.table("recovery"), "recovery (higher is better)"),
    "The share of the true inputs that each method puts at the top. Chen's Figure 12 measures"
    " stability alone; this asks whether the stable answer is the right one.",
    alt="Grouped bars of recovery for three methods on four models whose inputs are known.",
)

# %%
means = result.scores.drop(columns="model").groupby("method", sort=False).mean()
top_five = distances["top-5 distance"]
page.table(means.rename_axis(None), "Each measure, averaged over the models.", digits=2)
page.say(f"""
    Five features picked at random would have a top-5 distance of
    {quality.random_distance(88, 5):.2f}. Plain LIME has the steadier top five on
    {(top_five["LIME"] < top_five["default"]).sum()} of the {len(top_five)} models, and the default
    on {(top_five["LIME"] > top_five["default"]).sum()}. On the distilled agent the distance is
    {top_five.loc["raid distilled", "default"]:.2f} for the default and
    {top_five.loc["raid distilled", "LIME"]:.2f} for LIME. With so few states, read nothing into a
    gap of a few hundredths.
""")
page.record(**{name.replace(" ", "_").replace("-", "_"): v for name, v in means.iloc[0].items()})

# %% [markdown]
# Two cautions keep this comparison fair. Deletion and fidelity both replace features by background
# values, which is the very question that Shapley values answer. LIME answers another one, "what
# would a nudge do?", so those two measures are played on the default's home ground. Recovery and
# stability are neutral, and both methods ask a few thousand questions. The script is a special
# case: where fewer than five features matter, LIME must fill its top five with noise.
#
# And perfect recovery is not always the right answer for one state. If the script's input has the
# same value here as in nearly all of the background, or is overruled by another, it had no part in
# *this* decision. The sharper check is that no weight falls outside the script's inputs.

# %%
script = explainers.raid_subject("script", 20, seed)
strays = {}
for name in ("default", "LIME"):
    method = sl.Explainer(script.model, script.background, method=explainers.METHODS[name])
    weights = method.explain_many(script.states, seed=seed).weights.abs().sum()
    strays[name] = 1 - weights.iloc[script.truth].sum() / weights.sum()
assert abs(strays["default"]) < 1e-9
page.say(f"""
    Over {len(script.states)} decisions of the script, the share of all weight that falls on
    features it never reads is **{abs(strays["default"]):.1%}** for the default and
    {strays["LIME"]:.1%} for LIME, whose small errors add up over the idle features.
""")

# %% [markdown]
# The distilled agent has no known answer, so there we rely on deletion. These are the curves behind
# its deletion scores.

# %%
page.figure(
    charts.lines(
        result.deletions("raid distilled"), "features deleted", "probability of the action"
    ),
    "Deletion curves on the distilled agent. A better ranking falls sooner.",
    alt="Three falling lines, one for each method.",
)

# %% [markdown]
# ## Are the error bars honest?
#
# A standard error makes a promise: the true value lies within 1.96 of them 95 times in 100, and
# beyond three of them only 3 times in 1,000. We can hold it to that. A run with some fifty times
# the samples stands in for the truth, and we count how often short runs miss it. A firm agent
# changes its mind in few of the rows that it is asked about, so the tails are where to expect
# trouble.

# %%
subject = explainers.raid_subject("distilled", 2 * size.states, seed)
explainer = sl.Explainer(subject.model, subject.background, samples=samples)
long_run = by_preset(preset, smoke=20_000, standard=300_000, paper=3_000_000)
patient = sl.Explainer(subject.model, subject.background, samples=long_run)
truth = patient.explain_many(subject.states, seed=seed).weights
runs = [explainer.explain_many(subject.states, seed=seed + 1 + i) for i in range(repeats)]

misses = np.array([abs(run.weights - truth) / (run.stderr + 1e-6) for run in runs])
rank = truth.abs().rank(axis=1, ascending=False, method="first").to_numpy()
moves = (truth != 0).to_numpy()
kinds = {"five largest": misses[:, rank <= 5], "the rest": misses[:, (rank > 5) & moves]}
widths = np.linspace(0, 4, 17)
tails = pd.DataFrame({k: [(z > w).mean() for w in widths] for k, z in kinds.items()}, widths)
tails["promised"] = 2 * norm.sf(widths)
figure = charts.lines(tails, "standard errors from the truth", "share of weights further off")
figure.axes[0].set(yscale="log", ylim=(2e-5, 2))
page.figure(
    figure,
    "How often a weight misses by more than so many standard errors. A line above the"
    " promised one is overconfident, and one that drops to the floor has no larger miss.",
    alt="Three falling lines on a logarithmic scale: large weights, small ones, the promise.",
)

# %%
large, small = kinds.values()
called = np.array([[why.significant for why in run] for run in runs])
wrong_sign = np.array([np.sign(run.weights) != np.sign(truth) for run in runs])
assert not full_size or (large < 1.96).mean() > 0.88
page.say(f"""
    Of the five largest weights, **{(large < 1.96).mean():.1%}** lie within their 95%
    intervals, and **{(large > 3).mean():.1%}** miss by over three standard errors. For the rest
    the figures are {(small < 1.96).mean():.1%} and {(small > 3).mean():.1%}. Of
    {called.sum():,} weights that were called significant, {(called & wrong_sign).sum()} had the
    wrong sign.
""")
page.record(coverage=(large < 1.96).mean(), far_misses=(large > 3).mean())

# %% [markdown]
# The error covers the luck of the sampling and nothing else: it does not cover your choice of
# background.
#
# ## The smallest change that flips the decision
#
# Weights say what pushed. Sometimes you would rather know where the edge is. A **counterfactual**
# is a nearby state in which the agent would act differently: the search changes as few features as
# it can, each to a value that it takes in real games. Unlike a weight, it can be checked with one
# call.

# %%
agent, names = sl.raid.load_agent("distilled"), sl.raid.ACTIONS
log = sl.raid.play(agent, games=min(games, 40), seed=seed)
state = log.states.iloc[0]
flip = sl.counterfactual(agent, state, log.states, action_names=names)
checked = names[agent(flip.state).argmax()]
meanings = ", ".join(sl.raid.PLAIN_NAMES[name] for name in flip.changes.index)
page.say(f"""
    At the first decision of a game: *{page.text(flip.sentence)}* (In plain words, it
    changes: {meanings}.) Given that changed state, the agent's likeliest action is "{checked}".
""")

# %% [markdown]
# Each new value is valid for its own column, but the state as a whole may be one that no game could
# reach. The same is true of the rows on a Shapley walk. Features that must agree with each other
# belong in a group.
#
# ## The whole agent as a small tree
#
# So far we have explained one decision at a time. At the other extreme, we can fit a shallow
# decision tree to thousands of the agent's decisions, and read it as a set of rules.

# %%
copied = sl.surrogate_tree(agent, log, depth=depth, seed=seed, action_names=names)
asks = copied.schema.names[copied.estimator.feature_importances_ > 0]
page.say("; ".join(f"`{name}`: {sl.raid.PLAIN_NAMES[name]}" for name in asks) + ".")
copied

# %% [markdown]
# The real test is to give the tree the agent's seat. While it plays, we keep asking the agent what
# it would have done.


# %%
@functools.cache
def win_rate(player):
    greedy = player is not agent  # the agent samples, and a tree follows its rules
    return sl.raid.evaluate(player, games, seed + 1, greedy=greedy)["won"].mean()


met = sl.raid.play(copied, games=10, seed=seed + 1, greedy=True).states
moves = pd.DataFrame({"agent": agent(met).argmax(1), "tree": copied(met).argmax(1)})
mistakes = moves[moves["agent"] != moves["tree"]].map(lambda action: names[action])
page.say(f"""
    The tree wins **{win_rate(copied):.0%}** of {games} games, and the agent {win_rate(agent):.0%}.
    In the agent's games the two agreed on {copied.agreement:.1%} of decisions, and on
    {copied.by_action.min():.0%} of those to "{copied.by_action.idxmin()}". In the tree's own
    games they agree on **{1 - len(mistakes) / len(moves):.1%}**.
""")
page.table(
    mistakes.value_counts().head(3).reset_index(name="decisions"),
    "What the agent would have done, and what the tree did, most often.",
)

# %% [markdown]
# Agreement flatters a tree in two ways. Most decisions are to wait, so a tree can agree often and
# miss every urgent order. And agreement is measured in the states that the *agent* reaches, while
# the tree must live in the states that *it* reaches. One slip takes it where it has no examples,
# and there it slips again. It can even learn the agent's footprints: "attack the site if drones are
# attacking it" is wrong only at the first order, and a tree that believes it never gives one.
#
# ## Teaching the tree from its own mistakes
#
# With `env=`, the tree plays, the agent labels the states that the tree met, and the tree is fitted
# again to old and new together, for a few rounds. This is dataset aggregation, or **DAgger**. We
# allow six questions from here on.

# %%
rounds = by_preset(preset, smoke=1, standard=6, paper=12)
before = sl.surrogate_tree(agent, log, 6, seed)
after = sl.surrogate_tree(agent, log, 6, seed, env="swarmlens/Raid-v1", rounds=rounds)
page.say(f"""
    Copied from the agent's games, the tree agrees {before.agreement:.1%} of the time and
    wins {win_rate(before):.0%} of its games. After DAgger it agrees {after.agreement:.1%}
    of the time and wins **{win_rate(after):.0%}**.
""")

# %% [markdown]
# Agreement may well fall while the wins rise, for the tree now copies what matters and not what is
# common. Here is DAgger written out, with two pieces of advice that come from knowing the raid. Ask
# only about the counts, never a position. And since the agent samples, an order with one chance in
# ten at every tick is soon given, so label it as given. As in the library's DAgger, each action
# counts alike, however rare it is.

# %%
counts = [not name.endswith(("_x", "_y")) for name in sl.raid.FEATURES]


def advised_tree(states, depth):
    p = agent(states)
    label = np.where(p[:, 0] > 0.9, 0, 1 + p[:, 1:].argmax(axis=1))
    tree = DecisionTreeClassifier(max_depth=depth, class_weight="balanced", random_state=seed)
    tree.fit(states[:, counts], label)

    def player(rows):
        inputs = np.ascontiguousarray(np.asarray(rows)[:, counts], np.float32)
        return np.eye(len(names))[tree.predict(inputs, check_input=False)]

    return player


def dagger(states, depth, rounds):
    for lesson in range(rounds):
        player = advised_tree(states, depth)
        met = sl.raid.play(player, 20, seed + 2 + lesson, greedy=True).states
        states = np.vstack([states, rng.permutation(met)[:3000]])  # labelled when fitted
    return advised_tree(states, depth)


seen, wins = log.states.to_numpy(), {}
for d in by_preset(preset, smoke=[6], standard=[3, 4, 5, 6], paper=range(3, 11)):
    wins[d] = {
        "copied": win_rate(sl.surrogate_tree(agent, log, d, seed)),
        "advised": win_rate(advised_tree(seen, d)),
        "advised, with DAgger": win_rate(dagger(seen, d, rounds // 2)),
    }
wins = pd.DataFrame(wins).T.rename_axis("depth")
page.table(wins, f"The share of {games} games that each tree wins.", digits=2)

# %%
taught, goal = wins["advised, with DAgger"], 0.9 * win_rate(agent)
enough = taught.index[taught >= goal]
least = f"The least of these is **{enough[0]}**." if len(enough) else "None of these."
assert not full_size or min(wins.loc[6, "advised"], taught[6]) > 0.75 > wins.loc[6, "copied"]
page.say(f"""
    With advice and DAgger, what depth wins nine tenths as often as the agent, that is,
    {goal:.0%} of its games? {least} A share of {games} games has a standard error of up to
    {0.5 / games**0.5:.2f}, so a close call can go the other way on another seed.
""")
page.record(tree_agreement=copied.agreement, tree_win_rate=win_rate(copied))
page.record(dagger_win_rate=win_rate(after), advised_win_rate=taught[6])

# %% [markdown]
# Good labels do most of the work here. DAgger adds little to them, and can harm the smallest trees,
# which have no questions to spare for the states that it adds. Either way, a tree that wins is a
# second player, and no proof of how the first one thinks.
#
# ## A whole game, explained
#
# `explain_episode` explains every action that was taken in one game. We score the features in
# groups, and draw the game as a timeline.

# %%
by_group = sl.Explainer(agent, log, groups=sl.raid.GROUPS, samples=samples or 1000)
longest = by_preset(preset, smoke=30, standard=400, paper=2000)
story = by_group.explain_episode(log.head(longest), 0, seed=seed)
page.figure(
    story.plot(),
    "One game: the orders, the groups of features behind them, and what was at"
    " stake. Darker means more.",
    alt="Shaded strips for each action and each group of features, above a line, by step.",
)

# %% [markdown]
# In a Gymnasium environment that draws itself, `story.replay(env)` would now give a film with a
# slider. The book draws the raid's board itself. Drag the slider to an order, and see what the
# agent was attending to.

# %%
steps = [t for t, why in enumerate(story) if why.action != 0 or t % 3 == 0]
steps = steps[:: -(-len(steps) // 120)]  # few enough to keep the page light
captions = [f"Decision {t}. {story[t].headline}." for t in steps]
bars = [story[t].weights[story[t].top(5)] for t in steps]
places, title = (sl.raid.RADAR_AT, sl.raid.SITE_AT), f"Contribution to {story.subject}"
page.html(raid_replay(story.log.states.iloc[steps], *places, captions, bars, title))

# %% [markdown]
# ## Recap
#
# - Stability is needed, but it is not enough. Test against planted answers, and by deletion.
# - A Shapley value is a feature's mean effect over random orders. The default method estimates it
#   with few questions, and reports what it could not account for.
# - Standard errors can be tested against a long run. Look at the tails as well as the coverage.
# - A counterfactual shows where a decision ends. A tree summarises a policy, and should be judged
#   by playing. Its own mistakes can teach it, and so can better labels.
#
# ## Exercises
#
# **Exercise 1.** Build the cheat from the opening paragraph: weights that always favour the first
# five columns. Measure its top-5 distance, recovery and deletion score on a planted network.

# %% tags=["exercise"]
cheat = None  # 88 weights
# Score them with quality.recovery, against planted.relevant, and with
# quality.deletion_score, using `judge` and `point`. Honest weights are fast.weights.

# %% tags=["solution"]
cheat, honest = np.r_[np.ones(5), np.zeros(83)], fast.weights
distance = quality.mean_distance([quality.top_set(cheat, 5)] * 10)
found = [quality.recovery(weights, planted.relevant) for weights in (cheat, honest)]
fall = [quality.deletion_score(judge, point, weights) for weights in (cheat, honest)]
page.say(f"""
    Its distance is {distance:.2f}, a perfect score. Its recovery is {found[0]:.2f} and its deletion
    score {fall[0]:.2f}, against the default's {found[1]:.2f} and {fall[1]:.2f}.
""")

# %% tags=["exercise"]
assert np.abs(cheat[:5]).min() > np.abs(cheat[5:]).max(), "the first five should lead"

# %% [markdown]
# **Exercise 2.** Explain the agent's first decision with 3,000 and with 48,000 samples. By what
# factor do you expect the standard errors to shrink?

# %% tags=["exercise"]
expected = None  # the factor that you predict
few, many = None, None  # two explanations of `state`; give sl.Explainer `samples`

# %% tags=["solution"]
expected = 4
few, many = (sl.Explainer(agent, log.states, samples=n).explain(state) for n in (3000, 48_000))
shrink = few.stderr[many.top(5)].sum() / many.stderr[many.top(5)].sum()
page.say(f"""
    The error of a mean falls with the square root of the sample, so sixteen times the questions
    should give roughly a quarter of the error. For the five largest weights it fell by a factor of
    {shrink:.1f}, and the significant set went from {few.significant.sum()} features to
    {many.significant.sum()}. "Could be zero" describes our evidence, not the agent.
""")

# %% tags=["exercise"]
assert many.stderr.sum() < few.stderr.sum(), "more samples should give smaller errors"
assert expected == 4, "how does the error of a mean depend on the size of the sample?"

# %% [markdown]
# **Exercise 3.** The script reads only a few features, so a small tree ought to go far. Fit a
# tree of depth 4 to `sl.raid.scripted`, and check which features it asks about.

# %% tags=["exercise"]
tree = None  # from sl.surrogate_tree, on ten games that the script plays
asked = None  # the names of its features; see tree.estimator.feature_importances_

# %% tags=["solution"]
tree = sl.surrogate_tree(sl.raid.scripted, sl.raid.play(sl.raid.scripted, 10, seed), 4, seed)
asked = set(tree.schema.names[tree.estimator.feature_importances_ > 0])
page.say(f"""
    It agrees on {tree.agreement:.1%} of held-out states and asks about {len(asked)} features, of
    which {len(asked & set(sl.raid.SCRIPTED_INPUTS))} are among the script's inputs. A tree learns
    from real states only, so it is free to use any feature that moves in step with a true input.
    Shapley's walks break those links, and so can tell a cause from its companion.
""")

# %% tags=["exercise"]
assert tree.estimator.get_depth() <= 4, "stop the tree at depth 4"
assert set(asked) & set(sl.raid.SCRIPTED_INPUTS), "expect some of the script's inputs"
