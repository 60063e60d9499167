# %% [markdown]
# # 10. Inverse reinforcement learning
#
# In [chapter 2](02_ppo.ipynb) we chose a reward and learned a behaviour. **Inverse** reinforcement
# learning goes the other way: given behaviour, find a reward that would explain it. If that works,
# the reward is a compact statement of what the agent wants.
#
# The trouble is that many rewards explain any behaviour. A reward of zero everywhere makes every
# action optimal. So each method adds assumptions to pick one, and its answer means only as much as
# they do. This chapter works through the assumptions that Kim and colleagues make.
#
# **In this chapter you will**
#
# - solve the paper's reward problem by eye on two tiny graphs;
# - see that its optimum is not unique, and repair that with a tie-break;
# - compute the linear expected rewards on which the next three chapters rest;
# - find out when no answer exists, and how little it shows when one does.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper
seed: int = 0
peak: float = 100.0  # the largest target, in the skirmish graphs
memory: int = 0  # steps that a node remembers, in the skirmish graphs

# %%
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import optimize, sparse

import swarmlens as sl
from swarmlens import page
from swarmlens.book.kim.graphs import all_graphs
from swarmlens.book.presets import by_preset
from swarmlens.plots import charts, theme
from swarmlens.rewards import infer

# %% [markdown]
# ## The problem
#
# We start from the [graph](09_transition_models.ipynb) of both sides' trajectories, and look for a
# reward $r(s, a, s')$ on each edge. The method takes the allies' point of view, and rests on two
# ideas.
#
# **What a side often does, it likes.** An edge that the allies take gets a positive *target*,
# larger the more often they choose that action in that state. An edge that the enemy takes gets a
# negative one. An edge that both take has two targets and cannot meet them both. The *peak* is a
# constant that sets the scale; the paper suggests 100.
#
# $$
# \text{ally target} = +\text{peak} \cdot P_\text{ally}(a \mid s) \qquad
# \text{enemy target} = -\text{peak} \cdot P_\text{enemy}(a \mid s)
# $$
#
# **Every ally should score above every enemy.** A trajectory's score is its **linear expected
# reward**, or LER: the rewards along its path, each weighted by how likely that step's result was,
# as counted over its own side.
#
# $$
# \text{LER}(\tau) = \sum_{(s, a, s') \in \tau} P_\text{side}(s' \mid s, a) \; r(s, a, s')
# $$
#
# The method stays as near the targets as this ordering allows. It minimises the **bound** $z$, the
# farthest that any reward lies from a target, subject to
#
# $$
# \min_\text{allies} \text{LER} - \max_\text{enemies} \text{LER} \ge 1
# $$
#
# Each of these conditions can be written as inequalities between weighted sums of the rewards. Such
# a problem is called a **linear programme**, and standard solvers find its exact optimum.
#
# ## A graph to solve by eye
#
# Three drones start at A and take two steps each, with a peak of 100. One ally turns left to B and
# goes on. The other turns right to C and goes on. The enemy also turns right, but then waits. Each
# action always has the same result, so every $P(s' \mid s, a)$ is 1 and a LER is a plain sum.


# %%
def tiny(**paths):
    """A log from paths such as "A left, B go"; a drone's name begins with its side."""
    steps = [(name, *step.split()) for name, path in paths.items() for step in path.split(", ")]
    table = pd.DataFrame(steps, columns=["drone", "place", "action"])
    table["side"] = table["drone"].str[:-1]
    return sl.read_trajectories(
        table, episode="drone", action="action", state="place", labels="side"
    )


def show_rewards(found, caption):
    place = found.graph.states["place"].to_numpy()[found.triples["state"]]
    names = {"target_better": "ally target", "target_other": "enemy target"}
    shown = found.triples[["action", *names, "reward"]].rename(columns=names)
    page.table(shown.set_axis(place), caption, digits=0)


# %% tags=["remove-input"]
places = {"A": (0, 0), "B": (1, 0.7), "C": (1, -0.7), "end": (2, 0)}
arrows = [  # from, to, side, bend, label, where the label goes
    ("A", "B", "ally", -0.1, "left\n+50", (0.36, 0.62)),
    ("B", "end", "ally", -0.1, "go\n+100", (1.66, 0.62)),
    ("A", "C", "ally", -0.15, "right\n+50", (0.72, -0.08)),
    ("C", "end", "ally", -0.15, "go\n+100", (1.28, -0.08)),
    ("A", "C", "enemy", 0.15, "right\n−100", (0.32, -0.66)),
    ("C", "end", "enemy", 0.15, "wait\n−100", (1.68, -0.66)),
]
figure, ax = theme.subplots(size=(5, 2.9))
centred = {"ha": "center", "va": "center", "size": 11}
for start, stop, side, bend, label, spot in arrows:
    colour, ends = theme.SIDES[side], {"shrinkA": 17, "shrinkB": 17}
    style = {"arrowstyle": "-|>", "connectionstyle": f"arc3,rad={bend}", "lw": 1.6}
    ax.annotate("", places[stop], places[start], arrowprops=style | ends | {"color": colour})
    ax.text(*spot, label, color=colour, **centred)
for name, place in places.items():
    ax.scatter(*place, s=850, color="white", edgecolor="black")
    ax.text(*place, name, **centred)
ax.text(-0.2, 0.85, "allies", color=theme.SIDES["ally"], weight="bold", size=11)
ax.text(-0.2, -0.95, "enemy", color=theme.SIDES["enemy"], weight="bold", size=11)
ax.set(xlim=(-0.2, 2.2), ylim=(-1, 1))
ax.set_axis_off()
page.figure(
    figure,
    "The first tiny graph, with each side's targets. The two arrows from A to C are one edge.",
    alt="A diamond of four states. The allies go from A to the end through B and through C. "
    "The enemy goes through C only.",
)

# %%
first = tiny(ally1="A left, B go", ally2="A right, C go", enemy1="A right, C wait")
easy = sl.infer_rewards(first)
show_rewards(easy, "Targets and rewards for the first tiny graph.")
page.say(f"""
    The bound is **{easy.bound:.0f}**. The allies' LERs are {easy.expected[0]:.0f} and
    {easy.expected[1]:.0f}, and the enemy's is {easy.expected[2]:.0f}.
""")

# %% [markdown]
# At A the allies went left once and right once, so each of those edges has an ally target of 50.
# The enemy always went right, which gives that edge a second target of −100. The best that any
# reward can do for it is the midpoint, −25, which is 75 from both. So $z$ cannot be below 75.
#
# Now put every other reward on its target. The allies score $50 + 100$ and $-25 + 100$, and the
# enemy scores $-25 - 100$. The ordering holds, so 75 is the optimum.
#
# ## The programme in code
#
# First the two probabilities. We list every step that any drone took, with its edge's number, and
# count within each side.


# %%
def list_steps(log, peak, memory):
    graph = sl.transition_graph(log, memory=memory)
    steps = graph.edges.iloc[graph.paths.taken].reset_index(names="edge")
    steps["drone"] = log.trajectory
    steps["sign"] = np.where(log.labels["side"] == "ally", 1, -1)[log.trajectory]

    def n(*columns):
        return steps.groupby(["sign", *columns])["edge"].transform("size")

    steps["target"] = steps["sign"] * peak * n("state", "action") / n("state")
    steps["chance"] = n("state", "action", "next_state") / n("state", "action")
    return steps


# %% [markdown]
# The unknowns are the rewards $r$, the bound $z$, and a threshold $c$ that lies between the sides.
# With a matrix $M$ of the chances, the LERs are $Mr$, and the whole problem is three sets of
# inequalities:
#
# $$
# r - z \le \text{target} \qquad -r - z \le -\text{target} \qquad
# -\text{sign} \cdot (Mr - c) \le -\tfrac12
# $$
#
# The sign is $+1$ for an ally and $-1$ for an enemy.


# %%
def linear_programme(steps, method="highs"):
    """The least bound, and the LERs of whichever optimum the solver meets."""
    M = sparse.csr_array((steps["chance"], (steps["drone"], steps["edge"])))
    sign = steps.groupby("drone")[["sign"]].first().to_numpy()
    targets = steps.drop_duplicates(["sign", "edge"])
    r = sparse.eye_array(M.shape[1], format="csr")[targets["edge"].to_numpy()]
    z = np.ones((len(targets), 1))
    left = sparse.block_array([[r, -z, None], [-r, -z, None], [M * -sign, None, sign]])
    right = np.r_[targets["target"], -targets["target"], np.full(len(sign), -0.5)]
    cost = np.r_[np.zeros(M.shape[1]), 1, 0]  # only z counts
    best = optimize.linprog(cost, left, right, bounds=(None, None), method=method)
    return best.fun, M @ best.x[:-2]


bound, _ = linear_programme(list_steps(first, peak=100, memory=0))
assert np.allclose([bound, easy.bound], 75)

# %% [markdown]
# ## Why the optimum needs a tie-break
#
# Look again at the edge (A, left). We gave it 50, but the programme cares only about the *worst*
# deviation, and that is 75 already. Any reward from −25 to 125 is exactly as optimal. Every edge
# but (A, right) has the same 75 of slack on either side, so the first ally's LER could be anywhere
# from 0 to 300.
#
# A solver returns whichever optimum it meets first. To see what that does in practice, we solve
# real graphs as plain linear programmes with SciPy's solver, HiGHS, by two of its algorithms
# (*simplex* and *interior point*), and again with the trajectories listed in reverse. We also solve
# them with `sl.infer_rewards`, which has a tie-break.


# %%
def solutions(log):
    """Each method's bound and LERs."""
    found = sl.infer_rewards(log, peak=peak, memory=memory)
    steps = list_steps(log, peak, memory)
    simplex = linear_programme(steps, "highs-ds")
    interior = linear_programme(steps, "highs-ipm")
    assert np.allclose([simplex[0], interior[0]], found.bound, rtol=0, atol=1e-6)
    return simplex[1], interior[1], found.expected.to_numpy()


# %%
changes = []
for number in range(0, 144, by_preset(preset, smoke=52, standard=13, paper=13)):
    log = sl.skirmish.play(number, games=10, seed=seed)
    simplex, interior, ours = solutions(log)
    simplex_back, _, ours_back = (ler[::-1] for ler in solutions(log.select(np.arange(100)[::-1])))
    changes.append([simplex - interior, simplex - simplex_back, simplex - ours, ours - ours_back])
largest = np.abs(changes).max(axis=2)
assert largest[:, -1].max() < peak / 1000  # with the tie-break, the order does not matter

# %%
compared = ["simplex v interior point", "simplex v reversed", "simplex v ours", "ours v reversed"]
moved = {"graphs that differ": (largest > 1e-3).sum(axis=0), "largest change": largest.max(axis=0)}
page.table(
    pd.DataFrame(moved, compared), f"How far a LER moves, in {len(largest)} graphs.", digits=1
)
page.say(f"""
    Every method reached the same bound to six decimal places, which checks our solver against a
    known answer. So all these solutions are optimal, and yet they disagree about one drone's LER by
    as much as **{largest.max():,.0f}**.
""")

# %% [markdown]
# The LERs are the input to everything that follows, so they must not depend on such accidents. The
# paper mentions no remedy. We add one line to the problem: *among the rewards that reach the least
# bound, take those with the least sum of squared deviations from their targets.* A sum of squares
# has just one minimum, so the answer is now unique.
#
# It usually saves work as well. Forget the ordering for a moment, and the least squares are plain
# to see: each reward sits on its target, or midway between its two. If those rewards happen to
# order the trajectories, nothing can beat them and no solver is needed. We call this the **closed
# form**.


# %%
def closed_form(steps):
    """Each drone's LER, when every reward is midway between its targets."""
    targets = steps.groupby("edge")["target"]
    reward = (targets.transform("max") + targets.transform("min")) / 2
    return (steps["chance"] * reward).groupby(steps["drone"]).sum()


assert closed_form(list_steps(first, 100, 0)).tolist() == [150, 75, -125]
found = sl.infer_rewards(log, peak=peak, memory=memory)
if found.status == "closed form":  # as nearly every real graph is
    assert np.allclose(closed_form(list_steps(log, peak, memory)), found.expected)

# %% [markdown]
# ## When the ordering bites
#
# In the next graph the first enemy does all that the first ally does, with one step before it.

# %%
second = tiny(ally1="C go", ally2="A right, C wait", enemy1="A right, C go", enemy2="A left")
hard = sl.infer_rewards(second)
assert np.allclose([linear_programme(list_steps(second, 100, 0))[0], hard.bound], 101)
show_rewards(hard, "Targets and rewards for the second tiny graph.")
page.say(f"The status is *{hard.status}*, and the bound is **{hard.bound:.0f}**.")

# %% [markdown]
# For that ally to lead by 1, the extra step (A, right) must be worth −1 or less. Its midpoint is
# 25, so the closed form fails. The reward has to come down to −1, which is 101 from its ally
# target, and that is the new bound. The tie-break leaves the other three rewards where they were.
#
# Sometimes nothing works. If an ally and an enemy walk the same path with the same probabilities,
# they have the same LER under any rewards. The library then returns the midpoints and says so.

# %%
sl.infer_rewards(tiny(ally1="A left, B go", enemy1="A left, B go"))

# %% [markdown]
# ## The full run
#
# The paper builds 100 graphs for each of the 144 scenarios. Each gives 100 LERs, and that row of
# numbers is the paper's summary of ten games.

# %%
graphs = all_graphs(preset, seed, peak, memory)
table = graphs.table
closed, unordered = table["closed_form"].sum(), (~table["ordered"]).sum()
page.say(f"""
    Of our {len(table):,} graphs, **{closed:,}** were solved by the closed form,
    {len(table) - closed - unordered:,} needed the solver, and **{unordered:,}** could not be
    ordered. In {(table["bound"] == 0).mean():.0%} the sides shared no edge, so that the bound was
    zero. In {np.isclose(table["bound"], peak).mean():.0%} it was the peak itself, which takes only
    one shared edge whose action both sides always chose.
""")

# %%
sample = np.random.default_rng(seed).choice(len(table), 20, replace=False)
drones = pd.DataFrame({"LER": graphs.lers[sample].ravel()})
drones["steps lived"] = graphs.lifetimes[sample].ravel()
drones["side"] = np.tile(np.repeat(["ally", "enemy"], 50), len(sample))
page.figure(
    charts.scatter(drones, "steps lived", "LER", hue="side", colours=theme.SIDES),
    "The LER of each drone in 20 graphs chosen at random, against how long it lived.",
    alt="Two wings of points, allies above zero and enemies below, that widen with lifetime.",
)

# %%
link = np.corrcoef(np.abs(graphs.lers).ravel(), graphs.lifetimes.ravel())[0, 1]
assert link > 0.2 or peak < 1  # below the lead of 1, the ordering sets the rewards
page.say(f"""
    Over all graphs, the size of a LER and the lifetime have a correlation of **{link:.2f}**. The
    upright band on the right holds the drones that lived to the time limit, and its height shows
    that lifetime is not the whole story.
""")
page.record(closed_form=closed / len(table), unordered=unordered, lifetime_correlation=link)

# %% [markdown]
# ## What a LER means
#
# The closed form lets us read a LER directly. On an edge that only one side takes, the reward is
# its target, so the step adds $\pm\text{peak} \cdot P(a \mid s) \, P(s' \mid s, a)$. The sign is
# the side, which we supplied. The size grows with how *long* the drone lived and how *predictable*
# its steps were, and a state that was seen only once counts as perfectly predictable. Nothing in it
# refers to ships, damage or winning. A LER may still carry a trace of the strategy, and
# [chapter 11](11_predictability.ipynb) measures how much.
#
# Is it at least impressive that an ordering exists? Try a control: shuffle the labels "ally"
# and "enemy" among the drones. We also try poorer states, in which more paths coincide.

# %%
states = {"all nine features": log.state, "zone only": ("x", "y"), "no state": ()}
rng, trials = np.random.default_rng(seed), []
for number in range(0, 144, by_preset(preset, smoke=26, standard=5, paper=1)):
    real = sl.skirmish.play(number, games=10, seed=seed)
    random = real.with_labels(side=rng.permutation(real.labels["side"]))
    for name, state in states.items():
        for labels, each in (("true", real), ("random", random)):
            result = sl.infer_rewards(replace(each, state=state), peak=peak, memory=memory)
            trials.append((name, labels, result.status))

# %%
trials = pd.DataFrame(trials, columns=["state", "labels", "status"])
counts = trials.groupby(list(trials), sort=False).size().unstack(fill_value=0, sort=False)
page.table(counts.loc[list(states)], "How the graphs were solved, by kind of state and of labels.")
rich = trials.query("state == 'all nine features' and labels == 'random'")["status"]
by_luck = rich.isin([infer.CLOSED_FORM, infer.OPTIMISED]).mean()
assert by_luck > 0.8
page.say(
    f"With all nine features, **{by_luck:.0%}** of the randomly labelled graphs can be ordered."
)

# %% [markdown]
# With thousands of free rewards and a hundred trajectories to separate, there is room to fit labels
# that mean nothing. With states this rich, an ordering is therefore no evidence that the two groups
# differ. When states are few the rewards are few too, and an ordering may not exist even for the
# true labels. Expect that in logs of simple games. So a result says whether it is ordered, and runs
# this control when it is shown.

# %%
sl.infer_rewards(real, peak=peak, memory=memory)

# %% [markdown]
# [Chapter 21](21_reward_in_words.ipynb) fits a reward with a few named weights instead, which can
# fail to fit, and so can mean something when it does.
#
# ## Recap
#
# - Each edge gets targets from how often each side chose it. The rewards stay as near those as an
#   ordering of the sides allows.
# - The linear programme fixes the bound but not the rewards. A least-squares tie-break makes them
#   unique, and usually gives a closed form.
# - A LER is signed by side, and grows with the length and predictability of the trajectory.
# - An ordering can exist for random labels, and can fail to exist for true ones.
#
# ## Exercises
#
# **Exercise 1.** Predict what doubling the peak does to the LERs of the first tiny graph, and to
# the bound of the second. Then check.

# %% tags=["exercise"]
new_lers = None  # three numbers, for `first` with a peak of 200
new_bound = None  # one number, for `second`

# %% tags=["solution"]
new_lers, new_bound = [300, 150, -250], 201
page.say("""
    The LERs double: in the closed form the peak is only a unit. The second bound does not
    quite double, because the required lead of 1 does not scale.
""")

# %% tags=["exercise"]
assert np.allclose(new_lers, sl.infer_rewards(first, peak=200).expected), "scale each target"
assert np.isclose(new_bound, sl.infer_rewards(second, peak=200).bound), "the lead is still 1"

# %% [markdown]
# **Exercise 2.** Take the enemy's point of view, with `better="enemy"`. How do the LERs of a real
# graph change?

# %% tags=["exercise"]
log = sl.skirmish.play(("CS", "intuitive", "BF", "intuitive"), games=10, seed=seed)
found = sl.infer_rewards(log, "side", better="ally", peak=peak, memory=memory)
flipped = None  # the same, from the enemy's point of view; compare their `expected`

# %% tags=["solution"]
flipped = sl.infer_rewards(log, "side", better="enemy", peak=peak, memory=memory)
gap = (flipped.expected + found.expected).abs().max()
page.say(f"""
    The largest sum of an old and a new LER is {gap:.2f}: each has only changed sign. Which side is
    "better" is something that we tell the method. It does not find that out.
""")

# %% tags=["exercise"]
assert np.allclose(flipped.expected, -found.expected, atol=peak / 100), "change only `better`"

# %% [markdown]
# **Exercise 3.** With a long memory nearly every state is seen once. Argue that a LER should then
# be close to ±peak times the number of rows, and test it.

# %% tags=["exercise"]
limit = np.where(log.labels["side"] == "ally", peak, -peak) * log.lengths
ratios = None  # a Series: the mean of LER / limit, with a memory of 0, 1, 3 and 9

# %% tags=["solution"]
ratios = {
    k: (sl.infer_rewards(log, peak=peak, memory=k).expected / limit).mean() for k in (0, 1, 3, 9)
}
ratios = pd.Series(ratios, name="LER / (±peak × rows)").rename_axis("memory")
page.table(
    ratios, "In a state seen once both probabilities are 1, so the step adds ±peak.", digits=2
)

# %% tags=["exercise"]
assert abs(ratios[9] - 1) < abs(ratios[0] - 1), "memory should bring the ratio nearer to 1"
