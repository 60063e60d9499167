"""Chen's second stage: screen a teacher's games, then fit a new network to what is left."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

from swarmlens.agents.agent import Agent, as_matrix, input_scaling
from swarmlens.arrays import Integers
from swarmlens.checks import check_whole
from swarmlens.networks import mlp
from swarmlens.progress import progress
from swarmlens.threads import one_thread
from swarmlens.trajectories.log import Log

WAIT = 0
HIDDEN = (128, 64)
BATCH_SIZE = 512
LEARNING_RATE = 3e-3


def screen(log: Log, max_decisions: int = 1000) -> tuple[Log, Integers]:
    """The paper's three rules: keep wins, keep short games, relabel what did nothing as waiting.

    Returns the games that are kept, and a label for each of their decisions.
    """
    if "won" not in log.labels or "effective" not in log.steps:
        raise ValueError("log needs a label 'won' and a step column 'effective'; use raid.play")
    keep = log.labels["won"].to_numpy() & (log.lengths < max_decisions)
    if not keep.any():
        raise ValueError(f"no game is a win in under {max_decisions} decisions; raise the limit")
    kept = log.select(keep)
    return kept, np.where(kept.steps["effective"], kept.action_codes, WAIT).astype(np.int64)


@dataclass(frozen=True)
class Student:
    """The fitted `agent`, and the loss of each `stage` after each `epoch`."""

    agent: Agent
    losses: pd.DataFrame


@one_thread()
def distill(
    states: pd.DataFrame,
    labels: Integers,
    actions: int,
    *,
    pretrain_epochs: int = 2,
    epochs: int = 6,
    seed: int = 0,
) -> Student:
    """Pretrain an autoencoder on the states, then swap its decoder for a head fitted to labels."""
    if len(labels) != len(states) or not np.isin(labels, range(actions)).all():
        raise ValueError(f"labels must give each of the states an action from 0 to {actions - 1}")
    check_whole("epochs", epochs, 1)
    check_whole("pretrain_epochs", pretrain_epochs, 0)
    matrix = as_matrix(states, list(states))
    centre, scale = input_scaling(matrix)
    x, y = torch.from_numpy((matrix - centre) / scale), torch.tensor(labels)
    generator = torch.Generator().manual_seed(seed)
    encoder = mlp([x.shape[1], *HIDDEN], generator).append(nn.ReLU())
    decoder = mlp([*HIDDEN[::-1], x.shape[1]], generator)
    head = mlp([HIDDEN[-1], actions], generator)
    losses = {
        "autoencoder": _fit(encoder + decoder, x, x, mse_loss, pretrain_epochs, seed),
        "policy": _fit(encoder + head, x, y, cross_entropy, epochs, seed),
    }
    rows = [(stage, *row) for stage in losses for row in enumerate(losses[stage], start=1)]
    agent = Agent.from_network(encoder + head, centre, scale, list(states))
    return Student(agent, pd.DataFrame(rows, columns=["stage", "epoch", "loss"]))


def _fit(
    network: nn.Module,
    x: Tensor,
    y: Tensor,
    loss_of: Callable[[Tensor, Tensor], Tensor],
    epochs: int,
    seed: int,
) -> list[float]:
    """Adam, with a step size that falls to zero so that the last batches leave no mark."""
    rng, batches = np.random.default_rng(seed), ceil(len(x) / BATCH_SIZE)
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, epochs * batches)
    history = []
    for _ in progress(range(epochs), "distilling"):
        total = 0.0
        for rows in torch.from_numpy(rng.permutation(len(x))).tensor_split(batches):
            loss = loss_of(network(x.index_select(0, rows)), y.index_select(0, rows))
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            schedule.step()
            total += loss.item()
        history.append(total / batches)
    return history
