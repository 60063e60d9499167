# %% [markdown]
# # 8. The skirmish and its 144 scenarios
#
# So far we could open the agent up: we held its policy and could ask it anything. From here on we
# only get to watch. Given the logs of a team at play, can we tell **what it is trying to do?**
#
# To test a method for that question we need teams whose intent we know. Kim, Santos, Nguyen and
# Pieper simulated scripted teams on a grid for the purpose. Their simulator is not
# available, so this chapter builds our own from the paper's description, and then checks that it is
# fit to experiment on. It is an abstract game, and its constants are invented.
#
# ![A scenario gives trajectories, a graph and 100 expected rewards, which give an entropy and an
# interference.](diagrams/kim_workflow.svg)
#
# *The road through chapters 8 to 11. Our version of Kim's Figure 1.*
#
# **In this chapter you will**
#
# - learn the rules, the four strategies and the three styles;
# - see how little of the board a log records;
# - test whether the game is fair, and whether one strategy simply wins;
# - rebuild the paper's Figure 3, performance by scenario.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper
seed: int = 0
games: int = None  # games for each scenario; None: the preset's
ammo: int = 6  # shots that each drone starts with
terrain: int = 4  # blocked cells in each half of the board
noise: float = 0.1  # the chance that a drone moves at random

# %%
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import zscore

import swarmlens as sl
from swarmlens import page
from swarmlens.book.figures.skirmish import boards, skirmish_replay, track_grid
from swarmlens.book.presets import by_preset
from swarmlens.games.skirmish import SCENARIOS, STRATEGIES, STYLES, scripts
from swarmlens.plots import charts

rules = sl.skirmish.Rules(ammo=ammo, terrain=terrain, noise=noise)
if games is None:
    games = by_preset(preset, smoke=20, standard=400, paper=1000)

# %% [markdown]
# ## The rules
#
# Two sides, called *ally* and *enemy*, each have five drones and a ship on a 15 × 15 board. A drone
# starts with 3 points of health, and a ship, which never moves, with 5. The ally half is laid out
# at random, and the enemy half is the same layout turned through half a circle, so neither side
# starts better placed.
#
# At each step every drone picks one of six actions: hover (`NOOP`), move one cell (`UP`, `DOWN`,
# `LEFT`, `RIGHT`) or `ATTACK`. All ten actions happen at once.
#
# - **Shooting.** A shot reaches the eight neighbouring cells. It hits the other side's ship if it
#   can, and otherwise their weakest drone, for one point of health. It uses one round of
#   ammunition, and the gun must then cool for a step. A drone that is destroyed still fires its
#   last shot.
# - **Moving.** A drone can enter a cell that was empty when the step began. If two drones want the
#   same cell, neither gets it.
# - **Winning.** A side loses when its ship, or its last drone, is destroyed. After 50 steps the
#   side with more health + ammunition / 2 wins. Anything else is a draw.
#
# Here is one game. The allies run for the enemy's ship, and the enemy stays home to guard it.

# %%
match = sl.skirmish.Scenario("AN", "intuitive", "FF", "intuitive")
game = sl.skirmish.tracks(match, games=1, seed=seed, rules=rules)
last = int(game["time"].max())
page.figure(
    boards(game, [0, last // 3, 2 * last // 3, last]),
    "One game, from its start to its end. The number on a piece is its health.",
    alt="Four boards. Five blue and five orange drones start beside their ships, among terrain.",
)


# %%
def watch(match):
    """Replay one game, with the health that each side has left."""
    tracks = sl.skirmish.tracks(match, games=1, seed=seed, rules=rules)
    pieces = tracks.groupby(["time", "side", "kind"], observed=True)
    health = pieces["health"].sum().unstack(["side", "kind"], fill_value=0)
    health.columns = [f"{side} {kind}" for side, kind in health.columns]
    captions = [f"Time {time}: {match}" for time in health.index]
    bars = [row for _, row in health.iterrows()]
    page.html(skirmish_replay(tracks, captions, bars, "Health left"))


watch(match)

# %% [markdown]
# ## Strategies and styles
#
# A side's **strategy** says what it cares about. Its **style** says how far its drones will go for
# that. We call the two together a **command**. The names are the paper's, and the scripts behind
# them are ours.
#
# | strategy | what the drones do |
# |---|---|
# | CS, Clear the Swarm | sweep a line ahead of their ship, and hunt any foe that comes near |
# | BF, Birds of a Feather | keep together, and wheel to and fro, mostly in their own half |
# | FF, Force Field | patrol an arc or a ring round their ship, and meet intruders |
# | AN, All or Nothing | fan out into lanes and run for the other side's ship |
#
# A style is just two distances: `stray`, how far a drone goes from its friends or its ship, and
# `chase`, how far away a foe can be and still draw it. A *rational* side keeps both short, a
# *spontaneous* side makes both long, and an *intuitive* side lies between.
#
# One short function turns these into an action. Notice the first test in it: now and then a drone
# slips, ignoring its orders and moving at random, so no two games are quite alike. (`@njit`
# compiles the function, for speed.)

# %%
page.show(scripts.decide)

# %% [markdown]
# Each strategy returns a heading, which `_step` turns into one move. Here is Force Field.

# %%
page.show(scripts.force_field)

# %% [markdown]
# The first replay showed All or Nothing against Force Field. Here are the other two: the allies
# flock as Birds of a Feather, while the enemy's Clear the Swarm sweeps its line.

# %%
flocking = sl.skirmish.Scenario("BF", "intuitive", "CS", "rational")
watch(flocking)

# %% [markdown]
# The flock's script follows a ring about the middle of the board, but turns back every 12 steps,
# and its drones spend many of those keeping their distances. How far round does it get?

# %%
flights = sl.skirmish.tracks(flocking, games=50, seed=seed, rules=rules)
flock = flights.query("side == 'ally' and kind == 'drone'")
centre = flock.groupby(["game", "time"])[["x", "y"]].mean() - 7  # from the middle cell
bearing = np.arctan2(centre["y"], centre["x"])
arc = np.degrees(bearing.groupby("game").apply(lambda b: np.ptp(np.unwrap(b)))).median()
page.say(f"In the median of 50 games, the flock covers **{arc:.0f}°** of the ring.")
assert rules != sl.skirmish.Rules() or arc < 180

# %% [markdown]
# If two commands produced the same behaviour, no method could tell them apart and a failure would
# teach us nothing. So look first. Every panel below faces the same stay-at-home opponent, on a
# layout of its own. Read along a row to compare strategies, and down a column to see the same
# strategy grow bolder.

# %%
matches = {f"{s} {style}": (s, style, "FF", "rational") for style in STYLES for s in STRATEGIES}
panels = {name: sl.skirmish.tracks(each, 1, seed, rules=rules) for name, each in matches.items()}
page.figure(
    track_grid(panels, columns=4),
    "The paths of the five ally drones in one game, for every strategy and style.",
    alt="Twelve boards. In the top row, paths form a line, an arc, a knot and a run at the foe.",
)

# %% [markdown]
# The columns differ, most plainly in the top row, and that is partly our doing. The paper says what
# each strategy is for, but not how its drones move. **The sweeps, the wheeling and the lanes are
# our own invention**, and each gives a strategy and its style a signature. When a forest names most
# of the 144 scenarios from the logs in [chapter 14](14_reading_intent.ipynb), its score leans on
# those signatures. Plainer scripts would be harder to read, so compare methods with each other on
# this game, and do not carry their accuracies over to another.
#
# ## What the log keeps
#
# A **scenario** is a strategy and a style for each side, which makes $(4 \times 3)^2 = 144$.
# Playing one gives a log with a row for each living drone at each step. A **trajectory** is the
# rows of one drone in one game.
#
# The log is far poorer than the pictures above. Following section 2.4 of the paper, it keeps the
# drone's health and ammunition, its position in zones four cells wide, its ship's health, and four
# distances: to the nearest ally, enemy and terrain, and to its own ship. The paper says that these
# are discretised but not how. We use bands two cells wide, from 0 (under two cells) to 4 (eight or
# more). Every trajectory opens with the action `START`.

# %%
log = sl.skirmish.play(match, games=1, seed=seed, rules=rules)
first_rows = log.steps[["time", *log.state, "action"]].head(7)
page.table(first_rows, "The first rows of drone ally_0 in the first game replayed above.")

# %% [markdown]
# A drone can move several cells before any feature in its row changes. These coarse rows are all
# that the methods of the next chapters get to see.
#
# ## Is the game fair?
#
# Later we will compare allies with enemies, so the game must not favour either. That is easy to get
# wrong: if the code moved the allies first, they would win every tie for a cell.
#
# Fairness gives us a known answer to check. A command should win as often when it plays the ally
# side as when it plays the enemy side against the same opponent. Each win rate $p$ comes from $n$
# games, so we measure the gap in standard errors:
#
# $$
# z = \frac{p_1 - p_2}{\sqrt{\big(p_1 (1 - p_1) + p_2 (1 - p_2)\big) / n}}
# $$
#
# In a fair game about 95% of the gaps lie between −2 and 2. (When a command meets itself both rates
# come from the same games, and the error is widened to allow for that.)


# %%
def tournament(games, rules):
    """For each scenario, how many games the allies win, lose and draw."""
    counts = []
    for scenario in SCENARIOS:
        labels = sl.skirmish.play(scenario, games, seed, rules=rules).labels
        counts.append(labels.drop_duplicates("game")["outcome"].value_counts().to_dict())
    return pd.DataFrame(counts)


results = tournament(games, rules)
swapped = np.array([scenario.swapped().number for scenario in SCENARIOS])
p1, p2 = results["ally"] / games, results["enemy"].to_numpy()[swapped] / games
variance = p1 * (1 - p1) + p2 * (1 - p2) + 2 * p1 * p2 * (swapped == results.index)
z = ((p1 - p2) / np.sqrt(variance / games)).fillna(0)  # 0 / 0: neither ever wins

# %%
rates = pd.DataFrame({"as ally": p1, "as enemy": p2})
figure = charts.scatter(rates, "as ally", "as enemy")
figure.axes[0].axline((0, 0), slope=1, color="grey", linestyle=":")
page.figure(
    figure,
    "The win rate of a command on either side, against the same opponent. The line is equality.",
    alt="A scatter plot of 144 win rates that lie along the diagonal.",
)

# %%
shares = results[["ally", "enemy", "draw"]].sum() / (144 * games)
within = (z.abs() < 2).mean()
page.say(f"""
    Over {144 * games:,} games the allies won **{shares["ally"]:.1%}** and the enemy
    **{shares["enemy"]:.1%}**; {shares["draw"]:.1%} were drawn. Of the 144 gaps, **{within:.0%}**
    lie within two standard errors, and the largest is {z.abs().max():.1f}.
""")
assert preset == "smoke" or within > 0.8

# %% [markdown]
# ## Does one strategy simply win?
#
# A game with one best answer is a dull test bed. Let the strategies meet, with both sides in the
# same style. A win scores 1 and a draw a half, so a score above 0.5 means that the row beats the
# column.


# %%
def duels(style):
    """Each strategy's score against each, averaged over the two sides of the board."""
    numbers = [SCENARIOS.index((a, style, b, style)) for a in STRATEGIES for b in STRATEGIES]
    score = (results["ally"] + results["draw"] / 2) / games
    as_ally = score[numbers].to_numpy().reshape(4, 4)
    table = pd.DataFrame((as_ally + 1 - as_ally.T) / 2, STRATEGIES, STRATEGIES)
    return table.rename_axis(index="strategy", columns="opponent")


scores = {style: duels(style) for style in STYLES}
look = {"limits": (0, 1), "centred": True, "digits": 2}
page.figure(
    charts.heatmaps(scores, "score", columns=3, size=(5.2, 2.3), **look),
    "The score of each strategy against each other, by style. Blue is a win for the row.",
    alt="Three four-by-four heatmaps of scores, one for each style.",
)

# %%
clear = 0.5 + 1 / np.sqrt(2 * games)  # at least two standard errors above an even match
champions = {style: list(t.index[(t > clear).sum(axis=1) == 3]) for style, t in scores.items()}
dominant = set.intersection(*map(set, champions.values()))
page.say(f"""
    Call a strategy a champion if it clearly beats all three others. We find
    {"; ".join(f"{' '.join(c) or 'none'} among {style} sides" for style, c in champions.items())}.
    **{"".join(dominant) or "No strategy"} is champion in every style.**
""")

# %% [markdown]
# ## Performance by scenario
#
# The paper measures a scenario's **performance** as the number of games that the allies win, and
# standardises it over the 144 scenarios: subtract the mean, and divide by the standard deviation.
# The result is called a **z-score**.

# %%
performance = pd.Series(zscore(results["ally"])).fillna(0)
figure = charts.lines(performance, "scenario", "z-score of ally wins", mark=("mean", 0))
figure.axes[0].set_xticks(np.arange(0, 145, 36))
for block, strategy in enumerate(STRATEGIES):
    figure.axes[0].text(36 * block + 18, performance.max() + 0.2, f"ally {strategy}", ha="center")
for edge in (36, 72, 108):
    figure.axes[0].axvline(edge - 0.5, color="lightgrey", linewidth=0.8, zorder=0)
figure.axes[0].set_ylim(top=performance.max() + 0.6)
page.figure(
    figure,
    "Performance in each scenario. Answers Kim's Figure 3.",
    alt="A jagged line of z-scores over 144 scenarios, in four blocks by the allies' strategy.",
)

# %%
above, worst = (performance > 0).sum(), results.loc[performance.idxmin()]
page.say(f"""
    **{above}** scenarios lie above the mean, and the z-scores run from
    {performance.min():.2f} to {performance.max():.2f}. In the paper's game, with 100 games for each
    scenario, 64 lay above and the range was −1.51 to 2.39. No scenario of ours is lower than
    {SCENARIOS[worst.name]}, where the allies won {worst["ally"]} games, drew
    {worst["draw"]} and lost {worst["enemy"]}.
""")
page.record(ally_wins=shares["ally"], draws=shares["draw"], gaps_within_two_errors=within)

# %% [markdown]
# Be careful with this measure. It counts a draw as a failure, so two cautious sides that never meet
# look as bad as a rout. That matters in [chapter 12](12_homogeneity.ipynb), which asks whether
# sides that are alike perform worse than sides that differ.
#
# ## Recap
#
# - The skirmish is simultaneous and symmetric. Swapping the sides tests that claim.
# - A strategy sets the aim, a style sets the distances, and a scenario gives both to each side.
# - The scripts are ours, and so is much of what makes them easy to tell apart.
# - A log holds nine coarse features and an action for each drone at each step, and no more.
# - Performance counts only wins, so it mixes up losing with drawing.
#
# ## Exercises
#
# **Exercise 1.** Orders can change in mid-game. Let the allies guard their ship until time 20 and
# then attack, with `switch=(20, scenario)`. When does the change show in the logged `to_ship`?

# %% tags=["exercise"]
guard, attack = ("FF", "rational", "FF", "rational"), ("AN", "rational", "FF", "rational")
switched = None  # 50 games, from sl.skirmish.play
away = None  # the allies' mean `to_ship` by time; use switched.select and its steps

# %% tags=["solution"]
switched = sl.skirmish.play(guard, 50, seed, switch=(20, attack), rules=rules)
away = switched.select(switched.labels["side"] == "ally").steps.groupby("time")["to_ship"].mean()
page.figure(
    charts.lines(away, "time", "mean of to_ship"),
    "The allies' distance from their ship. Their orders change at time 20.",
    alt="A line that is level until time 20 and then rises.",
)
page.say(f"The mean band is {away[20]:.1f} at time 20, {away[22]:.1f} at 22, {away[26]:.1f} at 26.")

# %% tags=["exercise"]
rise = away.loc[21:].max() - away.loc[:20].max()
assert rules != sl.skirmish.Rules() or rise > 0.5, "the allies should leave after time 20"

# %% [markdown]
# **Exercise 2.** What happens to the share of draws if each drone has only one shot? Guess, then
# run a tournament with changed rules.

# %% tags=["exercise"]
drawn = None  # the share of draws; use `tournament`, with 10 games, and `replace`

# %% tags=["solution"]
scarce = tournament(10, replace(rules, ammo=1))
drawn = scarce["draw"].sum() / (144 * 10)
page.say(f"""
    With one shot each, {drawn:.0%} of games are drawn, against {shares["draw"]:.0%} with {ammo}
    each. Five shots cannot destroy five drones, and they sink the ship only if every one of them
    hits it.
""")

# %% tags=["exercise"]
assert rules != sl.skirmish.Rules() or drawn > shares["draw"], "did you set ammo=1?"

# %% [markdown]
# **Exercise 3.** `sl.skirmish.parallel_env` is the same game as a PettingZoo environment. Fly the
# allies at random against Clear the Swarm. How do they fare?

# %% tags=["exercise"]
env = sl.skirmish.parallel_env(("CS", "spontaneous") * 2, sides="ally", rules=rules)
# Call env.reset, then env.step with an action from 0 to 5 for each of env.agents until
# none is left. The last step's infos hold the "outcome".
outcomes = None  # a list of who won each of 20 games

# %% tags=["solution"]
rng, outcomes = np.random.default_rng(seed), []
for number in range(20):
    env.reset(seed=seed + number)
    while env.agents:
        *_, infos = env.step({agent: rng.integers(6) for agent in env.agents})
    outcomes.append(next(iter(infos.values()))["outcome"])
counts = pd.Series(outcomes, name="outcome").value_counts()
page.table(counts, "Who won 20 games of random allies against a scripted enemy.")

# %% tags=["exercise"]
assert len(outcomes) == 20, "keep one outcome for each game"
assert set(outcomes) <= {"ally", "enemy", "draw"}, "read the outcome at a game's end"
