"""Transition graphs, drawn from a table of edges: state, action, next_state (-1: the end)."""

import textwrap
from itertools import islice
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist, pdist, squareform

from swarmlens.checks import check_whole
from swarmlens.plots.theme import MUTED, PALETTE, SMALL, WIDTH, literal, subplots

MAX_EDGES = 100_000
MAX_CLOSE_UP = 60
_END = -1
_PIVOTS = 30
_BEND = 0.15


def whole_graph(edges: pd.DataFrame, ax: Any = None) -> Figure:
    """Every state as a dot, sized by its visits, and every transition between two as a line."""
    if len(edges) > MAX_EDGES:
        raise ValueError(f"Over {MAX_EDGES:,} edges are too many to draw: pass around=a state.")
    ax = ax or subplots(size=(WIDTH, 4.2))[1]
    pairs = edges[["state", "next_state"]].to_numpy()
    visits = np.bincount(pairs[:, 0], edges["count"], pairs.max(initial=0) + 1)
    places = _layout(pairs, len(visits))
    lines: Any = places[pairs[pairs[:, 1] != _END]]
    ax.add_collection(LineCollection(lines, colors=MUTED, linewidths=0.4, alpha=0.7))
    sizes = 1 + 40 * np.sqrt(visits / max(visits.max(), 400))
    ax.scatter(*places.T, s=sizes, color=PALETTE[0], linewidths=0, zorder=2)
    ax.set_axis_off()
    return ax.figure


def _layout(pairs: np.ndarray, states: int) -> np.ndarray:
    """Places that keep states about as far apart as the walk between them (pivot scaling).

    A spring layout of a few thousand states takes minutes; this takes milliseconds.
    """
    pairs = np.unique(pairs, axis=0)
    length = np.where(pairs[:, 1] == _END, 12.0, 1.0)  # the end holds stray paths in, loosely
    links = coo_array((length, (pairs % (states + 1)).T), (states + 1, states + 1)).tocsr()
    rng = np.random.default_rng(0)
    pivots = rng.integers(states, size=_PIVOTS)
    steps = dijkstra(links, directed=False, indices=pivots).T[:-1]
    steps = np.minimum(steps, 1 + steps[np.isfinite(steps)].max())
    steps += rng.normal(0, 0.3, steps.shape)  # parts states that are equally far from every pivot
    centred = steps - steps.mean(0)
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, -2:][:, ::-1]


def close_up(edges: pd.DataFrame, around: int, states: int = 20, ax: Any = None) -> Figure:
    """The first ``states`` states that can be reached from ``around``, with their actions."""
    check_whole("states", states, 1, MAX_CLOSE_UP)
    if not (edges["state"] == around).any():
        raise ValueError(f"around is {around!r}, which no edge leaves: pick from edges['state'].")
    near = [around]
    for state in islice(near, states):  # breadth first: the list grows as it is read
        after = edges.loc[edges["state"] == state, "next_state"].unique()[: 2 * states]
        near += [other for other in after if other not in near]
    shown = edges[edges["state"].isin(near[:states]) & edges["next_state"].isin(near[:states])]
    actions = shown.groupby(["state", "next_state"])["action"].agg(list)
    graph = nx.DiGraph(list(actions.index))
    graph.add_node(around)
    places = _untangled(graph.to_undirected())
    width = max(WIDTH, 2 * min(len(graph), 20) ** 0.5)  # room for a name on every arrow
    ax = ax or subplots(size=(width, 0.72 * width))[1]
    names = {state: "end" if state == _END else str(state) for state in graph}
    colours = [PALETTE[1] if state == around else PALETTE[5] for state in graph]
    nx.draw_networkx_nodes(graph, places, ax=ax, node_size=520, node_color=colours)
    nx.draw_networkx_labels(graph, places, names, ax=ax, font_size=SMALL)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    bend = {"ax": ax, "node_size": 520, "connectionstyle": f"arc3,rad={_BEND}"}
    nx.draw_networkx_edges(graph, places, edge_color=MUTED, **bend)
    labels = {pair: literal(", ".join(map(str, taken)), 22) for pair, taken in actions.items()}
    box = {"color": "white", "pad": 0.3}
    for pair, along in _label_spots(graph, places).items():
        label = {pair: labels[pair]}
        nx.draw_networkx_edge_labels(graph, places, label, along, font_size=SMALL, bbox=box, **bend)
    for state in (state for state in graph if (state, state) in labels):
        others = [places[other] - places[state] for other in nx.all_neighbors(graph, state)]
        _write_beside(ax, textwrap.fill(f"↺ {labels[state, state]}", 12), places[state], others)
    ax.margins(0.08)
    ax.set_axis_off()
    return ax.figure


def _untangled(graph: nx.Graph) -> dict[int, np.ndarray]:
    """Of a few layouts, the one truest to the walks between states, laid on its long side."""
    starts = (nx.random_layout(graph, seed=seed) for seed in range(5))
    layouts = [np.array(list(nx.kamada_kawai_layout(graph, pos=at).values())) for at in starts]
    steps = squareform(nx.floyd_warshall_numpy(graph))
    best = max(layouts, key=lambda xy: pdist(xy) @ steps / (np.linalg.norm(pdist(xy)) or 1))
    return dict(zip(graph, best @ np.linalg.svd(best)[2].T, strict=True))


def _label_spots(graph: nx.DiGraph, places: dict[int, np.ndarray]) -> dict[tuple[int, int], float]:
    """How far along each arc its label goes: the middle, unless another label is near that."""
    along = np.array([[0.5], [0.33], [0.67]])
    spots, used = {}, [np.full(2, np.inf)]
    for start, end in graph.edges:
        dx, dy = step = places[end] - places[start]
        points = places[start] + along * step + 2 * along * (1 - along) * _BEND * [dy, -dx]
        best = cdist(points, used).min(axis=1).clip(max=0.12).argmax()
        spots[start, end] = float(along[best, 0])
        used.append(points[best])
    return spots


def _write_beside(ax: Any, text: str, place: np.ndarray, edges: list[np.ndarray]) -> None:
    """Write on the side of a node that is farthest from its edges."""
    sides = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])
    crowding = [sides @ edge / np.hypot(*edge) for edge in edges] or [np.zeros(4)]
    dx, dy = sides[(np.max(crowding, axis=0) + np.array([0.2, 0, 0.2, 0])).argmin()]  # text is wide
    align = {"ha": ("center", "left", "right")[dx], "va": ("center", "bottom", "top")[dy]}
    ax.annotate(text, place, (14 * dx, 14 * dy), textcoords="offset points", size=SMALL, **align)
