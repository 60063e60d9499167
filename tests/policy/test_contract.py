"""Every kind of model goes through every entry point, and is held to its own outputs."""

from functools import partial

import gymnasium
import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import softmax
from sklearn.linear_model import LinearRegression, LogisticRegression
from stable_baselines3 import DQN, PPO, SAC
from torch import nn

import swarmlens as sl
from swarmlens.agents.agent import Agent

NAMES = ["a", "b", "idle", "d"]
WEIGHTS = np.array([[3, -3, 0], [0, 2, -2], [0, 0, 0], [-1, 0, 1]], "f")
EXAMPLES = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (200, 4)), columns=NAMES)


class Game(gymnasium.Env):
    """Eight random states. It pays the action, so a return shows every decision."""

    observation_space, feature_names = gymnasium.spaces.Box(-1, 1, (4,)), NAMES

    def __init__(self, continuous=False):
        amounts = gymnasium.spaces.Box(-9, 9, (3,))
        self.action_space = amounts if continuous else gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 8
        return self.np_random.uniform(-1, 1, 4).astype("f"), {}

    def step(self, action):
        self.left -= 1
        return (
            self.np_random.uniform(-1, 1, 4).astype("f"),
            np.sum(action),
            not self.left,
            False,
            {},
        )


def linear(layer):
    layer.weight.data, layer.bias.data = torch.tensor(WEIGHTS.T.copy()), torch.zeros(3)
    return layer


def chances(rows):
    return softmax(rows @ WEIGHTS, axis=1)


def baselines(algorithm, layer):
    model = algorithm("MlpPolicy", Game(algorithm is SAC), policy_kwargs={"net_arch": []})
    linear(model.policy.get_submodule(layer))
    return model


def fitted(estimator, targets, method):
    """Fitted with its columns in an order of its own, and without the idle one."""
    estimator.fit(EXAMPLES[["d", "a", "b"]], targets)
    return estimator, lambda rows: getattr(estimator, method)(
        pd.DataFrame(rows, columns=NAMES)[["d", "a", "b"]]
    )


SCORES = EXAMPLES.to_numpy() @ WEIGHTS
MODELS = {
    "function of arrays": lambda: (lambda s: softmax(s[:, :] @ WEIGHTS, axis=1), chances),
    "function of names": lambda: (lambda s: chances(s[NAMES].to_numpy()), chances),
    "module": lambda: (nn.Sequential(linear(nn.Linear(4, 3))), chances),
    "agent": lambda: (Agent((WEIGHTS.T[:, ::-1],), (np.zeros(3),), tuple(NAMES[::-1])), chances),
    "classifier": lambda: fitted(LogisticRegression(), SCORES.argmax(1), "predict_proba"),
    "PPO": lambda: (baselines(PPO, "action_net"), chances),
    "DQN": lambda: (baselines(DQN, "q_net.q_net.0"), lambda r: np.eye(3)[(r @ WEIGHTS).argmax(1)]),
    "continuous module": lambda: (linear(nn.Linear(4, 3)), lambda rows: rows @ WEIGHTS),
    "continuous regressor": lambda: fitted(LinearRegression(), SCORES, "predict"),
    "continuous SAC": lambda: (baselines(SAC, "actor.mu"), lambda r: 9 * np.tanh(r @ WEIGHTS)),
}


@pytest.mark.parametrize("kind", MODELS)
def test_every_entry_point_reads_the_model_as_it_plays(kind):
    (model, own), continuous = MODELS[kind](), "continuous" in kind
    env = partial(Game, continuous)

    def decide(states):
        outputs = own(states[NAMES].to_numpy())
        return outputs if continuous else outputs.argmax(axis=1)

    log = sl.record(env, model, 12, greedy=True)
    acted = log.action_codes >= 0
    played = [action for action in log.played if action is not None]
    np.testing.assert_allclose(played, decide(log.states)[acted], atol=1e-4)

    # Only a model that declares its columns, or its space, can have them put back in order.
    nameless = kind in ("function of arrays", "module", "continuous module")
    states = log.states[NAMES if nameless else ["idle", "d", "b", "a"]]
    state, outputs = states.iloc[0], own(log.states.to_numpy())
    why = sl.Explainer(model, states).explain(state[::-1], action=1)
    assert (why.output, why.baseline) == pytest.approx(
        (outputs[0, 1], outputs[:, 1].mean()), abs=1e-4
    )
    assert why.weights["idle"] == pytest.approx(0, abs=1e-5)

    donors = np.random.default_rng(0).permutation(len(states))
    ranking = sl.permutation_importance(model, states, repeats=1).mean
    for name in NAMES:
        moved = decide(states.assign(**{name: states[name].to_numpy()[donors]})) - decide(states)
        assert ranking[name] == pytest.approx(
            np.mean(abs(moved) if continuous else moved != 0), abs=1e-4
        )

    other = sl.counterfactual(model, state, states)
    assert other.found and "idle" not in other.changes.index
    np.testing.assert_allclose(other.action, decide(other.state)[0], atol=1e-4)

    tree = sl.surrogate_tree(model, states, depth=20, env=env, rounds=0)
    copied = tree(log.states) if continuous else tree(log.states).argmax(axis=1)
    assert np.isclose(copied, decide(states), atol=1e-4).mean() >= 0.75  # all that it was taught
    fresh = int(np.random.default_rng(0).integers(2**31))  # the seed of the tree's test
    ways = [sl.record(env, model, 30, fresh, greedy=way).labels["return"] for way in (True, False)]
    np.testing.assert_allclose(tree.returns["model"], max(ways, key=np.mean), atol=1e-4)

    lost = sl.return_importance(env, model, 12, greedy=True)
    np.testing.assert_allclose(lost.usual, log.labels["return"], atol=1e-4)
    assert (lost.returns != lost.usual).any(axis=1).tolist() == [True, True, False, True]
