"""The log: what each agent saw and did, step by step."""

from __future__ import annotations

import os
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from swarmlens.arrays import Booleans, Integers, ranges
from swarmlens.checks import listed
from swarmlens.policy.origin import ORIGIN, Origin
from swarmlens.policy.spaces import Interface
from swarmlens.results import Result
from swarmlens.trajectories import storage

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ROLES = ("episode", "agent", "time", "action", "state", "position", "geographic")
ENVIRONMENT = ("mask", "env_id", "interfaces")
UNKNOWN = "(unknown)"
Names = str | Sequence[str] | None


def as_names(names: Names) -> tuple[str, ...]:
    """No name, one name or several, as a tuple."""
    if names is None:
        return ()
    return tuple(names) if pd.api.types.is_list_like(names) else (names,)  # type: ignore[return-value]


def free_name(name: str, taken: Container[str]) -> str:
    """The name, with underscores added until it is not taken."""
    while name in taken:
        name += "_"
    return name


def is_continuous(action: pd.Series | pd.Index) -> bool:
    """Whether the actions are amounts: numbers, not all of them whole."""
    return action.dtype.kind == "f" and bool((np.floor(action) < action).any())


def mark_unknown(action: pd.Series, starts: Integers) -> pd.Categorical:
    """An empty action is a final state on a trajectory's last row, and unknown anywhere else."""
    actions = pd.Categorical(action).copy()
    names = actions.categories
    if names.dtype.kind == "f" and ((names % 1 == 0) & (abs(names) < 2**53)).all():
        actions = actions.rename_categories(names.astype(np.int64))  # gaps had made them floats
    unknown = actions.codes < 0
    unknown[starts[1:] - 1] = False
    if unknown.any():
        if UNKNOWN not in names:
            actions = actions.add_categories(UNKNOWN)
        actions[unknown] = UNKNOWN
    return actions


@dataclass(frozen=True, eq=False, repr=False)
class Log(Result):
    """Trajectories, each of one agent in one episode.

    ``steps`` has a row per agent per step, by trajectory and then time. ``labels`` has a row per
    trajectory: its episode and agent columns, then its labels. Trajectory ``i`` is the rows
    ``starts[i]:starts[i + 1]`` of ``steps``. The other fields name the columns in each role.
    ``position`` names the coordinates, which are longitude and latitude if ``geographic``.

    A recorded log also knows its environment: ``env_id``, the spaces and names of each agent's seat
    in ``interfaces``, and in the column ``mask`` the actions that each step allowed.
    """

    steps: pd.DataFrame
    labels: pd.DataFrame
    starts: Integers
    episode: tuple[str, ...]
    agent: str | None
    time: str | None
    action: str | None
    state: tuple[str, ...]
    position: tuple[str, ...] = ()
    geographic: bool = False
    mask: str | None = None
    env_id: str | None = None
    interfaces: Mapping[str, Interface] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if len(self.starts) != len(self.labels) + 1 or self.starts[-1] != len(self.steps):
            raise ValueError("starts must hold each trajectory's first row, then the row count.")

    @classmethod
    def from_sorted(
        cls,
        steps: pd.DataFrame,
        labels: pd.DataFrame,
        lengths: ArrayLike,
        *,
        episode: Names,
        action: str | None = None,
        state: Names = None,
        agent: str | None = None,
        time: str | None = None,
        position: Names = None,
        geographic: bool = False,
        **environment: Any,
    ) -> Log:
        """Wrap rows that are already in order, unchecked; ``lengths`` is rows per trajectory."""
        lengths = np.asarray(lengths, dtype=np.int64)
        steps, labels = steps.reset_index(drop=True), labels.reset_index(drop=True)
        for key in as_names(episode) + as_names(agent):
            if key not in steps:
                steps[key] = labels[key].array.repeat(lengths)
        if time is not None and time not in steps:
            steps[time] = ranges(0, lengths).astype(np.int32)
        if action is not None and (taken := steps[action]).dtype != "category":
            steps[action] = taken if is_continuous(taken) else taken.astype("category")
        starts = np.concatenate([[0], np.cumsum(lengths)])
        roles = as_names(episode), agent, time, action, as_names(state), as_names(position)
        return cls(steps, labels, starts, *roles, geographic, **environment)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def sentence(self) -> str:
        """What the log holds, and anything in it that may be a slip."""
        summary = {
            "Episodes": f"{len(np.unique(self.episode_codes)):,}",
            "Trajectories": f"{len(self):,}",
            "Steps": f"{len(self.steps):,}",
            "State columns": len(self.state),
            "Position": listed(self.position),
            "Actions": "continuous" if self.continuous else len(self.actions),
            "Unknown actions": self.unknown_actions,
            "Kept apart, though spelt almost alike": "; ".join(
                " and ".join(map(repr, spellings)) for spellings in self.case_variants[:10]
            ),
        }
        return " ".join(f"{name}: {value}." for name, value in summary.items() if value)

    def table(self) -> pd.DataFrame:
        """The labels, and the number of steps in each trajectory."""
        return self.labels.assign(**{free_name("steps", self.labels): self.lengths})

    def plot(self, by: str | None = None, *, ax: Axes | None = None) -> Figure:
        """Draw the tracks, coloured by the label ``by``."""
        from swarmlens.plots.tracks import plot_tracks

        check_log(self)
        if not self.position:
            raise ValueError("The log has no coordinates: read it with position=('x', 'y').")
        classes = None if by is None else label_column(self, by, "by")
        points = self.steps[list(self.position)]
        return plot_tracks(points, self.starts, classes, geographic=self.geographic, ax=ax)

    @property
    def states(self) -> pd.DataFrame:
        """The state columns, ready for the model that played."""
        states = self.steps[list(self.state)]
        if self.interfaces:
            states.attrs[ORIGIN] = Origin("the states of a recorded log")
            states.attrs[ORIGIN].log = self
        return states

    @property
    def interface(self) -> Interface | None:
        """The spaces and names that the agents share, or None if the log was not recorded."""
        first = next(iter(self.interfaces.values()), None)
        if any(other is not first and other != first for other in self.interfaces.values()):
            raise ValueError(
                f"The agents {listed(self.interfaces)} see or do unlike things: take one kind at a "
                f"time, with log.select(log.labels[{self.agent!r}] == ...)."
            )
        return first

    @cached_property
    def masks(self) -> Booleans | None:
        """For each row, which actions the game allowed; None if it never said."""
        if self.mask is None or self.steps[self.mask].isna().all():
            return None
        rows, words = self.steps[self.mask].factorize()
        flags = np.array([[digit == "1" for digit in word] for word in words])
        return np.vstack([flags, np.ones_like(flags[0])])[rows]  # a gap bars nothing

    @property
    def played(self) -> list[Any]:
        """Each row's action as the environment took it, or None for a final state.

        With the label ``seed`` for ``env.reset``, these play an episode again.
        """
        space = None if self.interface is None else self.interface.actions
        if space is None or not space.shape:
            return list(np.array([*self.actions.tolist(), None], object)[self.action_codes])
        parts = self.steps[[f"{self.action}_{i}" for i in range(np.prod(space.shape))]]
        actions = parts.fillna(0).to_numpy(space.dtype).reshape(-1, *space.shape)
        return [
            a if code >= 0 else None for a, code in zip(actions, self.action_codes, strict=True)
        ]

    @property
    def continuous(self) -> bool:
        """Whether the action column holds amounts, as floats, rather than categories."""
        return self.action is not None and self.steps[self.action].dtype.kind == "f"

    @property
    def actions(self) -> pd.Index:
        """The distinct actions, in the order that ``action_codes`` counts them."""
        return self._taken.categories

    @property
    def action_codes(self) -> NDArray[np.signedinteger[Any]]:
        """Each row's place in ``actions``, or -1 for a final state or a log with no action."""
        return self._taken.codes

    @property
    def unknown_actions(self) -> int:
        """How many actions were left empty before the end of their trajectory."""
        return int((self._taken == UNKNOWN).sum())

    @property
    def case_variants(self) -> list[tuple[str, ...]]:
        """Each agent, action or label that has several spellings, such as ("ANNA", "Anna.")."""
        labels = self.labels.drop(columns=list(self.episode))
        found = []
        for column in [*(labels[name] for name in labels), self._taken]:
            spellings: dict[str, list[str]] = {}
            for value in column.unique().tolist():
                if isinstance(value, str):
                    bare = normalize("NFKC", value).casefold().rstrip(".,;: ").lstrip()
                    spellings.setdefault(bare or value, []).append(value)
            found += [tuple(sorted(alike)) for alike in spellings.values() if len(alike) > 1]
        return found

    @cached_property
    def _taken(self) -> pd.Categorical:
        if self.action is None:
            return pd.Categorical.from_codes(np.full(len(self.steps), -1, np.int8), pd.Index([]))
        column = self.steps[self.action]
        return mark_unknown(column, self.starts) if self.continuous else pd.Categorical(column)

    @property
    def lengths(self) -> Integers:
        """The number of rows in each trajectory."""
        return np.diff(self.starts)

    @property
    def trajectory(self) -> Integers:
        """Each row's trajectory: its row in ``labels``."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def step_numbers(self) -> Integers:
        """Each row's place in its trajectory, from 0."""
        return ranges(0, self.lengths)

    @property
    def episode_codes(self) -> Integers:
        """Each trajectory's episode, numbered from 0 in order of appearance."""
        groups = self.labels.groupby(list(self.episode), sort=False, observed=True)
        return groups.ngroup().to_numpy(dtype=np.int64)

    def select(self, which: ArrayLike) -> Log:
        """The trajectories picked by a mask over ``labels``, or by their row numbers."""
        picked = self.places(which, "which")
        lengths = self.lengths[picked]
        return self._take(ranges(self.starts[picked], lengths), picked, lengths)

    def places(self, which: ArrayLike, name: str) -> Integers:
        """The rows of ``labels`` that the argument ``name`` picks."""
        if isinstance(which, pd.Series) and which.dtype.kind == "b":
            by_index = self._has_keys(which) or set(which.index) == set(self.labels.index)
            which = self._by_row(which) if by_index else which
        which = np.atleast_1d(which)
        try:
            return np.asarray(np.arange(len(self))[which if which.size else slice(0)])
        except IndexError:
            raise ValueError(
                f"{name} must be a mask over the {len(self):,} rows of labels, or their numbers."
            ) from None

    def head(self, steps: int) -> Log:
        """The first ``steps`` rows of each trajectory."""
        return self._keep(self.step_numbers < steps)

    def window(self, start: Any, stop: Any) -> Log:
        """The rows with ``start <= time < stop``; a trajectory that has none is left out."""
        clock = self.step_numbers if self.time is None else self.steps[self.time]
        return self._keep(np.asarray((clock >= start) & (clock < stop)))

    def with_labels(self, **labels: Any) -> Log:
        """The same log with more labels: each one value, or one value per trajectory.

        A Series is matched by its index, which holds columns of ``labels`` or their row numbers.
        """
        found = {k: self._by_row(v) if isinstance(v, pd.Series) else v for k, v in labels.items()}
        return replace(self, labels=self.labels.assign(**found))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one Parquet file, which ``read_trajectories(path)`` opens as it was."""
        roles = {role: getattr(self, role) for role in ROLES + ENVIRONMENT}
        storage.save(self.steps, self.labels, self.trajectory, roles, Path(path))

    def _has_keys(self, values: pd.Series) -> bool:
        return all(name in self.labels for name in values.index.names)

    def _by_row(self, values: pd.Series) -> pd.Series:
        """A value for each row of ``labels``."""
        if self._has_keys(values) and values.index.is_unique:
            keys = self.labels.set_index(values.index.names).index
            return values.reindex(keys).set_axis(self.labels.index)
        if self._has_keys(values) or not values.index.isin(self.labels.index).all():
            raise ValueError(
                f"The index of {values.name!r} does not match the rows of labels: if the values "
                "are in their order, pass .to_numpy()."
            )
        return values.reindex(self.labels.index)

    def _keep(self, rows: Booleans) -> Log:
        """These rows alone. A trajectory that loses its last is truncated, not terminated."""
        labels, cut = self.labels.copy(), ~rows[self.starts[1:] - 1]
        for name, value in ("terminated", False), ("truncated", True):
            if name in labels and labels[name].isin([True, False]).all():
                labels[name] = np.where(cut, value, labels[name].astype(bool))
        counts = np.bincount(self.trajectory[rows], minlength=len(self))
        kept = np.flatnonzero(rows), np.flatnonzero(counts), counts[counts > 0]
        return replace(self, labels=labels)._take(*kept)

    def _take(self, rows: Integers, trajectories: Integers, lengths: Integers) -> Log:
        labels, interfaces, state = self.labels.take(trajectories), self.interfaces, self.state
        if interfaces and self.agent is not None and len(labels):  # drop what only others saw
            interfaces = {str(a): interfaces[str(a)] for a in labels[self.agent].unique()}
            state = tuple(dict.fromkeys(name for i in interfaces.values() for name in i.features))
        steps = self.steps.drop(columns=list(set(self.state) - set(state))).take(rows)
        return replace(
            self,
            steps=steps.reset_index(drop=True),
            labels=labels.reset_index(drop=True),
            starts=np.concatenate([[0], np.cumsum(lengths)]),
            state=state,
            interfaces=interfaces,
        )


def check_log(log: object) -> None:
    """Refuse anything but a log that has steps."""
    if not isinstance(log, Log):
        raise ValueError(f"log is a {type(log).__name__}: make it a log with read_trajectories.")
    if not len(log):
        raise ValueError("log is empty: give at least one trajectory.")


def first_step(log: Log) -> int:
    """How many steps of a recorded trajectory came before its first row, as after a window."""
    return int(log.steps[log.time].iloc[0]) if log.interfaces and log.agent is None else 0


def label_column(log: Log, name: str, argument: str = "label") -> pd.Series:
    """The column of ``log.labels`` that an argument names."""
    check_log(log)
    if pd.api.types.is_list_like(name) or name not in log.labels:
        raise ValueError(
            f"{argument} {name!r} is not a column of log.labels, which has {list(log.labels)}: "
            "name one of those, or add it with labels=[...] when reading the log."
        )
    return log.labels[name]
