"""Proximal policy optimisation for any Gymnasium vector env with discrete actions."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from gymnasium.vector import VectorEnv
from torch import Tensor, nn

from swarmlens.agents.agent import Agent, input_scaling
from swarmlens.agents.experience import Experience
from swarmlens.arrays import Booleans, Reals, Singles
from swarmlens.checks import check_whole
from swarmlens.networks import forward, mlp
from swarmlens.policy.choice import draw
from swarmlens.progress import progress
from swarmlens.threads import one_thread

BARRED = -1e4  # the logit of a masked action: its probability is exactly 0, and its log finite


@dataclass(frozen=True)
class Settings:
    """PPO's settings. The first six are Chen's; the paper does not give the rest.

    Attributes:
        epochs: How often each sample is reused.
        steps: Steps of each env between updates.
        masking: Choose only among the actions in ``info["action_mask"]``.
    """

    discount: float = 0.99
    learning_rate: float = 1e-4
    clip: float = 0.2
    batch_size: int = 2048
    epochs: int = 4
    hidden: tuple[int, ...] = (128, 64)
    steps: int = 32
    gae_lambda: float = 0.95
    value_weight: float = 0.5
    entropy_weight: float = 0.0
    max_gradient: float = 0.5
    masking: bool = False

    def __post_init__(self) -> None:
        for name in ("learning_rate", "clip", "batch_size", "epochs", "steps", "max_gradient"):
            if not 0 < getattr(self, name) < math.inf:
                raise ValueError(f"{name} is {getattr(self, name)}; give a number above 0")
        for name in ("discount", "gae_lambda"):
            if not 0 <= getattr(self, name) <= 1:
                raise ValueError(f"{name} is {getattr(self, name)}; give a number from 0 to 1")


PAPER_SETTINGS = Settings()


class Batch(NamedTuple):
    """Decisions to learn from, a row each."""

    states: Tensor
    allowed: Tensor  # which actions could be chosen
    actions: Tensor
    old_log_p: Tensor  # the log-probability that the action had when it was taken
    advantages: Tensor
    returns: Tensor  # what the critic should have said


def advantages(
    rewards: Reals, values: Reals, ended: Booleans, discount: float, decay: float
) -> Reals:
    """Generalised advantage estimates. Time runs down; `values` has one row more."""
    result = np.zeros_like(values)
    for t in reversed(range(len(rewards))):
        carry = discount * ~ended[t]
        surprise = rewards[t] + carry * values[t + 1] - values[t]
        result[t] = surprise + carry * decay * result[t + 1]
    return result[:-1]


def ppo_loss(log_p: Tensor, values: Tensor, batch: Batch, s: Settings) -> Tensor:
    """The loss of a batch, given the actor's log-probabilities and the critic's values."""
    advantage = batch.advantages - batch.advantages.mean()
    advantage = advantage / (advantage.std(correction=0) + 1e-8)
    ratio = (log_p.gather(1, batch.actions[:, None])[:, 0] - batch.old_log_p).exp()
    clipped = ratio.clamp(1 - s.clip, 1 + s.clip)
    objective = torch.min(ratio * advantage, clipped * advantage).mean()
    value_error = (values - batch.returns).square().mean()
    entropy = -(log_p.exp() * log_p).sum(dim=1).mean()
    return -objective + s.value_weight * value_error - s.entropy_weight * entropy


class PPO:
    """A learner. Each ``update(collect())`` is one round of training."""

    def __init__(self, envs: VectorEnv[Any, Any, Any], settings: Settings, seed: int) -> None:
        self.settings, self.rng = settings, np.random.default_rng(seed)
        self.play = Experience(envs, settings.masking, seed=int(self.rng.integers(2**62)))
        states, self.reward_scale = self.play.explore(settings.discount, self.rng)
        self.centre, self.scale = input_scaling(states)
        # Small last layers start the actor near uniform and the critic near zero. A critic with
        # random opinions steers the first updates, and can talk the actor into never playing.
        sizes, generator = [states.shape[1], *settings.hidden], torch.Generator().manual_seed(seed)
        self.actor = mlp([*sizes, self.play.masks.shape[1]], generator, last_gain=0.01)
        self.critic = mlp([*sizes, 1], generator, last_gain=0.01)
        self.weights = [*self.actor.parameters(), *self.critic.parameters()]
        self.adam = torch.optim.Adam(self.weights, settings.learning_rate, eps=1e-5, fused=True)

    def scaled(self, states: Singles) -> Tensor:
        """States as the networks take them."""
        return torch.from_numpy((states - self.centre) / self.scale)

    def log_policy(self, states: Tensor, allowed: Tensor) -> Tensor:
        """The log of each action's probability in each scaled state."""
        return torch.where(allowed, forward(self.actor, states), BARRED).log_softmax(dim=1)

    @torch.no_grad()
    def value(self, states: Singles) -> Singles:
        """The critic's estimate for each state."""
        return forward(self.critic, self.scaled(states))[:, 0].numpy()

    @torch.no_grad()
    def collect(self) -> Batch:
        """Play a few steps of every env with the current policy, and judge each decision."""
        s, play = self.settings, self.play
        rows, seen = [], [play.states]
        for _ in range(s.steps):
            states, allowed = self.scaled(play.states), play.masks
            log_p = self.log_policy(states, torch.from_numpy(allowed)).numpy()
            actions = draw(np.exp(log_p), self.rng.random(len(log_p)))
            step = play.step(actions)
            rewards = step.rewards / self.reward_scale
            if step.cut.any():  # stopped by a clock, not by the game: count what would follow
                rewards[step.cut] += s.discount * self.value(step.cut_states)
            decisions = (states.numpy(), allowed, actions, log_p[np.arange(len(log_p)), actions])
            rows.append((*decisions, rewards, step.ended, step.real))
            seen.append(play.states)
        *columns, rewards, ended, real = map(np.stack, zip(*rows, strict=True))
        values = self.value(np.concatenate(seen)).reshape(len(seen), -1)
        gains = advantages(rewards, values, ended, s.discount, s.gae_lambda)
        returns = gains + values[:-1]
        return Batch(*(torch.from_numpy(each[real]) for each in (*columns, gains, returns)))

    def minibatches(self, batch: Batch) -> list[Batch]:
        """The batch, shuffled and cut into equal parts of at most `batch_size`."""
        order = torch.from_numpy(self.rng.permutation(len(batch.states)))
        count = math.ceil(len(order) / self.settings.batch_size)
        parts = order.tensor_split(count) if count else ()  # every env may have been resetting
        return [Batch(*(column.index_select(0, rows) for column in batch)) for rows in parts]

    def update(self, batch: Batch) -> None:
        """Go through the batch several times, taking a step down the loss of each part."""
        for _ in range(self.settings.epochs):
            for part in self.minibatches(batch):
                log_p = self.log_policy(part.states, part.allowed)
                values = forward(self.critic, part.states)[:, 0]
                self.adam.zero_grad()
                ppo_loss(log_p, values, part, self.settings).backward()
                nn.utils.clip_grad_norm_(self.weights, self.settings.max_gradient)
                self.adam.step()

    def agent(self) -> Agent:
        """A copy of the actor as it stands, on raw features."""
        return Agent.from_network(self.actor, self.centre, self.scale, self.play.features)


@dataclass(frozen=True)
class Training:
    """The trained `agent`, and a row of `episodes` for each game in the order that they ended."""

    agent: Agent
    episodes: pd.DataFrame


@one_thread()
def train(
    envs: VectorEnv[Any, Any, Any],
    settings: Settings = PAPER_SETTINGS,
    *,
    games: int = 12_000,
    seed: int = 0,
) -> Training:
    """Train an agent with PPO until `games` episodes have ended."""
    check_whole("games", games, 1)
    learner = PPO(envs, settings, seed)
    episodes = learner.play.episodes
    with progress(label="PPO games", total=games) as bar:
        while (done := len(episodes)) < games:
            learner.update(learner.collect())
            bar.update(min(len(episodes), games) - done)
    return Training(learner.agent(), pd.DataFrame(episodes[:games]))
