"""The agent that a report is about, when the reader brings none."""

import gymnasium

from swarmlens.agents import ppo
from swarmlens.agents.agent import Agent
from swarmlens.book.presets import by_preset


def train_example(env_id: str, preset: str, seed: int) -> Agent:
    """A small PPO agent for an environment with discrete actions, stopped while it still errs.

    It is never cached: an id does not say which code is registered under it.
    """
    settings = ppo.Settings(learning_rate=1e-3, batch_size=256, hidden=(64, 64))
    games = by_preset(preset, smoke=60, standard=240, paper=240)  # with 300, some never fail
    try:
        envs = gymnasium.make_vec(env_id, 32)
    except gymnasium.error.Error as error:
        raise ValueError(f"env_id {env_id!r} cannot be made: {error}") from None
    try:
        return ppo.train(envs, settings, games=games, seed=seed).agent
    finally:
        envs.close()
