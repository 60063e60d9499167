"""The one multilayer perceptron, which PPO, distillation and the GAN all train."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

RELU = partial(nn.ReLU, inplace=True)
MANY_ROWS = 512  # with fewer, handing a batch to oneDNN costs more than it saves


def mlp(
    sizes: Sequence[int],
    generator: torch.Generator,
    activation: Callable[[], nn.Module] = RELU,
    last_gain: float = 1.0,
) -> nn.Sequential:
    """Linear layers of these sizes, with an activation between each two.

    Orthogonal weights keep the size and variety of a signal as it passes through the layers. A
    small `last_gain` starts the outputs near zero.
    """
    network = nn.Sequential()
    for depth, (inputs, outputs) in enumerate(pairwise(sizes), start=1):
        last = depth == len(sizes) - 1
        layer = nn.utils.skip_init(nn.Linear, inputs, outputs)
        nn.init.orthogonal_(layer.weight, last_gain if last else 2**0.5, generator)
        nn.init.zeros_(layer.bias)
        network.extend([layer] if last else [layer, activation()])
    return network


def forward(network: nn.Module, rows: Tensor) -> Tensor:
    """``network(rows)`` through oneDNN, which multiplies twice as fast on AMD's processors."""
    if len(rows) < MANY_ROWS or not torch.backends.mkldnn.is_available():
        return network(rows)
    return network(rows.to_mkldnn()).to_dense()
