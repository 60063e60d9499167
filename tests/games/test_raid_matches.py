import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from swarmlens.games import raid
from swarmlens.games.raid import matches


@pytest.fixture(scope="module")
def states():
    return raid.play(raid.scripted, 10).states


def test_random_play_seldom_wins():
    assert raid.evaluate(raid.uniform, 300)["won"].mean() <= 0.3


@pytest.mark.parametrize("action", range(8))
def test_no_constant_action_wins(action):
    games = raid.evaluate(raid.constant(action), 50)
    assert not games["won"].any()


@pytest.fixture(scope="module")
def taught():
    return raid.play(raid.load_agent("ppo"), 1000, seed=77)


def test_the_shipped_agents_on_1000_unseen_games(taught):
    tidy = raid.evaluate(raid.load_agent("distilled"), 1000, seed=77).mean()
    assert taught.labels["won"].mean() >= 0.95
    assert tidy["won"] >= taught.labels["won"].mean() - 0.02
    assert tidy["effective"] / tidy["decisions"] >= 0.95


def test_the_agent_gives_every_rule(taught):
    orders = taught.steps.query("effective and action != 0")["action"]
    assert (orders.value_counts(normalize=True, sort=False).iloc[1:] >= 0.02).all()


@pytest.mark.parametrize("name", ["ppo", "distilled"])
def test_greedy_play_may_stall_but_is_seldom_beaten(name):
    games = raid.evaluate(raid.load_agent(name), 200, greedy=True)
    assert games["won"].mean() >= 0.75
    assert (games["drones"] > 0).mean() >= 0.9


def test_the_script_wins_with_every_rule():
    log = raid.play(raid.scripted, 200)
    assert log.labels["won"].mean() >= 0.95
    assert set(log.steps["action"]) == set(range(8))


def test_the_script_reads_exactly_its_declared_inputs(states):
    base = raid.scripted(states)
    read = {n for n in states if (raid.scripted(states.assign(**{n: states[n] + 1})) != base).any()}
    assert read == set(raid.SCRIPTED_INPUTS)


def test_a_game_does_not_depend_on_its_batch():
    few, many = raid.play(raid.uniform, 3, seed=5), raid.play(raid.uniform, 40, seed=5)
    pd.testing.assert_frame_equal(few.steps, many.select([0, 1, 2]).steps)
    pd.testing.assert_frame_equal(raid.evaluate(raid.uniform, 40, 5).reset_index(), many.labels)
    assert not few.labels.equals(raid.play(raid.uniform, 3, seed=6).labels)


def test_actions_are_sampled_in_proportion():
    p = np.array([0.5, 0.3, 0, 0, 0, 0, 0.2, 0])
    log = raid.play(lambda s: np.tile(p, (len(s), 1)), 100, rules=raid.Rules(max_decisions=100))
    shares = np.bincount(log.action_codes, minlength=8) / len(log.steps)
    assert shares == pytest.approx(p, abs=0.02)


@pytest.mark.parametrize("model", [raid.uniform, raid.constant(5)])
def test_masking_leaves_only_effective_decisions(model):
    assert raid.play(model, 5, masking=True).steps["effective"].all()


def test_a_classifier_plays_its_own_classes(states):
    labels = np.where(states["radarlife"] > 0, 1, 6)
    tree = DecisionTreeClassifier().fit(states, labels)
    log = raid.play(tree, 2, rules=raid.Rules(max_decisions=120))
    assert (log.action_codes == np.where(log.steps["radarlife"] > 0, 1, 6)).all()
    with pytest.raises(ValueError, match="action numbers"):
        raid.play(tree.fit(states, labels.astype(str)))


def test_a_model_that_writes_on_its_input_cannot_change_the_log():
    def scribble(states):
        states[:] = -1
        return raid.uniform(states)

    pd.testing.assert_frame_equal(raid.play(scribble, 2).steps, raid.play(raid.uniform, 2).steps)


def test_bad_input(monkeypatch):
    for games in (0, 2.5, 10**9):
        with pytest.raises(ValueError, match="games"):
            raid.play(raid.uniform, games)
    with pytest.raises(ValueError, match="gave 2 probabilities"):
        raid.evaluate(lambda states: np.full((len(states), 2), 0.5))
    with pytest.raises(ValueError, match="'ppo' or 'distilled'"):
        raid.load_agent("best")
    monkeypatch.setattr(matches, "MAX_LOGGED_DECISIONS", 100)
    with pytest.raises(ValueError, match="lower games"):
        raid.play(raid.uniform, 10)


def test_a_model_that_knows_columns_by_name_gets_them_by_name(states):
    def reader(frame):
        return np.eye(8)[np.where(frame["radarlife"] > 0, 1, 6)]

    labels = reader(states).argmax(axis=1)
    backwards = DecisionTreeClassifier().fit(states.iloc[:, ::-1], labels)
    alone = DecisionTreeClassifier().fit(states[["radarlife"]], labels)
    for model in (reader, backwards, alone):
        log = raid.play(model, 2, rules=raid.Rules(max_decisions=120))
        assert set(log.action_codes) == {1, 6}
        assert (log.action_codes == reader(log.steps).argmax(axis=1)).all()
