"""Permutation importance against scikit-learn's; importance by return against a plain loop."""

from functools import partial

import gymnasium
import numpy as np
import torch
from harness import compare
from sklearn import inspection
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from stable_baselines3 import PPO
from torch import nn

import swarmlens as sl
from swarmlens.explain.planted import planted_model


class Wrapped(ClassifierMixin, BaseEstimator):
    """The thinnest wrapper that lets scikit-learn score a function or a torch module."""

    def __init__(self, model):
        self.model = model

    def fit(self, states, actions):
        return self

    def predict(self, states):
        with torch.no_grad():
            given = torch.from_numpy(states) if isinstance(self.model, nn.Module) else states
            return np.asarray(self.model(given)).argmax(axis=1)


def importance(name, model, states, target, peer_repeats=1, note=""):
    """scikit-learn's time is linear in the repeats, so on large inputs it runs one of the five."""
    estimator = model if hasattr(model, "fit") else Wrapped(model)
    actions = estimator.predict(states)
    sl.permutation_importance(model, states[:20])
    return compare(
        f"permutation importance, {name}",
        f"{len(states):,} x {states.shape[1]} x 5",
        partial(sl.permutation_importance, model, states),
        "scikit-learn",
        partial(
            inspection.permutation_importance, estimator, states, actions, n_repeats=peer_repeats
        ),
        rounds=1,
        scale=5 / peer_repeats,
        target=target,
        note=note,
    )


def network(activation):
    torch.manual_seed(0)
    layers = nn.Linear(88, 128), activation(), nn.Linear(128, 64), activation(), nn.Linear(64, 8)
    return nn.Sequential(*layers)


def by_return(env_id, episodes=20):
    """The loop that a user would write: `predict` in one environment. It plays 2 episodes."""
    model, env = PPO("MlpPolicy", env_id, seed=0), gymnasium.make(env_id)
    donors, rng = sl.record(env_id, model, 2).states.to_numpy(), np.random.default_rng(0)

    def loop():
        for column in [[], *range(donors.shape[1])]:
            for seed in range(2):
                (state, _), over = env.reset(seed=seed), False
                while not over:
                    state[column] = donors[rng.integers(len(donors)), column]
                    state, _, *endings, _ = env.step(model.predict(state)[0])
                    over = any(endings)

    ours = partial(sl.return_importance, env_id, model, episodes)
    size = f"{env_id}, {episodes} episodes"
    options = {"rounds": 1, "scale": episodes / 2, "target": 2}
    return compare("importance by return", size, ours, "a loop over predict", loop, **options)


def rows():
    yield from map(by_return, ("MountainCar-v0", "Pendulum-v1"))
    agent = sl.raid.load_agent("distilled")
    played = sl.raid.play(agent, games=150).states.to_numpy()[:22_096].copy()
    dense = np.random.default_rng(0).standard_normal(played.shape, dtype=np.float32)
    examples = dense[:2000], dense[:2000, :4].argmax(axis=1)
    yield importance("the raid's torch network", agent.logit_network, played, 3)
    yield importance("a ReLU network, dense data", network(nn.ReLU), dense, 3)
    yield importance("a tanh network, dense data", network(nn.Tanh), dense[:4000], 3)
    yield importance("a ReLU network, dense data", network(nn.ReLU), dense[:200], 3, 5)
    others = {
        "a function": planted_model(),
        "logistic regression": LogisticRegression().fit(*examples),
        "a random forest": RandomForestClassifier(10, random_state=0).fit(*examples),
    }
    for name, model in others.items():
        yield importance(name, model, dense[:200], 1, 5)
        yield importance(name, model, dense[:6000], 1)
    for states in (played[:500], played):
        size = f"{len(states):,} x 88"
        yield compare("counterfactual", size, partial(sl.counterfactual, agent, states[0], states))
        yield compare("surrogate tree", size, partial(sl.surrogate_tree, agent, states))
