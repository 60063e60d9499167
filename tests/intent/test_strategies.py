import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import swarmlens as sl
from swarmlens.intent.groups import has_gap

SIZE, STEPS = 200, 40
KINDS = np.arange(SIZE) % 2


def make(lengths, **columns):
    game = np.arange(len(lengths)).repeat(lengths)
    roles = {"action": "move"} if "move" in columns else {"position": ("x", "y")}
    roles["state"] = sorted({"state"} & set(columns))
    return sl.read_trajectories(pd.DataFrame({"game": game, **columns}), episode="game", **roles)


def coins(bias, lengths=STEPS, seed=0):
    lengths = np.broadcast_to(lengths, len(bias))
    heads = np.random.default_rng(seed).random(lengths.sum()) < np.repeat(bias, lengths)
    return make(lengths, move=np.where(heads, "heads", "tails"))


def tracks(speed, heading, rng):
    steps = speed[:, None] * np.exp(1j * (heading[:, None] + rng.normal(0, 0.2, (SIZE, STEPS))))
    path = steps.cumsum(axis=1).ravel()
    return make(np.full(SIZE, STEPS), x=path.real, y=path.imag)


def one_population(kind, rng):
    lengths = {"few steps": rng.integers(1, 4, SIZE), "two lengths": rng.choice([15, 100], SIZE)}
    lengths = lengths.get(kind, np.full(SIZE, STEPS))
    move, noise = rng.integers(3, size=lengths.sum()), rng.normal(size=lengths.sum())
    if kind == "speeds":
        return tracks(rng.lognormal(0, 0.8, SIZE), rng.uniform(0, 2 * np.pi, SIZE), rng)
    if kind in ("flat", "skewed"):
        return coins(rng.beta(1, 1 if kind == "flat" else 5, SIZE))
    state = {
        "few steps": noise > 0,
        "two lengths": pd.Series(move - 0.7).groupby(np.arange(SIZE).repeat(lengths)).cumsum(),
        "heavy tails": rng.standard_cauchy(SIZE).repeat(lengths) + noise,
        "a setting": rng.random(SIZE).repeat(lengths),
        "a level": rng.normal(size=SIZE).repeat(lengths) + 0.3 * noise,
    }
    return make(lengths, move=move, state=state[kind])


def test_noise_gives_one_group():
    for seed in range(20):
        rng, rows = np.random.default_rng(seed), 100 * 20
        log = make(np.full(100, 20), move=rng.integers(4, size=rows), heat=rng.normal(size=rows))
        found = sl.find_strategies(log, seed=seed)
        assert found.k == 1
    assert found.tells.empty and not found.assignments.any()
    assert "one group" in repr(found) and found.plot().axes


@pytest.mark.parametrize(
    "kind",
    ["few steps", "two lengths", "flat", "skewed", "heavy tails", "a setting", "a level", "speeds"],
)
def test_one_population_is_one_group(kind):
    assert sl.find_strategies(one_population(kind, np.random.default_rng(0))).k == 1


def test_random_play_is_one_group_whichever_way_the_pole_falls():
    assert sl.find_strategies(sl.record(gym.make("CartPole-v1"), None, 100, seed=0)).k == 1


@pytest.mark.parametrize("bias", [0.03, 0.1, "skewed"])
def test_those_who_never_threw_heads_are_no_group(bias):
    for seed, (size, steps) in enumerate([(120, 40), (300, 15)] * 3):
        rng = np.random.default_rng(seed // 2)
        chance = rng.beta(1, 9, (size, 1)) if bias == "skewed" else bias
        heads = rng.random((size, steps)) < chance
        total = heads.cumsum(axis=1) - heads * (seed % 4 < 2)  # before the throw, or after
        log = make(np.full(size, steps), move=heads.ravel(), state=total.ravel())
        assert sl.find_strategies(log).k == 1


def test_a_fixed_policy_is_one_group_and_two_are_two():
    def play(column):
        def rule(states):
            return (np.asarray(states)[:, column] > 0) * 1

        return sl.record("CartPole-v1", rule, 60, seed=column, output="choice")

    logs = [play(2), play(3)]
    assert [sl.find_strategies(log).k for log in logs] == [1, 1]
    steps = pd.concat(log.steps.assign(rule=i, game=log.trajectory) for i, log in enumerate(logs))
    roles = {"action": logs[0].action, "state": logs[0].state}
    both = sl.read_trajectories(steps, episode=["rule", "game"], **roles)
    assert adjusted_rand_score(both.labels["rule"], sl.find_strategies(both).assignments) > 0.95


@pytest.mark.parametrize("difference", ["noise", "history", "place", "fork"])
def test_strategies_that_follow_the_state_stay_apart(difference):
    rng, second = np.random.default_rng(0), KINDS.repeat(100)
    state, luck = rng.integers(4, size=len(second)), rng.random(len(second))
    if difference == "noise":
        move = np.where(luck < 0.4 * second, rng.permutation(state), state)
    elif difference == "history":
        move = np.where(luck < 0.4, (np.roll(state, 1) + second) % 4, state)
    elif difference == "place":  # they share no state, but none explains their moves
        state, move = state + 9 * second, np.where(luck < 0.8, second, 2)
    else:  # one road for 10 steps, then two
        time = np.tile(np.arange(100), SIZE)
        state, move = time + 100 * second * (time > 10), time % 2 + 2 * second * (time >= 10)
    found = sl.find_strategies(make(np.full(SIZE, 100), move=move, state=state))
    assert adjusted_rand_score(KINDS, found.assignments) > 0.9


@pytest.fixture(scope="module")
def duels():
    """Three kinds of bot answer both last moves. Taken alone, every bot's moves are random."""
    rng, kind = np.random.default_rng(0), np.arange(60) % 3
    human, bot = rng.integers(3, size=(2, 100, 60))
    for turn in range(1, 100):
        bot[turn] = np.where(rng.random(60) < 0.9, bot[turn - 1] + human[turn - 1] + kind, 0) % 3
    game, turn = np.tile(np.arange(60), 100), np.arange(100).repeat(60)
    rows = pd.DataFrame({"game": game, "turn": turn, "kind": kind[game], "state": human.ravel()})
    sides = [rows.assign(bot=i, move=moves.ravel()) for i, moves in enumerate((human, bot))]
    roles = {"episode": "game", "agent": "bot", "time": "turn", "action": "move", "labels": "kind"}
    return pd.concat(sides), roles


def test_the_players_who_are_not_grouped_are_context(duels):
    log = sl.read_trajectories(duels[0], **duels[1])
    bots = log.labels["bot"] == 1
    found = sl.find_strategies(log, among=bots)
    assert adjusted_rand_score(log.labels["kind"][bots], found.assignments) == 1
    assert log.with_labels(group=found.assignments).labels["group"].notna().equals(bots)


@pytest.mark.filterwarnings("error")
def test_an_empty_or_huge_state_column_does_no_harm(duels):
    bots = duels[0].query("bot == 1").assign(empty=np.nan, huge=lambda rows: 1e12 * rows["state"])
    log = sl.read_trajectories(bots, state=["state", "empty", "huge"], **duels[1])
    assert sl.find_strategies(log).k == 3


def test_a_reply_to_the_last_state_and_action_is_seen(duels):
    log = sl.read_trajectories(duels[0].query("bot == 1"), state="state", **duels[1])
    assert adjusted_rand_score(log.labels["kind"], sl.find_strategies(log).assignments) == 1


def test_skirmish_strategies_are_found_game_by_game():
    four = [(name, "rational", "FF", "rational") for name in sl.skirmish.STRATEGIES]
    log = sl.skirmish.play(four, 25, seed=3)
    found = sl.find_strategies(log, pool="game")
    assert found.k == 4
    assert adjusted_rand_score(log.labels["ally_strategy"], found.assignments) > 0.9
    assert found.assignments.index.equals(log.labels.index)
    assert found.table()["samples"].sum() == 100


def test_the_largest_group_is_first_and_its_tell_is_true():
    rare = np.arange(SIZE) < 25
    found = sl.find_strategies(coins(np.where(rare, 0.9, 0.2)))
    assert found.assignments.tolist() == rare.tolist()
    tells = found.tells.query("group == 1").set_index("behaviour")["in group"]
    overall = tells[tells.index.str.fullmatch("share of steps where action is (heads|tails)")]
    assert overall.item() == pytest.approx(0.9 if "heads" in overall.index[0] else 0.1, abs=0.03)
    assert sum(len(dots.get_offsets()) for dots in found.plot().axes[0].collections) == SIZE


def test_strategies_that_also_differ_in_length_stay_apart():
    found = sl.find_strategies(coins(0.15 + 0.7 * KINDS, np.where(KINDS, 25, 100)))
    assert adjusted_rand_score(KINDS, found.assignments) > 0.95


def test_tracks_are_grouped_by_manner_and_failing_that_by_route():
    rng = np.random.default_rng(0)
    route = np.arange(SIZE) // 2 % 2
    for speed, truth in ((1 + 3 * KINDS, KINDS), (1, route)):
        log = tracks(speed * rng.lognormal(0, 0.1, SIZE), route * np.pi / 2, rng)
        assert adjusted_rand_score(truth, sl.find_strategies(log).assignments) > 0.95


def test_every_sample_of_a_large_log_is_assigned():
    kinds = np.arange(2_500) % 2
    found = sl.find_strategies(coins(0.1 + 0.8 * kinds))
    assert adjusted_rand_score(kinds, found.assignments) > 0.99


def test_a_given_k_is_obeyed_and_one_seed_gives_one_result():
    log = coins(np.linspace(0, 1, SIZE))
    first, again = (sl.find_strategies(log, k=3, seed=1) for _ in range(2))
    assert first.k == first.assignments.nunique() == 3
    assert first.assignments.equals(again.assignments)
    assert "no test for gaps" in first.sentence


@pytest.mark.parametrize("size", [1, 2, 3])
def test_a_few_samples_are_one_group(size):
    assert sl.find_strategies(coins(np.linspace(0, 1, size))).k == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"k": 0}, "k is 0"),
        ({"k": 2.5}, "whole number"),
        ({"k": 21}, "from 1 to 20"),
        ({"k": 2}, "told apart"),
        ({"pool": "player"}, "player"),
        ({"seed": -1}, "seed"),
        ({"among": [True]}, "among must be a mask"),
        ({"among": []}, "among picks no"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        sl.find_strategies(coins(np.zeros(20)), **arguments)


def test_cutting_one_cloud_in_two_makes_no_gap():
    rng = np.random.default_rng(0)
    for draw in (rng.normal, rng.random, rng.exponential, rng.standard_cauchy):
        points = draw(size=(300, 10))
        assert not has_gap(points, points[:, 0] > np.median(points[:, 0]))
    assert not has_gap(rng.normal(size=(40, 40)), np.arange(40) < 20)  # a line could part these
    assert has_gap(rng.normal(size=(SIZE, 10)) + 2 * KINDS[:, None], KINDS == 1)
