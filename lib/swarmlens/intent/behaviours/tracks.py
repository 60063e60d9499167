"""The features of tracks: how each agent moves, and how it keeps to its neighbours."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from swarmlens.arrays import Floats, Integers, Reals, ranges
from swarmlens.checks import listed
from swarmlens.compiled import njit
from swarmlens.intent.behaviours.steps import Steps, spans, times
from swarmlens.trajectories.log import Log
from swarmlens.trajectories.spelling import numbers

EARTH = 6_371_000  # metres to the centre
TICKS = 24  # in a typical track, if that leaves 1 to 10 rows to a tick
LONG = 4  # ticks over which the broad course is measured
NEIGHBOURS = 4
STATISTICS = ("mean", "spread", "least", "lower quartile", "median", "upper quartile", "greatest")
PROFILE = tuple(f"in eighth {part} of its track" for part in range(1, 9))
Summaries = Iterator[tuple[str, Floats]]  # a name, and a number for each track


@dataclass(frozen=True)
class Ticks:
    """Tracks resampled at equal times, so that no feature depends on the sampling rate."""

    count: int  # of tracks
    track: Integers  # each row's
    tick: Integers  # since its episode began
    time: Reals
    points: Floats

    def rate(self, values: Floats, lag: int = 1) -> Floats:
        """The change per unit of time over the next ``lag`` ticks."""
        elapsed = self.later(self.time, lag) - self.time
        return ((self.later(values, lag) - values).T / elapsed).T

    def later(self, values: Reals, lag: int) -> Floats:
        """The values ``lag`` ticks on; NaN past the end of a track."""
        found = np.full(values.shape, np.nan)
        found[:-lag] = values[lag:]
        found[:-lag][self.track[lag:] != self.track[:-lag]] = np.nan
        return found

    def summarise(self, name: str, values: Reals, *, profile: bool = False) -> Summaries:
        """Statistics of each track's values and, with ``profile``, their course in time."""
        known = np.isfinite(values)
        bounds = np.searchsorted(self.track[known], np.arange(self.count + 1))
        titles = [f"{name}, {each}" for each in STATISTICS + PROFILE * profile]
        return zip(titles, _statistics(values[known], bounds), strict=False)


class TrackFeatures:
    """The features of the declared coordinates, on a time scale that suits logs like this one."""

    def __init__(self, log: Log, *, company: bool) -> None:
        self.company, self.geographic = company, log.geographic
        varying = [name for name in log.position if np.ptp(log.steps[name].dropna().array) > 0]
        self.columns = list(log.position) if log.geographic else sorted(varying or log.position)
        first = np.radians(numbers(log.steps[self.columns[0]].take(log.starts[:-1])))
        self.meridian = np.degrees(np.angle(np.nansum(np.exp(1j * first))))
        long = np.flatnonzero(log.lengths > 1)
        start, end = spans(log, long)
        self.period = 1.0
        if len(long):  # no finer than the more thinly sampled tracks can show
            gap = np.quantile((end - start) / (log.lengths[long] - 1), 0.9, method="lower")
            self.period = gap * np.clip(np.median(end - start) // (TICKS * gap), 1, 10)

    def check(self, log: Log) -> None:
        """Refuse a log whose coordinates are not those that were learnt from."""
        if not set(self.columns) <= set(log.position) or log.geographic != self.geographic:
            raise ValueError(
                f"The classifier was fitted to the coordinates {listed(self.columns)}, with "
                f"geographic={self.geographic}: read the log with the same."
            )

    def __call__(self, steps: Steps) -> dict[str, Floats]:
        """Each feature's value for each trajectory; NaN where a track is too short to have one."""
        ticks = self._resample(steps)
        points = _on_globe(ticks.points) if self.geographic else ticks.points
        found = dict(_movement(ticks, points, points / EARTH if self.geographic else None))
        for name, values in zip(self.columns, ticks.points.T, strict=True):
            found |= ticks.summarise(name, values)
            found |= ticks.summarise(f"velocity in {name}", ticks.rate(values, LONG))
        if self.company:
            found |= _neighbours(ticks, points, steps.episode[ticks.track], self.period)
        return found

    def _resample(self, steps: Steps) -> Ticks:
        """Each track's place at every tick of its episode's clock, on straight lines."""
        points = np.column_stack([numbers(steps[name]) for name in self.columns])
        if self.geographic:  # move the seam of the map to the far side of the globe
            points[:, 0] = (points[:, 0] - self.meridian + 180) % 360 + self.meridian - 180
        time, count = times(steps.log, steps.rows), len(steps.lengths)
        began = pd.Series(time[steps.starts]).groupby(steps.episode).transform("min").to_numpy()
        track, known = np.repeat(np.arange(count), steps.lengths), ~np.isnan(points).any(axis=1)
        clock = ((time - began[track]) / self.period).round(4)
        track, clock, points = track[known], clock[known], points[known]
        following = np.arange(len(track)) + (np.diff(track, append=-1) == 0)
        span, first = clock[following] - clock, np.ceil(clock).astype(np.int64)
        crossed = np.ceil(clock[following]).astype(np.int64) - first
        # A track's last row may fall on a tick; a long absence is not filled in.
        last = following == np.arange(len(track))
        crossed = np.where(last, first == clock, np.where(crossed > 16, 1, crossed))
        row, tick = np.repeat(np.arange(len(track)), crossed), ranges(first, crossed)
        share = (tick - clock[row]) / np.maximum(span[row], 1e-9)
        between = points[row] + share[:, None] * (points[following[row]] - points[row])
        return Ticks(count, track[row], tick, tick * self.period, between)


def _on_globe(degrees: Floats) -> Floats:
    """Longitude and latitude as points in space, in metres."""
    east, north = np.radians(degrees).T
    ring = np.cos(north)
    return EARTH * np.column_stack([ring * np.cos(east), ring * np.sin(east), np.sin(north)])


def _movement(ticks: Ticks, points: Floats, up: Floats | None) -> Summaries:
    """Speed, acceleration and turning, from tick to tick and along the broad course."""
    velocity, course = ticks.rate(points), ticks.rate(points, LONG)
    speed = _norm(velocity)
    yield from ticks.summarise("speed", speed, profile=True)
    top = pd.Series(speed).groupby(ticks.track).transform("max").to_numpy()
    yield from ticks.summarise("share of its top speed", _ratio(speed, top), profile=True)
    yield from ticks.summarise("acceleration", _norm(ticks.rate(velocity)))
    yield from ticks.summarise("gain in speed", ticks.rate(speed))
    yield from ticks.summarise("broad speed", _norm(course))
    yield from ticks.summarise("broad gain in speed", ticks.rate(_norm(course), LONG))
    for name, heading, lag in (("turning", velocity, 1), ("broad turning", course, LONG)):
        after, elapsed = ticks.later(heading, lag), ticks.later(ticks.time, lag) - ticks.time
        turning = np.arccos(_cosine(heading, after)) / elapsed
        yield from ticks.summarise(name, turning)
        if up is not None or points.shape[1] == 2:
            plane = np.stack([heading, after] + ([] if up is None else [up]), axis=1)
            side = np.sign(np.linalg.det(np.nan_to_num(plane)))
            yield from ticks.summarise(f"{name} to the left", side * turning)
    moving = np.isfinite(speed)
    net = [np.bincount(ticks.track[moving], each[moving], ticks.count) for each in velocity.T]
    path = np.bincount(ticks.track[moving], speed[moving], ticks.count)
    yield "straightness", _ratio(_norm(np.transpose(net)), path)


def _neighbours(ticks: Ticks, points: Floats, episode: Integers, period: float) -> Summaries:
    """The nearest others at each tick, and the two who keep closest in place and in velocity."""
    other = _nearest(
        points, pd.factorize(episode * (ticks.tick.max(initial=0) + 1) + ticks.tick)[0]
    )
    velocity = ticks.rate(points)
    apart, theirs = (
        np.vstack([each, np.full(each.shape[1], np.nan)])[other] for each in (points, velocity)
    )
    distance = _norm(apart - points[:, None])
    relations = {
        "distance to": distance,
        "single file with": np.abs(_cosine(apart - points[:, None], velocity[:, None])),
        "alignment with": _cosine(theirs, velocity[:, None]),
        "speed relative to": _norm(theirs - velocity[:, None]),
    }
    yield next(ticks.summarise("share of time with others about", (other[:, 0] < len(other)) * 1.0))
    for name, values in relations.items():
        yield from ticks.summarise(f"{name} its nearest neighbour", values[:, 0])
        yield next(ticks.summarise(f"{name} its second neighbour", values[:, 1]))
    pair, pairs = pd.factorize(
        (
            ticks.track[:, None] * (ticks.count + 1) + np.append(ticks.track, ticks.count)[other]
        ).ravel()
    )
    closeness = _ratio(np.ones(1), distance + 2 * LONG * period * relations["speed relative to"])
    score = pd.Series(np.bincount(pair, np.nan_to_num(closeness).ravel()))
    rank = score.groupby(pairs // (ticks.count + 1)).rank(method="first", ascending=False)
    for place, whom in enumerate(("its steadiest companion", "its second companion"), 1):
        chosen = (rank.to_numpy()[pair] == place).reshape(other.shape) & np.isfinite(distance)
        present, column = chosen.any(axis=1), (np.arange(len(other)), chosen.argmax(axis=1))
        yield next(ticks.summarise(f"share of time near {whom}", present * 1.0))
        for name, values in relations.items():
            yield from ticks.summarise(f"{name} {whom}", np.where(present, values[column], np.nan))


def _nearest(points: Floats, moment: Integers) -> Integers:
    """The rows nearest to each row at its moment, nearest first; ``len(points)`` for nobody."""
    reach = 1.01 * _norm(np.ptp(points, axis=0)) + 1e-9 if len(points) else 1.0
    layered = np.column_stack([points, 2 * reach * moment])  # one tree, with moments out of reach
    tree = KDTree(layered, balanced_tree=False)
    found = tree.query(layered, NEIGHBOURS + 1, distance_upper_bound=reach)[1]
    # Among rows at one place, a row need not be the first to be found for itself.
    return np.where(found == np.arange(len(found))[:, None], found[:, :1], found)[:, 1:]


def _norm(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


def _ratio(above: Floats, below: np.ndarray) -> Floats:
    return above / np.where(below > 0, below, np.nan)


def _cosine(first: Floats, second: Floats) -> Floats:
    dot = np.einsum("...i,...i", first, second)
    return np.clip(_ratio(dot, _norm(first) * _norm(second)), -1, 1)


@njit
def _statistics(values: Floats, bounds: Integers) -> Floats:
    """STATISTICS and then PROFILE, down, for each run of values between two bounds."""
    found = np.full((15, len(bounds) - 1), np.nan)
    for run in range(len(bounds) - 1):
        own = values[bounds[run] : bounds[run + 1]]
        size, ordered = len(own), np.sort(own)
        if size > 0:
            found[0, run] = own.mean()
            found[1, run] = own.std()
            for quarter in range(5):
                found[2 + quarter, run] = ordered[(quarter * (size - 1) + 2) // 4]
            for part in range(8):
                low = part * size // 8
                found[7 + part, run] = own[low : max(low + 1, (part + 1) * size // 8)].mean()
    return found
