import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from stable_baselines3.common.buffers import RolloutBuffer

from swarmlens.agents.distill import distill
from swarmlens.agents.ppo import PPO, Batch, Settings, advantages, ppo_loss, train
from swarmlens.book.chen.agents import QUICK_SETTINGS
from swarmlens.games import raid
from swarmlens.games.raid.env import RaidVectorEnv
from swarmlens.networks import MANY_ROWS, forward, mlp


def test_the_loss_by_hand():
    # Advantages of +1 and -1. The first ratio, 1.5, is clipped; the second, 1.25, never is.
    log_p = torch.tensor([[0.75, 0.25], [0.5, 0.5]]).log().requires_grad_()
    actions, old = torch.tensor([0, 1]), torch.tensor([0.5, 0.4]).log()
    batch = Batch(None, None, actions, old, torch.tensor([5.0, 1.0]), torch.tensor([1.0, 3.0]))
    loss = ppo_loss(log_p, torch.ones(2), batch, Settings())
    assert loss.item() == pytest.approx(-(1.2 - 1.25) / 2 + 0.5 * 4 / 2)
    assert torch.autograd.grad(loss, log_p)[0].numpy() == pytest.approx(np.diag([0, 1.25 / 2]))
    bonus = loss - ppo_loss(log_p, torch.ones(2), batch, Settings(entropy_weight=1))
    assert bonus.item() == pytest.approx((0.5623 + 0.6931) / 2, abs=1e-4)


def test_advantages_match_stable_baselines():
    rng = np.random.default_rng(0)
    rewards, values, ended = (
        rng.normal(size=(9, 3)),
        rng.normal(size=(10, 3)),
        rng.random((9, 3)) < 0.3,
    )
    box = spaces.Box(0, 1)
    peer = RolloutBuffer(9, box, box, "cpu", gae_lambda=0.8, gamma=0.9, n_envs=3)
    peer.rewards[:], peer.values[:], peer.episode_starts[1:] = rewards, values[:-1], ended[:-1]
    peer.compute_returns_and_advantage(torch.tensor(values[-1]), ended[-1])
    assert advantages(rewards, values, ended, 0.9, 0.8) == pytest.approx(peer.advantages, abs=1e-5)


class Corridor(gymnasium.Env):
    """Pays 1 for each of a few steps. Its actions are numbered from 5, and 6 is never allowed."""

    observation_space = spaces.Dict({"place": spaces.Discrete(5)})
    action_space = spaces.Discrete(3, start=5)

    def __init__(self, length, truncates):
        self.length, self.truncates = length, truncates

    def see(self):
        return {"place": self.place}, {"action_mask": np.int8([1, 0, 1]), "won": self.place > 2}

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return self.see()

    def step(self, action):
        assert action in (5, 7)
        self.place += 1
        end, (state, info) = self.place == self.length, self.see()
        return state, 1.0, end and not self.truncates, end and self.truncates, info


@pytest.mark.parametrize("truncates", [False, True])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_episode_ends_in_every_autoreset_mode(mode, truncates):
    makers = [lambda: Corridor(2, truncates), lambda: Corridor(3, truncates)]
    settings = Settings(steps=12, discount=0.5, gae_lambda=0, masking=True, hidden=(8,))
    learner = PPO(SyncVectorEnv(makers, autoreset_mode=mode), settings, seed=0)
    batch, value = learner.collect(), learner.value(np.eye(5, dtype=np.float32))
    places = batch.states.numpy().argmax(axis=1)
    assert places.max() == 2  # a final state is never decided on
    following = (batch.returns.numpy() - 1 / learner.reward_scale) / 0.5
    assert following[places == 0] == pytest.approx(value[1], abs=1e-5)
    assert following[places == 2] == pytest.approx(value[3] * truncates, abs=1e-5)
    episodes = {(row["return"], row["length"], row["won"]) for row in learner.play.episodes}
    assert episodes == {(2, 2, False), (3, 3, True)}


def test_it_learns_cartpole():
    envs = gymnasium.make_vec("CartPole-v1", 32)
    settings = Settings(learning_rate=2e-3, batch_size=256, hidden=(32, 32))
    returns = train(envs, settings, games=500).episodes["return"]
    assert returns.head(50).mean() < 40
    assert returns.tail(30).mean() > 200


def test_it_learns_the_raid():
    agent = train(RaidVectorEnv(128), QUICK_SETTINGS, games=1500).agent
    assert agent.features == raid.FEATURES
    assert raid.evaluate(agent, 100)["won"].mean() > 0.6


def test_a_seed_fixes_the_result():
    a, b, c = (train(gymnasium.make_vec("CartPole-v1", 4), games=9, seed=s) for s in (0, 0, 1))
    assert (a.agent.weights[0] == b.agent.weights[0]).all()
    assert a.episodes.equals(b.episodes)
    assert not a.episodes.equals(c.episodes)


def test_the_thread_count_does_not_change_the_result():
    threads, agents = torch.get_num_threads(), []
    for count in (1, 3):
        torch.set_num_threads(count)
        teacher = train(RaidVectorEnv(64), games=1).agent
        log = raid.play(teacher, 20)
        student = distill(log.states, teacher(log.states).argmax(axis=1), 8, epochs=1).agent
        agents.append(np.hstack([teacher.weights[0], student.weights[0]]))
    torch.set_num_threads(threads)
    assert np.array_equal(*agents)


def test_a_large_batch_has_the_values_and_gradients_of_plain_torch():
    generator = torch.Generator().manual_seed(0)
    network, rows = mlp([7, 16, 3], generator), torch.randn(MANY_ROWS, 7, generator=generator)
    ours, plain = (
        [result, *torch.autograd.grad(result.square().mean(), network.parameters())]
        for result in (forward(network, rows), network(rows))
    )
    torch.testing.assert_close(ours, plain)


def test_bad_input():
    with pytest.raises(ValueError, match="needs Discrete"):
        train(gymnasium.make_vec("Pendulum-v1", 2))
    with pytest.raises(ValueError, match="make_vec"):
        train(gymnasium.make("CartPole-v1"))
    with pytest.raises(ValueError, match="action_mask"):
        train(gymnasium.make_vec("CartPole-v1", 2), Settings(masking=True))
    with pytest.raises(ValueError, match="learning_rate"):
        Settings(learning_rate=0)
