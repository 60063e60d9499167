# %% [markdown]
# # 2. PPO over rules
#
# The script in [chapter 1](01_raid.ipynb) wins because we knew the dangers when we wrote it.
# Can a network find them out for itself, given only the reward? Chen and colleagues use proximal
# policy optimisation (PPO) for this, and report a win rate of about 100% after 12,000 games. We
# repeat the experiment on our raid with their settings. An agent trained in this way, and tidied
# as in chapter 3, is the black box that later chapters try to open.
#
# **In this chapter you will**
#
# - see how PPO decides which of its past decisions were good;
# - read the few lines that turn that judgement into a loss;
# - train an agent and draw the paper's Figures 2 and 3;
# - look at what the agent learned, and at what it did not bother to learn.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper
seed: int = 0
games: int = None  # training games; None: the preset's
learning_rate: float = 1e-4
discount: float = 0.99
clip: float = 0.2
batch_size: int = 2048
epochs: int = 4  # how often each sample is reused
entropy_weight: float = 0.01  # a bonus for keeping the policy random
site_reach: float = 1.5  # the game's: how far the site fires while the radar stands

# %%
from dataclasses import replace

import gymnasium
import numpy as np
import pandas as pd

from swarmlens import page
from swarmlens.agents import ppo
from swarmlens.book.chen.agents import QUICK_SETTINGS, train_raid
from swarmlens.book.chen.scorecards import scorecard
from swarmlens.book.presets import by_preset
from swarmlens.games import raid
from swarmlens.plots import charts

# %% [markdown]
# ## An actor and a critic
#
# PPO trains two networks. The **actor** is the policy: it maps a state $s$ to a probability $\pi(a
# \mid s)$ for each of the eight actions. The **critic** maps the same state to one number $V(s)$,
# its guess at the reward still to come. Reward that is $k$ ticks away is discounted by $\gamma^k$,
# so with $\gamma = 0.99$ the agent looks roughly a hundred ticks ahead. As in the paper, both
# networks have hidden layers of 128 and 64 ReLU units.
#
# ![One state feeds two networks. The actor ends in eight probabilities, and the critic in one
# value.](diagrams/actor_critic.svg)
#
# *The actor and the critic read the same state, and share no weights. The numbers count each
# layer's units.*
#
# Training repeats two steps. Play for a while, sampling actions from the actor. Then make the
# actions that turned out well more probable, and correct the critic's guesses.
#
# ## Which decisions were good?
#
# A drone is lost several ticks after the order that could have saved it, and a win comes hundreds
# later, so the reward alone is a poor guide. The critic brings the news forward. If its estimate
# rises as soon as a squad turns towards the radar, that order can take the credit at once. The
# *surprise* of a step is what we received, plus what we now expect, less what we expected before:
#
# $$
# \delta_t = r_t + \gamma V(s_{t+1}) - V(s_t).
# $$
#
# The critic is imperfect, so we also count the surprises that follow, with fading weight. The sum
# is the decision's **advantage**:
#
# $$
# A_t = \delta_t + \gamma\lambda\,\delta_{t+1} + (\gamma\lambda)^2\,\delta_{t+2} + \dots
# $$
#
# With $\lambda = 0$ we trust the critic entirely. With $\lambda = 1$ we trust only the rewards that
# really came, luck and all. This is generalised advantage estimation (GAE), and it takes one
# backward sweep.

# %%
page.show(ppo.advantages)

# %% [markdown]
# Take a game of three decisions that pays 10 at the end, with no discounting and $\lambda = 0.5$.
# The critic expects 4, then 4, then 8. The surprises are $0$, $4$ and $2$, so by hand the
# advantages are $0 + 2 + 0.5 = 2.5$, then $4 + 1 = 5$, then $2$.

# %%
rewards, values = np.array([0.0, 0.0, 10.0]), np.array([4.0, 4.0, 8.0, 0.0])
ended = np.array([False, False, True])
gains = ppo.advantages(rewards, values, ended, discount=1.0, decay=0.5)
tiny = pd.DataFrame({"reward": rewards, "critic expects": values[:-1], "advantage": gains})
page.table(tiny.rename_axis("decision"), "The middle decision gets most credit.", digits=1)

# %% [markdown]
# The middle decision paid nothing, yet it has the largest advantage, because it is the one that
# improved the outlook.
#
# ## Small steps
#
# Games are costly, so PPO learns from each batch several times. That is risky: after a few updates
# the batch describes a policy that no longer exists. PPO therefore tracks how far the probability
# of each sampled action has moved,
#
# $$
# \rho_t = \frac{\pi(a_t \mid s_t)}{\pi_{\text{old}}(a_t \mid s_t)},
# $$
#
# and maximises the average of
#
# $$
# \min\bigl(\rho_t A_t,\; \text{clip}(\rho_t,\, 1 - \epsilon,\, 1 + \epsilon)\, A_t\bigr).
# $$
#
# Read it one case at a time. For a good action, the objective grows with $\rho$ until the action is
# $\epsilon = 20\%$ more probable than it was, and then goes flat. For a bad action it grows as
# $\rho$ falls, until the action is 20% less probable. Flat means no gradient, so a sample that has
# had its say drops out.
#
# Two more terms complete the loss. The critic is fitted by squared error to the return $G_t$ that
# followed, and a small bonus for the policy's entropy $H$ keeps the actor trying every rule:
#
# $$
# L = -\text{objective} + c_1\,(V(s_t) - G_t)^2 - c_2\,H .
# $$

# %%
page.show(ppo.ppo_loss)

# %% [markdown]
# Torch's `backward` finds the gradient of that loss. The update takes one Adam step for each
# shuffled part of the batch. (`forward(critic, states)` is a quicker `critic(states)`.)

# %%
page.show(ppo.PPO.update)

# %% [markdown]
# ## Training on the raid
#
# The discount, learning rate, clip, batch size and reuse come from the paper's Table 2. A working
# PPO needs some further choices, and these are ours:
#
# - **256 games run side by side**, with an update every 32 ticks. The paper's table has an update
#   after each game, but batches of games are far faster.
# - **Advantages come from GAE** with $\lambda = 0.95$, standardised in each part. The paper does
#   not say how it estimates them.
# - **Inputs and rewards are scaled** by constants measured in random play, because coordinates
#   reach 1, counts 20 and rewards hundreds. Counts are stretched more, since one more or fewer
#   can decide the order.
# - **The entropy bonus** is $c_2 = 0.01$, and $c_1 = 0.5$. The paper mentions neither.
# - **Gradients are limited** to length 0.5, and both output layers start near zero, so that early
#   updates do not follow the opinions of an untrained critic.
# - **The critic has one output.** The paper lists eight for both networks, but a state has one
#   value.

# %%
settings = ppo.Settings(
    discount, learning_rate, clip, batch_size, epochs, entropy_weight=entropy_weight
)
rules = raid.Rules(site_reach=site_reach)
size, envs = by_preset(preset, smoke=(100, 50), standard=(12_000, 256), paper=(12_000, 256))
training = train_raid(games or size, envs, settings, rules, seed)
episodes = training.episodes
blocks = episodes.groupby((episodes.index // 50 + 1) * 50).mean()
wins, returns = blocks["won"], blocks["return"]
page.figure(
    charts.lines(wins, "training games", "win rate"),
    "Win rate in blocks of 50 training games. Our counterpart of Chen's Figure 2.",
    alt="Win rate against the number of training games played.",
)
page.figure(
    charts.lines(returns, "training games", "reward per game"),
    "Mean reward in blocks of 50 training games. Our counterpart of Chen's Figure 3.",
    alt="Mean reward against the number of training games played.",
)

# %%
steady = wins.rolling(4).mean() >= 0.95  # four blocks make 200 games
if steady.any():
    page.say(f"The win rate first averaged 95% over 200 games after **{steady.idxmax():,}** games.")
else:
    page.say("The win rate never averaged 95% over 200 games in this run.")
page.say(
    f"""Over the last {min(1000, len(episodes)):,} games it was
    **{wins.tail(20).mean():.1%}**, with a mean reward of
    {returns.tail(20).mean():.0f}. The paper reports about 100% and about 430. Only the
    win rates can be compared, since the scores are ours. One run took
    {episodes["samples"].iloc[-1]:,} decisions."""
)

# %% [markdown]
# Take care with the left end of these curves. Games are counted in the order that they finish, and
# all 256 start together. The first points therefore hold the shortest games, which are mostly quick
# defeats.
#
# ## A check on games it has never seen
#
# A training curve mixes many versions of the agent. For a clean figure we freeze the final one and
# play fresh starts, with random play and the script on the same starts for scale. The table's last
# row leaves out the waits, which always count as effective.

# %%
agent = training.agent
test_games = by_preset(preset, smoke=10, standard=1000, paper=1000)
players = {"random": raid.uniform, "script": raid.scripted, "PPO": agent}
card = scorecard({k: raid.evaluate(p, test_games, seed, rules=rules) for k, p in players.items()})
result = card["PPO"]
page.table(card, f"The trained agent and two baselines, on {test_games:,} unseen games.")
page.record(
    win_rate=result["win rate"], reward=result["reward"], effective_rate=result["effective rate"]
)

# %% [markdown]
# ## What did it learn?
#
# We know what each rule is for. So let us sort the agent's decisions by what the board showed, and
# see which effective orders it gave. A state can belong to several rows.

# %%
log = raid.play(agent, test_games, seed, rules=rules)
orders = log.steps.query("effective and action != 0")
names = orders["action"].cat.rename_categories(raid.ACTIONS).cat.remove_categories("wait")
situations = {
    "radar not pinned": "radarlife > 0 and ack_radar_num < 4",
    "site not pinned": "missilelife > 0 and ack_missile_num < 4",
    "a vehicle is aiming": "noack_plane < plane_alive_num",
    "no danger": "(radarlife == 0 or ack_radar_num >= 4) and noack_plane == plane_alive_num"
    " and (missilelife == 0 or ack_missile_num >= 4)",
}
panels = {}
for title, who in [("some drones idle", "notask_plane > 0"), ("none idle", "notask_plane == 0")]:
    found = {name: names[orders.eval(f"{test} and {who}")] for name, test in situations.items()}
    shares = {name: given.value_counts(normalize=True, sort=False) for name, given in found.items()}
    panels[title] = pd.DataFrame(shares, index=raid.ACTIONS[1:]).T
page.figure(
    charts.heatmaps(panels, "share of orders", columns=1, limits=(0, 1), digits=2, size=(5.2, 4.2)),
    "The agent's effective orders in each situation. Each row sums to one.",
    alt="Two heatmaps with four situations as rows and the seven rules as columns.",
)

# %% [markdown]
# Giving an order is not the same as needing it. To see whether the agent needs a rule, we ban it,
# so that the agent draws from its other actions, and play the same starts again.


# %%
def without(rule):
    def banned(states):
        chances = agent(states) + 1e-30  # so that something is always left to draw
        chances[:, rule] = 0
        return chances / chances.sum(axis=1, keepdims=True)

    return banned


lost = pd.DataFrame(
    {
        name: log.labels["return"]
        - raid.evaluate(without(rule), test_games, seed, rules=rules)["return"]
        for rule, name in enumerate(raid.ACTIONS)
        if rule > 0
    }
)
use = pd.DataFrame({"return lost": lost.mean(), "stderr": lost.sem()})
use.insert(0, "% of orders", 100 * names.value_counts(normalize=True))
page.table(use, "Each rule's share of the effective orders, and the cost of banning it.", digits=1)
needed = (use["return lost"] > 3 * use["stderr"]).sum()
page.say(f"""
    Banning a rule costs more than three standard errors for **{needed} of the 7**. The rarest makes
    up {use["% of orders"].min():.1f}% of the effective orders.

    But only **{result["effective rate"]:.1%}** of all the agent's decisions are effective, its
    waits included. The paper's agent had 14.81%.
""")
page.record(rules_needed=needed, rarest_rule=use["% of orders"].min() / 100)

# %% [markdown]
# Why so few? Once every drone has a task, an order for idle drones changes nothing and costs 0.02
# against waiting. Next to the luck of a single shot, that is invisible to the advantage estimate.
# PPO learns what the reward makes plain, and tidiness is not part of that.
#
# This is awkward for explanation. "Why did you attack the radar?" is a poor question if the order
# did nothing at all. [The next chapter](03_distillation.ipynb) follows the paper in cleaning the
# agent up.
#
# ## Recap
#
# - The critic turns a late reward into an immediate judgement of each decision, the advantage.
# - Clipping lets PPO reuse a batch, because a sample stops pulling once its action's probability
#   has moved far enough.
# - Judge an agent on fresh games and beside baselines, never by its training curve alone.
# - An agent can play well while giving orders that do nothing, if the reward barely tells them from
#   waiting.
#
# ## Exercises
#
# **Exercise 1.** In the three-decision example, work out the advantages for $\lambda = 0$ and
# $\lambda = 1$ before you compute them. What does each become?

# %% tags=["exercise"]
trusting, doubting = None, None  # three numbers each, for λ = 0 and for λ = 1

# %% tags=["solution"]
trusting, doubting = [0, 4, 2], [6, 6, 2]
page.say("""
    With λ = 0 they are the bare surprises. With λ = 1 the critic's later guesses cancel, and each
    is the final reward less what the critic expected at the time.
""")

# %% tags=["exercise"]
assert np.allclose(trusting, ppo.advantages(rewards, values, ended, 1.0, decay=0))
assert np.allclose(doubting, ppo.advantages(rewards, values, ended, 1.0, decay=1))

# %% [markdown]
# **Exercise 2.** The paper's learning rate is cautious. `QUICK_SETTINGS` takes larger and more
# frequent steps. Train with it for 1,500 games and compare the start of the two curves.

# %% tags=["exercise"]
quick = None  # the episodes of train_raid(1500, envs, QUICK_SETTINGS, rules, seed)

# %% tags=["solution"]
quick = train_raid(min(size, 1500), envs, QUICK_SETTINGS, rules, seed).episodes
both = {"the paper's": episodes["won"], "quick": quick["won"]}
both = pd.DataFrame(both).astype(float).head(3 * len(quick)).rolling(50).mean()[49::50]
page.figure(
    charts.lines(both, "training games", "win rate"),
    "The same algorithm with two sets of settings.",
    alt="Two curves of win rate against training games.",
)
slow, fast = both.dropna().tail(4).mean()
page.say(f"""
    Where the shorter run ends, the quick settings win {fast:.0%} and the paper's win {slow:.0%}.
    One seed cannot rank them safely; [chapter 18](18_sweeps.ipynb) shows how to repeat a run.
""")

# %% [markdown]
# **Exercise 3.** Nothing in `ppo.train` is specific to the raid. Train it on Gymnasium's CartPole,
# where the reward is the number of steps that a pole stays up.

# %% tags=["exercise"]
poles = gymnasium.make_vec("CartPole-v1", num_envs=32)
lasted = None  # the return of each training episode; pass `poles` to ppo.train

# %% tags=["solution"]
small = replace(QUICK_SETTINGS, batch_size=256, epochs=4, steps=32, hidden=(32, 32))
lasted = ppo.train(poles, small, games=450, seed=seed).episodes["return"]
page.say(f"""
    The pole stays up for {lasted.head(30).mean():.0f} steps in the first 30 episodes and for
    {lasted.tail(30).mean():.0f} in the last 30. CartPole stops the clock at 500.
""")

# %% tags=["exercise"]
assert lasted.tail(30).mean() > 2 * lasted.head(30).mean(), "it has not learnt yet"
