"""Logs whose label, "kind", has nothing to do with how anyone plays, but that could fool a test."""

from typing import Any

import numpy as np
import pandas as pd

from swarmlens.trajectories.log import Log
from swarmlens.trajectories.table import from_table

KINDS = {
    "lengths": "one class plays longer games",
    "gaps": "one class loses more of its records",
    "recurring players": "12 players with habits of their own are labelled at random",
    "clock": "the classes are recorded in turn, with the time of day among the states",
    "drift": "the classes are recorded in turn, while everyone's play slowly changes",
    "imbalance": "nine games in ten are of one class",
    "sampling rate": "one class's tracks are sampled half as often",
    "copies": "every game is in the log twice",
}


def null_log(kind: str, seed: int, signal: float = 0, games: int = 60, rounds: int = 20) -> Log:
    """Random play, recorded in one of the `KINDS` of misleading way.

    A ``signal`` makes the label real: one class calls heads that much more often.
    """
    rng = np.random.default_rng(seed)
    game, t = np.divmod(np.arange(games * rounds), rounds)
    label, heat = rng.permutation(games)[game] % 2, rng.normal(size=len(game))
    bias = np.full(len(game), 0.5)
    roles: dict[str, Any] = {"action": "move", "state": ["previous", "heat"]}
    if kind == "recurring players":
        label, bias = rng.permutation(12)[game % 12] % 2, rng.random(12)[game % 12]
        roles["agent"] = "player"
    elif kind == "clock":
        label, heat = 2 * game // games, 1.7e9 + 60 * game + t
    elif kind == "drift":
        label, bias = 2 * game // games, 0.2 + 0.6 * game / games
    elif kind == "imbalance":
        label = np.where(rng.permutation(games)[game] < games / 10, 1, 0)
    steps = pd.DataFrame({"game": game, "t": t, "player": game % 12, "kind": label, "heat": heat})
    bias = bias + signal * (label - 0.5)
    steps["move"] = np.where(rng.random(len(game)) < bias, "heads", "tails")
    steps["previous"] = steps.groupby("game")["move"].shift()
    if kind == "lengths":
        steps = steps[t < rng.integers(3, rounds // 2, games)[game] * (1 + label)]
    elif kind == "gaps":
        lost = rng.random(len(game)) < 0.1 + 0.2 * label
        steps.loc[lost, ["move", "heat"]] = np.nan
    elif kind == "sampling rate":
        heading = rng.uniform(0, 7, games)[game] + 0.3 * heat.cumsum()
        walk = pd.DataFrame({"x": np.cos(heading), "y": np.sin(heading)}).groupby(game).cumsum()
        steps, roles = steps.join(walk)[t % (1 + label) == 0], {"position": ["x", "y"]}
    elif kind == "copies":
        half = steps[game < games // 2]
        steps = pd.concat([half, half.assign(game=half["game"] + games)])
    return from_table(steps, episode="game", time="t", labels="kind", **roles)
