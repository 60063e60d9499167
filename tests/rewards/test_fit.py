import pickle
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from swarmlens.rewards.fit import fit_reward
from swarmlens.rewards.steps import terminated
from swarmlens.trajectories.record import record
from swarmlens.trajectories.table import from_table

from .worlds import World, cosine, graph, grid, read

NAMES = ["gold", "mud", "colour"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def board():
    world = grid(np.random.default_rng(1), 3, side=8)
    return World(world.moves, world.features.set_axis(NAMES, axis=1), np.array([1.0, -1, 0]))


@pytest.fixture(scope="module")
def walks(board):
    return board.table(*board.walk(board.policy(), np.random.default_rng(2)))


def near(found, weights):
    return ((found.weights - weights).abs() < 3 * found.stderr).all() and found.stderr.max() < 0.15


@pytest.mark.parametrize("make", [grid, graph])
def test_known_weights_are_recovered_and_covered(make):
    covered = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        world = make(rng, 3 + seed)
        found = fit_reward(world.log(rng), list(world.features))
        assert cosine(found.weights, world.weights) > 0.99
        covered += list((found.weights - world.weights).abs() < 1.96 * found.stderr)
    assert np.mean(covered) >= 0.9


def test_hundreds_of_seldom_seen_states_do_not_shrink_the_weights(rng):
    world = graph(rng, 4, states=450)
    found = fit_reward(world.log(rng), list(world.features))
    scale = found.weights @ world.weights / (world.weights @ world.weights)
    assert scale == pytest.approx(1, abs=0.1)


def test_the_reward_is_said_in_words_and_drawn(walks):
    found = fit_reward(read(walks), NAMES)
    assert found.sentence.startswith("The agent seeks gold; avoids mud; ignores colour.\n")
    assert found.likelihood["reward"] > found.likelihood["frequencies"] + 0.05
    labels = {label.get_text() for label in found.plot().axes[0].get_yticklabels()}
    assert labels == {"gold (seeks)", "mud (avoids)", "colour (ignores)"}


def test_features_default_to_the_state_and_text_is_split(walks):
    ground = np.select([walks["mud"] > 0], ["mud"], "grass")
    table = walks.assign(ground=ground, x=walks["place"] // 8, y=walks["place"] % 8, same=1)
    found = fit_reward(read(table, state=["x", "y", "gold", "ground", "same"]))
    assert found.weights.index.tolist() == ["x", "y", "gold", "ground=mud"]
    assert near(found, [0, 0, 1, -1])


def test_units_and_origins_only_rescale_a_weight(walks):
    plain = fit_reward(read(walks), NAMES)
    moved = fit_reward(read(walks), walks[NAMES] * [1000, 1, 1] + [0, 1e9, 0])
    np.testing.assert_allclose(moved.weights * [1000, 1, 1], plain.weights, atol=1e-3)


def test_a_feature_of_the_state_reached_is_earned_a_step_sooner(board, rng):
    states, actions = board.walk(board.policy(), rng)
    reached = board.features.iloc[states[:, 1:].ravel()]
    found = fit_reward(read(board.table(states[:, :-1], actions[:, :-1])), reached)
    assert near(found, 0.9 * board.weights)


@pytest.mark.parametrize("ending", ["final row", "no final row", "unlabelled"])
def test_nothing_is_earned_after_the_end(board, rng, ending):
    exits = np.flatnonzero(board.features["colour"])[:3]
    world = board._replace(weights=np.array([0.0, -1, 0]))
    table = world.table(*world.walk(world.policy(ends=exits), rng, episodes=1000))
    out = table["place"].isin(exits)
    table["terminated"] = out.groupby(table["episode"]).transform("any")
    table = table.assign(action=table["action"].mask(out))[
        out.groupby(table["episode"]).cumsum() - out == 0
    ]
    log = read(
        table.dropna() if ending == "no final row" else table,
        labels=None if ending == "unlabelled" else "terminated",
    )
    assert near(fit_reward(log, ["gold", "mud"]), [0, -1])


def test_the_value_of_an_ending_is_found_unasked(board, rng):
    exits = [9, 54]
    features = board.features.assign(colour=np.isin(np.arange(64), exits) * 1.0)
    world = World(board.moves, features, np.array([0, -1, 20.0]))
    table = world.table(*world.walk(world.policy(ends=exits), rng, episodes=2000))
    log = read(table[table.groupby("episode")["colour"].cumsum() == 0])
    labelled = fit_reward(log.with_labels(terminated=log.lengths < 40), ["mud"])
    assert labelled.table()["verdict"].to_dict() == {"an ending": "seeks", "mud": "avoids"}
    unlabelled = fit_reward(log, ["mud"])  # the log does not say why its trajectories stop
    assert unlabelled.table()["verdict"].to_dict() == {"mud": "avoids"}
    assert near(unlabelled, [-1])


def test_episodes_cut_at_random_are_not_endings(board, walks, rng):
    kept = walks.groupby("episode").cumcount() < rng.integers(2, 12, 500).repeat(40)
    log = read(walks[kept])
    assert near(fit_reward(log.with_labels(terminated=False), NAMES), board.weights)
    assert near(fit_reward(log, NAMES), board.weights)


def test_tracks_that_are_often_lost_on_gold_do_not_seek_an_ending(board, walks, rng):
    lost = (walks["gold"] > 0) & (rng.random(len(walks)) < 0.1)
    found = fit_reward(read(walks[lost.groupby(walks["episode"]).cumsum() == 0]), NAMES)
    assert found.sentence.startswith("The agent seeks gold; avoids mud; ignores colour.\n")
    assert near(found, board.weights)


def test_one_long_episode_is_split_into_stretches(board, rng):
    assert near(fit_reward(board.log(rng, episodes=1, steps=8000), NAMES), board.weights)


@pytest.mark.parametrize("player", ["uniform", "biased", "whimsical", "masked"])
def test_play_without_a_reward_is_not_explained(board, player):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        logits = {
            "uniform": np.zeros((64, 4)),
            "biased": np.tile([0.5, 0, 0, 0.2], (64, 1)),
            "whimsical": rng.normal(size=(64, 4)),
            "masked": -99 * np.eye(4)[rng.integers(4, size=64)],
        }[player]
        found = fit_reward(board.log(rng, softmax(logits, axis=1), episodes=200), NAMES)
        assert found.sentence.startswith("No reward")
        assert not found.explained and set(found.table()["verdict"]) == {"no finding"}


def test_a_costly_action_does_not_bias_the_weights(board, rng):
    reward, values = board.features.to_numpy() @ board.weights, np.zeros(64)
    for _ in range(100):
        q = reward[:, None] + [-1, 0, 0, 0] + 0.9 * board.moves @ values
        values = np.log(np.exp(q).sum(1))
    assert near(fit_reward(board.log(rng, softmax(q, axis=1)), NAMES), board.weights)


@pytest.mark.parametrize("twin", [lambda t: 2 * t["gold"], lambda t: 1 - t["gold"]])
def test_twins_cannot_be_told_apart(walks, twin):
    found = fit_reward(read(walks.assign(glitter=twin(walks))), ["gold", "glitter", "mud"])
    assert found.tangled == [["gold", "glitter"]]
    assert "avoids mud. The play cannot tell apart gold and glitter." in found.sentence
    assert (found.stderr > found.weights.abs()).tolist() == [True, True, False]


def test_a_constant_is_not_said_to_be_ignored(walks):
    found = fit_reward(read(walks.assign(air=3)), ["gold", "mud", "air"])
    assert found.table()["verdict"]["air"] == "unsure"


def test_score_prefers_the_same_agent(board, walks, rng):
    found = pickle.loads(pickle.dumps(fit_reward(read(walks), NAMES)))
    states, actions = board.walk(board.policy(), rng, episodes=50)
    same = read(board.table(states, actions).astype({"place": float}))
    truth = np.log(board.policy()[states, actions]).mean()
    assert found.score(same) == pytest.approx(truth, abs=0.02)
    assert found.score(board._replace(weights=-board.weights).log(rng, episodes=50)) < np.log(1 / 4)


def regulator(rng, gain=1.0):
    """A point with inertia, and the exact soft-optimal pushes for a reward of -x² - v²/2."""
    a, b, cost = np.array([[1, 0.2], [0, 0.95]]), np.array([0, 0.2]), np.diag([1, 0.5])
    p = cost
    for _ in range(200):  # Riccati's equation; the entropy is the same in every state
        stiffness = 1 + 0.9 * b @ p @ b
        feedback = 0.9 * b @ p @ a / stiffness
        p = cost + 0.9 * a.T @ p @ a - stiffness * np.outer(feedback, feedback)
    state, rows = rng.normal(size=(150, 2)), []
    for t in range(40):
        push = rng.normal(-gain * state @ feedback, (2 * stiffness) ** -0.5)
        columns = {"episode": range(150), "t": t, "x": state[:, 0], "v": state[:, 1], "push": push}
        rows.append(pd.DataFrame(columns))
        state = state @ a.T + np.outer(push, b)
    return pd.concat(rows)


def test_continuous_states_and_actions(rng):
    roles = {"episode": "episode", "time": "t", "action": "push", "state": ["x", "v"]}
    log, aimless = (from_table(regulator(rng, gain), **roles) for gain in (1, 0))
    found = fit_reward(log, (log.states**2).add_suffix("²"))
    assert found.explained and cosine(found.weights, [-1, -0.5]) > 0.97
    assert found.score(log) > found.score(aimless)
    assert fit_reward(log).table()["verdict"]["x²"] == "avoids"
    assert not fit_reward(aimless).explained


def test_tracks_with_inertia_in_any_unit_of_time(rng):
    table = regulator(rng)
    table["clock"] = pd.to_datetime(table["t"] * 200, unit="ms")
    for time in ("t", "clock"):
        found = fit_reward(from_table(table, episode="episode", time=time, position="x"))
        assert found.table()["verdict"]["x²"] == "avoids"


def test_tracks_on_a_board_need_no_action(board, rng):
    sure = board._replace(moves=grid(rng, side=8, slip=0).moves)
    table = sure.table(*sure.walk(sure.policy(), rng))
    table["x"], table["y"] = np.divmod(table["place"], 8)
    found = fit_reward(read(table, action=None, state=None, position=("x", "y")), NAMES)
    assert cosine(found.weights, sure.weights) > 0.99


@pytest.mark.parametrize("seed", range(4))
def test_actions_that_change_nothing_reveal_no_reward(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(100, 40, 2)).cumsum(1).reshape(-1, 2), columns=[*"xy"])
    table = table.assign(episode=table.index // 40, action=table["x"] > rng.normal(0, 3, 4000))
    assert not fit_reward(read(table, state=["x", "y"])).explained


class Railed(gym.Wrapper):
    """CartPole, where a push is barred if the pole already spins fast the other way."""

    def action_masks(self):
        spin = self.unwrapped.state[3]
        return np.array([spin < 0.3, spin > -0.3])


def coin(rows):
    return np.full((len(rows), 2), 0.5)


def test_what_the_rules_forbid_is_not_read_as_a_wish():
    log = record(Railed(gym.make("CartPole-v1")), coin, episodes=60, greedy=False)
    assert not fit_reward(log).explained
    assert fit_reward(replace(log, mask=None)).explained


def test_numbered_cells_are_named_one_by_one():
    lake = gym.make("FrozenLake-v1", is_slippery=False).unwrapped
    outcomes = np.array([[lake.P[s][a][0] for a in range(4)] for s in range(16)], float)
    _, reached, reward, over = outcomes.transpose(2, 0, 1)
    q = np.zeros((16, 4))
    for _ in range(50):
        q = 30 * reward + 0.9 * (1 - over) * np.logaddexp.reduce(q, 1)[reached.astype(int)]
    policy = softmax(q, axis=1)
    log = record(lake, lambda rows: policy[np.ravel(rows).astype(int)], episodes=500, greedy=False)
    assert fit_reward(log).weights.idxmax().endswith("=15")


def test_columns_may_be_numbered_or_never_vary(walks):
    numbered = read(walks.rename(columns={"place": 0, "gold": 1}), state=[0, 1])
    assert fit_reward(numbered, [1]).weights[1] > 0
    still = fit_reward(read(walks.assign(place=1)))
    assert still.weights.empty and not still.explained and not still.plot().axes[0].patches


def test_the_start_of_a_recording_is_not_its_end():
    log = record("CartPole-v1", coin, episodes=20, greedy=False)
    assert terminated(log).all()
    assert terminated(log.head(20)).tolist() == (log.lengths <= 20).tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: fit_reward(t), "log is a DataFrame"),
        (lambda t: fit_reward(read(t), ["silver"]), "'silver'.*'gold'"),
        (lambda t: fit_reward(read(t), []), "0 columns"),
        (lambda t: fit_reward(read(t), {"few": [1, 2]}), "20,000 values"),
        (lambda t: fit_reward(read(t), discount=1), "discount"),
        (lambda t: fit_reward(read(t, state=None)), "state="),
        (lambda t: fit_reward(read(t, action=None)), "position="),
        (lambda t: fit_reward(read(t.assign(action=0))), "actions: 1"),
        (lambda t: fit_reward(read(t.head(30))), "50 or more"),
        (lambda t: fit_reward(read(t).with_labels(terminated="no")), "True and False"),
    ],
)
def test_bad_input_is_refused(walks, call, message):
    with pytest.raises(ValueError, match=message):
        call(walks)


class Walled(gym.Env):
    """A drift in the plane, in which moves to the right are allowed only in the left half."""

    observation_space = gym.spaces.Box(-99, 99, (2,))

    def __init__(self, action_space, flags):
        self.action_space, self.flags = action_space, flags

    def action_masks(self):
        return np.array(self.flags) | (self.place[0] < 0)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.time = self.np_random.normal(size=2), 0
        return self.place.astype("f"), {}

    def step(self, action):
        push = np.array(action if np.ndim(action) else divmod(action, 2)) - 0.5
        self.place = 0.8 * self.place + 0.5 * push + 0.3 * self.np_random.normal(size=2)
        self.time += 1
        return self.place.astype("f"), 0.0, False, self.time == 40, {}


@pytest.mark.parametrize(
    ("space", "flags"),
    [
        (gym.spaces.Discrete(4), [True, True, False, False]),
        (gym.spaces.MultiDiscrete([2, 2]), [True, False, True, True]),
        (gym.spaces.MultiDiscrete([2, 3]), [True, False, True, True, True]),
    ],
)
def test_random_play_under_masks_wants_nothing(space, flags):
    log = record(Walled(space, flags), None, episodes=40)
    reward = fit_reward(log)
    on_offer = np.where(log.states.iloc[:, 0] < 0, 2, 1) * (len(flags) - 2)
    assert not reward.explained
    assert reward.likelihood["on offer"] == pytest.approx(-np.log(on_offer).mean(), abs=0.02)


@pytest.mark.parametrize(
    ("column", "first", "second"),
    [("gold", bool, int), ("place", int, "category"), ("place", str, int), ("action", int, str)],
)
def test_a_score_does_not_depend_on_how_a_log_was_typed(walks, column, first, second):
    one, other = (
        read(walks.astype({column: int}).astype({column: kind}), state=["place", *NAMES])
        for kind in (first, second)
    )
    reward = fit_reward(one)
    assert reward.score(other) == pytest.approx(reward.score(one))


def test_a_constant_state_explains_nothing(walks):
    reward = fit_reward(read(walks.assign(place=1), state=["place"]))
    assert str(reward).startswith("No reward")
