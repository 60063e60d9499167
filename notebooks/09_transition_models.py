# %% [markdown]
# # 9. Double transition models
#
# Ten games of the [skirmish](08_skirmish.ipynb) leave a hundred trajectories and a few thousand
# rows. As a table they say very little. We want to ask questions such as "when a drone was in this
# situation, what did it usually do, and what happened next?" That calls for a structure in which
# every visit to the same situation lands in the same place.
#
# Kim and colleagues use a graph, which they call a **double transition model**. Situations are its
# nodes, decisions are its edges, and each trajectory is a walk through it.
#
# **In this chapter you will**
#
# - build such a graph by eye from three short trajectories;
# - read two kinds of probability off its edges;
# - give the nodes a memory, and see what that buys and what it costs;
# - draw a full graph, whole and in close-up, as in the paper's Figure 2.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper
seed: int = 0
games: int = 10  # games in one graph
memory: int = 1  # steps that a node remembers, in the graph that has a memory
scenario: int = 104  # FF spontaneous on both sides, as in the paper's figure

# %%
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

import swarmlens as sl
from swarmlens import page
from swarmlens.book.presets import by_preset
from swarmlens.plots import charts, theme
from swarmlens.plots.graph import close_up, whole_graph

# %% [markdown]
# ## From rows to a graph
#
# A trajectory alternates states and actions:
#
# $$
# \tau = (s_1, a_1, s_2, a_2, \dots, s_K)
# $$
#
# Cut it into overlapping **triples** $(s, a, s')$: a state, the action taken there, and the state
# that followed. Each distinct state becomes a node. Each distinct triple becomes an edge, which
# counts how often it was taken. If the last row of a trajectory has an action, we do not know where
# that action led, so it points to one terminal state, "end", which all trajectories share.
#
# Take three walkers. Two start in the west and one in the east, and all pass through a hall.

# %%
routes = {
    1: [("west", "walk"), ("hall", "east door"), ("east", "sit")],
    2: [("west", "walk"), ("hall", "east door"), ("hall", "east door"), ("east", "sit")],
    3: [("east", "walk"), ("hall", "west door"), ("west", "sit")],
}
rows = [(walker, *step) for walker, route in routes.items() for step in route]
table = pd.DataFrame(rows, columns=["walker", "room", "action"])
walks = sl.read_trajectories(table, episode="walker", action="action", state=["room"])

# %%
small = sl.transition_graph(walks)
rooms = {**small.states["room"].to_dict(), -1: "end"}
named = small.edges.replace({"state": rooms, "next_state": rooms})
page.table(named, "Every distinct triple of the three walks, and how often it was taken.")

# %%
key = ", ".join(f"{number} is {room}" for number, room in small.states["room"].items())
page.figure(
    small.plot(around=0),
    f"The same triples as a graph: {key}. A curled arrow is an action that changed nothing.",
    alt="A graph of three rooms and an end state, with arrows labelled by action.",
)

# %% [markdown]
# Check it against the rows. Walkers 1 and 2 both began with (west, walk, hall), so that edge has a
# count of two. Walker 2 found the east door stuck at the first try, which gives the loop on the
# hall.
#
# The counts give two probabilities, and the next chapter needs both. Writing $n$ for a count,
#
# $$
# P(a \mid s) = \frac{n(s, a)}{n(s)} \qquad P(s' \mid s, a) = \frac{n(s, a, s')}{n(s, a)}
# $$
#
# The first describes the **agent**: what it likes to do here. The second describes the **world**:
# what comes of doing it. Four actions were taken in the hall, and three of those were tries at
# the east door, so $P(\text{east door} \mid \text{hall}) = 3/4$. Two of the three tries worked, so
# $P(\text{east} \mid \text{hall}, \text{east door}) = 2/3$.
#
# Building the graph is nothing more than counting $n(s, a, s')$. Here it is for walks that are
# lists of (state, action) pairs, and it gives the library's table.


# %%
def count_triples(walks):
    counts = Counter()
    for walk in walks:
        states = [state for state, _ in walk]
        actions = [action for _, action in walk]
        counts.update(zip(states, actions, [*states[1:], "end"], strict=True))
    return counts


counts = count_triples(routes.values())
assert counts == {(s, a, after): n for s, a, after, n in named.to_numpy()}
assert counts["hall", "east door", "east"] == 2

# %% [markdown]
# ## Why "double"?
#
# The graph makes the walkers look undecided in the hall, yet none of them ever hesitated. Each was
# heading away from the room it came from. The node "hall" has thrown that away.
#
# The paper's model has two kinds of transition, one for *query* and one for *memory*. We read that
# as giving a state two parts: the **query**, which is what the agent observes now, and the
# **memory**, which is what it has been through. Both change at each step, hence the name. The paper
# does not say what its memory holds. Ours is the last $k$ observations and actions, and by default
# $k = 0$:
#
# $$
# s_t = (\underbrace{o_{t-k}, a_{t-k}, \dots, o_{t-1}, a_{t-1}}_\text{memory}, \;
# \underbrace{o_t}_\text{query})
# $$


# %%
def remember(walk, k):
    """The same walk, with the last k steps as part of each state."""
    return [
        ((*walk[max(t - k, 0) : t], observation), action)
        for t, (observation, action) in enumerate(walk)
    ]


recalled = sl.transition_graph(walks, memory=1)
counts = count_triples(remember(walk, 1) for walk in routes.values())
assert list(counts.values()) == recalled.edges["count"].tolist()
key = ", ".join(f"{number} {room}" for number, room in recalled.states["room"].items())
page.table(recalled.edges, f"The triples with one step of memory. States: {key}; −1 end.")

# %% [markdown]
# The hall has split into three nodes: reached from the west, reached from the east, and reached by
# failing to leave. Each has a single action. Memory has turned apparent dithering into a rule.
#
# ## A full-size graph
#
# In the paper one graph holds 50 ally and 50 enemy trajectories, which is ten games. A state is the
# nine logged features taken together, so two drones share a node only if all nine agree.

# %%
log = sl.skirmish.play(scenario, games=games, seed=seed)
graphs = {
    "no memory": sl.transition_graph(log),
    f"memory {memory}": sl.transition_graph(log, memory=memory),
}
figure, axes = theme.subplots(1, 2, size=(theme.WIDTH, 3.3))
for ax, (title, graph) in zip(axes, graphs.items(), strict=False):
    whole_graph(graph.edges, ax)
    ax.set_title(f"{title}\n{len(graph.states):,} states, {len(graph.edges):,} edges", size=10)
page.figure(
    figure,
    f"{games} games of {sl.skirmish.SCENARIOS[scenario]}, without the edges to the end. "
    "States that are few steps apart lie close together. Answers Kim's Figure 2A.",
    alt="Two graphs of many small dots, with dense clusters and thin chains.",
)

# %% [markdown]
# The larger dots are situations that drones meet again and again, such as patrolling at full
# health. The thin chains are private histories. Health and ammunition only ever fall, so a drone
# that has been in a fight can never return to the states it started in, and it soon reaches a
# combination of features that no other drone has met. In close-up, each edge is an ordinary action.

# %%
for title, graph in graphs.items():
    halfway = graph.paths.taken[graph.paths.starts[1] // 2]  # an edge of the first trajectory
    page.figure(
        close_up(graph.edges, graph.edges["state"][halfway], states=7),
        f"With {title}: where the first drone was half-way through its game (orange), and the "
        "nearest states that any drone reached from there. Answers Kim's Figure 2B.",
        alt="A small graph of numbered states joined by arrows labelled with actions.",
    )

# %% [markdown]
# ## A check against a known answer
#
# The library numbers its states with compiled code, because the next chapter needs 14,400 graphs.
# Our two plain functions must find the same graph at full size too: as many states, and the same
# count on every edge.

# %%
steps = list(zip(map(tuple, log.states.to_numpy()), log.steps["action"], strict=True))
drones = [steps[start:stop] for start, stop in pairwise(log.starts)]
check = {}
for k, (title, graph) in zip((0, memory), graphs.items(), strict=True):
    counts = count_triples(remember(walk, k) for walk in drones)
    states = {state for state, _, _ in counts}
    assert list(counts.values()) == graph.edges["count"].tolist()
    assert len(states) == len(graph.states)
    check[title] = {"states": len(states), "edges": len(counts), "steps": counts.total()}
page.table(pd.DataFrame(check), "What the plain code and the library both count.")
graph = graphs["no memory"]

# %% [markdown]
# ## What memory costs
#
# A probability is only as good as the count beneath it. In a state that was visited once,
# $P(a \mid s) = 1$ whatever the drone did, and that tells us nothing about what it prefers. Memory
# splits nodes, so it leaves fewer visits for each. Let us measure this over many scenarios.


# %%
def sizes(log, memory):
    graph = sl.transition_graph(log, memory=memory)
    visits = graph.edges.groupby("state")["count"].sum()
    lonely = (visits == 1).sum() / visits.sum()  # the share of steps in once-seen states
    return {"memory": memory, "states": len(visits), "edges": len(graph.edges), "lonely": lonely}


numbers = range(0, 144, by_preset(preset, smoke=26, standard=5, paper=1))
logs = [sl.skirmish.play(number, games, seed) for number in numbers]
growth = pd.DataFrame([sizes(each, k) for each in logs for k in range(5)]).groupby("memory").mean()

# %%
figure, (left, right) = theme.subplots(1, 2, size=(theme.WIDTH, 2.6))
charts.lines(growth[["states", "edges"]], "steps of memory", "mean number in a graph", ax=left)
charts.lines(growth["lonely"], "steps of memory", "share in once-seen states", ax=right)
page.figure(
    figure,
    f"Graph size and thinness of evidence against memory, over {len(logs)} scenarios.",
    alt="Two line charts. States, edges and the share of once-seen states all rise with memory.",
)

# %%
assert all(growth[name].is_monotonic_increasing for name in growth)
plain, one = growth.loc[0], growth.loc[1]
branching = growth["edges"] / growth["states"]
page.say(f"""
    Without memory a graph has on average **{plain["states"]:,.0f} states** and
    **{plain["edges"]:,.0f} edges**, or {branching[0]:.1f} edges to a state, and
    {plain["lonely"]:.0%} of steps are taken in a state that is seen only once. With one step of
    memory that share is {one["lonely"]:.0%}, and there are {branching[1]:.1f} edges
    to a state. The paper's example has 3,925 states and 4,751 edges, or 1.2 to a state.
""")
page.record(states=len(graph.states), edges=len(graph.edges), once_seen=plain["lonely"])

# %% [markdown]
# A graph with little more than one edge to a state is mostly unbranched chains. The paper's figures
# are consistent with finer features than ours, with a memory, or with both. Either way, 100
# trajectories of at most 50 steps make only about 5,000 visits, so most of those 3,925 states were
# seen just once. That is worth keeping in mind when the [next chapter](10_inverse_rl.ipynb) turns
# $P(a \mid s)$ into a reward.
#
# ## Recap
#
# - A double transition model merges trajectories: states are nodes and triples are edges.
# - Edge counts give $P(a \mid s)$, about the agent, and $P(s' \mid s, a)$, about the world.
# - Memory separates situations that only look alike, and thins the evidence for each.
# - What counts as "the same state" is our choice, and everything that follows depends on it.
#
# ## Exercises
#
# **Exercise 1.** Find the most visited state of the full-size graph, and work out $P(a \mid s)$
# there.

# %% tags=["exercise"]
busiest = None  # the state's number; add up the counts in graph.edges
chances = None  # a Series of P(a | s) there, by action

# %% tags=["solution"]
busiest = graph.edges.groupby("state")["count"].sum().idxmax()
taken = graph.edges[graph.edges["state"] == busiest].groupby("action")["count"].sum()
chances = taken / taken.sum()
page.table(graph.states.loc[[busiest]], f"The busiest state, visited {taken.sum()} times.")
page.table(chances.rename("P(a | s)"), "What drones did there.", digits=2)

# %% tags=["exercise"]
there = (log.states == graph.states.loc[busiest]).all(axis=1)
assert there.sum() == log.states.value_counts().max(), "another state has more visits"
for action, n in Counter(log.steps["action"][there]).items():
    assert np.isclose(chances[action], n / there.sum()), "add up over the next states"

# %% [markdown]
# **Exercise 2.** Which feature does most to enlarge the graph? Leave each out of the state in turn;
# `replace(log, state=...)` gives the same log with other state columns.

# %% tags=["exercise"]
left_over = None  # a Series: the graph's number of states without each of log.state

# %% tags=["solution"]
without = {name: replace(log, state=tuple(s for s in log.state if s != name)) for name in log.state}
left_over = pd.Series(
    {name: len(sl.transition_graph(each).states) for name, each in without.items()}
)
page.figure(
    charts.bars(left_over.sort_values(), "states without it", mark=("all nine", len(graph.states))),
    "The number of states when one feature is left out.",
    alt="Nine bars, one for each feature, and a line for the full graph.",
)
page.say(f"Leaving out `{left_over.idxmin()}` merges the most states.")

# %% tags=["exercise"]
distinct = [len(log.states.drop(columns=name).drop_duplicates()) for name in log.state]
assert left_over[list(log.state)].tolist() == distinct, "leave out one feature at a time"

# %% [markdown]
# **Exercise 3.** A continuous reading never repeats, so it would give every row its own node.
# `sl.transition_graph` cuts such a column into `bins` ranges that hold equally many rows. Log a
# random walk, and see how the graph grows with `bins`.

# %% tags=["exercise"]
moves = np.random.default_rng(seed).normal(size=2000)
frame = pd.DataFrame({"run": 0, "place": moves.cumsum() - moves, "up": moves > 0})
walk = None  # from sl.read_trajectories: the state is "place" and the action "up"
edges = None  # a Series: the number of edges with 2, 8, 32, 128 and 512 bins

# %% tags=["solution"]
walk = sl.read_trajectories(frame, episode="run", action="up", state=["place"])
edges = pd.Series({n: len(sl.transition_graph(walk, bins=n).edges) for n in (2, 8, 32, 128, 512)})
counted = pd.DataFrame({"edges": edges, "steps to an edge": len(moves) / edges})
page.table(counted.rename_axis("bins"), "Finer bins leave fewer steps behind each edge.", digits=1)

# %% tags=["exercise"]
assert edges[2] < edges[32] < edges[512] <= len(moves), "finer bins give more edges"
