"""PPO against Stable-Baselines3 on the raid: samples a second, and time to win."""

import time
from collections import deque

import numpy as np
import stable_baselines3 as sb3
import torch
from harness import Row, compare, seconds
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from swarmlens.agents.ppo import PAPER_SETTINGS, PPO
from swarmlens.book.chen.agents import QUICK_SETTINGS, SETTINGS
from swarmlens.games.raid.env import RaidVectorEnv

WINDOW = 200  # the win rate is that of the latest training games
CAP = 100  # seconds for one run


class PeerRaids(VecEnv):
    """Our vector env behind the peer's interface, which restarts a game as it ends."""

    def __init__(self, count):
        self.envs, self.wins = RaidVectorEnv(count), deque(maxlen=WINDOW)
        super().__init__(count, self.envs.single_observation_space, self.envs.single_action_space)

    def reset(self):
        states, self.info = self.envs.reset(seed=self._seeds[0])
        return states

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        states, rewards, terminated, truncated, self.info = self.envs.step(self.actions)
        ended, infos = terminated | truncated, [{} for _ in states]
        for i in np.flatnonzero(ended):
            infos[i] = {"terminal_observation": states[i], "TimeLimit.truncated": truncated[i]}
            self.wins.append(self.info["won"][i])
        if ended.any():
            states, self.info = self.envs.reset(options={"reset_mask": ended})
        return states, rewards, ended, infos

    def env_method(self, name, *args, **kwargs):
        raise NotImplementedError

    def get_attr(self, name, indices=None):
        return [None] * self.num_envs

    def set_attr(self, name, value, indices=None):
        raise NotImplementedError

    def env_is_wrapped(self, wrapper, indices=None):
        return [False] * self.num_envs

    def close(self):
        self.envs.close()


def peer(envs, s, seed):
    return sb3.PPO(
        "MlpPolicy",
        envs,
        learning_rate=s.learning_rate,
        n_steps=s.steps,
        batch_size=s.batch_size,
        n_epochs=s.epochs,
        gamma=s.discount,
        gae_lambda=s.gae_lambda,
        clip_range=s.clip,
        ent_coef=s.entropy_weight,
        policy_kwargs={"net_arch": list(s.hidden), "activation_fn": torch.nn.ReLU},
        device="cpu",
        seed=seed,
    )


def rounds_of(learner, count):
    for _ in range(count):
        learner.update(learner.collect())


def throughput(envs, count):
    ours = PPO(RaidVectorEnv(envs), PAPER_SETTINGS, seed=0)
    theirs, samples = (
        peer(PeerRaids(envs), PAPER_SETTINGS, 0),
        count * envs * PAPER_SETTINGS.steps,
    )
    row = compare(
        "PPO training",
        f"{samples:,} samples, {envs} envs",
        lambda: rounds_of(ours, count),
        "Stable-Baselines3 PPO",
        lambda: theirs.learn(samples, reset_num_timesteps=False),
        rounds=5,
        target=1,
    )
    row.note = f"{samples / row.ours:,.0f} samples a second"
    return row


def engine_share():
    envs, spent = RaidVectorEnv(256), []
    learner, step = PPO(envs, PAPER_SETTINGS, seed=0), envs.step

    def timed(actions):
        start = time.perf_counter()
        result = step(actions)
        spent.append(time.perf_counter() - start)
        return result

    envs.step = timed
    total = seconds(lambda: rounds_of(learner, 12))
    note = f"{sum(spent) / total:.0%} of training time; the limit is a fifth"
    return Row("raid engine within PPO", "12 rounds", sum(spent), limit=total / 5, note=note)


def good_enough(wins):
    return len(wins) == WINDOW and np.mean(wins) >= 0.95


def our_time(settings, seed):
    start = time.process_time()
    learner = PPO(RaidVectorEnv(256), settings, seed)
    while not good_enough([game["won"] for game in learner.play.episodes[-WINDOW:]]):
        if time.process_time() - start > CAP:
            return np.inf
        rounds_of(learner, 1)
    return time.process_time() - start


def peer_time(settings, seed):
    start, envs = time.process_time(), PeerRaids(256)
    model = peer(VecNormalize(envs), settings, seed)  # scaled inputs and rewards, as ours are

    def keep_going(*_):
        return not good_enough(envs.wins) and time.process_time() - start < CAP

    model.learn(10**9, callback=keep_going)
    return min(time.process_time() - start, CAP)


def time_to_win():
    """Both sides get the same settings, the same raids, and scaled inputs and rewards."""
    for name, settings in [("the book's", SETTINGS), ("quick", QUICK_SETTINGS)]:
        runs = [(our_time(settings, seed), peer_time(settings, seed)) for seed in range(3)]
        ours, theirs = np.median(runs, axis=0)
        note = "the peer was stopped short of 95%, so a lower bound" * int(theirs >= CAP)
        work, size = f"PPO to 95% wins, {name} settings", "median of 3 seeds"
        yield Row(work, size, ours, "Stable-Baselines3 PPO", theirs, target=2, note=note)


def rows():
    yield throughput(64, 2)
    yield throughput(256, 3)
    yield engine_share()
    yield from time_to_win()
