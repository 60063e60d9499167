import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from stable_baselines3 import PPO
from torch import nn

import swarmlens as sl
from swarmlens.explain.gan import GanSampler
from swarmlens.explain.quality import stability
from swarmlens.policy import BATCH_VALUES


def binary(log_odds):
    def model(states):
        p = expit(np.asarray(log_odds(states), dtype=float))
        return np.column_stack([1 - p, p])

    return model


def watched(model):
    """The model, and the list of batches that it has been sent."""
    seen = []
    return lambda states: (seen.append(states), model(states))[1], seen


@pytest.fixture
def rows():
    return np.random.default_rng(0).normal(size=(300, 4))


@pytest.fixture
def table(rows):
    return pd.DataFrame(rows, columns=list("ABCD"))


SUM = binary(lambda states: np.sum(np.asarray(states), axis=1))


@pytest.mark.parametrize("method", ["shapley", "lime", "gan-lime"])
def test_the_same_seed_gives_the_same_weights(rows, method):
    rows = np.hstack([rows, rows[::-1]])  # too many features for the exact answer
    options = {"sampler": GanSampler(iterations=3)} if method == "gan-lime" else {}
    explainer = sl.Explainer(SUM, rows, method=method, **options)
    first, other, again = (explainer.explain(rows[0], seed=seed).weights for seed in (1, 2, 1))
    assert first.equals(again)
    assert not first.equals(other)


def test_the_model_sees_only_values_that_each_column_takes(table):
    table = table.assign(B=np.arange(300) % 3, C=["x", "y"] * 150, D=table["D"] > 0)
    model, seen = watched(binary(lambda f: f["A"] + f["B"] + (f["C"] == "x") + f["D"]))
    why = sl.Explainer(model, table).explain(table.iloc[5])
    sent = pd.concat(seen)
    assert sent.dtypes.equals(table.dtypes)
    assert all(sent[name].isin(table[name]).all() for name in table)
    assert why.significant.all()
    assert why.values["C"] == "y"


@pytest.mark.parametrize("method", ["shapley", "lime"])
def test_a_constant_column_has_no_weight_and_never_moves(table, method):
    model, seen = watched(SUM)
    table["B"] = 0.1
    why = sl.Explainer(model, table, method=method).explain(table.iloc[0])
    assert (why.weights["B"], why.stderr["B"], why.significant["B"]) == (0, 0, False)
    assert (pd.concat(seen)["B"] == 0.1).all()


def test_a_one_hot_group_moves_and_is_scored_as_one(table):
    table[["A", "C", "D"]] = np.eye(3)[np.arange(300) % 3]
    model, seen = watched(binary(lambda f: 3 * f["A"] - 2 * f["D"] + f["B"]))
    why = sl.Explainer(model, table, groups={"colour": ["A", "C", "D"]}).explain(table.iloc[0])
    assert (pd.concat(seen)[["A", "C", "D"]].sum(axis=1) == 1).all()
    assert list(why.weights.index) == ["colour", "B"]
    assert "because of colour" in str(why)


def test_nan_works_if_the_model_takes_it(table):
    table.loc[::3, "B"] = np.nan
    model = HistGradientBoostingClassifier(max_iter=5).fit(table, table["B"].isna())
    why = sl.Explainer(model, table).explain(table.iloc[0])
    assert why.weights["B"] == pytest.approx(why.output - why.baseline)
    assert why.weights["B"] > 0.1


def test_nan_is_named_if_the_model_does_not_take_it(table):
    fitted = LogisticRegression().fit(table, table["A"] > 0)
    table.loc[7, "C"] = np.nan
    for model in (fitted, SUM, nn.Linear(4, 2)):
        with pytest.raises(ValueError, match="missing or infinite values in column 'C';"):
            sl.Explainer(model, table)


def test_columns_are_matched_by_name(table):
    explainer, state = sl.Explainer(binary(lambda f: f["A"] - 2 * f["B"]), table), table.iloc[0]
    assert explainer.explain(state[::-1]).weights.equals(explainer.explain(state).weights)
    with pytest.raises(ValueError, match="lacks 'D'"):
        explainer.explain(state[:3])
    with pytest.raises(ValueError, match="extra 'E'"):
        explainer.explain(table[:1].assign(E=0))


def test_a_million_background_rows_take_little_memory():
    rows = np.random.default_rng(0).random((1_000_000, 8))
    model, seen = watched(SUM)
    tracemalloc.start()
    sl.Explainer(model, rows).explain(rows[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 3
    assert max(batch.size for batch in seen) <= BATCH_VALUES


def test_twenty_equal_features_all_get_weight():
    rows = np.random.default_rng(0).normal(size=(500, 40))
    why = sl.Explainer(binary(lambda s: s[:, :20].sum(axis=1) / 8), rows).explain(np.ones(40))
    assert why.significant.tolist() == [True] * 20 + [False] * 20
    np.testing.assert_allclose(why.weights[:20], why.weights[:20].mean(), rtol=0.35)


@pytest.mark.parametrize("slopes", [[1e-9, -2e-9, 0, 0], [1e-2, -1e-6, 0, 0]])
def test_tiny_slopes_give_tiny_weights(rows, slopes):
    why = sl.Explainer(binary(lambda s: s @ slopes), rows).explain(np.ones(4), action=1)
    np.testing.assert_allclose(why.weights, np.multiply(slopes, 1 - rows.mean(0)) / 4, rtol=0.01)


def test_the_chosen_action_is_explained_unless_another_is_named(rows):
    explainer = sl.Explainer(lambda s: softmax(s, axis=1), rows, action_names="wxyz")
    state = [0, 1, 3, 0]
    chosen, other = explainer.explain(state), explainer.explain(state, action="x")
    assert (chosen.action, chosen.top(1)[0], other.action) == (2, "x2", 1)
    assert [w.action for w in explainer.explain_many([state] * 2, action=[3, "w"])] == [3, 0]
    rather = explainer.explain(state, versus=1)
    assert rather.output == pytest.approx(chosen.output - other.output)
    np.testing.assert_allclose(rather.weights, chosen.weights - other.weights, atol=1e-12)
    assert str(rather).startswith("Action 'y' leads 'x' by 0.7 in probability")


def test_a_module_in_training_mode_is_repeatable_and_left_so(rows):
    module = nn.Sequential(nn.Linear(4, 16), nn.Dropout(), nn.Linear(16, 3))
    first, second = (sl.Explainer(module, rows).explain(rows[0]).weights for _ in range(2))
    assert first.equals(second)
    assert module[1].training


def test_a_continuous_linear_action_is_explained_exactly(rows):
    slopes = np.array([[1.0, 2], [0, -3], [0, 0], [5, 0.5]])
    why = sl.Explainer(lambda s: s @ slopes, rows, dimension=1).explain(rows[0])
    np.testing.assert_allclose(why.weights, slopes[:, 1] * (rows[0] - rows.mean(axis=0)))
    assert str(why).startswith("Action dimension 1 is")


@pytest.mark.parametrize(
    ("output", "headline", "subject"),
    [
        (None, "Action 'y' has probability 0.", "the probability of 'y'"),
        ("choice", "Action 'y' is the choice (as in 2", "the choice of 'y'"),
        ("q", "Action 'y' has Q-value 3 (", "the Q-value of 'y'"),
        ("action", "Action 'w' is 0 (", "action 'w'"),
    ],
)
def test_the_sentence_and_the_axis_name_what_is_explained(rows, output, headline, subject):
    why = sl.Explainer(nn.Identity(), rows, output=output, action_names="wxyz").explain(
        [0, 1, 3, 0]
    )
    assert why.sentence.startswith(headline)
    assert why.plot().axes[0].get_xlabel() == f"contribution to {subject}"


def test_close_numbers_are_printed_with_enough_digits():
    times = 1.7e9 + np.arange(5.0)[:, None]
    why = sl.Explainer(lambda s: 40 + (s - 1.7e9) / 1000, times, output="value").explain(times[4])
    assert why.sentence == (
        "The state's value is 40.0040 (40.0020 on average), raised by x0 = 1700000004."
    )


def test_an_explanation_by_groups_fits_a_screen():
    agent = sl.raid.load_agent("distilled")
    log = sl.raid.play(agent, 2)
    why = sl.Explainer(agent, log, groups=sl.raid.GROUPS).explain(log.states.iloc[0])
    assert max(map(len, str(why).splitlines())) <= 100


@pytest.mark.parametrize("settings", [{"method": "gan-lime"}, {"method": "lime"}])
def test_a_gan_trained_for_the_run_gives_no_verdict(rows, settings):
    why = sl.Explainer(SUM, rows, sampler=GanSampler(iterations=3), **settings).explain(rows[0])
    assert not why.significant.any()
    assert set(why.table()["verdict"]) == {"unknown"}
    assert np.isnan(stability([why, why], k=None))
    assert "another GAN may give others" in why.sentence
    assert all(bar.get_hatch() for bar in why.plot().axes[0].patches)


@pytest.mark.parametrize(
    ("shape", "spot", "name", "count"),
    [
        ((7, 7, 3), (2, 5, 1), "cell[2, 5]", 49),
        ((3, 6, 7), (1, 2, 5), "cell[2, 5]", 42),
        ((4, 4, 9), (2, 3, 8), "cell[2, 3]", 16),
        ((3, 4), (2, 1), "x9", 12),
        ((24, 24, 1), (2, 5, 0), "patch[2:4, 4:6]", 144),
    ],
)
def test_a_board_is_explained_by_cell_and_drawn_as_a_heat_map(shape, spot, name, count):
    boards = np.random.default_rng(0).integers(100, size=(50, *shape)).astype(np.uint8)
    explainer = sl.Explainer(binary(lambda s: s[(slice(None), *spot)] / 50 - 1), boards)
    why = explainer.explain(np.full(shape, 200, np.uint8), action=1)
    assert len(why.weights) == count
    assert why.weights.index[why.weights != 0].tolist() == [name]
    heat = why.plot().axes[1].images[0].get_array()
    row, column = spot[1:] if shape == (3, 6, 7) else spot[:2]
    assert heat[row, column] == heat.max() == why.weights[name] > 0
    assert len(why.plot(top=3).axes[0].patches) == 1


def test_a_model_that_ignores_the_state_has_no_reasons(rows):
    why = sl.Explainer(lambda s: np.full((len(s), 2), 0.5), rows).explain(rows[0])
    assert not why.weights.any()
    assert "no feature stands out" in str(why)


def test_a_decision_prints_as_a_sentence_and_plots_green_for_red_against(table):
    table.columns = ["$a$", "<b>", "c", "d"]
    why = sl.Explainer(binary(lambda f: 2 * f["$a$"] - f["<b>"]), table).explain([2, 1, 0, 0])
    assert why.sentence.endswith("mainly because of $a$ = 2, despite <b> = 1.")
    slopes = sl.Explainer(binary(lambda f: -f["c"]), table, method="lime").explain([0, 0, -1, 0])
    assert slopes.sentence.endswith("; more c would lower it.")
    assert why.table()["verdict"].to_dict() == {"$a$": "for", "<b>": "against"}
    (axes,) = why.plot().axes
    (_, green, _, _), (red, _, _, _) = (bar.get_facecolor() for bar in axes.patches)
    assert green > 0.5 < red
    assert axes.get_yticklabels()[0].get_text() == r"\$a\$ = 2"


@pytest.mark.parametrize(
    ("settings", "request_", "message"),
    [
        ({"method": "shap"}, {}, "method must be one of"),
        ({"samples": 10}, {}, "samples is .* from 200"),
        ({"samples": 10**9}, {}, "samples is .* from 200"),
        ({"kernel_width": 1}, {}, "no setting 'kernel_width'"),
        ({"method": "lime", "width": 1}, {}, "no setting 'width'"),
        ({"method": "lime", "groups": {"g": [0, 1]}}, {}, "neither groups nor text"),
        ({"action_names": ["one"]}, {}, "action_names has 1 names; give 2"),
        ({}, {"action": 2}, "action must be one of 0, 1"),
        ({}, {"action": 1, "versus": 1}, "name another"),
        ({}, {"seed": -1}, "seed is -1"),
        ({}, {"state": [1, 2]}, "must have 4 values"),
        ({}, {"state": np.zeros((2, 4))}, "use explain_many"),
    ],
)
def test_bad_arguments_are_named(rows, settings, request_, message):
    with pytest.raises(ValueError, match=message):
        sl.Explainer(SUM, rows, **settings).explain(**{"state": rows[0]} | request_)


def test_too_many_features_are_refused_but_can_be_grouped():
    rows = np.random.default_rng(0).random((5, 6000))
    model = binary(lambda s: s[:, 0])
    with pytest.raises(ValueError, match="pass groups="):
        sl.Explainer(model, rows)
    halves = {"left": range(3000), "right": range(3000, 6000)}
    why = sl.Explainer(model, rows, groups=halves, samples=200).explain(np.ones(6000))
    assert why.significant.tolist() == [True, False]


def test_a_cartpole_model_is_recorded_explained_and_ranked_with_no_glue():
    model = PPO("MlpPolicy", "CartPole-v1", 1e-3, n_steps=512, batch_size=128, seed=0).learn(3000)
    log = sl.record("CartPole-v1", model, episodes=5, seed=0)
    why = sl.Explainer(model, log).explain(log.states.iloc[3])
    ranking = sl.permutation_importance(model, log.states).mean

    assert why.action == model.predict(log.states.iloc[3].to_numpy(), deterministic=True)[0]
    seen = model.policy.obs_to_tensor(log.states.iloc[3].to_numpy())[0]
    own = model.policy.get_distribution(seen).distribution.probs.max().item()
    assert why.output == pytest.approx(own, abs=1e-6)
    assert why.significant.any()
    assert ranking.argmax() in (2, 3)  # the pole's angle, or how fast it turns


def test_text_longer_than_the_backgrounds_reaches_the_model_whole():
    def umbrella(days):
        return np.eye(2)[(days["sky"] == "rain") * 1]

    why = sl.Explainer(umbrella, {"sky": np.array(["sun", "fog"])}).explain({"sky": "rain"})
    assert (why.action, why.weights["sky"]) == (1, 1)
