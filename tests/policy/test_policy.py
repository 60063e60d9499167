import subprocess
import sys

import gymnasium
import numpy as np
import pandas as pd
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import QRDQN, MaskablePPO
from scipy.special import softmax
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from stable_baselines3 import A2C, DQN, PPO, SAC
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from torch import nn

import swarmlens as sl
from swarmlens.policy import BATCH_VALUES, as_policy
from swarmlens.policy.schema import tabulate

pytestmark = pytest.mark.filterwarnings("error::UserWarning:sklearn")
STATES = np.random.default_rng(0).normal(size=(40, 4))
BOX = spaces.Box(-9, 9, (4,))


def policy_of(model, states=STATES, **options):
    return as_policy(model, *tabulate(states), **options)


def outputs(model, states=STATES, **options):
    return policy_of(model, states, **options)(tabulate(states)[1])


class Spaces(gymnasium.Env):
    def __init__(self, observations=BOX, actions=None):
        self.observation_space, self.action_space = observations, actions or spaces.Discrete(3)


def shaken(model):
    """An untrained policy is nearly uniform, which would hide a wrong input."""
    torch.manual_seed(0)
    for parameter in model.policy.parameters():
        nn.init.normal_(parameter, std=0.3)
    return model


def own_probabilities(model, observations):
    tensors = model.policy.obs_to_tensor(observations)[0]
    return model.policy.get_distribution(tensors).distribution.probs.detach().numpy()


def test_torch_is_not_imported_for_other_models():
    code = (
        "import sys, numpy as np, swarmlens as sl;"
        "sl.Explainer(lambda s: np.full((len(s), 2), 0.5), np.eye(3)).explain([1, 2, 3]);"
        "sys.exit(bool({'torch', 'numba', 'sklearn'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_batches_are_bounded_and_come_back_in_order():
    states, sizes = np.random.default_rng(0).random((BATCH_VALUES + 5, 2)), []

    def model(rows):
        sizes.append(rows.size)
        return np.column_stack([rows[:, 0], 1 - rows[:, 0]])

    np.testing.assert_array_equal(outputs(model, states)[:, 0], states[:, 0])
    assert max(sizes) <= BATCH_VALUES


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda s: s.argmax(axis=1), "probabilities instead of labels"),
        (lambda s: s.argmax(axis=1)[:, None], "probabilities instead of labels"),
        (lambda s: ["left"] * len(s), "one array of numbers"),
        (lambda s: s, "apply a softmax"),
        (lambda s: np.abs(s), "apply a softmax"),
        (lambda s: s * np.nan, "gave NaN"),
        (lambda s: np.ones((1, 2)) / 2, r"shape \(1, 2\) for \d+ states"),
        (3, "model must be a callable"),
        ("model.zip", "not a saved model"),
        (LogisticRegression(), "not a fitted estimator"),
    ],
)
def test_a_wrong_model_is_told_what_was_expected(model, message):
    with pytest.raises(ValueError, match=message):
        outputs(model, STATES)


def test_a_function_written_for_arrays_serves_a_table():
    table = pd.DataFrame(STATES).add_prefix("s")
    found = outputs(lambda s: softmax(s[:, :2] + s.reshape(-1, 2, 2)[:, 0], axis=1), table)
    np.testing.assert_allclose(found, softmax(2 * STATES[:, :2], axis=1))


def test_a_models_own_error_is_not_hidden():
    with pytest.raises(KeyError, match="height"):
        outputs(lambda frame: frame["height"], pd.DataFrame({"width": [1.0, np.nan]}))


def test_a_model_cannot_spoil_the_states():
    def model(rows):
        rows[:] = 0.25
        return rows

    states = STATES.copy()
    outputs(model, states)
    np.testing.assert_array_equal(states, STATES)


def test_a_mask_moves_probability_to_the_allowed_actions():
    own = np.array([[0.5, 0.125, 0.375], [1, 0, 0]])
    found = outputs(lambda s: own[s[:, 1] - 1], [[0, 1, 1], [0, 2, 1]], mask=lambda s: s > 0)
    np.testing.assert_allclose(found, [[0, 0.25, 0.75], [0, 0.5, 0.5]])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_torch_logits_become_probabilities_in_any_dtype(dtype):
    module = nn.Linear(4, 3).to(dtype)
    wanted = module(torch.tensor(STATES).to(dtype)).detach().double().softmax(1)
    np.testing.assert_allclose(outputs(module, pd.DataFrame(STATES)), wanted, atol=1e-6)


def test_states_are_sent_to_the_modules_device():
    class Elsewhere(nn.Linear):
        def forward(self, states):
            self.saw = states.device.type
            return torch.zeros(len(states), 2)

    module = Elsewhere(4, 2, device="meta")
    outputs(module, STATES)
    assert module.saw == "meta"


def test_a_modules_own_softmax_is_not_applied_twice():
    layer = nn.Linear(4, 3)
    ending = nn.Sequential(layer, nn.Softmax(1))
    np.testing.assert_allclose(outputs(ending, STATES), outputs(layer, STATES), atol=1e-6)


def test_a_lone_logit_and_an_embedding():
    module = nn.Embedding(3, 1)
    wanted = module.weight.detach().sigmoid()[[2, 0], 0]
    np.testing.assert_allclose(
        outputs(module, [2, 0], output="probability")[:, 1], wanted, atol=1e-6
    )


def test_each_submodule_is_left_in_its_own_mode_even_after_an_error():
    module = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 2))
    module[0].eval()
    policy = policy_of(module)
    np.testing.assert_array_equal(policy(STATES), policy(STATES))
    with pytest.raises(ValueError, match="fails on a batch"):
        policy_of(module, STATES[:, :3])
    assert [part.training for part in module.modules()] == [True, False, True, True, True]
    assert not module[1].running_mean.any()


def test_a_pipeline_gets_text_and_its_own_column_order():
    frame = pd.DataFrame({"size": STATES[:, 0], "mode": ["a", "b"] * 20})
    encoder = make_column_transformer((OneHotEncoder(), ["mode"]), remainder="passthrough")
    model = make_pipeline(encoder, LogisticRegression()).fit(frame, ["run", "hide"] * 20)
    np.testing.assert_allclose(outputs(model, frame[["mode", "size"]]), model.predict_proba(frame))
    assert policy_of(model, frame).actions == ("hide", "run")


def test_classifiers_take_tables_and_arrays_however_they_were_fitted():
    frame, labels = pd.DataFrame(STATES).add_prefix("s"), STATES[:, 0] > 0
    for fitted, given in ((frame, STATES), (STATES, frame)):
        model = LinearSVC().fit(fitted, labels)
        np.testing.assert_array_equal(outputs(model, given).argmax(1), model.predict(fitted))


def test_a_continuous_action_gives_one_dimension():
    for model in (lambda s: 2 * s, LinearRegression().fit(STATES, 2 * STATES)):
        np.testing.assert_allclose(outputs(model, STATES, dimension=1), 2 * STATES[:, [1]])
    with pytest.raises(ValueError, match="give one from 0 to 3"):
        policy_of(lambda s: s, dimension=4)


def test_a_maskable_model_needs_its_masks():
    model, allowed = (
        shaken(MaskablePPO("MlpPolicy", Spaces())),
        np.arange(Spaces().action_space.n) > 0,
    )
    with pytest.raises(ValueError, match="trained with action masks"):
        policy_of(model)
    wanted = own_probabilities(model, STATES) * allowed
    found = outputs(model, STATES, mask=lambda _: allowed)
    np.testing.assert_allclose(found, wanted / wanted.sum(axis=1, keepdims=True), atol=1e-5)


def test_a_large_batch_gives_the_same_probabilities():
    model, states = shaken(PPO("MlpPolicy", Spaces())), np.tile(STATES, (10, 1))
    np.testing.assert_allclose(outputs(model, states), own_probabilities(model, states), atol=1e-5)


@pytest.mark.parametrize("algorithm", [PPO, A2C])
def test_actor_critic_models_give_their_probabilities(algorithm):
    model = shaken(algorithm("MlpPolicy", Spaces()))
    wanted = own_probabilities(model, STATES)
    np.testing.assert_allclose(outputs(model, STATES), wanted, atol=1e-5)
    np.testing.assert_allclose(outputs(model.policy, STATES), wanted, atol=1e-5)


@pytest.mark.parametrize("algorithm", [DQN, QRDQN])
def test_value_models_prefer_their_greedy_action(algorithm):
    model = shaken(algorithm("MlpPolicy", Spaces(), buffer_size=1))
    greedy = model.predict(STATES, deterministic=True)[0]
    np.testing.assert_array_equal(outputs(model, STATES).argmax(axis=1), greedy)


def test_vec_normalize_is_applied_but_not_updated():
    envs = VecNormalize(DummyVecEnv([Spaces]))
    envs.obs_rms.mean += 3
    model = shaken(PPO("MlpPolicy", envs))
    wanted = own_probabilities(model, STATES - 3)
    np.testing.assert_allclose(outputs(model, STATES), wanted, atol=1e-5)
    assert (envs.obs_rms.mean == 3).all()


def test_discrete_observations():
    model, cells = shaken(PPO("MlpPolicy", Spaces(spaces.Discrete(5)))), np.arange(5)
    for states in (
        cells,
        pd.DataFrame({"cell": cells}),
        pd.DataFrame({"c": pd.Categorical(cells)}),
    ):
        np.testing.assert_allclose(outputs(model, states), own_probabilities(model, cells), 1e-4)


def test_dict_observations_as_dicts_or_as_a_table_in_any_order():
    space = spaces.Dict(at=BOX, door=spaces.Discrete(2))
    model = shaken(PPO("MultiInputPolicy", Spaces(space)))
    seen = {"door": np.arange(40) % 2, "at": STATES}
    table = pd.DataFrame({"door": seen["door"]}).join(pd.DataFrame(STATES).add_prefix("at_"))
    for states in (seen, table):
        np.testing.assert_allclose(outputs(model, states), own_probabilities(model, seen), 1e-4)
    with pytest.raises(ValueError, match=r"observes \('door',\)"):
        outputs(model, table.rename(columns={"door": "gate"}))


@pytest.mark.parametrize(
    ("algorithm", "actions"),
    [
        (PPO, spaces.Box(-2, 5, (2,))),
        (SAC, spaces.Box(-2, 5, (2,))),
        (PPO, spaces.MultiDiscrete([2, 3])),
        (MaskablePPO, spaces.MultiDiscrete([2, 3])),
        (PPO, spaces.MultiBinary(2)),
    ],
)
def test_actions_of_several_parts(algorithm, actions):
    model = shaken(algorithm("MlpPolicy", Spaces(actions=actions)))
    free = {"mask": lambda _: np.ones(5)} if algorithm is MaskablePPO else {}
    policy = policy_of(model, dimension=1, **free)
    chosen = policy(STATES)[:, 0] if policy.continuous else policy(STATES).argmax(axis=1)
    np.testing.assert_allclose(chosen, model.predict(STATES, deterministic=True)[0][:, 1])
    whole = policy_of(model, **free).decide(STATES)
    np.testing.assert_allclose(whole, model.predict(STATES, deterministic=True)[0], atol=1e-6)


def test_a_mask_is_served_like_a_model_and_checked():
    def even(states):
        return np.full((len(states), 2), 0.5)

    frame = pd.DataFrame({"a": [1, 0], "b": [1, 1]})
    assert outputs(even, frame, mask=lambda s: s[:, :2] > 0).tolist() == [[0.5, 0.5], [0, 1]]
    with pytest.raises(ValueError, match="mask must be a function"):
        policy_of(even, mask=np.ones(2))
    with pytest.raises(ValueError, match="mask gave shape"):
        outputs(even, frame, mask=lambda s: np.ones((len(s), 3)))


def test_too_few_columns_for_an_estimator_are_named():
    model = LogisticRegression().fit(pd.DataFrame(STATES, columns=list("abcd")), STATES[:, 0] > 0)
    with pytest.raises(ValueError, match="takes 4 columns"):
        outputs(model, STATES[:, :3])


def test_the_advice_on_action_numbers_works():
    def pusher(states):
        return (states[:, 2] > 0) * 1

    log = sl.record("CartPole-v1", pusher, 2, output="choice")
    for output in (None, "choice"):
        with pytest.raises(
            ValueError, match=r"output='choice', and states in a log that sl\.record"
        ):
            sl.Explainer(pusher, log.states.to_numpy(), output=output)
    why = sl.Explainer(pusher, log, output="choice").explain(log.states.iloc[0])
    assert list(why.top(1)) == ["pole_angle"]
