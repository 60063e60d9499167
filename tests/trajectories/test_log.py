import dataclasses

import numpy as np
import pandas as pd
import pytest

from swarmlens.trajectories.join import join_logs
from swarmlens.trajectories.log import Log


def small(actions="abcabc", games=(0, 0, 1)):
    steps = pd.DataFrame({"x": range(6), "move": list(actions)})
    labels = pd.DataFrame({"game": games, "who": ["p", "q", "p"], "side": ["red", "blue", "red"]})
    roles = {"episode": "game", "agent": "who", "time": "t", "action": "move", "state": "x"}
    return Log.from_sorted(steps, labels, [3, 1, 2], **roles)


def test_sorted_rows_get_their_keys_and_times():
    log = small()
    assert log.steps["game"].tolist() == [0, 0, 0, 0, 1, 1]
    assert log.steps["t"].tolist() == log.step_numbers.tolist() == [0, 1, 2, 0, 0, 1]
    assert log.trajectory.tolist() == [0, 0, 0, 1, 2, 2]
    assert log.episode_codes.tolist() == [0, 0, 1]
    assert log.action_codes.tolist() == [0, 1, 2, 0, 1, 2]
    assert list(log.states) == ["x"]


def test_a_log_is_frozen_and_its_parts_must_agree():
    with pytest.raises(dataclasses.FrozenInstanceError):
        small().action = "x"
    with pytest.raises(ValueError, match="starts"):
        dataclasses.replace(small(), starts=np.array([0, 6]))


def test_select_by_mask_or_number():
    log = small()
    assert log.select(log.labels["side"] == "red").steps["x"].tolist() == [0, 1, 2, 4, 5]
    picked = log.select([2, 1])
    assert picked.steps["x"].tolist() == [4, 5, 3]
    assert picked.starts.tolist() == [0, 2, 3]
    assert picked.labels["who"].tolist() == ["p", "q"]
    assert len(log.select([])) == 0


def test_head_and_window():
    assert small().head(1).steps["x"].tolist() == [0, 3, 4]
    late = small().window(1, 3)
    assert late.steps["x"].tolist() == [1, 2, 5]
    assert late.labels["game"].tolist() == [0, 1]
    assert late.lengths.tolist() == [2, 1]


def test_join_merges_actions_and_keeps_clashing_episodes_apart():
    joined = join_logs([small(), small("xyzaaa").with_labels(side="green")])
    assert joined.episode == ("part", "game")
    assert joined.episode_codes.tolist() == [0, 0, 1, 2, 2, 3]
    assert "".join(joined.steps["move"]) == "abcabcxyzaaa"
    assert list(joined.actions) == list("abcxyz")
    assert joined.labels["side"].tolist()[3:] == ["green"] * 3
    assert join_logs([small(), small(games=(5, 5, 6))]).episode == ("game",)


def test_join_refuses_other_roles():
    with pytest.raises(ValueError, match=r"logs\[1\] has state"):
        join_logs([small(), dataclasses.replace(small(), state=())])


def test_a_wrong_mask_or_list_of_logs_is_named():
    with pytest.raises(ValueError, match="mask over the 3 rows"):
        small().select([True, False])
    with pytest.raises(ValueError, match="list of logs"):
        join_logs([small(), small().steps])
    assert len(join_logs(small() for _ in range(2))) == 6


def test_a_trajectory_that_loses_its_end_is_truncated():
    log = small().with_labels(terminated=[1, 1, 0], truncated=[False, False, True])
    for cut in log.head(2), log.window(0, 2):
        assert cut.labels["terminated"].tolist() == [False, True, False]
        assert cut.labels["truncated"].tolist() == [True, False, True]
    assert log.window(1, 9).labels["terminated"].tolist() == [True, False]
    assert log.labels["terminated"].tolist() == [1, 1, 0]
    assert set(log.with_labels(terminated="by hand").head(1).labels["terminated"]) == {"by hand"}


@pytest.mark.parametrize(
    ("other", "ordered"), [("lmh", True), ("lh", True), ("hml", False), ("lx", False)]
)
def test_join_keeps_an_order_that_the_logs_agree_on(other, ordered):
    logs = [
        small().with_labels(rank=pd.Categorical(["l"] * 3, list(order), ordered=True))
        for order in (other, "lmh")
    ]
    rank = join_logs(logs).labels["rank"]
    assert (rank.cat.ordered, rank.tolist()) == (ordered, ["l"] * 6)
    assert not ordered or list(rank.cat.categories) == list("lmh")


def test_spellings_that_differ_in_width_or_a_last_stop_are_named():
    log = small(["Anna", "Anna.", "Ａｎｎａ", "-1", "1", "."])
    assert log.case_variants == [("Anna", "Anna.", "Ａｎｎａ")]


def test_a_mask_from_sorted_labels_picks_by_its_index():
    log = small()
    mask = log.labels.sort_values("side")["side"] == "blue"
    assert log.select(mask).labels["side"].tolist() == ["blue"]


def test_a_joined_log_can_be_joined_again():
    at_once = join_logs([small()] * 3)
    in_turn = join_logs([join_logs([small()] * 2), small()])
    pd.testing.assert_frame_equal(in_turn.labels, at_once.labels)
    pd.testing.assert_frame_equal(in_turn.steps, at_once.steps)
    nested = join_logs([join_logs([at_once, at_once]), small()])
    pd.testing.assert_frame_equal(nested.labels, join_logs([small()] * 7).labels)


def test_numbers_are_joined_to_the_same_numbers_as_text():
    numbers = small([0, 1] * 3).with_labels(rank=[1.0, 2.0, None])
    words = small([*"01010", "pass"], games=(2, 2, 3)).with_labels(rank=["1", "2", "none"])
    joined = join_logs([numbers, words])
    assert joined.steps["move"].value_counts().to_dict() == {"0": 6, "1": 5, "pass": 1}
    assert joined.labels["rank"].value_counts().to_dict() == {"1": 2, "2": 2, "none": 1}
    with pytest.raises(ValueError, match="'rank' has amounts in one log and words in another"):
        join_logs([numbers.with_labels(rank=0.5), words])


def test_booleans_and_gaps_are_joined_to_numbers_as_numbers():
    truths = small([True, False] * 3).with_labels(won=True, rank="NA")
    digits = small([1] * 6).with_labels(won=[0, 1, None], rank=7)
    joined = join_logs([truths, digits])
    assert joined.steps["move"].value_counts().to_dict() == {1: 9, 0: 3}
    assert joined.labels[["won", "rank"]].mean().tolist() == [0.8, 7]


def test_a_series_is_matched_by_its_keys_or_refused():
    log = small(games=(2, 1, 0))
    by_game = pd.Series(["a", "b", "c"]).rename_axis("game")
    assert log.with_labels(kind=by_game).labels["kind"].tolist() == ["c", "b", "a"]
    assert log.select(by_game == "a").labels["game"].tolist() == [0]
    with pytest.raises(ValueError, match="does not match the rows of labels"):
        log.select([1, 2]).with_labels(again=log.labels["side"][1:])
