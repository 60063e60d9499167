"""Behaviours: how often, and how much, each sample of a log did each thing, in each situation."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from swarmlens.arrays import Booleans, Floats, Integers, Singles, ranges
from swarmlens.compiled import njit
from swarmlens.intent.behaviours.features import StepFeatures
from swarmlens.intent.behaviours.steps import Steps, spans
from swarmlens.intent.behaviours.tracks import TrackFeatures
from swarmlens.intent.behaviours.variables import Codes, Discrete, Numeric
from swarmlens.progress import progress
from swarmlens.trajectories.log import Log
from swarmlens.trajectories.spelling import look_up

MAX_TEAMS = 10
CHUNK_ROWS = 60_000  # rows counted at once: few enough for the processor's cache
BATCH_CELLS = 4_000_000  # samples x behaviours measured at once
LARGEST = 1e30  # leaves room for arithmetic in 32 bits
SHARE = "share of steps where"


@njit
def count_outcomes(totals: Floats, who: Integers, when: Codes, what: Codes) -> None:
    """Add 1 to ``totals[sample, situation, outcome]`` for each step that has all three."""
    for step in range(len(who)):
        sample, situation, outcome = who[step], when[step], what[step]
        if sample >= 0 and situation < totals.shape[1] and outcome < totals.shape[2]:
            totals[sample, situation, outcome] += 1


@njit
def add_numbers(totals: Floats, who: Integers, when: Codes, what: Floats) -> None:
    """Add each step's number, and 1, to ``totals[sample, situation]``."""
    for step in range(len(who)):
        sample, situation, value = who[step], when[step], what[step]
        if sample >= 0 and situation < totals.shape[1] and np.isfinite(value):
            totals[sample, situation, 0] += value
            totals[sample, situation, 1] += 1


@dataclass(frozen=True)
class Measures:
    """The behaviours of samples that are in classes; a column for each behaviour."""

    table: Singles  # each sample's smoothed rates
    sums: Floats  # each class's plain sums
    counts: Floats  # and the steps, or tracks, that they cover


class Behaviours:
    """The behaviours worth counting in logs like this one, chosen without looking at any label.

    With ``by_team``, each team is counted apart, as well as all the agents together. ``names``
    names the behaviours, and those that are one outcome in like situations share a ``topics``.
    In each method, ``member`` numbers each trajectory's sample; those at -1 are only context.
    """

    def __init__(self, log: Log, *, by_team: bool, unlabelled: bool = False) -> None:
        episode = log.episode_codes
        self.teams, self.by_stem = _teams(log, episode)
        self.apart = len(self.teams) if by_team else 0
        company = bool(len(log) > episode.max() + 1)
        teams = not self.teams.empty
        self.features = StepFeatures(log, company=company, teams=teams, unlabelled=unlabelled)
        self.tracks = TrackFeatures(log, company=company) if log.position else None
        if not (self.features.acts or self.features.columns or self.tracks):
            raise ValueError("The log holds no behaviour: read it with action, state or position.")
        self._survey(log, episode)

    def measure(self, batches: Iterable[Sequence[Floats]], target: Integers) -> Measures:
        """From ``count``, each sample's rates and each class's totals; ``target`` numbers those."""
        table = np.empty((len(target), len(self.names)), dtype=np.float32)
        classes = np.arange(target.max() + 1)[:, None]
        totals, done = np.zeros((2, len(classes), len(self.names))), 0
        for sums, counts in batches:
            rows, done = slice(done, done + len(sums)), done + len(sums)
            table[rows], inside = self._rates(sums, counts), (target[rows] == classes) * 1.0
            totals += inside @ sums, inside @ counts
        return Measures(table, *totals)

    def batches(self, log: Log, member: Integers) -> Iterator[Singles]:
        """The rates of a bounded number of samples at a time."""
        return (self._rates(sums, counts) for sums, counts in self.count(log, member))

    def count(self, log: Log, member: Integers) -> Iterator[tuple[Floats, Floats]]:
        """Each behaviour's sum, and the steps or tracks that it covers, for batches of samples."""
        self.features.check(log)
        if self.tracks:
            self.tracks.check(log)
        episode, lengths, team = log.episode_codes, log.lengths, self._team(log)
        in_sample, in_episode = _Index(member), _Index(episode)
        samples, slots = member.max() + 1, self.apart + 1
        size = max(1, BATCH_CELLS // len(self.names))
        for low in progress(range(0, samples, size), "Counting behaviours"):
            high = min(low + size, samples)
            wanted = in_episode[np.unique(episode[in_sample[np.arange(low, high)]])]
            totals = [np.zeros(((high - low) * slots, *shape)) for shape in self._shapes]
            for part, context in _chunks(log, wanted, episode, lengths):
                slot = (member[part] - low) * slots + np.minimum(team[part], self.apart)
                slot[context | (member[part] < low) | (member[part] >= high)] = -1
                steps = Steps(log, part, lengths[part], episode[part], team[part])
                for total, found in zip(totals, self._outcomes(steps, slot), strict=True):
                    _add(total, *found)
            sums, counts = _flatten(totals, self._numeric)
            yield self._by_sample(sums), self._by_sample(counts)

    def _by_sample(self, slots: Floats) -> Floats:
        """A row for each sample: all its agents together, then each team."""
        if not self.apart:
            return slots
        split = slots.reshape(-1, self.apart + 1, slots.shape[1])
        return np.hstack([split.sum(axis=1), split[:, :-1].reshape(len(split), -1)])

    def _rates(self, sums: Floats, counts: Floats) -> Singles:
        """Sums per step, with one more step of the usual, so that a rare situation says little."""
        sums, counts = (each.reshape(len(sums), self.apart + 1, -1) for each in (sums, counts))
        rates = sums + self._prior * self._usual
        rates /= counts + self._prior
        sample, team = np.nonzero(~counts.any(axis=2))
        rates[sample, team] = rates[sample, 0]  # a team that is not there is like everyone
        return np.clip(rates, -LARGEST, LARGEST, out=rates).reshape(len(sums), -1).astype("f4")

    def _outcomes(
        self, steps: Steps, slot: Integers
    ) -> Iterator[tuple[Integers, Discrete, Discrete | Numeric]]:
        """Who, when and what: each outcome over all steps, then by situation; then whole tracks."""
        who, always = np.repeat(slot, steps.lengths), Discrete([""], np.zeros_like(steps.team))
        seen: set[str] = set()
        for what, situations in self.features(steps):
            outcomes = {what.name} if isinstance(what, Numeric) else set(what.levels)
            if outcomes:
                situations = situations if outcomes <= seen else [always, *situations]
                yield from ((who, when, what) for when in situations if when.levels)
                seen |= outcomes
        for name, values in self.tracks(steps).items() if self.tracks else ():
            yield slot, always, Numeric(name, values)

    def _survey(self, log: Log, episode: Integers) -> None:
        """Name each behaviour and find its usual rate, from the openings of some episodes."""
        lengths = np.minimum(log.lengths, 500)
        sizes = np.bincount(episode, lengths)
        order = np.random.default_rng(0).permutation(len(sizes))
        picked = order[: np.searchsorted(np.cumsum(sizes[order]), CHUNK_ROWS) + 1]
        part = np.flatnonzero(np.isin(episode, picked))
        part = part[np.cumsum(lengths[part]) <= 4 * CHUNK_ROWS]
        steps = Steps(log, part, lengths[part], episode[part], self._team(log)[part])
        slot, totals, self._numeric = np.zeros_like(part), [], []
        overall: dict[str, float] = {}
        columns: list[tuple[str, object, float, float]] = []
        for who, when, what in self._outcomes(steps, slot):
            stepwise = who is not slot  # a track's summary needs no smoothing
            if isinstance(what, Discrete):
                outcomes = [f"{SHARE} {level}" for level in what.levels]
            else:
                outcomes = ["mean " * stepwise + what.name]
            self._numeric.append(numeric := isinstance(what, Numeric))
            totals.append(total := np.zeros((1, len(when.levels), len(outcomes) + numeric)))
            _add(total, who, when, what)
            if when.levels == [""]:
                sums, counts = _flatten([total], [numeric])
                overall |= zip(outcomes, sums[0] / np.maximum(counts[0], 1), strict=True)
            topic, prior = (len(totals), 1) if stepwise else (outcomes[0].split(",")[0], 1e-9)
            columns += [
                (outcome + f", when {case}" * bool(case), topic, overall[outcome], prior)
                for case in when.levels
                for outcome in outcomes
            ]
        names, topics, means, priors = zip(*columns, strict=True)
        self._shapes = [total.shape[1:] for total in totals]
        sums, counts = _flatten(totals, self._numeric)
        self._usual, self._prior = (sums + means) / (counts + 1), np.array(priors)
        seat = "" if self.by_stem else f"{log.agent} "
        prefixes = [""] + [f"{seat}{team}: " for team in self.teams[: self.apart]]
        self.names = [prefix + name for prefix in prefixes for name in names]
        self.topics = np.tile(pd.factorize(np.array(topics, dtype=object))[0], len(prefixes))

    def _team(self, log: Log) -> Integers:
        if log.agent is None or self.teams.empty:
            return np.full(len(log), len(self.teams))
        agents = log.labels[log.agent]
        return look_up(_stems(agents) if self.by_stem else agents, self.teams)


class _Index:
    """Finds the places that hold given numbers, in time proportional to what it finds."""

    def __init__(self, numbers: Integers) -> None:
        self.order = np.argsort(numbers, kind="stable")
        self.bounds = np.cumsum(np.bincount(numbers + 1))

    def __getitem__(self, wanted: Integers) -> Integers:
        starts = self.bounds[wanted]
        return self.order[ranges(starts, self.bounds[wanted + 1] - starts)]


def _add(totals: Floats, who: Integers, when: Discrete, what: Discrete | Numeric) -> None:
    situation: Any = when.codes.view(np.uint16)  # numba indexes twice as fast with no sign to test
    if isinstance(what, Numeric):
        add_numbers(totals, who, situation, what.values)
    else:
        count_outcomes(totals, who, situation, what.codes.view(np.uint16))


def _flatten(totals: list[Floats], numeric: list[bool]) -> tuple[Floats, Floats]:
    """The sum and the count behind each behaviour, a row for each slot."""
    pairs = list(zip(totals, numeric, strict=True))
    sums = [total[..., 0] if one else total.reshape(len(total), -1) for total, one in pairs]
    counts = [total[..., 1] if one else np.einsum("...i->...", total) for total, one in pairs]
    widths = np.concatenate([[1 if one else t.shape[2]] * t.shape[1] for t, one in pairs])
    return np.hstack(sums), np.hstack(counts).repeat(widths, axis=1)


def _chunks(
    log: Log, trajectories: Integers, episode: Integers, lengths: Integers
) -> Iterator[tuple[Integers, Booleans]]:
    """Runs of whole episodes from trajectories in episode order, and which are only context.

    A long recording is cut into stretches of time, each with everyone who overlaps it.
    """
    begins = np.flatnonzero(np.diff(episode[trajectories], prepend=-1))
    block = (np.cumsum(lengths[trajectories]) - lengths[trajectories])[begins] // CHUNK_ROWS
    for run in np.split(trajectories, begins[1:][np.diff(block) > 0]):
        start, end = spans(log, run)
        stay = max(np.average(end - start, weights=lengths[run]), 1e-9)
        count = min(lengths[run].sum() // (4 * CHUNK_ROWS), np.ptp(start) // (4 * stay))
        stretch = np.argsort(np.argsort(start)) * max(int(count), 1) // len(run)
        for own in (stretch == each for each in np.unique(stretch)):
            near = (end >= start[own].min() - stay) & (start <= end[own].max())
            yield run[near], ~own[near]


def _stems(agents: pd.Series) -> pd.Series:
    codes, names = pd.factorize(agents)
    stems = pd.Categorical(names.astype(str).str.replace(r"[\s_-]*\d+$", "", regex=True))
    return pd.Series(stems.take(codes))


def _teams(log: Log, episode: Integers) -> tuple[pd.Index, bool]:
    """The teams (ally_0 and ally_1 are "ally"), or else the seats, that nearly every episode has.

    A name that comes and goes is somebody's identity, not a role, and is never used.
    """
    if log.agent is not None:
        rows = episode % (episode.max() // 2_000 + 1) == 0
        agents, episode = log.labels[log.agent][rows], episode[rows]
        for by_stem, names in ((True, _stems(agents)), (False, agents)):
            seen = pd.DataFrame({"name": np.asarray(names), "episode": episode}).drop_duplicates()
            share = seen["name"].value_counts() / seen["episode"].nunique()
            regular = sorted(share.index[share >= 0.9], key=str)
            if 2 <= len(regular) <= MAX_TEAMS:
                return pd.Index(regular, dtype=object), by_stem
    return pd.Index([], dtype=object), False
