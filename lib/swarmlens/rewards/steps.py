"""Any log as steps: a state, a numbered action, the features earned, and the state reached."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from gymnasium.spaces import Discrete

from swarmlens.arrays import Booleans, Floats, Integers, known_mean
from swarmlens.binning import Bins
from swarmlens.checks import listed
from swarmlens.policy.spaces import choices, slices
from swarmlens.trajectories.log import UNKNOWN, Log
from swarmlens.trajectories.spelling import look_up, read_like

FOLDS, MIN_STEPS, MAX_ACTIONS, MAX_COLUMNS = 10, 50, 64, 20


class Steps(NamedTuple):
    """The steps whose action and outcome are both known."""

    state: np.ndarray  # its row in the log, until it is encoded for a model
    action: Integers
    features: Floats
    reached: np.ndarray
    discount: Floats  # 0 if the game is over, so that nothing more is earned
    fold: Integers
    allowed: Booleans  # by action

    def take(self, which: Booleans | Integers) -> Steps:
        return Steps._make(field[which] for field in self)


class Choices:
    """Reads each row's state and action from a log, as it did from the first that it was shown.

    Amounts are cut into ranges. On tracks the action is the velocity; or its change, if that
    varies less, and then the velocity belongs to the state.
    """

    def __init__(self, log: Log) -> None:
        self.columns = list(dict.fromkeys(log.position + log.state))
        if not self.columns or not (log.action or log.position):
            raise ValueError("A reward needs a log read with state= and action=, or position=.")
        self.first, self.position = log.steps[self.columns], log.position
        self.inertia, self.bins = False, []
        if log.action is None or log.continuous:
            moves = self._amounts(log)
            smooth = log.action is None and moves.nunique().max() > 3
            self.inertia = smooth and moves.diff().var().sum() < moves.var().sum()
            axes = self._amounts(log).to_numpy().T
            self.bins = [Bins.learn(axis, 3 if len(axes) > 1 else 5) for axis in axes]
        self.actions = self._actions(log).dropna().unique().drop(UNKNOWN, errors="ignore")
        if not 2 <= len(self.actions) <= MAX_ACTIONS:
            raise ValueError(f"Distinct actions: {len(self.actions)}. Give 2 to {MAX_ACTIONS}.")

    def read(self, log: Log) -> tuple[pd.DataFrame, Integers, Booleans]:
        """The states, the actions' numbers (-1 for none, or a new one), and those allowed."""
        if missing := [name for name in self.columns if name not in log.steps]:
            raise ValueError(f"The log lacks {listed(missing)}: read it as the first was read.")
        log = replace(log, position=self.position)
        states = pd.DataFrame({str(n): read_like(log.steps[n], c) for n, c in self.first.items()})
        if self.inertia:
            arrival = velocity(log).shift().add_suffix(" velocity")
            states = states.assign(**arrival, speed=np.linalg.norm(arrival, axis=1))
        actions = look_up(pd.Series(self._actions(log)), self.actions)
        return states, np.where(actions < len(self.actions), actions, -1), self._allowed(log)

    def _allowed(self, log: Log) -> Booleans:
        """An action in several parts, such as "0 2", is allowed if each of them is."""
        if log.masks is None:
            return np.broadcast_to(True, (len(log.steps), len(self.actions)))
        options = choices(next(iter(log.interfaces.values())).actions)
        shifts = [part.start - o.start for part, o in zip(slices(options), options, strict=True)]
        values = np.array([str(action).split() for action in self.actions], int)
        return np.asarray(log.masks[:, values + shifts].all(axis=2))

    def _amounts(self, log: Log) -> pd.DataFrame:
        moves = velocity(log) if log.action is None else log.steps[[log.action]].astype(float)
        return moves.diff() if self.inertia else moves

    def _actions(self, log: Log) -> pd.Index:
        if not self.bins:
            return pd.CategoricalIndex(pd.Categorical.from_codes(log.action_codes, log.actions))
        axes = self._amounts(log).to_numpy().T
        codes = sum(bins.codes(axes[i]) * 5.0**i for i, bins in enumerate(self.bins))
        return pd.Index(np.where(np.isnan(axes).any(0), np.nan, codes))


def velocity(log: Log) -> pd.DataFrame:
    """From each row to the next, per unit of time; NaN on a trajectory's last row."""
    places = log.steps[list(log.position)].astype(float)
    moves = places.groupby(log.trajectory).shift(-1) - places
    if log.geographic:  # in metres, east and north
        east, latitude = (moves.iloc[:, 0] + 180) % 360 - 180, np.radians(places.iloc[:, 1])
        moves.iloc[:, 0] = east * np.cos(latitude)
        moves *= 111_195
    if log.time is not None and log.steps[log.time].dtype.kind in "iufmM":
        gaps = log.steps[log.time].diff().shift(-1)
        moves = moves.div(gaps.dt.total_seconds() if gaps.dtype.kind == "m" else gaps, axis=0)
    return moves.astype(np.float32).astype(float)  # equal moves stay equal, despite rounding


def as_numbers(columns: pd.DataFrame, like: pd.DataFrame | None = None) -> pd.DataFrame:
    """Numbers as floats, gaps at the mean, and text as indicators of its commoner values."""
    like, parts = columns if like is None else like, {}
    for name, column in columns.items():
        if like[name].dtype.kind in "biuf":
            values, known = (c.to_numpy(float, na_value=np.nan) for c in (column, like[name]))
            parts[name] = np.where(np.isfinite(values), values, known_mean(known))
        else:  # the commonest value is the one that the others are measured from
            for value in like[name].value_counts().index[1 : MAX_COLUMNS + 1]:
                parts[f"{name}={value}"] = column.isin([value]).to_numpy(float)
    return pd.DataFrame(parts, columns.index)


def default_features(log: Log, states: pd.DataFrame, actions: Integers) -> pd.DataFrame:
    """The columns that differ most between the actions, and the squares of the signed ones."""
    numbered = any(isinstance(seat.observations, Discrete) for seat in log.interfaces.values())
    found = as_numbers(states.astype("category") if numbered else states)  # cell 8 is not twice 4
    found = found.loc[:, found.max() > found.min()]
    telling = found.groupby(actions).transform("mean").std() / found.std()
    found = found.loc[:, telling.rank(method="first", ascending=False) <= MAX_COLUMNS]
    signed = (found.min() < 0) & (found.max() > 0) | (found.columns == "speed")
    return found.assign(**(found.loc[:, signed] ** 2).add_suffix("²"))


def terminated(log: Log) -> Booleans:
    """Whether each trajectory came to an end, by its label, as opposed to being cut short."""
    if not log.labels["terminated"].isin([True, False, 0, 1]).all():
        raise ValueError("The label 'terminated' has other values: give only True and False.")
    return log.labels["terminated"].to_numpy(bool)


def _dead_ends(log: Log, states: Integers, actions: Integers) -> Booleans:
    """Whether each trajectory stops early, and where most that come there stop.

    A cut can fall anywhere, but an ending has its place: a final row's state, or else the last
    state and action.
    """
    last = log.starts[1:] - 1

    def usual(places: Integers) -> Booleans:
        stops, visits = (np.bincount(rows)[places[last]] for rows in (places[last], places))
        return stops > visits / 2 + 1

    pairs = pd.factorize(states * (MAX_ACTIONS + 1) + actions)[0]
    early = log.lengths < log.lengths.max()
    return early & np.where(actions[last] < 0, usual(states), usual(pairs))


def make_steps(
    log: Log,
    states: Integers,
    actions: Integers,
    allowed: Booleans,
    features: Floats,
    discount: float,
) -> Steps:
    """A step earns the features of the row that it leaves, and those of a final row after it.

    One more feature is added, which is 1 on arriving at the end of the game.
    """
    last, ends = log.starts[1:] - 1, np.zeros(len(actions), bool)
    ended = terminated(log) if "terminated" in log.labels else _dead_ends(log, states, actions)
    over = last[ended & ((log.lengths > 1) | (actions[last] >= 0))]
    final = over[actions[over] < 0]
    ends[over - (actions[over] < 0)] = True
    if not len(over):  # a constant then changes nothing, and a large one would cost precision
        features = features - features.mean(0)
    earned = np.column_stack([features, discount * ends])
    earned[final - 1, :-1] += discount * features[final]
    known = actions >= 0
    known[last] &= ends[last]  # where a log was cut, the last action's outcome is unknown
    if len(rows := np.flatnonzero(known)) < MIN_STEPS:
        raise ValueError(f"The log has {len(rows)} whole steps: give {MIN_STEPS} or more.")
    episode = pd.factorize(log.episode_codes[log.trajectory[rows]])[0]
    stretch = np.arange(len(rows)) * FOLDS // len(rows)
    fold = episode % FOLDS if episode.max() + 1 >= FOLDS else stretch
    live = ~ends[rows]
    reached = rows + live
    return Steps(rows, actions[rows], earned[rows], reached, discount * live, fold, allowed[rows])
