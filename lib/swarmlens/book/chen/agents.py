"""The raid's agents: trained as in chapter 2, distilled as in chapter 3, and kept for the rest."""

import numpy as np

from swarmlens.agents.agent import Agent
from swarmlens.agents.distill import distill, screen
from swarmlens.agents.ppo import Settings, Training, train
from swarmlens.book.presets import by_preset
from swarmlens.book.runs.cache import cached
from swarmlens.games import raid
from swarmlens.games.raid.env import RaidVectorEnv

# The paper's Table 2, and a small bonus for trying every rule.
SETTINGS = Settings(entropy_weight=0.01)
# Larger, more frequent steps than the paper's: a good agent in seconds.
QUICK_SETTINGS = Settings(
    learning_rate=2e-3, batch_size=1024, epochs=1, steps=16, entropy_weight=0.01
)
PAPER_SHARE = 1157 / 2000  # of the paper's games, those that passed its screen


@cached
def train_raid(games: int, envs: int, settings: Settings, rules: raid.Rules, seed: int) -> Training:
    """One PPO run on `envs` raids side by side."""
    return train(RaidVectorEnv(envs, rules), settings, games=games, seed=seed)


def teacher(preset: str, seed: int) -> Agent:
    """Chapter 2's agent. The smoke preset's would win nothing, so there it is the shipped one."""
    if by_preset(preset, smoke=True, standard=False, paper=False):
        return raid.load_agent("ppo")
    return train_raid(12_000, 256, SETTINGS, raid.RULES, seed).agent


@cached
def student(model: Agent, games: int, seed: int) -> Agent:
    """Chapter 3's recipe: keep the short wins, relabel them, pretrain and fit."""
    library = raid.play(model, games, seed=2 * seed + 1)
    limit = int(np.quantile(library.lengths[library.labels["won"]], PAPER_SHARE)) + 1
    kept, labels = screen(library, limit)
    return distill(kept.states, labels, len(raid.ACTIONS), seed=seed).agent


def distilled_agent(name: str, preset: str, seed: int) -> Agent:
    """The "shipped" distilled agent, or this seed's "own"."""
    if name == "shipped":
        return raid.load_agent("distilled")
    if name != "own":
        raise ValueError(f"agent_name is {name!r}; choose 'shipped' or 'own'")
    games = by_preset(preset, smoke=200, standard=2000, paper=2000)
    return student(teacher(preset, seed), games, seed)
