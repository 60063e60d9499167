import base64
import re

import gymnasium
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import swarmlens as sl
from swarmlens.book.beyond.own_agent import train_example
from swarmlens.book.runs.report import Report
from swarmlens.cli import main

CLASSES = ["攻撃", "<script>alert(1)</script> {body} *x*"]
SECTIONS = "title verdict returns failures episode reasons needs rules checks tables"


@pytest.fixture
def games(tmp_path, monkeypatch):
    row = np.arange(120)
    side = row // 6 % 2
    moves = np.array(["Rock", "ROCK"])[side]
    columns = {"game": row // 6, "move": moves, "x": row % 3, "speed, m/s": row % 2}
    pd.DataFrame(columns | {"who": np.array(CLASSES)[side]}).to_csv(tmp_path / "log.csv")
    monkeypatch.chdir(tmp_path)
    return ["report", "log", str(tmp_path / "log.csv"), "--episode", "game", "--action", "move"]


def test_a_report_holds_the_users_data_alone(games, tmp_path):
    assert main([*games, "--state", "x,speed, m/s", "--label", "who"]) == 0
    markup = (tmp_path / "report.html").read_text(encoding="utf-8")
    soup = BeautifulSoup(markup, "html.parser")
    assert soup.h1.text == "log.csv" and soup.h2.text == "Verdict"
    verdict = soup.h2.parent.text
    assert "'who' can be read from behaviour" in verdict and "'ROCK' and 'Rock'" in verdict
    assert all(name in soup.text for name in [*CLASSES, "speed, m/s"])
    assert not soup.find(["script", "code"]) and "Strategies" not in soup.text
    assert str(tmp_path) not in markup
    assert all(link.startswith("data:") for link in re.findall('(?:src|href)="(.*?)"', markup))
    drawings = [base64.b64decode(data) for data in re.findall('svg.xml;base64,(.*?)"', markup)]
    assert drawings and all(">攻撃</text>" in drawing.decode() for drawing in drawings)


def test_a_mistake_is_one_line_and_loses_nothing(games, tmp_path, capfd):
    (tmp_path / "report.html").write_text("old")
    assert main([*games, "--label", "whom"]) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert "whom" in line and "code cell" not in line
    assert (tmp_path / "report.html").read_text() == "old"
    assert main([*games, "--out", "log.csv"]) == 1


class Bridge(gymnasium.Env):
    """Eight steps, then a fall: always if the wind is strong, or else by the toss of a coin."""

    feature_names = ("load", "wind")
    observation_space = gymnasium.spaces.Box(-9, 9, (2,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, by_wind):
        self.by_wind = by_wind

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.steps = self.np_random.uniform(-1, 1, 2).astype("f"), 0
        return self.state, {}

    def step(self, action):
        self.steps += 1
        falls = abs(self.state[1]) > 0.6 if self.by_wind else self.np_random.random() > 0.6
        return self.state, -9.0 if falls and self.steps == 8 else 1.0, self.steps == 8, False, {}


@pytest.mark.parametrize(("by_wind", "expected"), [(True, ["|wind|"]), (False, [])])
def test_what_differs_in_the_failures_is_what_was_planted(by_wind, expected):
    def model(states):
        return np.eye(2)[(np.asarray(states)[:, 0] > 0) * 1]

    report = Report("agent", model=model, env=lambda: Bridge(by_wind), episodes=40, explained=5)
    assert report.poor.tolist() == (report.returns < 0).tolist()
    assert report.clearest["what"].tolist() == expected
    assert not report.skilled


@pytest.mark.parametrize("env", ["FrozenLake-v1", "Blackjack-v1"])
def test_the_books_own_agent_gets_a_whole_report_on_toy_text(env, shown):
    model = train_example(env, "smoke", 0)
    report = Report("agent", model=model, env=env, episodes=8, explained=5, steps=100)
    for section in SECTIONS.split():
        report.show(section)
    tables = re.findall('csv;base64,(.*?)"', str(shown))
    assert base64.b64decode(tables[0]).decode().startswith("feature,")
    assert np.isfinite(report.whys.weights).all(axis=None)


class TwoHanded(Bridge):
    action_space = gymnasium.spaces.MultiDiscrete([2, 2])

    def step(self, action):
        state, _, ended, _, info = super().step(action)
        return state, float(action[0]), ended, False, info


def test_a_report_says_which_part_it_explains_and_what_greedy_play_earns(shown):
    def model(states):
        chance = 0.3 + 0.1 * np.asarray(states)[:, 0]  # never likeliest, so greedy play earns 0
        return np.column_stack([1 - chance, chance, chance, 1 - chance])

    report = Report("agent", model=model, env=lambda: TwoHanded(True), episodes=8, explained=5)
    report.show("verdict")
    assert "for part 0 of its action" in str(shown)
    assert "likeliest action, it gets 0." in str(shown)


def test_a_boolean_label_keeps_both_rows_of_the_heat_map(games):
    table = pd.read_csv("log.csv").assign(cheats=lambda rows: rows["game"] % 4 == 0)
    log = sl.read_trajectories(table, episode="game", action="move", labels="cheats")
    report = Report("log", source=log, label="cheats", folds=2)
    report.show("behaviour")
    assert report.common.index.tolist() == [False, True]
