"""The uniform model, which batches its calls and checks what comes back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from swarmlens.arrays import Booleans, Floats, Integers, Matrix, Reals
from swarmlens.checks import listed
from swarmlens.policy.choice import masked, softmax
from swarmlens.policy.origin import played_masks, source_log
from swarmlens.policy.schema import Schema, unwrapped
from swarmlens.policy.spaces import Space

Forward = Callable[[Any], Any]
Scores = Callable[[Matrix, Booleans | None], Any]  # of states, and the actions that they allow

BATCH_VALUES = 2**19  # the most numbers that go into a model, or come out of it, at once
# What can be explained of each kind of score. The first is what such an agent plays by.
OUTPUTS = {
    "logits": ("probability", "choice"),
    "probability": ("probability", "choice"),
    "q": ("choice", "q", "value"),
    "ranks": ("choice",),
    "action": ("action",),
    "value": ("value",),
}


class Reading(NamedTuple):
    """A model's own account of itself. :func:`as_policy` settles whatever it leaves open."""

    forward: Scores
    kind: str | None = None  # a key of OUTPUTS, or "labels" if it gives the actions themselves
    usual: str | None = None  # the kind, should the action turn out to be discrete
    space: Space | None = None  # of its actions
    classes: tuple[Any, ...] | None = None  # the action behind each column
    critic: Scores | None = None
    noise: float | None = 1e-4  # how far rounding moves its outputs; None if they need no check
    masked: bool = False  # whether it was trained to be told which actions are allowed


@dataclass(frozen=True, eq=False)
class Policy:
    """A model made uniform by :func:`as_policy`.

    Call it on a matrix encoded by `schema` for a row of outputs for each state, with a column for
    each of `actions`. `allowed` is one mask for all the states or one for each: see `masks`.
    """

    schema: Schema
    scores: Scores  # the model's own numbers, for every part of its action
    kind: str  # what those are: a key of OUTPUTS
    output: str  # "probability", "choice" (1 for the best action, else 0), "q", "value" or "action"
    span: slice  # the columns of the scores that are wanted: all, or those of one dimension
    parts: tuple[slice, ...]  # within those, the columns of each part of the action
    labels: dict[Any, Any]  # the action behind each of those columns, and what to call it
    critic: Scores | None = None
    mask: Forward | None = None  # from a matrix to its allowed actions, in place of a log's masks

    @property
    def names(self) -> dict[Any, Any]:
        """What to call each column of the outputs, by its action."""
        return {"value": "value"} if self.output == "value" else self.labels

    @property
    def actions(self) -> tuple[Any, ...]:
        """Each column's action: a (part, value) if it has several parts, a part if continuous."""
        return tuple(self.names)

    @property
    def outputs(self) -> tuple[str, ...]:
        """Everything that this model can give."""
        return tuple(dict.fromkeys(OUTPUTS[self.kind] + (("value",) if self.critic else ())))

    @property
    def continuous(self) -> bool:
        """Whether the outputs are amounts, among which nothing is chosen."""
        return self.output in ("action", "value")

    def giving(self, output: str) -> Policy:
        """The same model with another of its `outputs`."""
        if output not in self.outputs:
            raise ValueError(f"this model has no output {output!r}; give {listed(self.outputs)}")
        return replace(self, output=output)

    def masks(self, states: Any) -> Booleans | None:
        """What to pass as `allowed` for these states, as the user gave them, and their variants."""
        log = source_log(states := unwrapped(states)) or self.schema.log
        if self.mask or log is None or log.masks is None:
            return None
        return played_masks(log, states, self.schema.encode)

    def __call__(self, matrix: Matrix, allowed: Booleans | None = None) -> Floats:
        return self._batched(self._outputs, matrix, allowed)

    def raw(self, matrix: Matrix, allowed: Booleans | None = None) -> Floats:
        """The model's own `scores`."""
        return self._batched(self.scores, matrix, allowed)

    def preferences(self, matrix: Matrix, allowed: Booleans | None = None) -> Floats:
        """Logits or Q-values, with minus infinity for the actions that are barred."""
        return self._batched(self._preferences, matrix, allowed)

    def decide(self, matrix: Matrix, allowed: Booleans | None = None) -> Any:
        """A column for each part of the action: its amount, or the place of its best choice."""
        return self._batched(self._outputs if self.continuous else self._decisions, matrix, allowed)

    def best(self, scores: Reals) -> Integers:
        """The place of the highest score within each part of the action."""
        return np.column_stack([scores[:, part].argmax(axis=1) for part in self.parts])

    def columns(self, decisions: Integers) -> Integers:
        """Where the choices that `decide` made stand among the outputs."""
        return decisions + np.array([part.start for part in self.parts])

    def action_of(self, decision: Any) -> Any:
        """One row of `decide` as the game knows it: an action, or a tuple of its parts."""
        found = decision.tolist()
        if not self.continuous:
            found = [self.actions[column] for column in self.columns(decision)]
            found = [value for _, value in found] if len(found) > 1 else found
        return tuple(found) if len(found) > 1 else found[0]

    def _batched(self, compute: Scores, matrix: Matrix, allowed: Booleans | None) -> Any:
        step = max(1, BATCH_VALUES // max(matrix.shape[1], len(self.labels)))
        if len(matrix) > step:
            batches = [slice(at, at + step) for at in range(0, len(matrix), step)]
            each = allowed is not None and allowed.ndim == 2 and len(allowed) > 1
            masks = [np.asarray(allowed)[rows] if each else allowed for rows in batches]
            pairs = zip(batches, masks, strict=True)
            return np.concatenate([self._batched(compute, matrix[rows], m) for rows, m in pairs])
        if self.mask is not None:
            allowed = self.mask(matrix)
        return naming_gaps(compute, self.schema, matrix, allowed)

    def _outputs(self, matrix: Matrix, allowed: Booleans | None) -> Floats:
        if self.output == "value" and self.critic:
            return _finite(as_rows(self.critic(matrix, allowed), len(matrix)))
        if self.kind == "q" and self.output == "value":
            return _finite(self._preferences(matrix, allowed).max(axis=1, keepdims=True))
        if self.output in ("q", "value", "action"):
            return _finite(self.scores(matrix, allowed)[:, self.span])
        if self.output == "choice":
            chosen = np.zeros((len(matrix), len(self.labels)))
            np.put_along_axis(chosen, self.columns(self._decisions(matrix, allowed)), 1, axis=1)
            return chosen
        if self.kind == "probability" and allowed is None:
            return np.asarray(self.scores(matrix, None)[:, self.span])
        logits = self._preferences(matrix, allowed)
        if len(self.parts) == 1:
            return softmax(logits)
        return np.hstack([softmax(logits[:, part]) for part in self.parts])

    def _decisions(self, matrix: Matrix, allowed: Booleans | None) -> Integers:
        if self.kind == "probability" and allowed is None:  # spares taking logarithms
            return self.best(self.scores(matrix, None)[:, self.span])
        return self.best(self._preferences(matrix, allowed))

    def _preferences(self, matrix: Matrix, allowed: Booleans | None) -> Any:
        scores = self.scores(matrix, allowed)
        if allowed is not None and allowed.shape[-1:] != scores.shape[1:]:
            raise ValueError(f"mask gave shape {allowed.shape}; give the model's, {scores.shape}")
        if self.kind == "probability":
            scores = np.log(np.maximum(scores, np.finfo(float).tiny))
        _finite(scores.max())  # minus infinity is how a network bars an action
        return masked(scores, allowed)[:, self.span]


def naming_gaps(compute: Scores, schema: Schema, matrix: Matrix, allowed: Booleans | None) -> Any:
    """The result or, if the model fails on missing values alone, an error that names them."""
    try:
        return compute(matrix, allowed)
    except Exception as error:
        gaps = ~np.isfinite(matrix)
        if not gaps.any():
            raise
        compute(np.where(gaps, 0, matrix), allowed)
        raise ValueError(
            "the model cannot take the missing or infinite values in column "
            f"{listed(schema.names[gaps.any(axis=0)])}; fill them in or drop those rows"
        ) from error


def as_rows(result: Any, count: int) -> Floats:
    """What a model returned for `count` states, as a row of numbers for each."""
    if hasattr(result, "detach"):
        result = result.detach().cpu().double().numpy()
    try:
        numbers = np.asarray(result, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(
            "the model must return one array of numbers, such as action probabilities, with a row "
            f"for each state, but gave a {type(result).__name__} of something else"
        ) from None
    if numbers.shape[:1] != (count,):
        raise ValueError(
            f"the model must return a row for each state, but gave shape {numbers.shape} for "
            f"{count} states; make it take a batch"
        )
    return numbers.reshape(count, -1)


def _finite(outputs: Any) -> Any:
    if not np.isfinite(outputs.sum()):
        raise ValueError("the model must return numbers, but gave NaN or infinity")
    return outputs
