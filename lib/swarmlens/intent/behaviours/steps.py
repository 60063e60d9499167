"""The steps of some episodes: what came before and after each, and who else was there."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swarmlens.arrays import Floats, Integers, ranges
from swarmlens.compiled import njit
from swarmlens.intent.behaviours.variables import Codes, Discrete
from swarmlens.trajectories.log import Log


def times(log: Log, rows: Integers) -> Floats:
    """The time of some rows: in seconds if the log has a clock, and in steps if it has no time."""
    if log.time is None:
        return (rows - log.starts[np.searchsorted(log.starts, rows, side="right") - 1]) * 1.0
    column = log.steps[log.time]
    if column.dtype.kind in "mM":
        return ((column.take(rows) - column.iloc[0]) / pd.Timedelta(seconds=1)).to_numpy()
    if column.dtype == "category":  # named times give only an order
        column = column.cat.codes
    return column.take(rows).to_numpy(float)


def spans(log: Log, trajectories: Integers) -> Floats:
    """When each of some trajectories starts, and when it ends."""
    rows = np.concatenate([log.starts[trajectories], log.starts[trajectories + 1] - 1])
    return times(log, rows).reshape(2, -1)


class Steps:
    """The first ``lengths`` rows of some trajectories, whose episodes and teams are given."""

    def __init__(
        self, log: Log, trajectories: Integers, lengths: Integers, episode: Integers, team: Integers
    ) -> None:
        self.log, self.lengths, self.episode = log, lengths, pd.factorize(episode)[0]
        self.rows, self.number = ranges(log.starts[trajectories], lengths), ranges(0, lengths)
        self.starts, self.ends = np.cumsum(lengths) - lengths, np.cumsum(lengths) - 1
        unbroken = (np.diff(log.starts[trajectories]) == lengths[:-1]).all()  # then copy nothing
        self._span = slice(self.rows[0], self.rows[-1] + 1) if unbroken else self.rows
        self.team = np.repeat(team.astype(np.int16), lengths)

    def __getitem__(self, column: str) -> pd.Series:
        return self.log.steps[column].iloc[self._span]

    @cached_property
    def moment(self) -> Integers:
        """One number for each episode and time, rising by 1 within an episode and 2 between."""
        tick = pd.factorize(self[self.log.time], sort=True)[0] if self.log.time else self.number
        episode = np.repeat(self.episode, self.lengths)
        return pd.factorize(episode * (tick.max() + 1) + tick, sort=True)[0] + episode + 1

    def before(self, values: NDArray[Any], fill: float) -> NDArray[Any]:
        """The value one row earlier in the same trajectory."""
        earlier = np.concatenate([values[:1], values[:-1]])
        earlier[self.starts] = fill
        return earlier

    def after(self, values: NDArray[Any], fill: float) -> NDArray[Any]:
        """The value one row later in the same trajectory."""
        later = np.concatenate([values[1:], values[:1]])
        later[self.ends] = fill
        return later

    def earlier(self, variable: Discrete, prefix: str, rows: int = 1) -> Discrete:
        """The same variable some rows earlier, with ``prefix`` before each level."""
        codes = variable.codes
        for _ in range(rows):
            codes = self.before(codes, len(variable.levels))
        return Discrete([prefix + text for text in variable.levels], codes)

    def others(self, codes: Codes, count: int) -> tuple[Codes, Codes]:
        """The other agents' commonest code at this moment and the one before; else ``count``."""
        present = self.before(self.moment, -1) == self.moment - 1
        own = np.where(present, self.before(codes, count), np.int16(count))
        return _mode(codes, codes, self.moment, 0, count), _mode(codes, own, self.moment, 1, count)

    def offsets(self, values: Floats) -> Floats:
        """How far each value lies above the mean of the agent's team-mates, and of other teams."""
        return _offsets(values, self.moment, self.team)


@njit
def _mode(codes: Codes, own: Codes, moment: Integers, lag: int, count: int) -> Codes:
    found, best = np.full(len(codes), count, np.int16), np.zeros(len(codes), np.int32)
    for code in range(count):
        tally = np.zeros(moment.max() + 1, np.int32)
        for row in range(len(codes)):
            tally[moment[row]] += codes[row] == code
        for row in range(len(codes)):
            votes = tally[moment[row] - lag] - (own[row] == code)
            found[row] = code if votes > best[row] else found[row]
            best[row] = max(votes, best[row])
    return found


@njit
def _offsets(values: Floats, moment: Integers, team: Codes) -> Floats:
    sums = np.zeros((moment.max() + 1, team.max() + 2, 2))  # the last team is everyone
    for row, value in enumerate(values):
        if not np.isnan(value):
            for side in (np.int64(team[row]), -1):
                sums[moment[row], side, 0] += value
                sums[moment[row], side, 1] += 1
    offsets = np.full((2, len(values)), np.nan)
    for row, value in enumerate(values):
        total, count = sums[moment[row], team[row], 0], sums[moment[row], team[row], 1]
        rest, others = sums[moment[row], -1, 0] - total, sums[moment[row], -1, 1] - count
        if count > 1:
            offsets[0, row] = value - (total - value) / (count - 1)
        if others > 0:
            offsets[1, row] = value - rest / others
    return offsets
