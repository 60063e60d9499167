# %% [markdown]
# # 1. The raid and its seven rules
#
# To test a method of explanation we need an agent whose situation we understand completely. Chen
# and colleagues (2024) trained theirs in a simulator that we do not have, so this chapter builds a
# small board game with the same interface: the same 88 features, the same eight actions and the
# same kind of reward. Every distance and probability in it is invented.
#
# A game is only useful here if it has to be watched. If a plan made in advance can win it, an agent
# has no reasons for us to find. So we will also search hard for such a plan, and meet a version of
# the raid that fails this test.
#
# **In this chapter you will**
#
# - read a state of the raid, on the board and as 88 numbers;
# - see how an expert system turns one of seven rules into orders for single drones;
# - learn what makes a decision *effective*, and how a game is scored;
# - search for the best blind plan and the best fixed list, which a learner has to beat.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper
seed: int = 0
games: int = None  # games for each baseline; None: the preset's
squad: int = 4  # the most drones that one order moves
site_reach: float = 1.5  # how far the site fires while the radar stands
drone_hit: float = 0.05  # a drone's chance of a hit each tick
lock: int = 4  # the ticks for which a blue unit aims before it fires
repair: float = 0.06  # the chance each tick that a fallen radar is rebuilt

# %%
from dataclasses import replace
from itertools import permutations

import gymnasium
import numpy as np
import pandas as pd

from swarmlens import page
from swarmlens.book.chen.scorecards import scorecard
from swarmlens.book.chen.tournament import tournament
from swarmlens.book.figures.raid import raid_replay
from swarmlens.book.presets import by_preset
from swarmlens.games import raid
from swarmlens.games.raid import engine
from swarmlens.plots import charts

rules = raid.Rules(squad=squad, site_reach=site_reach, drone_hit=drone_hit)
rules = replace(rules, lock=lock, repair=repair)
games = games or by_preset(preset, smoke=10, standard=1000, paper=1000)
as_written = rules == raid.RULES and games >= 1000  # the prose describes this game

# %% [markdown]
# ## The board
#
# Red, the side that we control, starts at the left edge with 20 drones. Blue has a radar, a missile
# site and 15 ground vehicles. The radar and the site each take three hits; a vehicle or a drone
# takes one. Red wins by destroying everything blue has. It loses when its last drone falls, or
# after 1,800 decisions.
#
# Time moves in ticks. In each tick red makes one decision, everything moves a little, and both
# sides fire. Blue follows a fixed script, and there is one idea in it: **a blue unit needs a few
# ticks to take aim, and it cannot do so while drones are after it.** We say that its hunters *pin*
# it, from the moment that they are sent.
#
# - **The site** reaches the whole board and never misses. A squad of four pins it.
# - **The radar** lets even a pinned site fire, unless a squad is after the radar too. While any
#   vehicle is left, a fallen radar is soon rebuilt.
# - **A vehicle** is hidden until a drone is near, and aims at one that passes close. One drone pins
#   it.
#
# ![The board: idle drones at the left, and others sent to pin the radar, a vehicle and the
# site.](diagrams/raid_board.svg)
#
# *A sketch of the three dangers, and what it takes to pin each. Only some vehicles are drawn.*
#
# So every danger shows before it strikes, and none comes on schedule. Starts differ too: the swarm
# may be idle or already flying at the radar, and the radar may be down. Once the site has fallen,
# red sees every vehicle. Let us watch a short script play one game.

# %%
game = raid.play(raid.scripted, games=1, seed=seed, rules=rules).steps
shown = game.iloc[::3]
tasks = shown[raid.GROUPS["drone tasks"]].rename(columns=raid.PLAIN_NAMES)
captions = [f"tick {row.step}: {raid.ACTIONS[row.action]}" for row in shown.itertuples()]
bars = [row for _, row in tasks.iterrows()]
states = shown[list(raid.FEATURES)]
page.html(raid_replay(states, raid.RADAR_AT, raid.SITE_AT, captions, bars, "tasks"))

# %% [markdown]
# ## What the agent sees
#
# The agent never sees that picture. It gets a row of 88 numbers, named as in the paper's Table 1.
# The first 70 are the $x$ and $y$ of each drone (`plane3_x`) and vehicle (`car2_y`), with 0
# standing for "destroyed or out of sight". The last 18 are counts. The book calls them by their
# plain names; in the paper's, `ack` means "attack" and `missile` is the site. A drone *faces* a
# vehicle that is aiming at it.

# %%
moments = game.iloc[[0, len(game) * 3 // 10, len(game) * 8 // 10]].set_index("step")
counts = moments[list(raid.FEATURES[70:])].astype(int).T.add_prefix("tick ")
counts["the paper's name"] = counts.index
page.table(
    counts.rename(index=raid.PLAIN_NAMES).rename_axis(columns=None),
    "The 18 counts at three moments of that game. Compare Chen's Table 1.",
)
assert (counts.loc[raid.GROUPS["drone tasks"]].sum() == counts.loc["plane_alive_num"])[:3].all()

# %% [markdown]
# Add the idle drones to those after the radar, the site and vehicles, and you get the drones left.
# Features are tied together like this throughout, which will matter in
# [chapter 4](04_permutation_importance.ipynb): a method that changes one feature at a time asks the
# agent about states that cannot occur.
#
# ## Seven rules and an expert system
#
# Steering 20 drones one by one would give the agent an astronomical number of joint moves. The
# paper avoids that by splitting the job in two. The agent acts as a commander and picks one of
# eight actions. A hand-written *expert system* then works out which drones go where.
#
# ![A loop from the board to a state, the agent, one action, the expert system, tasks, and back to
# the board.](diagrams/decision_loop.svg)
#
# *One tick. Our version of Chen's Figure 1. In the book's flow charts, networks are blue, data are
# orange, fixed procedures are grey and results are green.*
#
# | action | name | which drones | sent against |
# |---|---|---|---|
# | 0 | wait | none | |
# | 1 | attack radar | idle ones | the radar |
# | 2 | attack site | idle ones | the site |
# | 3 | attack vehicles | idle ones | quiet vehicles in sight |
# | 4 | support | idle ones | vehicles aiming at a drone |
# | 5 | divert to site | busy ones | the site |
# | 6 | divert to radar | busy ones | the radar |
# | 7 | divert to vehicles | busy ones | vehicles aiming at a drone |
#
# Diverting has a price. The drones lose twelve ticks in turning, and whatever they were pinning is
# free again.
#
# All seven rules share one procedure. It finds the closest pair of an eligible drone and an
# eligible target, gives that drone the task, and repeats until a squad has been sent. A target that
# already has hunters counts as a little further away, so a squad spreads out. A drone keeps its
# task until the target is destroyed or it is diverted.

# %%
page.show(engine.give_order)

# %% [markdown]
# The function returns whether it found anyone to send. A decision is **effective** when its rule
# can apply. "Attack radar" is ineffective if no drone is idle or the radar is down, and then the
# tick passes exactly as if red had waited. Following the paper, waiting itself always counts as
# effective.
#
# The raid follows Gymnasium, the usual Python interface for such games: `reset` starts a game and
# `step` plays one decision. So we can give a few orders by hand, to an idle swarm.

# %%
idle_start = replace(rules, underway=0, radar_down=0)
env = gymnasium.make("swarmlens/Raid-v1", rules=idle_start)
state, info = env.reset(seed=seed)
rows = []
for name in ["divert to site", "attack radar", "attack radar", "divert to site", "support"]:
    action = raid.ACTIONS.index(name)
    effective = bool(info["action_mask"][action])
    state, reward, _, _, info = env.step(action)
    after = pd.Series(state.astype(int), raid.FEATURES)[raid.GROUPS["drone tasks"]]
    rows.append((name, effective, reward, *after.drop("car_ack_num")))
orders = pd.DataFrame(rows, columns=["order", "effective", "reward", "radar", "site", "idle"])
page.table(orders, "Five decisions, and the drones on each task afterwards.", digits=2)
assert list(orders["effective"]) == [False, True, True, True, False]

# %% [markdown]
# The first order fails because nobody has a task to abandon. The very same order works three
# decisions later. "Support" fails because no vehicle is aiming at a drone. Whether a rule applies
# depends on the state, and `info["action_mask"]` says in advance which rules do.
#
# ## The reward
#
# The reward has the paper's form. Every tick pays the points that red has just scored, less blue's.
# It adds 0.01 for an effective decision, or takes 0.01 away for an ineffective one:
#
# $$
# r_t = \text{red's points} - \text{blue's points} \pm 0.01.
# $$
#
# The last tick also settles the game. A loss costs 200, and a win at tick $t$ pays 200 plus a speed
# bonus of $100\,(1 - t/1800)$. The sum of a game's rewards is called its **return**; our tables
# follow the paper and list it as "reward". The paper gives neither the points nor the bonus's
# formula, so those are ours.

# %%
page.say(f"""
    Red scores {rules.vehicle_score:g} for a vehicle and {rules.hit_score:g} for a hit on the radar
    or the site. Blue scores {rules.drone_score:g} for a drone, and wins back the radar's points by
    rebuilding it. It also scores {rules.hold_score:g} every tick for each of the two that stands,
    which is the steady cost in the table above.
""")
page.show(engine.tick)

# %% [markdown]
# Notice the sizes. A win is worth twenty thousand times as much as an effective order. An agent
# that learns from this reward has almost no reason to care whether its orders make sense, and
# [chapter 3](03_distillation.ipynb) deals with the result.
#
# ## Is it a real problem?
#
# A player is a **policy**: a function from a state to a probability for each action. Here is the
# script that played above. It reads seven features, and sees to the most urgent job first.

# %%
page.show(raid.scripted)

# %% [markdown]
# The usual baselines are each action repeated for ever, and actions drawn at random.

# %%
players = {f"always {name}": raid.constant(i) for i, name in enumerate(raid.ACTIONS)}
players |= {"random": raid.uniform, "script": raid.scripted}
few = min(games, 300)
card = scorecard({k: raid.evaluate(p, few, seed, rules=rules) for k, p in players.items()})
wins = card.loc["win rate"]
page.table(
    card.loc[["win rate", "reward", "decisions", "effective rate"]].T,
    f"Baselines over {few} games each.",
    digits=2,
)
assert not as_written or wins.drop("script").max() < 0.3 < 0.9 < wins["script"]

# %% [markdown]
# "Always wait" is 100% effective and loses every game, so a perfect effective rate is no sign of a
# good player. The gap between the script and the rest looks convincing, but these baselines are too
# easy to beat. The next two are the ones that count.
#
# ## The best blind plan
#
# A **blind plan** may look at the clock, but never at the board. Ours rolls a loaded die at each
# tick. The loading is a sum of two parts, one for the stage of the game and one for the beat in a
# cycle of six ticks, so a plan can have an opening, phases and a rhythm.
#
# We search by the *cross-entropy method*: draw many plans around a mean, play them all on the same
# starts, move the mean to the best few, and repeat.

# %%
STAGES = [1, 2, 3, 4, 5, 6, 10, 20, 40, 60, 80, 100, 130, 160, 200]  # their first ticks
BEATS = 6


def play_blind(plans, games, seed, rules):
    def choose(tick, player, raids):
        stage = BEATS + np.searchsorted(STAGES, tick, side="right")
        dice = np.exp(plans[:, tick % BEATS] + plans[:, stage])
        return raids.sample(dice[player])

    return tournament(choose, len(plans), games, seed, rules)


def best_blind_plan(rules, rounds, count, each, seed):
    rng, short = np.random.default_rng(seed), replace(rules, max_decisions=500)
    mean = np.zeros((BEATS + len(STAGES) + 1, len(raid.ACTIONS)))
    for number in range(rounds):
        details = rng.normal(0, 1.2, (count, *mean.shape))
        leanings = rng.normal(0, 0.8, (count, 1, len(raid.ACTIONS)))
        plans = mean + (details + leanings) * (1 - 0.6 * number / rounds)
        scores = play_blind(plans, each, rng.integers(2**32), short)["score"]
        mean = plans[scores.nlargest(count // 6).index].mean(axis=0)
    return mean


effort = by_preset(preset, smoke=(1, 6, 1), standard=(100, 120, 12), paper=(300, 160, 24))
plan = best_blind_plan(rules, *effort, seed)
blind = play_blind(plan[None], games, seed + 1, rules)["won"][0]

# %% [markdown]
# ## The best fixed list
#
# A **fixed list** looks at the board just a little: it gives the first of its rules that applies.
# There are 13,699 lists. We try them on a game or two each, keep the best, and try those on more.


# %%
def play_lists(lists, games, seed, rules):
    def choose(tick, player, raids):
        applies = np.take_along_axis(raids.observe()[1], lists[player], axis=1)
        return lists[player, applies.argmax(axis=1)]

    return tournament(choose, len(lists), games, seed, rules)


def best_list(rules, count, each, seed):
    rng, short = np.random.default_rng(seed), replace(rules, max_decisions=500)
    every = [p + (0,) * (8 - k) for k in range(1, 8) for p in permutations(range(1, 8), k)]
    lists = rng.permutation(every)[:count]  # each ends in "wait", which always applies
    while len(lists) > 1:
        scores = play_lists(lists, each, rng.integers(2**32), short)["score"]
        lists, each = lists[scores.nlargest(-(-len(lists) // 8)).index], 3 * each
    return lists[0]


tried, each = by_preset(preset, smoke=(8, 1), standard=(13_699, 1), paper=(13_699, 3))
listed = best_list(rules, tried, each, seed)
fixed = play_lists(listed[None], games, seed + 1, rules)["won"][0]
page.say(f"""
    The best list of the {tried:,} tried is *{", ".join(raid.ACTIONS[a] for a in listed if a)}*. On
    {games:,} fresh games it wins **{fixed:.0%}**. The best blind plan wins **{blind:.0%}**, and the
    script **{wins["script"]:.0%}**.
""")
assert not as_written or (blind <= 0.5 and fixed <= 0.75)

# %% [markdown]
# A list cannot count: a rule to divert goes on applying until it has taken every drone, even those
# that were pinning something else. A blind plan can count out its squads, and can repeat an order
# in the hope that it applies. But it must cycle through its orders, and a danger often strikes
# before the right one comes round.
#
# A search gives only a lower bound. Raise `effort` and it may find a better plan; lower it, and the
# raid will seem to need more watching than it does.
#
# ## A raid that need not be watched
#
# Switch off pinning and repair, soften blue's fire, and you have `Raid-v0`. It is a plausible game:
# the radar extends the site's reach, so the targets must fall in the right order, and constant and
# random play both fail. Now try a plan of one line.

# %%
one_line = tournament(
    lambda tick, player, _: np.full(len(player), 1 if tick < 5 else 2 + tick % 2),
    1,
    games,
    seed + 1,
    raid.RULES_V0,
)["won"][0]
random_v0 = raid.evaluate(raid.uniform, games, seed, rules=raid.RULES_V0)["won"].mean()
rates = {
    "Raid-v0: random": random_v0,
    "Raid-v0: a one-line blind plan": one_line,
    "Raid-v1: random": wins["random"],
    "Raid-v1: best blind plan": blind,
    "Raid-v1: best fixed list": fixed,
    "Raid-v1: the script": wins["script"],
}
page.figure(
    charts.bars(pd.Series(rates), "win rate"),
    "Random play fails in both raids. Only the stronger baselines tell them apart.",
    alt="Six bars of win rate. In the first raid a blind plan wins nearly every game; in "
    "the second only the script wins that often.",
)
assert not as_written or one_line > 0.98
page.record(
    random_win_rate=wins["random"],
    constant_win_rate=wins.filter(like="always").max(),
    blind_win_rate=blind,
    list_win_rate=fixed,
    script_win_rate=wins["script"],
)

# %% [markdown]
# A network trained on `Raid-v0` would win too, and an explainer would dutifully list its reasons.
# But the agent would need none of them. Before you explain an agent, find out whether its task
# requires it to look.
#
# ## Recap
#
# - A state is 70 coordinates and 18 counts. An action is waiting or one of seven rules, which an
#   expert system turns into tasks for a squad.
# - A decision is effective when its rule can apply. An ineffective one acts like waiting and costs
#   almost nothing.
# - Each danger shows a few ticks before it strikes, so the right order depends on the board.
# - Beating random play proves little. Search for the best plan that never looks.
#
# Next, [an agent learns the game](02_ppo.ipynb) from the reward alone.
#
# ## Exercises
#
# **Exercise 1.** If blue takes longer to aim, a slow answer will do, and a fixed list should
# catch up. Take this one, which sees to the vehicles first, and find its win rate as `lock` goes
# from 2 ticks to 30.

# %% tags=["exercise"]
vehicles_first = np.array([4, 7, 3, 6, 2, 1, 5, 0])


def list_wins(lock):
    """The win rate of `vehicles_first` over 200 games. Use `replace` and `play_lists`."""


# %% tags=["solution"]
def list_wins(lock):
    slower = replace(rules, lock=lock)
    return play_lists(vehicles_first[None], min(games, 200), seed, slower)["won"][0]


by_lock = pd.Series({ticks: list_wins(ticks) for ticks in (2, 4, 6, 10, 15, 20, 30)})
page.figure(
    charts.lines(by_lock, "ticks that blue needs to take aim", "the list's win rate"),
    "The more warning a danger gives, the less it matters how it is answered.",
    alt="A line of win rate that rises with the time that blue needs to take aim.",
)

# %% tags=["exercise"]
assert not as_written or list_wins(30) > list_wins(2) + 0.3, "the list should catch up"

# %% [markdown]
# **Exercise 2.** Random play wastes many decisions. Pass `masking=True` to `raid.evaluate` so that
# it draws only among effective actions. Does it win more?

# %% tags=["exercise"]
masked = None  # the outcomes of raid.uniform, from raid.evaluate

# %% tags=["solution"]
masked = raid.evaluate(raid.uniform, min(games, 200), seed, masking=True, rules=rules)
page.say(f"""
    It wins {masked["won"].mean():.0%} with the mask and {wins["random"]:.0%} without. Masking
    removes the orders that do nothing, but "effective" only means that a rule applies: diverting
    the squad that pins the site is perfectly effective.
""")

# %% tags=["exercise"]
assert (masked["effective"] == masked["decisions"]).all(), "every decision should apply"
