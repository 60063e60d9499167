"""What each action leads to, learnt from a log: by counting, or by regression.

``futures[state, action]`` holds the successor features: the discounted sums to come of each
feature, then of each action but the first, and last of the entropy. Their product with the weights
is the soft Q-value.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array
from scipy.sparse.linalg import LinearOperator, bicgstab
from scipy.spatial.distance import cdist

from swarmlens.arrays import Booleans, Floats, Integers
from swarmlens.rewards.steps import Steps, as_numbers

BARRED = -1e30  # the Q-value of an action that is not allowed, or whose outcome is unknown
MAX_DENSE = 250  # states


def log_softmax(values: Floats) -> Floats:
    """By row. With few actions, this is several times faster than SciPy's."""
    columns = values.T.copy()
    columns -= columns.max(0)
    return (columns - np.log(np.exp(columns).sum(0))).T


def log_likelihoods(logits: Floats, actions: Integers, allowed: Booleans) -> Floats:
    """Each action's log-likelihood among those that were allowed."""
    return log_softmax(np.where(allowed, logits, BARRED))[np.arange(len(actions)), actions]


def on_offer(counts: Floats, allowed: Booleans) -> Floats:
    """Logits that ignore the state, under which each action is taken as often as in the log."""
    barred, logits = np.where(allowed, 0, BARRED), np.zeros(counts.shape[1])
    for _ in range(5):
        expected = counts.sum(1) @ np.exp(log_softmax(logits + barred))
        logits += np.log((counts.sum(0) + 1) / (expected + 1))
    return logits


class Numbering:
    """Numbers the distinct states. One that the first log lacked is -1."""

    def __init__(self, states: pd.DataFrame) -> None:
        self.codes, self.keys = self._hash(states).factorize()

    def __call__(self, states: pd.DataFrame) -> Integers:
        return self.keys.get_indexer(self._hash(states))

    def _hash(self, states: pd.DataFrame) -> pd.Series:
        numeric = states.select_dtypes(["number", "bool"])
        floats = {name: states[name].astype(float) + 0 for name in numeric}
        return pd.util.hash_pandas_object(states.assign(**floats), index=False)


class Counted:
    """For states that recur: the dynamics are counted, and the policy is planned through them."""

    def __init__(self, steps: Steps, states: int) -> None:
        size, actions = states + 1, steps.allowed.shape[1]  # the last state stands for any new one
        pairs = steps.state * actions + steps.action
        taken = np.bincount(pairs, minlength=size * actions)
        share = 1 / taken[pairs]
        means = [np.bincount(pairs, share * column, len(taken)) for column in steps.features.T]
        itself = np.tile(np.eye(actions, k=-1), (size, 1))
        self.earned = np.column_stack([*means, itself]).reshape(size, actions, -1)
        moves = coo_array((steps.discount * share, (pairs, steps.reached)), (len(taken), size))
        self.moves = moves.toarray() if size <= MAX_DENSE else moves.tocsr()
        taken = taken.reshape(size, actions)
        self.visits, self.seen = taken.sum(1), taken > 0
        # A step is evidence only if another step shows that its action was on offer. Otherwise
        # every rare action would seem to have been taken whenever it was possible.
        self.counts = np.where(taken > 1, taken, 0)
        self.frequencies = (taken.sum(0) + 1) / (taken.sum() + actions)
        self.copy = (taken + actions * self.frequencies) / (self.visits[:, None] + actions)
        self.values = np.zeros((size, self.earned.shape[2]))
        self._follow(np.log(self.copy))

    def plan(self, weights: Floats) -> None:
        """Follow the policy of these weights from now on."""
        self._follow(self._policy(self.futures @ weights))

    def logits(self, states: Integers, weights: Floats) -> list[Floats]:
        """By the reward; by the frequencies of the actions on offer; by a copy of the policy."""
        bias = np.where(self.seen, on_offer(self.counts, self.seen), BARRED)
        policies = self._policy(self.futures @ weights), self._policy(bias), np.log(self.copy)
        return [policy[states] for policy in policies]

    def _policy(self, q: Floats) -> Floats:
        """An action that was not seen in a state keeps the small chance that the copy gives it."""
        room = (self.copy * self.seen).sum(1, keepdims=True).clip(1e-300)
        return np.where(self.seen, log_softmax(q) + np.log(room), np.log(self.copy))

    def _follow(self, log_policy: Floats) -> None:
        """Solve values = reward + step @ values. A state that was never left is worth the mean."""
        policy = np.exp(log_policy) * self.seen
        policy /= policy.sum(1, keepdims=True).clip(1e-300)
        reward = np.einsum("sa,saf->sf", policy, self.earned)
        reward[:, -1] = -(policy * log_policy).sum(1)
        size, unknown, usual = len(policy), self.visits == 0, self.visits / self.visits.sum()
        if size <= MAX_DENSE:
            step = (policy[:, None] @ self.moves.reshape(*policy.shape, size))[:, 0]
            step[unknown] = usual
            self.values = np.linalg.solve(np.eye(size) - step, reward)
        else:
            choose = policy.ravel(), np.arange(policy.size), np.arange(size + 1) * policy.shape[1]
            step = csr_array(choose) @ self.moves

            def left_side(flat: Floats) -> Floats:
                values = flat.reshape(size, -1)
                return (values - step @ values - np.outer(unknown, usual @ values)).ravel()

            system = LinearOperator((reward.size, reward.size), left_side, dtype=float)
            flat, _ = bicgstab(system, reward.ravel(), self.values.ravel(), rtol=1e-6)
            self.values = flat.reshape(size, -1)
        self.futures = self.earned + (self.moves @ self.values).reshape(self.earned.shape)
        self.futures[~self.seen, -1] = BARRED


class Basis:
    """Smooth functions of a state: 1, its columns, their products, and bumps round some states."""

    def __init__(self, states: pd.DataFrame) -> None:
        self.sample = states.sample(min(len(states), 5000), random_state=0)
        numbers = as_numbers(self.sample).to_numpy()
        self.mean, self.scale = numbers.mean(0), np.where(np.ptp(numbers, 0), numbers.std(0), 1)
        points = (numbers - self.mean) / self.scale
        wide = points.shape[1] > 10  # then products are of the leading principal components
        self.axes = np.linalg.svd(points, False)[2][:100].T if wide else np.eye(points.shape[1])
        self.centres = points[:64]
        near = np.quantile(cdist(points, self.centres, "sqeuclidean"), 0.1, axis=1)
        self.width, self.linear = np.median(near) or 1, 1 + self.axes.shape[1]

    def __call__(self, states: pd.DataFrame) -> Floats:
        points = (as_numbers(states, self.sample).to_numpy() - self.mean) / self.scale
        bumps = np.exp(-cdist(points, self.centres, "sqeuclidean") / self.width)
        points = points @ self.axes
        i, j = np.triu_indices(min(points.shape[1], 10))
        return np.c_[np.ones(len(points)), points, points[:, i] * points[:, j] / 3, bumps]


class Smooth:
    """For states that seldom recur: the futures under the log's own policy, by regression.

    Each action has its own regression, which the diagonal ``penalty`` draws towards a shared one.
    """

    def __init__(self, steps: Steps, penalty: Floats) -> None:
        here, there = steps.state, steps.reached * steps.discount[:, None]
        actions = steps.allowed.shape[1]
        self.counts, self.allowed = np.eye(actions)[steps.action], steps.allowed
        self.frequencies = (self.counts.sum(0) + 1) / (len(here) + actions)
        parts = [steps.action == action for action in range(actions)]
        grams = np.array([(rows := here[part]).T @ rows for part in parts])
        ridge = np.diag(np.arange(here.shape[1]) > 0) / 100
        self.copier = np.linalg.solve(grams.sum(0) + 100 * ridge, here.T @ self.counts)
        surprise = -log_likelihoods(self._copy(here), steps.action, steps.allowed)
        # Least-squares temporal differences: values(here) = earned + values(there), on average.
        earned = np.c_[steps.features, self.counts[:, 1:], surprise]
        values = np.linalg.solve(grams.sum(0) - here.T @ there + ridge, here.T @ earned)
        earned[:, -1] = 0  # an action's own entropy is no part of its Q-value
        outcome = earned + there @ values
        inverse = np.linalg.inv(grams + penalty)
        own = inverse @ np.array([here[part].T @ outcome[part] for part in parts])
        together = (penalty - penalty @ inverse @ penalty).sum(0) + ridge / 100
        self.effects = own + inverse @ penalty @ np.linalg.solve(together, (penalty @ own).sum(0))
        self.effects -= self.effects.mean(0)
        self.futures = np.tensordot(here, self.effects, (1, 1))
        self.futures[~steps.allowed, -1] = BARRED

    def logits(self, states: Floats, weights: Floats) -> list[Floats]:
        """By the reward; by the frequencies of the actions on offer; by a copy of the policy."""
        bias = on_offer(self.counts, self.allowed)
        return [states @ (self.effects @ weights).T, bias, self._copy(states)]

    def _copy(self, states: Floats) -> Floats:
        return np.log((states @ self.copier).clip(self.frequencies / 30))
