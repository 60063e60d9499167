# %% [markdown]
# # 21. A reward in words
#
# Ask a friend what a player is trying to do, and you hope for a short answer: "she goes for the
# gold and keeps out of the mud." [Chapter 10](10_inverse_rl.ipynb) answered with thousands of
# numbers, one for each edge of a graph, and could find such numbers for labels drawn from a hat.
#
# Here we ask for less and learn more. We name a few **features**, such as gold and mud, and look
# for one weight each. So few weights cannot fit everything. When they do predict what the player
# does next, they tell us something.
#
# **In this chapter you will**
#
# - give a player a reward, and recover it from her log alone;
# - see three things that no log can reveal;
# - carry the reward to a new board, where a copy of her policy fails;
# - work out which of two goals she has, a step at a time;
# - set the method beside Kim's on the skirmish.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper
seed: int = 0
episodes: int = 500  # of 40 steps each
discount: float = 0.9
slip: float = 0.2  # the chance that a move goes in a random direction

# %%
import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import swarmlens as sl
from swarmlens import page
from swarmlens.book.presets import by_preset
from swarmlens.games.skirmish import STRATEGY_NAMES
from swarmlens.plots import charts, labels, theme

rng = np.random.default_rng(seed)

# %% [markdown]
# ## A player who wants something
#
# Our board has 81 cells. Some hold gold, some mud, and some are painted a colour. The player moves
# up, down, left or right, and sometimes slips. Write $\phi(s)$ for the features of cell $s$, each 0
# or 1. Every step that she spends there earns $r(s) = w \cdot \phi(s)$. Her weights $w$ are 3 for
# gold, −2 for mud and 0 for colour.

# %%
SIDE, NAMES, truth = 9, ["gold", "mud", "colour"], np.array([3.0, -2.0, 0.0])
layout = """
    c.....mm.
    .g..c.mg.
    ..m...m..
    .mmm...c.
    c..m.....
    ...m..mm.
    .c....m..
    mm..c.mg.
    ......c..
"""
cells = np.array(list("".join(layout.split())))
board = (cells[:, None] == np.array(["g", "m", "c"])).astype(float)  # cell x feature

row, column = np.divmod(np.arange(SIDE**2), SIDE)
aim = [
    (row + down).clip(0, SIDE - 1) * SIDE + (column + right).clip(0, SIDE - 1)
    for down, right in [(-1, 0), (1, 0), (0, -1), (0, 1)]
]
sure = np.eye(SIDE**2)[np.transpose(aim)]
moves = (1 - slip) * sure + slip * sure.mean(axis=1, keepdims=True)  # P(s' | s, a)

# %% [markdown]
# Real players are not perfect, and a model that forbids mistakes is refuted by the first one. So we
# let her choose each action with a probability that grows with its value $Q$:
#
# $$
# Q(s, a) = r(s) + \gamma \sum_{s'} P(s' \mid s, a) \, V(s')
# $$
#
# $$
# V(s) = \log \sum_a e^{Q(s, a)} \qquad \pi(a \mid s) = e^{Q(s, a) - V(s)}
# $$
#
# The discount $\gamma$ sets how far she looks ahead: about ten steps at 0.9. With a maximum in
# place of the logarithm of the sum, these would be the usual equations of an optimal player. This
# "soft" version maximises the reward plus the entropy of her choices, and is known as **maximum
# causal entropy** ([sources](../references.md)). We solve the equations by repeating them.


# %%
def plan(reward, moves, discount=discount):
    """The logarithm of the policy, by state and action."""
    V = np.zeros(len(reward))
    for _ in range(int(10 / (1 - discount))):
        Q = reward.reshape(len(V), -1) + discount * moves @ V
        V = np.logaddexp.reduce(Q, axis=1)
    return Q - V[:, None]


def draw(chances):
    """One index for each row of probabilities."""
    return (chances.cumsum(axis=1)[:, :-1] < rng.random((len(chances), 1))).sum(axis=1)


def play(policy, start, steps=40):
    """A table of steps, with an episode for each starting cell."""
    cell, rows = start, []
    for time in range(steps):
        action = draw(policy[cell])
        after = draw(moves[cell, action])
        step = {"time": time, "cell": cell, "action": action, "after": after}
        rows.append(pd.DataFrame(step).reset_index(names="episode"))
        cell = after
    return pd.concat(rows, ignore_index=True)


def time_spent(policy):
    """The share of 40 steps spent in each cell, from a random start."""
    chain, shares = np.einsum("sa,sat->st", policy, moves), [np.full(SIDE**2, SIDE**-2.0)]
    for _ in range(39):
        shares.append(shares[-1] @ chain)
    return np.mean(shares, axis=0)


policy = np.exp(plan(board @ truth, moves))
steps = play(policy, rng.integers(SIDE**2, size=episodes))
steps[NAMES] = board[steps["cell"]]

# %% tags=["remove-input"]
GROUND = {"gold": "#F0C808", "mud": "#A58868", "colour": "#CFE6F5"}


def show_board(ax, board, title, policy=None):
    """The cells, and a dot on each whose area is the time spent there."""
    kinds = (board @ [1, 2, 3]).reshape(SIDE, SIDE)
    colours = ListedColormap(["white", *GROUND.values()])
    edges = np.arange(SIDE + 1) - 0.5
    ax.pcolormesh(edges, edges, kinds, cmap=colours, vmin=0, vmax=3, ec="#DDDDDD", lw=0.4)
    if policy is not None:
        ax.scatter(column, row, s=600 * time_spent(policy), color="black", lw=0)
    ax.set(aspect=1, ylim=(SIDE - 0.5, -0.5))
    ax.set_title(title, size=10)
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color=theme.MUTED)


figure, (left, right) = theme.subplots(1, 2, size=(theme.WIDTH, 2.9))
show_board(left, board, "the board")
for name, cell in {"gold": 10, "mud": 29, "colour": 67}.items():
    left.text(column[cell], row[cell], name, ha="center", va="center", size=9)
show_board(right, board, "where she spends her time", policy)
page.figure(
    figure,
    "Gold is yellow, mud brown and colour blue. A dot's area is the time spent in its cell.",
    alt="A board of nine by nine cells, twice. Dots crowd on and round the gold, and shun the mud.",
)

# %% [markdown]
# ## From the log to the weights
#
# Now forget $w$, and the rules of movement too. We have only her steps. The rules can be counted,
# as in [chapter 9](09_transition_models.ipynb). Any guess at $w$ then gives a policy $\pi_w$, and
# we keep the guess under which her actions were likeliest:
#
# $$
# \hat P(s' \mid s, a) = \frac{n(s, a, s')}{n(s, a)} \qquad
# \hat w = \arg\max_w \sum_{s, a} n(s, a) \log \pi_w(a \mid s)
# $$


# %%
def fit(steps, features):
    n = np.zeros((len(features), 4, len(features)))
    np.add.at(n, (steps["cell"], steps["action"], steps["after"]), 1)
    taken = n.sum(axis=2)
    n += 1e-6 * (n.sum(axis=1, keepdims=True) + 1e-6)  # a guess, for an untried action
    counted = n / n.sum(axis=2, keepdims=True)

    def loss(w):
        return -(taken * plan(features @ w, counted)).sum() / len(steps)

    return minimize(loss, np.zeros(features.shape[1])).x


plain = fit(steps, board)

# %% [markdown]
# `sl.fit_reward` solves the same problem without planning afresh for every guess. It then repeats
# the fit ten times, each without a tenth of the episodes. That gives an error for each weight, and
# a test on actions that the fit has not seen. The refits also show how far thin counts have biased
# each weight. The library takes that bias off, so its answer differs a little from the plain one.


# %%
def as_log(steps, features=NAMES):
    roles = {"episode": "episode", "time": "time", "action": "action"}
    return sl.read_trajectories(steps, state=["cell", *features], **roles)


log = as_log(steps)
reward = sl.fit_reward(log, features=NAMES, discount=discount)
reward

# %%
weights = {"true": truth, "plain code": plain, "library": reward.weights}
page.table(pd.DataFrame(weights), "The weights, recovered twice.", digits=2)
assert np.allclose(plain, reward.weights, atol=3 * reward.stderr.max())
assert np.allclose(truth, reward.weights, atol=5 * reward.stderr.max())
assert reward.share > 0.9  # it predicts about as well as the copy
page.record(error=np.abs(reward.weights - truth).max(), share=reward.share)

# %% [markdown]
# The log-likelihoods are the evidence; nearer to zero is better. One yardstick knows only how often
# she takes each action. The other, the **copy**, remembers what she does in every cell, which takes
# 243 numbers where the reward has three.
#
# A method must also be able to say no. Here is the control: a player with a fixed whim in each
# cell, and no aim at all. She is easy to predict, but not by any reward in our features.

# %%
whims = softmax(rng.normal(size=policy.shape), axis=1)
aimless = play(whims, rng.integers(SIDE**2, size=episodes))
aimless[NAMES] = board[aimless["cell"]]
control = sl.fit_reward(as_log(aimless), NAMES, discount)
assert not control.explained
page.say(control.sentence)

# %% [markdown]
# ## What no log can reveal
#
# **Where the reward is paid.** Add 5 to every cell, and no choice changes. More surprisingly, give
# each cell any number $\Phi(s)$ at all, and pay $\gamma \Phi(s') - \Phi(s)$ extra on each move.
# Along a path these payments cancel, except for one that depends only on where it began. Ng, Harada
# and Russell showed that such **shaping** leaves the best policy as it was
# ([sources](../references.md)), and the same goes for our soft one.

# %%
potential = rng.normal(0, 10, SIDE**2)
shaped = (board @ truth - potential)[:, None] + discount * moves @ potential  # r(s, a)
assert np.allclose(np.exp(plan(shaped, moves)), policy, atol=0.001)
assert np.allclose(np.exp(plan(board @ truth + 5, moves)), policy)

# %% [markdown]
# So endlessly many rewards explain her equally well. We got one answer only because we chose three
# features, and it is no better than that choice.
#
# **How much she cares.** A player who values gold twice as highly, and is twice as careless, acts
# just the same. The weights are in units of her own randomness. Compare them with each other, and
# not with the points that a game awards.
#
# **Which of two companions she wants.** Suppose that all the gold glitters, and nothing else does.

# %%
glittering = as_log(steps.assign(glitter=steps["gold"]), [*NAMES, "glitter"])
twins = sl.fit_reward(glittering, [*NAMES, "glitter"], discount)
assert twins.tangled == [["gold", "glitter"]]
page.say(twins.sentence.splitlines()[0])

# %% [markdown]
# More episodes would not help. Only a board with some glitter that is not gold could settle it.
#
# ## A new board
#
# The copy predicted her about as well as the reward did, so why trouble with rewards? Because a
# policy is an answer to one board. Let us scatter the same cells afresh and send in three pupils.
# One copies her moves cell by cell. A better one learns her moves from the four cells beside her,
# which it can recognise anywhere. The third plans for the recovered reward.

# %%
by_cell = pd.crosstab(steps["cell"], steps["action"]).reindex(range(SIDE**2)).fillna(0)
by_cell = (by_cell + 1).div((by_cell + 1).sum(axis=1), axis=0).to_numpy()


def view(board):
    return np.hstack([board, *(board[cells] for cells in aim)])


by_view = LogisticRegression().fit(view(board)[steps["cell"]], steps["action"])


def players(board):
    return {
        "the player herself": np.exp(plan(board @ truth, moves)),
        "the recovered reward": np.exp(plan(board @ reward.weights.to_numpy(), moves)),
        "a copy, by view": by_view.predict_proba(view(board)),
        "a copy, by cell": by_cell,
        "random moves": np.full((SIDE**2, 4), 0.25),
    }


def earnings(board):
    """Each player's true reward per step, over 40 steps from a random start."""
    return {name: time_spent(p) @ board @ truth for name, p in players(board).items()}


boards = [rng.permutation(board) for _ in range(30)]
fresh = pd.DataFrame(map(earnings, boards)).mean()
earned = pd.DataFrame({"her own board": earnings(board), "30 new boards": fresh})
page.table(earned, "The true reward that each earns in a step.", digits=2)
assert fresh["the recovered reward"] > fresh["a copy, by view"] > fresh["a copy, by cell"]
page.record(transfer=fresh["the recovered reward"] / fresh["the player herself"])

# %% tags=["remove-input"]
figure, axes = theme.subplots(1, 3, size=(theme.WIDTH, 2))
shown = ["a copy, by cell", "a copy, by view", "the recovered reward"]
for ax, name in zip(axes, shown, strict=True):
    show_board(ax, boards[0], name, players(boards[0])[name])
page.figure(
    figure,
    "Where each pupil spends its time on the first new board.",
    alt="Three boards. The copy by cell gathers where the gold used to be, the copy by view "
    "spreads thinly, and the recovered reward gathers on the new gold.",
)

# %% [markdown]
# The copy by cell walks faithfully to where the gold used to be. The copy by view sidesteps mud and
# takes gold that is next to it, but has no reason to cross the board. The reward has an advantage
# that we should own up to: to plan, it needs the new board's map and rules.
#
# ## Which goal?
#
# A reward also lets us read intent as it unfolds. Suppose that she wants just one of two cells,
# and dislikes mud as before. Each goal $g$ gives a policy, and Bayes's rule weighs them by how well
# they predicted her actions so far:
#
# $$
# P(g \mid a_1, \dots, a_t) \propto P(g) \prod_{i \le t} \pi_g(a_i \mid s_i)
# $$

# %%
goals, start = {"top right": 16, "bottom right": 70}, 36
plans = np.array([plan(8 * np.eye(SIDE**2)[g] - 2 * board[:, 1], moves) for g in goals.values()])
walks = play(np.exp(plans[0]), np.full(200, start), steps=24)
walks = walks.sort_values(["episode", "time"])
evidence = plans[:, walks["cell"], walks["action"]].reshape(2, 200, 24).cumsum(axis=2)
belief = softmax(evidence, axis=0)[0]  # in the true goal, by walk and step
assert discount < 0.9 or belief[:, -1].mean() > 0.8 > belief[:, 0].mean()

# %% tags=["remove-input"]
figure, (left, right) = theme.subplots(1, 2, size=(theme.WIDTH, 2.6), width_ratios=(1, 1.1))
ground = board * [0, 1, 0]
ground[list(goals.values()), 0] = 1
show_board(left, ground, "the first walk")
path = walks["cell"].to_numpy()[:24]
x, y = np.array([column[path], row[path]]) + rng.normal(0, 0.09, (2, 24))
left.plot(x, y, color=theme.PALETTE[0], marker="o", markersize=2.5)
left.text(-0.35, row[start] + 1.1, "start", size=9)
leader = {"arrowprops": {"arrowstyle": "-", "lw": 0.8}, "ha": "right", "size": 9}
left.annotate("her goal", (column[16], row[16]), (8.35, 4.2), **leader)
time = np.arange(1, 25)
right.plot(time, belief[1:30].T, color=theme.MUTED, lw=0.5, alpha=0.5)
right.plot(time, belief[0], color=theme.PALETTE[0], lw=2)
right.plot(time, belief.mean(axis=0), "k--")
labels.write(right, "the first walk", (12, 0.2), theme.PALETTE[0])
labels.write(right, "mean of 200", (12, 0.1), "black")
right.set(xlabel="steps seen", ylabel="belief in her true goal", ylim=(0, 1.02))
page.figure(
    figure,
    "One walk, and the belief in its true goal as it unfolds. Other walks are grey.",
    alt="A path across the board, beside curves that start near a half and mostly rise to one.",
)

# %%
page.say(f"""
    After three steps the mean belief in her true goal is {belief[:, 2].mean():.0%}, and after
    24 it is **{belief[:, -1].mean():.0%}**.
""")

# %% [markdown]
# A step that suits both goals tells us nothing. The belief moves where the two routes part.
#
# ## Beside Kim's method
#
# The drones of the [skirmish](08_skirmish.ipynb) follow scripts, and were never given a reward.
# What do the two methods make of the same log?

# %%
games = by_preset(preset, smoke=100, standard=200, paper=200)
battle = sl.skirmish.play(("AN", "intuitive", "CS", "intuitive"), games, seed)
kim = sl.infer_rewards(battle)
allies = battle.select(battle.labels["side"] == "ally")
ours = sl.fit_reward(allies, ["to_ally", "to_enemy", "to_ship"], discount)
page.say(f"**Kim's method.** {kim.sentence}")
page.say(f"**Named features.** {ours.sentence}")
assert kim.ordered and not ours.explained

# %% [markdown]
# Kim's method finds rewards, as it nearly always will. Ours has to predict moves, and this log
# makes that hard: it says roughly how far away a foe is, but not in which direction, so it hardly
# shows what a move will gain. The exact tracks are kinder. They have no action column, so each
# change of position serves as the action. We offer two features, and treat a track that stops as
# cut short, since a drone does not choose to be shot down.


# %%
def ally_tracks(strategy):
    pieces = sl.skirmish.tracks((strategy, "intuitive", "CS", "intuitive"), games, seed)
    drones = pieces.query("kind == 'drone' and side == 'ally'").copy()
    for name, ship in {"from own ship": "ally_ship", "from foes' ship": "enemy_ship"}.items():
        place = pieces[pieces["piece"] == ship].groupby("game")[["x", "y"]].first()
        away = drones[["x", "y"]].to_numpy() - place.loc[drones["game"]].to_numpy()
        drones[f"distance {name}"] = np.hypot(*away.T)
    roles = {"episode": "game", "agent": "piece", "time": "time", "position": ("x", "y")}
    log = sl.read_trajectories(drones, state=list(drones.columns[-2:]), **roles)
    return log.with_labels(terminated=False)


tracks = {name: ally_tracks(key) for key, name in STRATEGY_NAMES.items()}
found = {name: sl.fit_reward(t, t.state, discount) for name, t in tracks.items()}

# %%
figure = charts.bars(
    pd.DataFrame({name: each.weights for name, each in found.items()}).T,
    "reward for one cell of distance",
    errors=pd.DataFrame({name: 2 * each.stderr for name, each in found.items()}).T,
)
page.figure(
    figure,
    "The weights for each strategy, give or take two standard errors.",
    alt="Pairs of bars for four strategies. Those of All or Nothing point away from its own "
    "ship, and towards the foes'.",
)
shares = [each.share for each in found.values()]
page.say(f"""
    For All or Nothing: *{found["All or Nothing"].sentence.splitlines()[0]}* Over the four
    strategies, these rewards achieve {min(shares):.0%} to {max(shares):.0%} of what a copy gains
    over the frequencies. For our own player the figure was {reward.share:.0%}.
""")
if preset != "smoke":
    assert found["All or Nothing"].weights.round(2).gt(0).tolist() == [True, False]
    assert found["Force Field"].weights["distance from own ship"] > 0

# %% [markdown]
# All or Nothing does run for the foes' ship. But Force Field, whose whole job is to guard its own
# ship, also gets a positive weight for distance from it. That is true as far as it goes: its drones
# start beside the ship and move out to a ring. A single weight cannot say "this far, and no
# farther". The answer is always in the words that we offered, so see how much it explains before
# you repeat it.
#
# ## Recap
#
# - Maximum causal entropy finds the weights under which a player's actions were likeliest. The
#   rules of the game can be counted from the same log.
# - Judge a reward on actions that it has not seen, between their frequencies and a copy.
# - A log cannot reveal shaping, the reward's scale, or which of two companions is wanted.
# - A reward carries over to a new board, and turns actions into evidence about goals.
#
# ## Exercises
#
# **Exercise 1.** We told the fit her true discount. Try 0.5, 0.7, 0.9 and 0.97. Can the held-out
# likelihood find the right one, and does a wrong one change the words?

# %% tags=["exercise"]
fits = None  # a dict: for each discount, what sl.fit_reward finds in `log`

# %% tags=["solution"]
fits = {guess: sl.fit_reward(log, NAMES, guess) for guess in (0.5, 0.7, 0.9, 0.97)}
rows = {g: {**f.weights, "likelihood": f.likelihood["reward"]} for g, f in fits.items()}
rows = pd.DataFrame(rows).T.rename_axis("discount")
assert (rows["gold"] > 0).all() and (rows["mud"] < 0).all()
page.table(rows, "The weights and the held-out log-likelihood under each discount.")
page.say(f"""
    The likelihood is best at {rows["likelihood"].idxmax()}. Under every discount she seeks gold and
    avoids mud, but a short-sighted player would need stronger tastes to act as she does.
""")

# %% tags=["exercise"]
assert fits[0.5].weights["gold"] > fits[0.9].weights["gold"], "give each fit its discount"

# %% [markdown]
# **Exercise 2.** Leave gold out of the features, and then mud. How much of her play can the rest
# explain, and does colour get credit that it has not earned?

# %% tags=["exercise"]
without = {"gold": None, "mud": None}  # sl.fit_reward on the rest of NAMES; see its share

# %% tags=["solution"]
for missing in ("gold", "mud"):
    partial = sl.fit_reward(log, [name for name in NAMES if name != missing], discount)
    without[missing] = partial
    verdict = partial.sentence.splitlines()[0]
    page.say(f"Without {missing}, the share is {partial.share:.0%}. {verdict}")
before, after = reward.weights["colour"], without["mud"].weights["colour"]
assert after > before
page.say(f"""
    She cares nothing for colour, yet without mud its weight goes from {before:z.2f} to {after:.2f}:
    a painted cell is never a muddy one. A feature can stand in for one that you did not offer.
""")

# %% tags=["exercise"]
kept = [set(without[missing].weights.index) for missing in ("gold", "mud")]
assert kept == [{"mud", "colour"}, {"gold", "colour"}], "keep the other two"

# %% [markdown]
# **Exercise 3.** Give Force Field the words that it needs: the distance $d$ from its ship, and
# $d^2$. The reward $w_1 d + w_2 d^2$ peaks at $d = -w_1 / (2 w_2)$. Compare that with its ring.

# %% tags=["exercise"]
guards = tracks["Force Field"]
d = guards.steps["distance from own ship"]
ring = None  # from sl.fit_reward, whose features may be a dict of named columns
peak = None  # the distance that earns most

# %% tags=["solution"]
ring = sl.fit_reward(guards, {"distance": d, "distance²": d**2}, discount)
peak = -ring.weights["distance"] / (2 * ring.weights["distance²"])
page.say(f"""
    {ring.sentence.splitlines()[0]} The reward peaks {peak:.1f} cells from the ship. The
    script patrols at {sl.skirmish.Rules().stray[1]}, and goes farther to meet a foe.
""")

# %% tags=["exercise"]
assert ring.weights.iloc[1] < 0 < ring.weights.iloc[0], "give d first, and then d²"
assert d.min() < peak < d.max(), "the peak should lie where the drones fly"
