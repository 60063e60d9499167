import numpy as np
import pytest
from scipy.spatial.distance import jaccard

from swarmlens.explain import quality
from swarmlens.explain.explainer import Explainer
from swarmlens.explain.planted import KINDS, planted_model

SLOPES = np.array([0.05, 0.3, 0, 0.1])


def linear(states):
    p = 0.5 + states @ SLOPES
    return np.column_stack([1 - p, p])


def test_top_sets_go_by_size_and_never_pad_with_zeros():
    assert quality.top_set([0.1, -3, 0, 2], 2) == {1, 3}
    assert quality.top_set([0, 1, 0], 2) == {1}
    assert quality.recovery([0, 1, 0, 5], planted=[0, 1]) == 0.5


def test_jaccard_distances_agree_with_scipy_and_with_chance():
    rng = np.random.default_rng(0)
    picks = [rng.permutation(30) < 8 for _ in range(80)]
    sets = [set(np.flatnonzero(pick)) for pick in picks]
    assert quality.jaccard_matrix(sets)[0, 1] == pytest.approx(jaccard(picks[0], picks[1]))
    assert quality.mean_distance(sets) == pytest.approx(quality.random_distance(30, 8), abs=0.01)
    with pytest.raises(ValueError, match="at least 2 runs"):
        quality.mean_distance(sets[:1])


def test_deletion_by_hand():
    explainer, state = Explainer(linear, np.zeros((1, 4))), np.ones(4)
    curve = quality.deletion_curve(explainer, state, SLOPES)
    np.testing.assert_allclose(curve, [0.95, 0.65, 0.55, 0.5, 0.5])
    assert quality.deletion_score(explainer, state, SLOPES) == pytest.approx(0.4)
    assert quality.deletion_score(explainer, state, -SLOPES) == pytest.approx(0.1625)


def test_fidelity_tells_true_weights_from_false():
    explainer, state = Explainer(linear, np.zeros((1, 4))), np.ones(4)
    assert quality.fidelity(explainer, state, SLOPES) == pytest.approx(1)
    assert quality.fidelity(explainer, state, -SLOPES) == pytest.approx(-1)
    assert quality.fidelity(explainer, state, np.zeros(4)) == 0


@pytest.mark.parametrize(
    ("options", "action"),
    [
        ({"output": "action"}, None),
        ({"output": "action"}, 1),
        ({"output": "q", "mask": lambda s: np.tile([True, False], (len(s), 1))}, None),
        ({"output": "q"}, 0),
    ],
)
def test_the_output_that_was_explained_is_the_one_judged(options, action):
    states = np.random.default_rng(0).normal(size=(50, 4))
    explainer = Explainer(lambda s: s[:, :2] + [0, 10], states, **options)
    weights = explainer.explain(states[0], action=action).weights
    assert quality.fidelity(explainer, states[0], weights, action=action) == pytest.approx(1)
    curve = quality.deletion_curve(explainer, states[0], weights, action=action)
    assert curve[0] - curve[-1] == pytest.approx(weights.sum())


def test_lime_and_the_default_give_a_linear_model_the_same_contributions():
    background, state = np.random.default_rng(0).uniform(-0.2, 0.2, (200, 4)), np.full(4, 0.1)
    for method in ("shapley", "lime"):
        explainer = Explainer(linear, background, method=method)
        found = quality.contributions(explainer, state, explainer.explain(state))
        np.testing.assert_allclose(found, SLOPES * (state - background.mean(axis=0)), atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_a_planted_model_reads_its_planted_features_and_no_others(kind):
    model = planted_model(kind, 12, 5)
    states, others = model.sample(200), model.sample(200, seed=1)
    swapped = (np.where(np.arange(12) == j, others, states) for j in range(12))
    moved = [not np.allclose(model(rows), model(states)) for rows in swapped]
    assert np.flatnonzero(moved).tolist() == model.relevant.tolist()


def test_named_weights_are_matched_by_name():
    explainer, state = Explainer(linear, np.zeros((1, 4))), np.ones(4)
    weights = explainer.explain(state).weights
    assert quality.fidelity(explainer, state, weights[::-1]) == pytest.approx(1)
    assert quality.deletion_score(explainer, state, weights[::-1]) == pytest.approx(0.4)
    with pytest.raises(ValueError, match="give all 4"):
        quality.fidelity(explainer, state, weights[:2])
