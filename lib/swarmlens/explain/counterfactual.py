"""The smallest change of state that makes a model decide otherwise."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from swarmlens.arrays import Booleans, Integers, Reals
from swarmlens.checks import listed
from swarmlens.explain.samplers import BackgroundStats
from swarmlens.policy import BATCH_VALUES, Forward, Policy, as_policy
from swarmlens.policy.groups import GroupSpec, selected
from swarmlens.policy.schema import tabulate
from swarmlens.results import Result, apart

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ROWS = 20_000  # background rows searched, evenly spaced
FINE, COARSE = 512, 8  # values tried for a feature alone, and in combination
BEAM, DEPTH = 4, 12
Margin = Callable[[np.ndarray], np.ndarray]  # positive exactly where the wanted decision is taken


@dataclass(frozen=True, eq=False, repr=False)
class Counterfactual(Result):
    """A nearby state with another decision. If none was `found`, it is the state as it was."""

    state: Any  # one row, in the background's form
    changes: pd.DataFrame  # a row for each changed column: "from" and "to"
    original: Any  # the action, or a tuple of its parts
    action: Any
    sizes: pd.Series  # of the changes, in background standard deviations
    names: dict[Any, Any]  # what to call each action
    noun: str = "action"

    @property
    def found(self) -> bool:
        """Whether the search changed the decision."""
        return len(self.changes) > 0

    @property
    def distance(self) -> float:
        """The sum of the sizes of the changes."""
        return float(self.sizes.abs().sum())

    @property
    def sentence(self) -> str:
        """The changes and what they would do, in words."""
        actions = (self.original, self.action)
        before, after = (
            repr(self.names[a]) if a in self.names else apart(a, *actions, digits=3)
            for a in actions
        )
        if not self.found:
            return f"No change was found that gives the wanted {self.noun} instead of {before}."
        parts = [
            f"{name} were {apart(new, old)} instead of {apart(old, new)}"
            for name, old, new in self.changes.itertuples()
        ]
        return f"If {' and '.join(parts)}, the {self.noun} would be {after}, not {before}."

    def table(self) -> pd.DataFrame:
        """The changes, with the size of each."""
        return self.changes.assign(**{"standard deviations": self.sizes})

    def plot(self, *, ax: Axes | None = None) -> Figure:
        """A bar for the size of each change."""
        from swarmlens.plots.charts import bars

        show, changes = partial(apart, digits=3), self.changes.itertuples()
        labels = [f"{name}: {show(old, new)} → {show(new, old)}" for name, old, new in changes]
        sizes = self.sizes.set_axis(labels) if self.found else pd.Series({"none found": 0.0})
        return bars(sizes, "change, in standard deviations", ax=ax)


def counterfactual(
    model: Any,
    state: Any,
    background: Any,
    *,
    action: Any = None,
    features: Sequence[Hashable] | None = None,
    groups: GroupSpec | None = None,
    action_names: Sequence[str] | None = None,
    output: str | None = None,
    dimension: int | None = None,
    mask: Forward | None = None,
) -> Counterfactual:
    """Search for the fewest features, then the least distance, that change a decision.

    Args:
        model: Anything that :class:`Explainer` takes.
        state: The state to change.
        background: Real states. Every new value is one that its column takes here.
        action: The decision wanted; by default, any other. For a continuous action or a value,
            the amount to reach; by default, any that is a background standard deviation away.
        features: The columns or groups that may change; all by default.
        groups: {name: columns} that change together, to the values of one real state.
        action_names: A name for each action, for printing and for `action`.
        output: As for :class:`Explainer`.
        dimension: Which part of the action is to change; any by default.
        mask: A function from a batch of states to the actions that are allowed in each.
    """
    schema, rows = tabulate(background, "background")
    start, rows = schema.encode(state), rows[:: -(-len(rows) // ROWS)]
    if len(start) != 1:
        raise ValueError(f"state must be one state, not {len(start)}; pass one row")
    policy = as_policy(
        model,
        schema,
        rows,
        output=output,
        dimension=dimension,
        mask=mask,
        action_names=action_names,
    )
    allowed = policy.masks(state)
    if policy.continuous:
        margin = _amount_margin(policy, start, action, rows)
    else:
        margin = _choice_margin(policy, start, action, allowed)
    members = list(selected(schema.names, groups, features).values())
    search = _Search(margin, start[0], rows, members, schema.coded)
    best = search.run()
    moved = search.moved(best)
    values = {"from": schema.values(start[0])[moved], "to": schema.values(best)[moved]}
    return Counterfactual(
        schema.decode(best[None]),
        pd.DataFrame(values, schema.names[moved]),
        policy.action_of(policy.decide(start, allowed)[0]),
        policy.action_of(policy.decide(best[None], allowed)[0]),
        pd.Series(search.sizes(best)[moved], schema.names[moved]),
        policy.names if len(policy.parts) == 1 and not policy.continuous else {},
        "value" if policy.output == "value" else "action",
    )


def _choice_margin(policy: Policy, start: np.ndarray, action: Any, allowed: Any) -> Margin:
    """By how much the best wanted action leads the others, in log-odds or Q-value."""
    names, parts = policy.names, policy.parts
    taken = policy.columns(policy.decide(start, allowed)[0])
    others = [name for column, name in enumerate(names) if column not in taken]
    action = next((key for key, name in names.items() if name == action), action)
    if action is not None and action not in others:
        known = listed(names[other] for other in others)
        raise ValueError(
            f"action must be one not chosen ({known}), not {names.get(action, action)!r}"
        )
    wanted = np.array([name in (others if action is None else [action]) for name in names])

    def lead(scores: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        gap = np.abs(scores[:, wanted].max(axis=1) - scores[:, ~wanted].max(axis=1)) + 1e-12
        return np.where(wanted[scores.argmax(axis=1)], gap, -gap)

    def margin(states: np.ndarray) -> np.ndarray:
        scores = np.maximum(policy.preferences(states, allowed), -1e300)
        return np.max([lead(scores[:, p], wanted[p]) for p in parts if wanted[p].any()], axis=0)

    return margin


def _amount_margin(policy: Policy, start: np.ndarray, goal: Any, rows: np.ndarray) -> Margin:
    """By how much the output has passed the goal or, with none, has moved more than is usual."""
    now = policy(start)[0]
    if goal is None:
        spread = np.maximum(policy(rows).std(axis=0), 1e-12)
        return lambda states: (np.abs(policy(states) - now) / spread).max(axis=1) - 1
    if len(now) > 1 or not isinstance(goal, int | float | np.number) or goal == now[0]:
        raise ValueError(
            f"action must be an amount other than the present {now}, for one dimension= of it"
        )
    return lambda states: np.sign(goal - now[0]) * (policy(states)[:, 0] - goal) + 1e-12


class _Search:
    """Try each feature alone. Failing that, build changes up, and also pare real states down."""

    def __init__(
        self, margin: Margin, state: Reals, rows: Reals, members: list[Integers], coded: Booleans
    ) -> None:
        self.margin, self.state, self.rows, self.members = margin, state, rows, members
        scale = BackgroundStats(rows).scale
        self.scale = np.where(coded | (scale == 0), np.nan, scale)
        self.options = [_distinct(rows[:, columns]) for columns in members]

    def run(self) -> np.ndarray:
        singles = [self.nearest(self.state, u) for u in range(len(self.members))]
        found = [single for single in singles if single is not None]
        found = found or [self.shrink(start) for start in self.build_up() + self.real_states()]
        return min(found, key=lambda s: (len(self.used(s)), self.distance(s)), default=self.state)

    def moved(self, states: np.ndarray) -> np.ndarray:
        return np.asarray((states != self.state) & ~(np.isnan(states) & np.isnan(self.state)))

    def used(self, state: np.ndarray) -> list[int]:
        moved = self.moved(state)
        return [u for u, columns in enumerate(self.members) if moved[columns].any()]

    def sizes(self, states: np.ndarray) -> np.ndarray:
        """A change that has no size, such as to another category, counts 1."""
        sizes = (states - self.state) / self.scale
        return np.where(np.isfinite(sizes), sizes, self.moved(states))

    def distance(self, states: np.ndarray) -> np.ndarray:
        return np.asarray(np.abs(self.sizes(states)).sum(axis=-1))

    def variants(self, base: np.ndarray, u: int, values: np.ndarray) -> np.ndarray:
        states = np.tile(base, (len(values), 1))
        states[:, self.members[u]] = values
        return states

    def nearest(self, base: np.ndarray, u: int) -> np.ndarray | None:
        """`base` with feature u as near to the state's as the wanted decision allows."""
        options, best = self.options[u], None
        while len(options):
            picks = _spaced(len(options), FINE)
            tried = self.variants(base, u, options[picks])
            cost = np.where(self.margin(tried) > 0, self.distance(tried), np.inf)
            if np.isinf(cost.min()):
                break
            at = int(cost.argmin())
            best = tried[at]
            if len(picks) == len(options):
                break
            # Look again among the values that were skipped on either side.
            options = options[picks[max(at - 1, 0)] : picks[min(at + 1, len(picks) - 1)] + 1]
        return best

    def build_up(self) -> list[np.ndarray]:
        """Beam search: keep adding the changes that most favour the wanted decision."""
        coarse = [options[_spaced(len(options), COARSE)] for options in self.options]
        step = max(1, BATCH_VALUES // (BEAM * COARSE * len(self.state)))
        beam = self.state[None]
        for _ in range(DEPTH):
            last = beam
            for at in range(0, len(coarse), step):
                part = list(enumerate(coarse[at : at + step], at))
                tried = np.vstack([beam, *(self.variants(b, *new) for b in last for new in part)])
                margins = self.margin(tried)
                ranked = np.unique(-margins, return_index=True)[1][:BEAM]  # one state a margin
                beam, flips = tried[ranked], margins[ranked] > 0
            if flips.any() or np.array_equal(beam, last):
                break
        return list(beam[flips])

    def real_states(self) -> list[np.ndarray]:
        """The nearest background states that get the wanted decision, in the free columns."""
        free = np.isin(np.arange(len(self.state)), np.concatenate(self.members))
        states = np.where(free, self.rows, self.state)
        states = states[self.margin(states) > 0]
        return list(states[np.argsort(self.distance(states), kind="stable")[:BEAM]])

    def shrink(self, state: np.ndarray) -> np.ndarray:
        """Undo every change that is not needed, then make the others as small as they can be."""
        while True:
            state = self.undo(state)
            before = state
            for u in self.used(state):
                nearer = self.nearest(state, u)
                if nearer is not None and self.distance(nearer) < self.distance(state):
                    state = nearer
            if state is before:
                return state

    def undo(self, state: np.ndarray) -> np.ndarray:
        """Put back as many features as the decision survives, the least missed first."""
        while True:
            used = self.used(state)
            back = np.array([np.isin(np.arange(len(state)), self.members[u]) for u in used])
            order = np.argsort(-self.margin(np.where(back, self.state, state)), kind="stable")
            tried = np.where(np.logical_or.accumulate(back[order]), self.state, state)
            kept = np.flatnonzero(self.margin(tried) > 0)
            if not len(kept):
                return state
            state = tried[kept[-1]]


def _distinct(values: np.ndarray) -> np.ndarray:
    """The different rows, sorted. A lone column is never changed to a missing value."""
    if values.shape[1] > 1:
        return np.unique(values, axis=0)
    return np.unique(values[np.isfinite(values)])[:, None]


def _spaced(size: int, most: int) -> np.ndarray:
    return np.linspace(0, size - 1, min(size, most)).round().astype(int)
