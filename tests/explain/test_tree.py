import re

import gymnasium
import numpy as np
import pandas as pd
import pytest

import swarmlens as sl
from swarmlens.explain.tree import surrogate_tree

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.integers(5, size=(800, 3)), columns=list("abc"))


def model(states):
    return np.eye(4)[np.where(states["a"] <= 2, 0, np.where(states["b"] <= 0, 1, 3))]


def test_a_rule_is_recovered_printed_and_playable():
    tree = surrogate_tree(model, FRAME, action_names=["wait", "left", "unused", "right"])
    assert str(tree).splitlines()[1:] == [
        "if a <= 2.5 -> wait",
        "else:",
        "    if b <= 0.5 -> left",
        "    else -> right",
    ]
    assert tree.agreement == 1
    assert tree.baseline == pytest.approx(0.6, abs=0.1)
    assert np.array_equal(tree(FRAME[["c", "b", "a"]]), model(FRAME))
    assert np.array_equal(tree(FRAME.to_numpy()), model(FRAME))


def test_agreement_by_action_shows_what_a_stump_misses():
    assert surrogate_tree(model, FRAME, depth=1).by_action.to_dict() == {0: 1, 1: 0, 3: 1}


def test_holding_out_whole_episodes_exposes_memorising():
    episodes, coins = np.repeat(np.arange(200), 10), np.eye(2)[RNG.integers(2, size=200)]
    arguments = (lambda states: coins[states[:, 0]], episodes[:, None], 32)
    assert surrogate_tree(*arguments).agreement > 0.9
    assert surrogate_tree(*arguments, episodes=episodes).agreement < 0.7


def test_text_columns_print_their_values():
    frame = pd.DataFrame({"side": ["red", "green", "blue"] * 20})
    tree = surrogate_tree(lambda s: np.eye(2)[(s["side"] == "blue").to_numpy(int)], frame)
    assert "if side in ('red', 'green') -> 0" in str(tree)


def test_the_rules_say_where_missing_values_go():
    frame = pd.DataFrame({"gap": [0.0, 1.0, np.nan] * 20})
    tree = surrogate_tree(lambda s: np.eye(2)[(s["gap"] > 0.5).to_numpy(int)], frame)
    assert "if gap <= 0.5 or missing -> 0" in str(tree)


@pytest.mark.parametrize(
    "options",
    [
        {"depth": 0},
        {"seed": -1},
        {"episodes": [1, 2]},
        {"episodes": [1] * 800},
        {"action_names": ["one"]},
    ],
)
def test_bad_arguments_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        surrogate_tree(model, FRAME, **options)


def test_an_infinite_column_is_named():
    with pytest.raises(ValueError, match="column 'c' holds infinity"):
        surrogate_tree(model, FRAME.assign(c=np.inf))


def test_the_table_has_a_row_for_each_rule():
    table = surrogate_tree(model, FRAME).table()
    assert table[["rule", "action"]].to_numpy().tolist() == [
        ["a <= 2.5", 0],
        ["a > 2.5 and b > 0.5", 3],
        ["a > 2.5 and b <= 0.5", 1],
    ]
    assert table["share"].tolist() == pytest.approx([0.6, 0.32, 0.08], abs=0.05)


def test_a_continuous_action_gets_a_regression_tree():
    def steps(states):
        return np.column_stack([np.where(states["a"] > 1, 0.5, -2), states["a"] > 1])

    tree = surrogate_tree(steps, FRAME, depth=1, output="action")
    assert tree.rules == "if a <= 1.5 -> -2, 0\nelse -> 0.5, 1"
    assert tree.agreement == 1
    np.testing.assert_allclose(tree(FRAME), steps(FRAME))


class Lever(gymnasium.Env):
    """Hold the lever while the lamp is lit. The dial shows whether it is being held."""

    observation_space, action_space = gymnasium.spaces.MultiBinary(2), gymnasium.spaces.Discrete(2)
    feature_names = ("dial", "lamp")

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return np.int8([0, 0]), {}

    def step(self, action):
        reward, self.time = action == (self.time >= 10), self.time + 1
        return np.int8([action, self.time >= 10 and not action]), reward, self.time == 20, False, {}


def test_a_tree_that_copies_the_effect_of_an_action_is_mended_by_playing():
    def holder(states):
        return np.eye(2)[states.max(axis=1)]

    log = sl.record(Lever, holder, 4)
    copied = surrogate_tree(holder, log, 1, env=Lever, rounds=0)
    assert copied.agreement > 0.95
    assert copied.returns.mean().tolist() == [10, 20]
    taught = surrogate_tree(holder, log, 1, env=Lever)
    assert "lamp" in taught.rules
    assert (
        taught.returns["tree"].mean() == sl.record(Lever, taught, 3).labels["return"].mean() == 15
    )


def test_the_returns_come_from_starts_that_the_tree_never_learned_from():
    starts = []

    class Watched(Lever):
        def reset(self, *, seed=None, options=None):
            starts.append(seed)
            return super().reset()

    def holder(states):
        return np.eye(2)[states.max(axis=1)]

    log = sl.record(Watched, holder, 30)
    surrogate_tree(holder, log, 1, env=Watched, rounds=0)
    taught, tested = starts[-60:-30], starts[-30:]
    assert len({*log.labels["seed"], *taught, *tested}) == 90


def test_a_tree_takes_the_action_that_its_teacher_only_ever_samples():
    def hesitant(states):
        pull = 0.4 * states.max(axis=1)
        return np.column_stack([1 - pull, pull])

    tree = surrogate_tree(hesitant, sl.record(Lever, hesitant, 8), 2, env=Lever)
    # Greedy play never pulls and earns 10; the best is to pull as soon as the lamp shows.
    assert 10 < tree.returns["model"].mean() < tree.returns["tree"].mean() == 20


def test_a_small_tree_wins_raids_once_it_has_learned_from_its_own_play():
    agent = sl.raid.load_agent("distilled")
    tree = surrogate_tree(agent, sl.raid.play(agent, 10), 6, env="swarmlens/Raid-v1")
    assert sl.raid.evaluate(tree, 100, seed=99)["won"].mean() >= 0.8


def test_rounding_in_the_model_does_not_change_the_taught_tree():
    agent = sl.raid.load_agent("distilled")
    log = sl.raid.play(agent, 4)

    def in_doubles(states):
        chances = agent(states).astype(float) ** (1 + 1e-7)
        return chances / chances.sum(axis=1, keepdims=True)

    trees = [
        surrogate_tree(model, log, 12, env="swarmlens/Raid-v1", rounds=3)
        for model in (agent, in_doubles)
    ]
    assert trees[0].rules == trees[1].rules


@pytest.mark.parametrize(("start", "step", "shown"), [(1.7e9, 2, "1700000101"), (0.1, 1e-9, None)])
def test_a_threshold_has_just_the_digits_that_part_its_neighbours(start, step, shown):
    def late(states):
        after = np.asarray(states)[:, 0] > start + 50.5 * step
        return np.column_stack([~after, after]).astype(float)

    states = (start + step * np.arange(100.0)).repeat(8)[:, None]
    printed = re.search(r"<= ([\d.]+)", repr(surrogate_tree(late, states, depth=1)))[1]
    assert start + 50 * step <= float(printed) < start + 51 * step
    assert len(printed) <= 12 and shown in (None, printed)


@pytest.mark.parametrize("start", [pd.Timestamp("2020-01-01"), 2**60])
def test_new_dates_and_huge_integers_keep_their_order(start):
    step = 1 if start == 2**60 else pd.Timedelta(days=1)
    every = pd.DataFrame({"when": [start + i * step for i in range(200)]})

    def late(states):
        return np.eye(2)[(states["when"] > start + 120 * step) * 1]

    tree = surrogate_tree(late, every[::2], depth=1)
    assert (tree(every).argmax(axis=1) == late(every).argmax(axis=1)).mean() > 0.97
    assert tree.rules.startswith("if when <= ")
