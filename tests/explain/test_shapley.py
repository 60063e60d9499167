from itertools import product
from math import comb

import numpy as np
import pytest
import shap

from swarmlens.book.chen.explainers import raid_subject
from swarmlens.explain.explainer import Explainer
from swarmlens.explain.planted import KINDS, planted_model
from swarmlens.games import raid


def exact(model, state, background, columns):
    """Shapley values from the definition, over every subset of the columns that matter."""
    action, count = model(state[None]).argmax(), len(columns)
    weights = np.zeros(len(state))
    for kept in map(np.array, product([False, True], repeat=count)):
        rows = background.copy()
        rows[:, columns[kept]] = state[columns[kept]]
        worth, size = model(rows)[:, action].mean() / count, kept.sum()
        weights[columns[kept]] += worth / comb(count - 1, max(size - 1, 0))
        weights[columns[~kept]] -= worth / comb(count - 1, min(size, count - 1))
    return weights


@pytest.mark.parametrize(
    ("kind", "features", "relevant", "rows"),
    [
        *((kind, 88, 6, 500) for kind in KINDS),  # by blends
        ("network", 88, 6, 20),
        ("tree", 9, 6, 500),  # by walks
        ("joint", 9, 6, 20),
        ("network", 5, 5, 1000),  # by coalitions
    ],
)
def test_weights_are_shapley_values_and_their_errors_are_calibrated(kind, features, relevant, rows):
    model = planted_model(kind, features, relevant, seed=2000)
    background, states = model.sample(rows), model.sample(3, seed=1)
    truth = np.array([exact(model, state, background, model.relevant) for state in states])
    explainer = Explainer(model, background, samples=3000)
    runs = [explainer.explain_many(states, seed=seed) for seed in range(15)]
    errors = np.array([run.weights for run in runs]) - truth
    stated = np.array([run.stderr for run in runs])

    assert not errors[..., np.setdiff1d(range(features), model.relevant)].any()
    assert (np.abs(errors) <= 1.96 * stated + 1e-7)[..., model.relevant].mean() > 0.92
    assert 0.85 < np.sqrt((stated**2).sum() / (errors**2).sum()) < 1.7


def test_small_weights_of_a_firm_agent_have_honest_errors():
    subject = raid_subject("distilled", 5, seed=0)
    long_run = Explainer(subject.model, subject.background, samples=300_000)
    truth = long_run.explain_many(subject.states, seed=99).weights.to_numpy()
    explainer = Explainer(subject.model, subject.background)
    runs = [explainer.explain_many(subject.states, seed=seed) for seed in range(40)]
    weights, stated = np.array([run.weights for run in runs]), np.array([r.stderr for r in runs])
    misses = np.abs(weights - truth) / (stated + 1e-6)
    large = (-np.abs(truth)).argsort().argsort() < 5

    for kind in (large & (truth != 0), ~large & (truth != 0)):
        assert (misses[:, kind] < 1.96).mean() > 0.93
        assert (misses[:, kind] > 3).mean() <= 0.01
    assert np.sqrt((stated**2).sum() / ((weights - truth) ** 2).sum()) < 1.5
    assert ((weights * truth)[np.abs(weights) > 3 * stated] > 0).mean() > 0.995


def test_a_feature_that_mostly_breaks_ties_is_found_where_it_decides():
    background = np.random.default_rng(0).normal(size=(500, 30))

    def value(states):
        decides = (states[:, 1] > 1) & (states[:, 2] > 1.2)
        return decides + states[:, 0] + 1e-3 * states[:, 1]

    state = np.append([1, 2], np.zeros(28))
    truth = exact(lambda s: value(s)[:, None], state, background, np.arange(3))
    explainer = Explainer(value, background, output="value")
    for why in (explainer.explain(state, seed=seed) for seed in range(20)):
        assert abs(why.weights.iloc[1] - truth[1]) < 4 * why.stderr.iloc[1]


def test_with_few_features_the_errors_hold_for_the_whole_of_a_long_log():
    model = planted_model("network", 3, 3, seed=2001)
    background, states = model.sample(30_000), model.sample(10, seed=1)
    truth = np.array([exact(model, state, background, model.relevant) for state in states])
    found = Explainer(model, background).explain_many(states)
    assert ((found.weights - truth).abs() < 3 * found.stderr).all(axis=None)


@pytest.mark.parametrize("features", [3, 5, 8])
def test_with_few_features_the_default_is_close_to_shap_for_every_action(features):
    model = planted_model("network", features, features, seed=2002)
    background, states = model.sample(300), model.sample(2, seed=1)
    peer = shap.KernelExplainer(model, background)  # exact, as it tries every coalition
    truth = peer.shap_values(states, l1_reg=False, silent=True)
    found = Explainer(model, background).explain_many(states).all_weights
    assert np.linalg.norm(found - truth) < (1e-5 if features == 3 else 0.04) * np.linalg.norm(truth)


@pytest.mark.parametrize("features", [2, 5, 9, 30])
def test_a_rare_row_is_never_blamed_on_another_feature(features):
    background = np.random.default_rng(0).normal(size=(4000, features))
    background[:, 0] = 4000 * (np.arange(4000) == 1234)
    state = np.append(0, background[:, 1:].mean(axis=0))
    explainer = Explainer(lambda s: s.sum(axis=1), background, output="value")
    for why in (explainer.explain(state, seed=seed) for seed in range(12)):
        assert not why.weights.iloc[1:].any()
        found = why.weights.iloc[0] == pytest.approx(-1)
        assert found or f"left {-1 - why.weights.iloc[0]:.3g} unexplained" in why.sentence
        assert -1.001 < why.weights.iloc[0] <= 0


def test_many_features_that_seldom_decide_are_all_measured():
    background = np.random.default_rng(0).normal(size=(500, 150))
    explainer = Explainer(lambda s: np.eye(2)[(s.sum(axis=1) > 0) * 1], background, samples=30_000)
    whys = [explainer.explain(np.full(150, 0.2), seed=seed) for seed in range(10)]
    assert all((why.stderr > 0).all() for why in whys)
    assert abs(np.mean([why.unexplained for why in whys])) < 0.1  # of a gap of 0.5


def test_features_that_act_only_together_are_found():
    background = np.random.default_rng(0).integers(2, size=(500, 60))

    def all_five(states):
        return np.eye(2)[states[:, 10:60:10].all(axis=1).astype(int)]

    def parity(states):
        return np.eye(2)[states[:, [3, 7, 11]].sum(axis=1) % 2]

    for model, columns in ((all_five, [10, 20, 30, 40, 50]), (parity, [3, 7, 11])):
        why = Explainer(model, background).explain(np.ones(60, int))
        assert np.flatnonzero(why.significant).tolist() == columns


def test_one_background_row_and_one_feature():
    why = Explainer(lambda s: 3 * s, [[1.0]], dimension=0).explain([2.0])
    assert (why.weights.item(), why.stderr.item()) == (3, 0)


def test_the_raid_script_is_explained_by_its_inputs_alone():
    subject = raid_subject("script", 10, seed=0)
    runs = Explainer(raid.scripted, subject.background).explain_many(subject.states)
    assert np.flatnonzero(runs.weights.abs().sum()).tolist() == sorted(subject.truth)


def test_errors_hold_for_many_skewed_features_with_few_samples_each():
    rng = np.random.default_rng(0)
    background, slopes = rng.pareto(2.5, (2000, 250)), rng.normal(size=250)
    whys = Explainer(lambda s: s @ slopes, background, output="value").explain_many(background[:4])
    truth = slopes * (background[:4] - background.mean(axis=0))
    assert (abs(whys.weights - truth) > 3 * whys.stderr + 1e-6).to_numpy().mean() < 0.01
