import base64
import io
import json
import shutil

import gymnasium
import numpy as np
import pytest
import torch
from bs4 import BeautifulSoup
from gymnasium import spaces
from PIL import Image

import swarmlens as sl
from swarmlens.explain.episode import stakes
from swarmlens.policy import as_policy
from swarmlens.policy.schema import tabulate

CHROMIUM = shutil.which("chromium")


class Corridor(gymnasium.Env):
    """The state is the step and a number drawn at reset. A picture's brightness is the step."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, steps=20, actions=None):
        self.observation_space, self.steps = spaces.Box(0, 1000, (2,)), steps
        self.action_space = actions or spaces.Discrete(2, start=1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.array([0, self.np_random.random()], np.float32)
        return self.state.copy(), {}

    def step(self, action):
        self.state[0] += 1
        return self.state.copy(), 0.0, bool(self.state[0] == self.steps), False, {}

    def render(self):
        assert self.render_mode == "rgb_array"
        return np.full((40, 60, 3), 10 * self.state[0] % 256, np.uint8)


class Agent(torch.nn.Module):
    """It changes its action at every step, and its value falls after steps 4 and 11."""

    def forward(self, states):
        t = states[:, :1]
        return torch.hstack([t % 2, 1 - t % 2]) - 0.5, -1.0 * (t > 4) - 3.0 * (t > 11)


def explained(env, model, **options):
    log = sl.record(env, model, episodes=2, feature_names=["t", "<luck>"], **options)
    return sl.Explainer(model, log).explain_episode(log, 1)


@pytest.fixture(scope="module")
def story():
    return explained(Corridor, Agent())


def test_the_actions_taken_are_explained_even_if_they_were_not_the_likeliest(story):
    assert [why.action for why in story] == story.log.played[:20]
    assert min(why.output for why in story) < 0.5
    assert story.weights.index.tolist() == list(range(20))
    assert story.weights["t"].all() and not story.weights["<luck>"].any()


def test_critical_moments_are_the_falls_in_value(story):
    found = story.critical(2)
    assert found["fall"].to_dict() == {11: 3, 4: 1}
    assert found["reason"].tolist() == ["t = 11", "t = 4"]
    assert story.sentence.endswith("By the fall in value (3), the most critical is step 11.")


def test_without_a_value_they_are_the_widest_gaps():
    def firm_at_seven(states):
        p = np.where(states[:, 0] == 7, 0.9, 0.6)
        return np.column_stack([p, 1 - p])

    story = explained(Corridor, firm_at_seven)
    assert story.critical(1)["gap"].to_dict() == {7: pytest.approx(np.log(9))}
    with pytest.raises(ValueError, match="by must be one of 'gap', 'change', not 'fall'"):
        story.critical(by="fall")


def test_continuous_and_multi_part_actions():
    story = explained(Corridor(actions=spaces.Box(-1, 1, (1,))), lambda s: 1.0 * (s[:, :1] > 8))
    assert story.critical(1).index.tolist() == [9]
    assert story.plot().axes[0].lines[0].get_ydata().tolist() == [0] * 9 + [1] * 11
    parts = explained(Corridor(actions=spaces.MultiDiscrete([2, 3])), torch.nn.Linear(2, 5))
    assert [why.action for why in parts] == [(0, a[0]) for a in parts.log.played[:20]]


def test_a_timeline_shows_an_alternating_action_as_a_steady_mix():
    story = explained(Corridor(steps=160), Agent(), greedy=True)
    actions, weights = (ax.collections[0].get_array() for ax in story.plot().axes[:2])
    assert (actions == 0.5).all()
    assert np.ptp(weights[0]) < 1e-6 < weights[0].min()


def test_a_replay_shows_each_step_beside_its_reasons(story):
    env = Corridor()
    frames = json.loads(BeautifulSoup(story.replay(env), "html.parser").div["data-game"])["frames"]
    pictures = [Image.open(io.BytesIO(base64.b64decode(frame["picture"]))) for frame in frames]
    np.testing.assert_allclose([np.mean(p) for p in pictures], 10 * np.arange(20), atol=3)
    assert frames[11]["caption"].startswith("Step 11, a critical moment. Action")
    assert frames[11]["bars"][0] == ["t = 11", pytest.approx(story.weights["t"][11], rel=0.01)]
    assert env.render_mode is None


def test_another_environment_or_episode_is_refused(story):
    doubled = gymnasium.wrappers.TransformObservation(Corridor(), lambda seen: 2 * seen, None)
    with pytest.raises(ValueError, match="at step 0, env does not show the state"):
        story.replay(doubled)
    with pytest.raises(ValueError, match="number is 1: give a whole number from 0 to 0"):
        sl.Explainer(Agent(), story.log).explain_episode(story.log, 1)


@pytest.mark.skipif(CHROMIUM is None, reason="the browser test needs chromium on the PATH")
def test_a_replay_fits_a_phone_and_survives_a_double_click(story):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        tab = browser.new_page(viewport={"width": 360, "height": 600}, offline=True)
        tab.set_content(story.replay(Corridor))
        box = tab.locator(".replay").bounding_box()
        assert box["width"] <= 360 and box["height"] <= 560
        tab.locator("input").fill("19")
        tab.evaluate("const b = document.querySelector('button'); b.click(); b.click()")
        assert tab.locator("input").input_value() == "0"
        assert tab.locator(".replay-caption").inner_text().startswith("Step 0")


def test_the_stakes_ask_the_model_once():
    asked, states = [], np.random.default_rng(0).normal(size=(20, 3))
    policy = as_policy(lambda s: asked.append(len(s)) or s, *tabulate(states), output="q")
    asked.clear()
    found = stakes(policy, states, None)
    assert asked == [20]
    np.testing.assert_allclose(found["value"], states.max(axis=1))
    np.testing.assert_allclose(found["gap"], states.max(axis=1) - np.median(states, axis=1))


def test_a_window_keeps_its_step_numbers_and_has_no_replay(story):
    part = sl.Explainer(Agent(), story.log).explain_episode(story.log.window(8, 14))
    assert part.weights.index.tolist() == [*range(8, 14)]
    assert part.critical(1).index.tolist() == [11]
    with pytest.raises(ValueError, match="not a window"):
        part.replay(Corridor())
