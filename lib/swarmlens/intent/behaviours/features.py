"""The features of steps: which outcomes to count, and in which situations."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swarmlens.arrays import Floats, Integers
from swarmlens.binning import Bins
from swarmlens.intent.behaviours.steps import Steps
from swarmlens.intent.behaviours.variables import Discrete, Numeric, binned, categorised, commonest
from swarmlens.trajectories.log import UNKNOWN, Log
from swarmlens.trajectories.spelling import numbers

MAX_COLUMNS = 2_000
_PHASE_STARTS = np.array([1.0, 2, 3, 5, 8, 12, 17, 27, 52, 102, 402])
_PHASES = Bins(_PHASE_STARTS, np.append(_PHASE_STARTS[1:] - 1, np.inf))
Features = Iterator[tuple[Discrete | Numeric, list[Discrete]]]  # outcomes, and their situations


class StepFeatures:
    """The features that suit logs like this one. No label, key or clock time plays a part.

    With no label to pick out what matters, ``unlabelled`` spells out replies to the last step, and
    leaves out tallies of a rare action, which would set those who never took it apart.
    """

    def __init__(self, log: Log, *, company: bool, teams: bool, unlabelled: bool) -> None:
        barred = {*log.labels, log.time, *log.position}
        self.columns = sorted((name for name in log.state if name not in barred), key=str)
        if len(self.columns) > MAX_COLUMNS:
            raise ValueError(
                f"The log has {len(self.columns):,} state columns, over the limit of "
                f"{MAX_COLUMNS:,}: name fewer in state=[...]."
            )
        self.company, self.acts = company, log.action is not None
        self.replies = unlabelled and len(self.columns) <= 20
        self.whom = ["its team-mates", "the other teams"] if teams else ["the others"] * company
        size = len(log.steps)
        rows = np.sort(np.random.default_rng(0).choice(size, min(size, 50_000), replace=False))
        inner = rows[log.starts[np.searchsorted(log.starts, rows + 1)] != rows + 1]
        if unlabelled and self.acts and not log.continuous:
            self.columns = [name for name in self.columns if not _is_tally(log, name, inner)]
        self._learn_columns(log, rows, inner)
        if self.acts:
            taken = _known(log.steps[log.action].take(rows))
            self.actions, amounts = commonest(taken, 256), numbers(taken)
            # Actions that are numbers may be quantities, such as bids.
            self.graded = len(self.actions) > 4 and np.isfinite(amounts).mean() > 0.5
            many = self.graded and len(self.actions) > 32
            self.action_bins = Bins.learn(amounts, 8) if many else None
            self.fine_bins = Bins.learn(amounts, 24) if many and log.continuous else None
            self.places = {
                name: Bins.learn(numbers(log.steps[name].take(rows)), 12)
                for name in sorted(log.position)
            }

    def _learn_columns(self, log: Log, rows: Integers, inner: Integers) -> None:
        self.values: dict[str, pd.Index] = {}
        self.bins: dict[str, tuple[Bins, Bins, Bins]] = {}  # fine, coarse, and of changes
        levels = int(np.clip(160 // max(len(self.columns), 1), 8, 64))
        for name in self.columns:
            column = log.steps[name]
            if pd.api.types.is_numeric_dtype(column):
                values = numbers(column.take(rows))
                change = numbers(column.take(inner + 1)) - numbers(column.take(inner))
                fine = _bins(values, min(levels, 12), few=levels)
                self.bins[name] = fine, _bins(values, 4, few=8), Bins.learn(change, 7)
            else:
                self.values[name] = commonest(column.take(rows), levels)

    def check(self, log: Log) -> None:
        """Refuse a log that lacks a column which these features need."""
        if self.acts and log.action is None:
            raise ValueError("The classifier was fitted to actions: read the log with action=...")
        for name in self.columns:
            if name not in log.state:
                raise ValueError(
                    f"The log lacks the state column {name!r}, which the classifier was fitted "
                    "to: add it to state=[...] when reading the log."
                )
            if name in self.bins and not pd.api.types.is_numeric_dtype(log.steps[name]):
                raise ValueError(
                    f"State column {name!r} held numbers when the classifier was fitted, but holds "
                    "text here: make it numeric."
                )

    def __call__(self, steps: Steps) -> Features:
        """Each outcome to count in these steps, with the situations to split it by."""
        phase = binned("its step number", steps.number + 1.0, _PHASES)
        action = repeat = Discrete([], np.zeros_like(steps.team))  # without actions: no levels
        if self.acts:
            every, action, repeat = self.taken(steps)
            yield every, []
            if self.graded:
                amounts = numbers(_known(steps[str(steps.log.action)]))
                yield Numeric("action", amounts), [phase, steps.earlier(action, "its last ")]
            yield from _of_actions(action, repeat, phase, steps, company=self.company)
            action = action.first(12)
            for name, bins in self.places.items():
                yield action, [binned(name, numbers(steps[name]), bins)]
        yield from self._of_states(action, repeat, phase, steps)

    def taken(self, steps: Steps) -> tuple[Discrete, Discrete, Discrete]:
        """The action in full and in fewer levels, and whether it repeats the last."""
        taken = _known(steps[str(steps.log.action)])
        if self.fine_bins:
            every = binned("action", numbers(taken), self.fine_bins)
        else:
            every = categorised("action", taken, self.actions)
        action, exact = every.first(32), pd.factorize(taken)[0]
        if self.action_bins:
            action = binned("action", numbers(taken), self.action_bins)
        last = steps.before(exact, -1)
        return every, action, _same("it repeats its action", "it changes action", exact, last)

    def _of_states(
        self, action: Discrete, repeat: Discrete, phase: Discrete, steps: Steps
    ) -> Features:
        """Each state column, the action given it, and the same for pairs of a few columns."""
        ending = Discrete(["it is the last step"], steps.after(np.zeros_like(steps.team), 1))
        coarse, few = [], len(self.columns) <= 4
        for name in self.columns:
            if name in self.bins:
                values, (fine, rough, changes) = numbers(steps[name]), self.bins[name]
                state, change = binned(name, values, fine), steps.after(values, np.nan) - values
                yield binned(f"the change in {name}", change, changes), []
                yield state, []
                yield Numeric(name, values), [phase, action, ending]
                yield from _of_movement(name, change, state, action, steps, self.replies and few)
                yield from _of_distances(name, values, change, steps, phase, self.whom)
                coarse += [binned(name, values, rough)] if few else []
            else:
                state = categorised(name, steps[name], self.values[name])
                yield state, []
                yield state.first(12), [steps.earlier(state.first(12), "the last "), phase]
                coarse += [state.first(8)] if few else []
            # A gap is something to react to, but is not itself behaviour.
            yield action, [Discrete([*state.levels, f"{name} is missing"], state.codes)]
            before = steps.earlier(state, "the last ")
            yield repeat, [state, before]
            if self.replies and (few or name in self.values) and len(state.levels) <= 6:
                yield action, [before, *_with_last_action(action, steps, state, before)]
        for first, second in combinations(coarse, 2):
            yield first & second, []
            yield action, [first & second]


def _known(actions: pd.Series) -> pd.Series:
    """An action that was not recorded is a gap, and not one more thing that an agent can do."""
    marked = actions.dtype == "category" and UNKNOWN in actions.cat.categories
    return actions.cat.remove_categories(UNKNOWN) if marked else actions


def _is_tally(log: Log, name: str, rows: Integers) -> bool:
    """Whether a column seldom changes after these rows, and the action alone says by how much."""
    change = numbers(log.steps[name].take(rows + 1)) - numbers(log.steps[name].take(rows))
    return 0 < 3 * int(np.count_nonzero(change)) < len(rows) and any(
        pd.Series(change).groupby(log.action_codes[at]).std().max() < 1e-9
        for at in (rows, rows + 1)
    )


def _bins(values: Floats, count: int, *, few: int) -> Bins:
    """``count`` ranges, or one for each value if there are at most ``few`` and they recur."""
    distinct = len(np.unique(values[~np.isnan(values)]))
    return Bins.learn(values, max(distinct, 1) if distinct <= min(few, len(values) // 4) else count)


def _of_actions(
    action: Discrete, repeat: Discrete, phase: Discrete, steps: Steps, *, company: bool
) -> Features:
    """The action, given what the agent and the others did before."""
    own, count = action.codes, len(action.levels)
    last, few = steps.earlier(action, "its last "), count <= 8
    history = [phase, last] + [last & steps.earlier(action, "the previous ", 2)] * few
    triggers = [phase, last, steps.earlier(repeat, "a step ago ")]
    if company:
        now, before = steps.others(own, count)
        theirs = Discrete([f"the others' last {text}" for text in action.levels], before)
        history += [theirs, Discrete([f"the others' {text}" for text in action.levels], now)]
        history += [last & theirs] * few
        agreed = _same(
            "it last acted like the others", "it last differed", last.codes, before, count
        )
        triggers += [theirs, agreed]
        yield (
            _same("it copies the others' last action", "it does not copy", own, before, count),
            [agreed],
        )
        yield (
            _same("it acts like the others", "it differs from the others", own, now, count),
            [phase],
        )
    yield action, history
    yield repeat, triggers
    for lag in (2, 3, 4):
        then = steps.earlier(action, "", lag).codes
        yield (
            _same(
                f"it acts as {lag} steps ago", f"it acts unlike {lag} steps ago", own, then, count
            ),
            [],
        )


def _of_movement(
    name: str, change: Floats, state: Discrete, action: Discrete, steps: Steps, replies: bool
) -> Features:
    """How a numeric column moves, and what the agent does about it."""
    codes = np.int16(3) * np.isnan(change) + (change >= 0) + (change > 0)
    way = Discrete([f"{name} {verb}" for verb in ("falls", "holds", "rises")], codes)
    came = steps.earlier(way, "a step ago ")
    yield Numeric(f"change in {name}", change), [action]
    yield Numeric(f"size of the change in {name}", np.abs(change)), []
    yield way, [state, came]
    yield action, [came, *(_with_last_action(action, steps, came) if replies else ())]


def _with_last_action(action: Discrete, steps: Steps, *cues: Discrete) -> list[Discrete]:
    """The situations of rules such as "win, stay; lose, shift", if there are few actions."""
    return [steps.earlier(action, "its last ") & cue for cue in cues if len(action.levels) <= 8]


def _of_distances(
    name: str, values: Floats, change: Floats, steps: Steps, phase: Discrete, whom: list[str]
) -> Features:
    """A numeric column relative to the other agents, wherever they all are."""
    if whom:
        for those, offset in zip(whom, steps.offsets(values), strict=False):
            yield Numeric(f"distance in {name} from {those}", np.abs(offset)), [phase]
            yield Numeric(f"movement in {name} towards {those}", -np.sign(offset) * change), []


def _same(yes: str, no: str, first: NDArray[Any], second: NDArray[Any], none: int = -1) -> Discrete:
    codes = (first != second).astype(np.int16)
    codes[(first == none) | (second == none)] = 2
    return Discrete([yes, no], codes)
