import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from swarmlens.intent.classifier import IntentClassifier
from swarmlens.trajectories.table import from_table

MOVES = np.array(["rock", "paper", "scissors"])


def duels(seed, games=45):
    """Three bots that play each move equally often, and differ only in what they respond to."""
    rng, parts = np.random.default_rng(seed), []
    for game in range(games):
        human, kind = rng.integers(3, size=30), ["copy", "counter", "cycle"][game % 3]
        seen = np.roll(human, 1)
        bot = {"copy": seen, "counter": (seen + 1) % 3, "cycle": (np.arange(30) + human[0]) % 3}
        for seat, moves in (("human", human), ("bot", bot[kind])):
            part = {"game": game, "seat": seat, "round": range(30), "move": MOVES[moves]}
            parts.append(pd.DataFrame({**part, "kind": kind, "heat": rng.random(30)}))
    return pd.concat(parts, ignore_index=True)


def read(frame, labels=("kind",), state=("heat",)):
    names = {"episode": "game", "agent": "seat", "time": "round", "action": "move"}
    return from_table(frame, **names, state=list(state), labels=list(labels))


@pytest.fixture(scope="module")
def fitted():
    return IntentClassifier().fit(read(duels(0)), "kind")


def test_reads_new_logs_without_their_labels(fitted):
    unlabelled = read(duels(1, 6), labels=())
    chances = fitted.predict_proba(unlabelled)
    assert fitted.classes_.tolist() == ["copy", "counter", "cycle"]
    assert fitted.predict(unlabelled).tolist() == ["copy", "counter", "cycle"] * 2
    assert fitted.samples(unlabelled).to_dict("list") == {"game": list(range(6))}
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert 0.8 < chances.max() < 1
    assert fitted.score(read(duels(1))) == 1


def test_category_order_and_other_episodes_change_nothing(fitted):
    frame = duels(1, 6)
    reordered = frame[frame["game"] == 4].astype({"move": pd.CategoricalDtype(["x", *MOVES[::-1]])})
    np.testing.assert_allclose(
        fitted.predict_proba(read(reordered)), fitted.predict_proba(read(frame))[[4]], atol=1e-5
    )


def test_unseen_actions_values_and_agents_are_tolerated(fitted):
    frame = duels(1, 9)
    frame.loc[::40, "move"], frame.loc[::50, "heat"], frame.loc[::70, "heat"] = "well", 1e30, np.nan
    frame["seat"] = frame["seat"].replace({"human": "guest"})
    assert fitted.score(read(frame)) == 1


def test_tells_name_the_planted_rule(fitted):
    best = fitted.tells(top=1).set_index("class").loc["copy"]
    assert best["behaviour"] == "bot: share of steps where it copies the others' last action"
    assert best["in class"] == 1  # the plain rate, with no smoothing
    assert best["in others"] < 0.25


def test_follows_scikit_learn(fitted):
    twin = clone(fitted)
    assert twin.get_params() == {"pool": None, "seed": 0}
    log = read(duels(1, 6))
    with pytest.raises(NotFittedError):
        twin.predict(log)
    twin.fit(read(duels(0)), "kind")
    np.testing.assert_array_equal(twin.predict_proba(log), fitted.predict_proba(log))


def test_pools_games_and_reads_single_trajectories():
    log = read(duels(0, 36))
    log = log.with_labels(lot=log.labels["game"] % 12, is_bot=log.labels["seat"] == "bot")
    assert len(IntentClassifier(pool="lot").fit(log, "kind").predict(log)) == 12
    seats = IntentClassifier().fit(log, "is_bot")
    assert list(seats.samples(log)) == ["game", "seat"]
    assert not any("bot" in name for name in seats.behaviours_.names)


def test_one_episode_a_class_still_fits():
    log = read(duels(0, 3))
    assert IntentClassifier().fit(log, "kind").score(log) == 1


def test_one_step_episodes_are_read_from_action_given_state():
    rng = np.random.default_rng(0)
    kind, x = rng.integers(2, size=600), rng.normal(size=600)
    frame = pd.DataFrame({"e": range(600), "x": x, "act": (x > 0) ^ kind, "kind": kind})
    log = from_table(frame, episode="e", action="act", state=["x"], labels=["kind"])
    model = IntentClassifier().fit(log.select(np.arange(400)), "kind")
    assert model.score(log.select(np.arange(400, 600))) > 0.95


def test_logs_that_do_not_match_are_refused(fitted):
    frame = duels(1, 3)
    with pytest.raises(ValueError, match="lacks the state column 'heat'"):
        fitted.predict(read(frame, state=()))
    with pytest.raises(ValueError, match="'heat' held numbers"):
        fitted.predict(read(frame.assign(heat="hot")))
    with pytest.raises(ValueError, match="no label 'kind'"):
        fitted.score(read(frame, labels=()))
    with pytest.raises(ValueError, match="read_trajectories"):
        fitted.predict(frame)
    with pytest.raises(ValueError, match="read_trajectories"):
        IntentClassifier().fit(frame, "kind")


def test_a_class_that_was_never_taught_is_flagged_and_doubted():
    frame, new = duels(0, 60), read(duels(1, 30))
    model = IntentClassifier().fit(read(frame[frame["kind"] != "cycle"]), "kind")
    stranger = np.arange(30) % 3 == 2
    novelty, confidence = model.novelty(new), model.predict_proba(new).max(axis=1)
    assert novelty[stranger].min() > 0.9
    assert 0.3 < novelty[~stranger].mean() < 0.7
    assert confidence[stranger].max() < 0.6 < 0.9 < np.median(confidence[~stranger])


def test_the_ranges_of_continuous_actions_are_learnt_once():
    def bids(seed, games):
        game = np.arange(games).repeat(8)
        bid = np.random.default_rng(seed).normal(game % 2, 0.3)
        frame = pd.DataFrame({"game": game, "bid": bid, "kind": game % 2})
        return from_table(frame, episode="game", action="bid", labels="kind")

    model = IntentClassifier().fit(bids(0, 100), "kind")
    assert [model.score(bids(seed, 10)) for seed in (1, 2, 3)] == [1, 1, 1]


def test_a_label_is_scored_alike_as_a_number_and_as_text():
    def games(kinds):
        table = pd.DataFrame({"game": range(len(kinds)), "kind": kinds})
        table = table.assign(move=table["kind"].astype(str))
        return from_table(table, episode="game", action="move", labels=["kind"])

    reader = IntentClassifier().fit(games(["1", "2", "other"] * 10), "kind")
    assert reader.score(games([1, 2, 1, 2])) == 1
    assert reader.score(games([1, 2, 1, 2]).with_labels(kind=[1, 2, 2, 7])) == 0.5
    assert IntentClassifier().fit(games([True, False] * 10), "kind").score(games([1, 0])) == 1
