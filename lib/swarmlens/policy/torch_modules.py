"""A torch module as a policy, on any device and in any mode."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import distributions, nn

from swarmlens.arrays import Booleans, Matrix
from swarmlens.policy.batches import flat_input
from swarmlens.policy.core import Reading, Scores
from swarmlens.policy.schema import Schema

# What a module's last operation says about its scores, and the operations that change nothing.
ENDINGS = {"linear": "logits", "embedding": "logits", "log_softmax": "logits", "sigmoid": "bits"}
KEEPING = {"squeeze", "unsqueeze", "view", "reshape", "flatten", "float", "double", "to", "dropout"}
MODELESS = (nn.Linear, nn.Tanh, nn.ReLU, nn.Flatten, nn.Sequential)  # alike in training and out


def from_torch(model: Any, schema: Schema, rows: Matrix) -> Reading:
    """Scores or a distribution, alone or in a tuple with the value second."""
    module = model if isinstance(model, nn.Module) else model.module()
    layers, like = list(module.modules()), _like(module)
    embeds = any(isinstance(layer, nn.Embedding) for layer in layers)
    first: Any = next(layer for layer in layers if type(layer) is not nn.Sequential)
    # A stack that opens with a linear layer declares that it takes flat rows, and how wide.
    declared = type(first) is nn.Linear and schema.interface is not None
    flat = flat_input(schema, first.in_features) if declared else None

    def tensor(array: Any) -> Any:
        if isinstance(array, Mapping):
            return {key: tensor(part) for key, part in array.items()}
        if array.dtype.kind not in "biuf":
            return array
        indices = embeds and array.dtype.kind in "iu"
        return torch.from_numpy(array).to(like.device, torch.long if indices else like.dtype)

    def call(matrix: Matrix, allowed: Booleans | None) -> Any:
        return module(tensor(schema.fold(matrix, allowed) if flat is None else flat(matrix)))

    run = evaluating(module, call)
    try:
        with _Endings() as endings:
            found = run(rows[:2], None)
        run(rows[:3], None)
    except (RuntimeError, AssertionError, TypeError, NotImplementedError) as error:
        raise ValueError(
            f"the module fails on a batch of the states ({str(error).strip()[:200]}); its forward "
            "must take any number of them, shaped as the environment or the background has them"
        ) from error
    paired = isinstance(found, tuple | list)
    head = found[0] if paired else found
    valued = paired and len(found) > 1 and torch.is_tensor(found[1]) and found[1].numel() == 2
    kind = None if torch.is_tensor(head) else read_distribution(head)[0]

    def forward(matrix: Matrix, allowed: Booleans | None) -> Any:
        head = run(matrix, allowed)[0] if paired else run(matrix, allowed)
        return head if kind is None else read_distribution(head)[1]

    critic = (lambda matrix, allowed: run(matrix, allowed)[1]) if valued else None
    noise = max(1e-4, 8 * torch.finfo(like.dtype).eps)
    return Reading(forward, kind, ENDINGS.get(endings.of(head)), critic=critic, noise=noise)


def read_distribution(found: Any) -> tuple[str, Any]:
    """The logits of a discrete distribution, or the action at the centre of a continuous one."""
    found = getattr(found, "distributions", None) or getattr(found, "distribution", found)
    if isinstance(found, list):  # Stable-Baselines3 keeps one for each part of the action
        return "logits", torch.cat([read_distribution(part)[1] for part in found], dim=1)
    if isinstance(found, distributions.Independent):
        return read_distribution(found.base_dist)
    if isinstance(found, distributions.TransformedDistribution):
        squash = distributions.ComposeTransform(found.transforms)
        return "action", squash(read_distribution(found.base_dist)[1])
    if not isinstance(found, distributions.Distribution):
        raise ValueError(
            f"the module returns a {type(found).__name__}; return a tensor or a distribution, "
            "alone or in a tuple with the value second"
        )
    return ("logits", found.logits) if hasattr(found, "logits") else ("action", found.mean)


def evaluating(module: Any, compute: Scores) -> Scores:
    """`compute` without dropout or gradients; each submodule then goes back to its own mode."""
    layers = [m for m in module.modules() if hasattr(m, "training") and type(m) not in MODELESS]

    def run(matrix: Matrix, allowed: Booleans | None) -> Any:
        training = [layer for layer in layers if layer.training]
        try:
            for layer in training:
                layer.training = False
            with torch.no_grad():
                return compute(matrix, allowed)
        finally:
            for layer in training:
                layer.training = True

    return run


def _like(module: Any) -> torch.Tensor:
    tensors = (t for group in (module.parameters(), module.buffers()) for t in group)
    return next((t for t in tensors if t.is_floating_point()), torch.empty(0))


class _Endings(torch.overrides.TorchFunctionMode):
    """Notes the operation that made each tensor."""

    def __init__(self) -> None:
        self.made: dict[int, tuple[Any, str]] = {}  # holding the tensor keeps its id its own

    def of(self, tensor: Any) -> str:
        return self.made.get(id(tensor), (None, ""))[1]

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        name = getattr(func, "__name__", "").partition(".")[0].rstrip("_")
        self.made[id(result)] = result, self.of(args[0]) if name in KEEPING else name
        return result
