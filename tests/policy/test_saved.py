import base64
import json
import pickle
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import ARS, QRDQN, TQC, TRPO, CrossQ, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import swarmlens as sl
from swarmlens.policy import as_policy
from swarmlens.policy.schema import tabulate

STATES = np.random.default_rng(0).normal(size=(30, 4)).astype("f")
SMALL = {"net_arch": [8], "activation_fn": torch.nn.ELU}


def decisions(model, states=STATES, **options):
    return as_policy(model, *tabulate(states), **options).decide(states)


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    data = json.loads(files["data"])
    change(data)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (files | {"data": json.dumps(data)}).items():
            archive.writestr(name, content)


def pickled(content):
    return {":serialized:": base64.b64encode(content).decode()}


@pytest.mark.parametrize(
    "algorithm", [PPO, A2C, DQN, MaskablePPO, QRDQN, TRPO, ARS, SAC, TD3, DDPG, TQC, CrossQ]
)
def test_every_algorithm_loads_and_acts_as_it_did(algorithm, tmp_path):
    continuous = algorithm in (SAC, TD3, DDPG, TQC, CrossQ)
    env, states = ("Pendulum-v1", STATES[:, :3]) if continuous else ("CartPole-v1", STATES)
    options = {"zero_policy": False} if algorithm is ARS else {}
    if continuous or algorithm in (DQN, QRDQN):  # once trained, these look as if normalised
        model = algorithm("MlpPolicy", env, buffer_size=9, policy_kwargs=dict(SMALL)).learn(5)
    else:
        model = algorithm("MlpPolicy", env, policy_kwargs=dict(SMALL), seed=0, **options)
    model.save(tmp_path / "agent")
    wanted = model.predict(states, deterministic=True)[0].reshape(30, -1)
    free = {"mask": lambda _: np.ones(2)} if algorithm is MaskablePPO else {}
    for each in (model, sl.load_model(tmp_path / "agent"), str(tmp_path / "agent.zip")):
        np.testing.assert_allclose(decisions(each, states, **free), wanted, atol=1e-5)
    if algorithm is not ARS:
        assert decisions(model, states, output="value", **free).shape == (30, 1)


def test_a_recurrent_policy_loads_but_is_refused(tmp_path):
    RecurrentPPO("MlpLstmPolicy", "CartPole-v1").save(tmp_path / "agent")
    with pytest.raises(ValueError, match="recurrent"):
        decisions(sl.load_model(tmp_path / "agent"))


@pytest.mark.parametrize("algorithm", [A2C, DQN])
def test_a_model_trained_with_vec_normalize_needs_its_statistics(algorithm, tmp_path):
    envs = VecNormalize(DummyVecEnv([lambda: gymnasium.make("MountainCar-v0")]))
    model, states = algorithm("MlpPolicy", envs, seed=0).learn(20), STATES[:, :2] / 20
    model.save(tmp_path / "car.zip")
    envs.save(tmp_path / "scales.pkl")
    for bare in (tmp_path / "car.zip", algorithm.load(tmp_path / "car.zip")):
        with pytest.raises(ValueError, match="trained with VecNormalize"):
            decisions(bare, states)
    named = sl.load_model(tmp_path / "car.zip", normalize=tmp_path / "scales.pkl")
    (tmp_path / "car").mkdir()
    (tmp_path / "scales.pkl").rename(tmp_path / "car/vecnormalize.pkl")
    wanted = model.predict(envs.normalize_obs(states), deterministic=True)[0]
    for loaded in (named, sl.load_model(tmp_path / "car.zip")):
        np.testing.assert_array_equal(decisions(loaded, states)[:, 0], wanted)
        np.testing.assert_array_equal(loaded.predict(states, deterministic=True)[0], wanted)
    assert sl.load_model(tmp_path / "car.zip", normalize=False).normaliser is None


def test_statistics_beside_an_off_policy_model_are_not_passed_over(tmp_path):
    envs = VecNormalize(DummyVecEnv([lambda: gymnasium.make("CartPole-v1")]), clip_obs=0.1)
    DQN("MlpPolicy", envs, buffer_size=9).learn(20).save(tmp_path / "dqn")
    PPO("MlpPolicy", "CartPole-v1").save(tmp_path / "ppo")
    envs.save(tmp_path / "any name.pkl")
    with pytest.raises(ValueError, match=r"may have been trained .*any name\.pkl"):
        sl.load_model(tmp_path / "dqn")
    assert sl.load_model(tmp_path / "dqn", normalize=tmp_path / "any name.pkl").normaliser
    assert sl.load_model(tmp_path / "ppo").normaliser is None


def test_a_file_from_the_days_of_gym_loads_without_it(tmp_path):
    model = PPO("MlpPolicy", "CartPole-v1", seed=0)
    model.save(tmp_path / "old.zip")

    def age(data):
        old = pickle.dumps(model.observation_space, 3).replace(b"cgymnasium.", b"cgym.")
        data |= {"observation_space": pickled(old), "lr_schedule": pickled(b"not even a pickle")}
        data["policy_kwargs"] = {
            "net_arch": [{"pi": [64, 64], "vf": [64, 64]}],
            "sde_net_arch": None,
        }

    rewritten(tmp_path / "old.zip", age)
    np.testing.assert_array_equal(decisions(tmp_path / "old.zip"), decisions(model))


def test_an_old_network_with_a_shared_layer_loads(tmp_path):
    model = PPO("MlpPolicy", "CartPole-v1", policy_kwargs={"net_arch": [8, 4]}, seed=0)
    nets, old = model.policy.mlp_extractor, torch.nn.Module()
    old.shared_net = torch.nn.Sequential(nets.policy_net[0])
    old.policy_net, old.value_net = (torch.nn.Sequential(net[2]) for net in nets.children())
    wanted, model.policy.mlp_extractor = decisions(model), old
    model.policy_kwargs = {"net_arch": [8, {"pi": [4], "vf": [4]}]}
    model.save(tmp_path / "old.zip")
    np.testing.assert_array_equal(decisions(tmp_path / "old.zip"), wanted)


def test_code_in_a_file_runs_only_if_it_is_trusted(tmp_path):
    class Own(FlattenExtractor):
        def forward(self, observations):
            return -observations

    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    model = PPO("MlpPolicy", "CartPole-v1", policy_kwargs={"features_extractor_class": Own})
    model.save(tmp_path / "own.zip")
    rewritten(tmp_path / "own.zip", lambda d: d.update(_last_obs=pickled(pickle.dumps(Touch()))))
    with pytest.raises(ValueError, match="trusted=True"):
        sl.load_model(tmp_path / "own.zip")
    assert not (tmp_path / "ran").exists()
    loaded = sl.load_model(tmp_path / "own.zip", trusted=True)
    np.testing.assert_array_equal(decisions(loaded), decisions(model))


def test_a_wrong_file_is_named(tmp_path):
    (tmp_path / "notes.txt").write_text("no model")
    for name in ("notes.txt", "missing.zip"):
        with pytest.raises(ValueError, match=f"{name}' is not a saved model"):
            sl.load_model(tmp_path / name)
    PPO("MlpPolicy", "CartPole-v1").save(tmp_path / "agent")
    with pytest.raises(ValueError, match="not a saved VecNormalize"):
        sl.load_model(tmp_path / "agent", normalize=tmp_path / "notes.txt")
