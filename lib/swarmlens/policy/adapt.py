"""Settling, once for a model, what its numbers mean and whether they can be explained."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from gymnasium import spaces

from swarmlens.arrays import Booleans, Floats, Matrix
from swarmlens.checks import listed
from swarmlens.policy.batches import batch
from swarmlens.policy.core import OUTPUTS, Forward, Policy, Reading, Scores, as_rows, naming_gaps
from swarmlens.policy.models import opened, read_model
from swarmlens.policy.schema import Schema
from swarmlens.policy.spaces import Space, choices, slices

PROBE_ROWS, PROBE_VALUES = 512, 2**15  # the most that a model is tried on, to settle its reading
KINDS = ("probability", "choice", "q", "value", "action")
LABELS_NEED = "Action numbers need output='choice', and states in a log that sl.record made"


def as_policy(
    model: Any,
    schema: Schema,
    rows: Matrix,
    *,
    output: str | None = None,
    dimension: int | None = None,
    mask: Forward | None = None,
    action_names: Sequence[str] | None = None,
    playing: bool = False,
) -> Policy:
    """Wrap a model as a function of matrices encoded by `schema`.

    Args:
        model: Anything that :class:`~swarmlens.Explainer` takes.
        schema: The columns of the states, and their spaces if those are known.
        rows: Some states, on which the model is tried.
        output: What the policy gives; by default, what the model plays by.
        dimension: Give only this part of the action.
        mask: A function from a batch of states to the actions that are allowed in each.
        action_names: A name for each action; by default, the environment's.
        playing: The model is only to play, so a function may roll dice of its own.
    """
    if output not in (None, *KINDS):
        raise ValueError(f"output must be one of {listed(KINDS)}, not {output!r}")
    count = int(np.clip(PROBE_VALUES // rows.shape[1], 8, PROBE_ROWS))
    probe = rows[np.linspace(0, len(rows) - 1, count).round().astype(np.intp)]
    model = opened(model)
    reading = read_model(model, schema, probe)
    space = reading.space if schema.interface is None else schema.interface.actions
    if reading.space is not None and _outline(reading.space) != _outline(space):
        raise ValueError(
            f"the model's actions are {reading.space}, but the environment's are {space}; give "
            "the environment that it was trained in"
        )
    if reading.masked and mask is None and schema.interface is None and not playing:
        raise ValueError(
            "the model was trained with action masks, and these states have none; take them from "
            "a log that sl.record made, or pass mask="
        )

    def raw(matrix: Matrix, allowed: Booleans | None) -> Floats:
        return as_rows(reading.forward(matrix, allowed), len(matrix))

    sample = cache(lambda: naming_gaps(raw, schema, probe, None))
    kind = reading.kind or _kind(reading, space, sample, output, dimension)
    unsaid = reading.kind is output is dimension is None and not playing
    if unsaid and isinstance(space, spaces.Box) and _far_outside(space, sample()):
        raise ValueError(
            f"the model's numbers lie far outside the actions of {space}; pass output='value' if "
            "it is a critic, or output='action'"
        )
    options: list[Sequence[Any]]
    scores: Scores
    if kind in ("action", "value"):
        options, scores = [[part] for part in range(sample().shape[1])], raw
    else:
        if space is None and reading.usual == "bits" and sample().shape[1] > 1:
            space = spaces.MultiBinary(sample().shape[1])
        options = _options(reading, space, sample)
        # One score may stand for a bit, but a function's lone number is most often a label.
        lone = reading.usual != "probability" or output == "probability"
        bits = isinstance(space, spaces.MultiBinary) or (lone and list(map(len, options)) == [2])
        scores = _by_action(raw, kind, reading.classes, options, bits)
    kind = "ranks" if kind == "labels" else kind
    wanted = _select(options, kind == "action", dimension, action_names, schema)
    allows = None if mask is None else _allows(mask, schema)
    policy = Policy(schema, scores, kind, OUTPUTS[kind][0], *wanted, reading.critic, allows)
    policy = policy.giving(output or policy.output)
    if reading.noise and not (playing and not hasattr(model, "parameters")):
        _check_repeatable(replace(policy, mask=None), probe, reading.noise)
    return policy


def _outline(space: Any) -> Any:
    return space.shape if isinstance(space, spaces.Box) else list(map(len, choices(space)))


def _far_outside(space: spaces.Box, actions: Floats) -> bool:
    low, high = space.low.ravel(), space.high.ravel()
    return bool((np.abs(actions - actions.clip(low, high)) > high - low).mean() > 0.5)


def _kind(
    reading: Reading,
    space: Space | None,
    sample: Callable[[], Floats],
    output: str | None,
    dimension: int | None,
) -> str:
    """What the numbers of a function, a torch module or a regressor are."""
    several = isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary)
    if output in ("q", "action"):
        return output
    if output == "value" and not reading.critic:
        if sample().shape[1] > 1:
            raise ValueError(
                f"the model gives {sample().shape[1]} numbers and no value; return the value alone "
                "or second in a tuple, or pass output='q' if they are Q-values"
            )
        return output
    if dimension is not None and not several:
        return "action"
    if isinstance(space, spaces.Box):
        if sample().shape[1] != space.low.size:
            raise ValueError(
                f"the model gives {sample().shape[1]} numbers, but an action has {space.low.size}; "
                "return the action, or pass output='value' for a critic"
            )
        return "action"
    if reading.usual == "probability" and not several and output != "choice":
        return "probability"
    width, bits = sample().shape[1], isinstance(space, spaces.MultiBinary)
    if space is not None and not bits and width == len(choices(space)) and not (sample() % 1).any():
        return "labels"
    if width == 1 and not bits and reading.usual != "bits" and output != "probability":
        if output == "choice":
            raise ValueError(f"the model gives one number for a state. {LABELS_NEED}")
        raise ValueError(
            "the model gives one number for a state; pass output='value' for a critic or "
            "output='action' for an actor, or end it in a sigmoid if it is the odds of action 1"
        )
    if reading.usual != "logits":
        paired = _paired(sample(), True) if width == 1 or bits or reading.usual == "bits" else None
        sizes = [width] if space is None else list(map(len, choices(space)))
        if paired is not None and paired.min() >= 0 and output != "choice":
            return "probability"
        if paired is None and sum(sizes) == width and _probability_test(sizes)(sample()):
            return "probability"
    return "ranks" if output == "choice" and not several else "logits"


def _options(reading: Reading, space: Any, sample: Callable[[], Floats]) -> list[Sequence[Any]]:
    """The values that each part of a discrete action can take."""
    if space is None or isinstance(space, spaces.Box):
        return [reading.classes or range(max(2, sample().shape[1]))]
    if reading.classes and not set(reading.classes) <= set(choices(space)[0]):
        return [reading.classes]
    return list(choices(space))


def _by_action(
    raw: Scores, kind: str, classes: Any, options: list[Sequence[Any]], bits: bool
) -> Scores:
    """The scores with a column for each value of each part, checked."""
    sizes = list(map(len, options))
    are_probabilities = _probability_test(sizes)

    def scores(matrix: Matrix, allowed: Booleans | None) -> Floats:
        found = raw(matrix, allowed)
        if classes and classes != tuple(options[0]):  # a classifier knows only what it has seen
            found = found @ np.equal.outer(classes, options[0])
        elif kind == "labels":
            found = np.hstack([found[:, [i]] == o for i, o in enumerate(options)], dtype=float)
            if found.sum() != len(matrix) * len(options):
                raise ValueError("the model gave an action that the environment lacks; mend it")
        elif bits and found.shape[1] == len(sizes):
            found = _paired(found, kind == "probability")
        if found.shape[1] == 1 < sizes[0]:
            raise ValueError(
                "the model gave one number for each state; return action probabilities instead "
                "of labels, or pass output='value' or 'action' to say what it is. "
                f"{LABELS_NEED}"
            )
        if found.shape[1] != sum(sizes):
            raise ValueError(
                f"the model gave {found.shape[1]} probabilities or scores; give one for each of "
                f"the environment's {sum(sizes)} actions, {options[0][0]} to {options[0][-1]}"
            )
        if kind == "probability" and not are_probabilities(found):
            raise ValueError(
                "the model must return action probabilities, but gave NaN, or rows that are "
                "negative or do not sum to 1; apply a softmax to logits, or pass output='q' or "
                "'action' to say what they are"
            )
        return found

    return scores


def _paired(scores: Floats, probabilities: bool) -> Floats:
    """A column for "off" before the score of each bit."""
    off = 1 - scores if probabilities else np.zeros_like(scores)
    return np.stack([off, scores], axis=2).reshape(len(scores), -1)


def _probability_test(sizes: list[int]) -> Callable[[Floats], bool]:
    """Whether rows of scores hold a distribution for each part of an action of these sizes."""
    members = np.ones(sizes[0]) if len(sizes) == 1 else np.eye(len(sizes)).repeat(sizes, axis=0)
    return lambda scores: scores.min() >= -1e-6 and abs(scores.dot(members) - 1).max() <= 1e-2


def _select(
    options: Sequence[Sequence[Any]],
    continuous: bool,
    dimension: int | None,
    action_names: Sequence[str] | None,
    schema: Schema,
) -> tuple[slice, tuple[slice, ...], dict[Any, Any]]:
    """The wanted columns of the scores, each part's among them, and what to call each column."""
    if dimension is not None and dimension not in range(len(options)):
        raise ValueError(
            f"the action has {len(options)} part{'s' * (len(options) > 1)}; leave out dimension=, "
            f"or give one from 0 to {len(options) - 1}. To explain one choice, pass action="
        )
    width = sum(map(len, options))
    span = slice(0, width) if dimension is None else slices(options)[dimension]
    wanted = range(len(options)) if dimension is None else [dimension]
    alone = continuous or len(wanted) == 1
    actions = [value if alone else (part, value) for part in wanted for value in options[part]]
    names = action_names
    if names is None and schema.interface is not None:
        names = schema.interface.action_names
        declared = schema.interface.actions
        fits = continuous == isinstance(declared, spaces.Box) and not isinstance(actions[0], str)
        names = names if fits and names and len(names) == width else None
    if names is not None and len(names) == width:
        names = names[span]
    if names is not None and len(names) != len(actions):
        raise ValueError(f"action_names has {len(names)} names; give {len(actions)}")
    labels = dict(zip(actions, actions if names is None else names, strict=True))
    return span, slices(options[part] for part in wanted), labels


def _allows(mask: Forward, schema: Schema) -> Forward:
    if not callable(mask):
        raise ValueError("mask must be a function from a batch of states to their allowed actions")

    def allows(matrix: Matrix) -> Booleans:
        allowed = np.asarray(mask(batch(schema, matrix)), dtype=bool)
        if not allowed.any(axis=-1).all():
            raise ValueError("mask allows no action in some state; allow at least one")
        return allowed

    return allows


def _check_repeatable(policy: Policy, probe: Matrix, noise: float) -> None:
    """Refuse a model whose answer for a state depends on luck, on its past or on its neighbours."""

    def steady(matrix: Matrix) -> Floats:
        if policy.output != "choice":
            return policy(matrix)
        # A choice between near ties could turn on rounding, so compare what it is made from.
        return np.nan_to_num(naming_gaps(policy.scores, policy.schema, matrix, None), neginf=0)

    first, others = steady(probe), np.arange(len(probe) * 3 // 4)[::-1]
    slack = noise * np.abs(first).max()
    if np.abs(steady(probe[others]) - first[others]).max() <= slack:
        return
    if np.abs(steady(probe) - first).max() > slack:
        raise ValueError(
            "the model gives other outputs when asked again about the same states, so it samples "
            "or remembers; return the probabilities that it samples from, and make any memory a "
            "part of the state"
        )
    raise ValueError(
        "the model's output for a state depends on the other states in its batch, as a recurrent "
        "network's does; make it treat each row alone, with any history as a part of the state"
    )
