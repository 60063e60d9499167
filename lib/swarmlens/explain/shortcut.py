"""A plain network's output after one input changes, without running the whole network again."""

import copy
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from swarmlens.compiled import njit
from swarmlens.policy import Policy, softmax
from swarmlens.policy.choice import masked

# (states, rows, columns, values, masks) -> decisions in states[rows] with values put in columns
Altered = Callable[..., np.ndarray]
Linear = tuple[np.ndarray, np.ndarray]  # weights (inputs, outputs) and bias
Step = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Network:
    """A linear layer, perhaps a ReLU and a second linear layer, then the rest."""

    first: Linear
    second: Linear | None
    rest: Sequence[Step]

    def logits(
        self, states: np.ndarray, rows: np.ndarray, columns: np.ndarray, values: np.ndarray
    ) -> np.ndarray:
        """The logits of `states[rows[i]]` with `values[i]` in `columns[i]`, for each i."""
        weights, bias = self.first
        steps = (values - states[rows, columns]).astype(weights.dtype, copy=False)
        hidden = states.astype(weights.dtype, copy=False) @ weights + bias
        if self.second is None:
            signal = _first_layer(hidden, weights, rows, columns, steps)
        else:
            second, bias = self.second
            active, pair = _active_weights(hidden, weights, rows, columns)
            line = (np.maximum(hidden, 0) @ second + bias, active @ second, pair)
            signal = _second_layer(hidden, weights, rows, columns, steps, *line, second)
        for layer in self.rest:
            signal = layer(signal)
        # A lone score is the log-odds of the second of two actions.
        return np.hstack([0 * signal, signal]) if signal.shape[1] == 1 else np.asarray(signal)


def shortcut(model: Any, policy: Policy, states: np.ndarray) -> Altered | None:
    """A faster way to the same decisions, if the model's layers can be read and reproduce it."""
    plain = policy.output == "probability" and len(policy.parts) == 1 and np.isfinite(states).all()
    network = read_network(model) if plain else None
    if network is None or len(network.first[0]) != states.shape[1]:
        return None
    probe = states[:: max(1, len(states) // 256)]
    rows = np.arange(len(probe))
    wanted, logits = policy(probe), network.logits(probe, rows, 0 * rows, probe[:, 0])
    if logits.shape != wanted.shape or not np.allclose(softmax(logits), wanted, atol=1e-4):
        return None

    def altered(states: Any, rows: Any, columns: Any, values: Any, masks: Any) -> np.ndarray:
        return policy.best(masked(network.logits(states, rows, columns[:, 0], values[:, 0]), masks))

    return altered


def read_network(model: Any) -> Network | None:
    """The layers of a stock Sequential, a linear or ReLU classifier or a shipped agent, or None."""
    package = type(model).__module__.partition(".")[0]
    if package == "torch":
        return _from_torch(model, sys.modules["torch"])
    if package == "swarmlens" and hasattr(model, "biases"):
        return _relu_stack([weights.T for weights in model.weights], model.biases)
    if package == "sklearn" and hasattr(model, "coefs_") and model.activation == "relu":
        return _relu_stack(model.coefs_, model.intercepts_)
    if package == "sklearn" and isinstance(getattr(model, "coef_", None), np.ndarray):
        return _relu_stack([np.atleast_2d(model.coef_).T], [getattr(model, "intercept_", 0)])
    return None


def _relu_stack(weights: Sequence[np.ndarray], biases: Sequence[Any]) -> Network:
    """Linear layers with a ReLU between each two."""
    layers = [
        (np.ascontiguousarray(w), np.resize(b, w.shape[1]).astype(w.dtype))
        for w, b in zip(weights, biases, strict=True)
    ]
    rest = [step for layer in layers[2:] for step in (_relu, partial(_linear, *layer))]
    return Network(layers[0], layers[1] if len(layers) > 1 else None, rest)


def _from_torch(model: Any, torch: Any) -> Network | None:
    nn = torch.nn
    if type(model) is not nn.Sequential or not all(_is_stock(m, torch) for m in model.modules()):
        return None
    layers = [copy.deepcopy(layer).eval().requires_grad_(False) for layer in _unnested(model, nn)]
    layers = [layer for layer in layers if type(layer) not in (nn.Dropout, nn.Identity)]
    if layers and type(layers[0]) is nn.Flatten:
        layers.pop(0)
    if layers and type(layers[-1]) in (nn.Softmax, nn.LogSoftmax) and layers[-1].dim in (1, -1):
        layers.pop()
    kinds = [type(layer) for layer in layers]
    if kinds[:1] != [nn.Linear]:
        return None
    two = kinds[1:3] == [nn.ReLU, nn.Linear]
    tail = [_on_arrays(layer, torch) for layer in layers[3 if two else 1 :]]
    return Network(_arrays(layers[0]), _arrays(layers[2]) if two else None, tail)


def _on_arrays(layer: Any, torch: Any) -> Step:
    """A layer as a function of arrays. The commonest are quicker outside torch."""
    if type(layer) is torch.nn.ReLU:
        return _relu
    if type(layer) is torch.nn.Tanh:
        return np.tanh
    if type(layer) is torch.nn.Linear:
        return partial(_linear, *_arrays(layer))
    return lambda signal: layer(torch.from_numpy(signal)).numpy()


def _is_stock(module: Any, torch: Any) -> bool:
    """Whether a module does just what its class says: no subclass, hook or patched method."""
    hooks = (module._forward_hooks, module._forward_pre_hooks)
    shared = torch.nn.modules.module
    return (
        getattr(torch.nn, type(module).__name__, None) is type(module)
        and "forward" not in vars(module)
        and not any((*hooks, shared._global_forward_hooks, shared._global_forward_pre_hooks))
        and all(p.is_cpu and p.dtype in (torch.float32, torch.float64) for p in module.parameters())
    )


def _unnested(module: Any, nn: Any) -> list[Any]:
    if type(module) is not nn.Sequential:
        return [module]
    return [layer for part in module for layer in _unnested(part, nn)]


def _arrays(layer: Any) -> Linear:
    weights = np.ascontiguousarray(layer.weight.numpy().T)
    return weights, np.zeros_like(weights[0]) if layer.bias is None else layer.bias.numpy()


def _linear(weights: np.ndarray, bias: np.ndarray, signal: np.ndarray) -> np.ndarray:
    return np.asarray(signal @ weights + bias)


@njit
def _relu(signal: np.ndarray) -> np.ndarray:
    flat = signal.ravel()
    for i in range(len(flat)):
        flat[i] *= flat[i] > 0
    return flat.reshape(signal.shape)


@njit(fastmath={"contract"})
def _first_layer(
    hidden: np.ndarray, first: np.ndarray, rows: np.ndarray, columns: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """Moving one input moves the first layer along that input's weights."""
    out = np.empty((len(rows), hidden.shape[1]), hidden.dtype)
    for i in range(len(rows)):
        start, along, step, moved = hidden[rows[i]], first[columns[i]], steps[i], out[i]
        for unit in range(len(moved)):
            moved[unit] = start[unit] + step * along[unit]
    return out


@njit
def _active_weights(
    hidden: np.ndarray, first: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each input's weights into the units that are on, once for each run of one row and column."""
    out = np.empty((len(rows), hidden.shape[1]), hidden.dtype)
    pair = np.empty(len(rows), np.intp)
    count = 0
    for i in range(len(rows)):
        if i == 0 or rows[i] != rows[i - 1] or columns[i] != columns[i - 1]:
            start, along, kept = hidden[rows[i]], first[columns[i]], out[count]
            for unit in range(len(kept)):
                kept[unit] = along[unit] * (start[unit] > 0)
            count += 1
        pair[i] = count - 1
    return out[:count], pair


@njit(fastmath={"contract"})
def _second_layer(
    hidden: np.ndarray,
    first: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    steps: np.ndarray,
    before: np.ndarray,
    gradients: np.ndarray,
    pair: np.ndarray,
    second: np.ndarray,
) -> np.ndarray:
    """The second layer moves in a straight line, but for the few ReLUs that switch on or off."""
    units, width = second.shape
    out = np.empty((len(rows), width), hidden.dtype)
    flags = np.zeros(-(-units // 8) * 8, np.uint8)
    words = flags.view(np.uint64)  # to pass over eight unswitched units at a time
    for i in range(len(rows)):
        row, column, step, line = rows[i], columns[i], steps[i], pair[i]
        for k in range(width):
            out[i, k] = before[row, k] + step * gradients[line, k]
        for u in range(units):
            flags[u] = (hidden[row, u] > 0) != (hidden[row, u] + step * first[column, u] > 0)
        for word in range(len(words)):
            bits = words[word]
            while bits:
                u = 8 * word + int(trailing_zeros(bits) >> 3)  # type: ignore[call-arg]
                bits &= bits - np.uint64(1)
                overshoot = abs(hidden[row, u] + step * first[column, u])
                for k in range(width):
                    out[i, k] += overshoot * second[u, k]
    return out
