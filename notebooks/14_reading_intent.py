# %% [markdown]
# # 14. Reading intent well
#
# The paper's method squeezed each drone's whole life into one number, its linear expected
# reward (LER), and asked a forest to name the swarm's strategy from a hundred such numbers. When
# the forest fails, there are two possible reasons. The swarm may really be hard to predict, which
# is what "interference" is meant to measure. Or the evidence was in the log, and was lost on the
# way to the forest.
#
# The way to tell is to build a better reader. If one exists, the difficulty belonged to the method
# and not to the swarm. Ours will be told nothing about the skirmish, so that you can point it at
# your own logs in [chapter 17](17_your_logs.ipynb).
#
# **In this chapter you will**
#
# - turn any log into a table of behaviours, with no feature engineering;
# - check the classifier's probabilities against a case where the right ones are known;
# - compare it with the paper's method on the same unseen games;
# - find out how much it needs to see, and what gives each strategy away;
# - watch it change its mind when a swarm changes strategy;
# - show it a strategy that it has never met.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper
seed: int = 0
samples: int = None  # training samples of ten games for each scenario (2 to 20)
switch: int = 20  # the time at which the allies change strategy (1 to 40)
window: int = 8  # how many recent steps the running reader sees

# %%
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import swarmlens as sl
from swarmlens import page
from swarmlens.book.beyond import skirmish_intent
from swarmlens.book.figures import intent as plots
from swarmlens.book.figures.skirmish import skirmish_replay
from swarmlens.book.presets import by_preset
from swarmlens.games.skirmish import STRATEGY_NAMES
from swarmlens.intent import ensemble
from swarmlens.intent.behaviours import counting
from swarmlens.intervals import Z
from swarmlens.plots import charts
from swarmlens.plots.theme import subplots

# %% [markdown]
# ## Intent shows in the "when"
#
# Here are two games of rock-paper-scissors. In each, a simulated human plays at random against a
# bot. One bot copies the human's last move, and the other plays what would have beaten it. Read
# along the rows and you will soon see which is which.


# %%
def play_duels(games, seed, rounds=12):
    rng, names = np.random.default_rng(seed), np.array(["rock", "paper", "scissors"])
    parts = []
    for game in range(games):
        before, *human = rng.integers(3, size=rounds + 1)
        bot = (np.array([before, *human[:-1]]) + game % 2) % 3
        rule = ["copier", "beater"][game % 2]
        for player, moves in (("human", human), ("bot", bot)):
            part = {"game": game, "player": player, "move": names[moves], "rule": rule}
            parts.append(pd.DataFrame(part))
    roles = {"episode": "game", "agent": "player", "action": "move", "labels": "rule"}
    return sl.read_trajectories(pd.concat(parts), **roles)


duels = play_duels(40, seed)
opening = duels.select(duels.labels["game"] < 2).head(8)
moves = opening.steps.assign(round=opening.step_numbers + 1).astype({"move": str})
page.table(
    moves.pivot(index=["game", "player"], columns="round", values="move"),
    "The first eight rounds of two games.",
)

# %% [markdown]
# Game 0 has the copier. Counting a bot's moves would not have told you: each follows a random
# human, so taken alone its moves are random too. You counted *in a situation*. When the human has
# just played rock, what does the bot do?
#
# That is the whole method. A **behaviour** is an outcome $o$ in a situation $c$. For a **sample**
# (one game here, and later ten) in which $c$ arose $n_c$ times and led to $o$ in $n_{c,o}$ of them,
# we record the rate
#
# $$
# x_{c,o} = \frac{n_{c,o} + u_{c,o}}{n_c + 1},
# $$
#
# where $u_{c,o}$ is the usual rate across the log. It is as if we had seen one more step, and that
# step was perfectly ordinary. A situation that never arose gets the usual rate, one that arose once
# moves half-way, and a common one speaks for itself. The counting is a single pass over the steps.

# %%
page.show(counting.count_outcomes)

# %% [markdown]
# We do not know in advance which situations matter, so the library counts in every one that the
# log's columns allow:
#
# | It counts | in situations such as |
# |---|---|
# | each action | its own and the others' last actions; early or late |
# | each action, and whether it repeats the last | each range of each state column |
# | the range that each state column is in | always; together with a second column |
# | whether a numeric column rises or falls | its present range; its last move; the action |
# | the distance from team-mates and from rivals, column by column | early or late |
#
# The last row matters because it is *relative*. A flock is a flock wherever it is on the board, and
# a rate that ignores position needs far fewer games to pin down. A log with coordinates also gets
# speed, turning and the distance to its neighbours. `sl.behaviours(log)` returns the whole table.
#
# A behaviour that sets one class apart from the others is called a **tell**, as in poker. Let us
# fit the classifier to 40 games and ask for each bot's tells.

# %%
reader = sl.IntentClassifier(seed=seed).fit(duels, "rule")
page.table(reader.tells(top=2), "Each bot's tells. Separation is in standard deviations.")
accuracy = reader.score(play_duels(100, seed + 1))
page.say(f"""
    From the columns game, player and move, it built {len(reader.behaviours_.names):,} behaviours.
    On 100 new games its accuracy is **{accuracy:.2f}**.
""")

# %% [markdown]
# ## From behaviours to probabilities
#
# We now have hundreds or thousands of columns, most of them noise, and often only tens of rows. No
# single learner is best on every such table, so a small **ensemble** reads it.
#
# Four members are **linear discriminants**, which see from 30 to 3,000 of the most promising
# behaviours. Each asks which class's average sample is nearest, after allowing for the ways in
# which samples of one class vary anyway. They are good at adding up many faint clues. The fifth is
# a **forest** of randomised trees, which is good at clues that only count in combination.
#
# The ensemble adds up its members' scores, listening more to some than to others. It turns the
# totals into probabilities, and keeps back a little doubt in case they are all wrong. In symbols,
# member $m$ gives class $k$ a score $s_{mk}$. With $\pi_k$ the class's share of the training
# samples, the ensemble reports
#
# $$
# p_k = (1 - \varepsilon)\,
# \frac{\pi_k \exp \sum_m w_m s_{mk}}{\sum_j \pi_j \exp \sum_m w_m s_{mj}} + \varepsilon\, \pi_k .
# $$

# %%
page.show(ensemble.forecast)

# %% [markdown]
# The weights $w_m$ and the doubt $\varepsilon$ are fitted to samples that the members were *not*
# trained on. A member that has only memorised its training set earns a weight near zero. If all of
# them have, the ensemble falls back on $\pi$, which is the honest answer.
#
# ### A check against a known answer
#
# Probabilities are **calibrated** if verdicts given at 80% are right 80% of the time. In one case
# we can demand more, because we know the right probability for every sample. A player calls heads
# either 40% or 60% of the time. After $h$ heads and $t$ tails, Bayes' rule puts the odds on the 60%
# player at exactly $1.5^{h - t}$: each head multiplies them by $0.6 / 0.4$, and each tail divides
# them by the same. The classifier is told none of this.


# %%
def coins(games, throws, seed):
    """A log of calls, and the exact probability that each player is the 60% kind."""
    rng = np.random.default_rng(seed)
    bias, game = rng.choice([0.4, 0.6], games), np.arange(games).repeat(throws)
    heads = rng.random(len(game)) < bias[game]
    steps = pd.DataFrame({"game": game, "bias": bias[game], "heads": heads})
    log = sl.read_trajectories(steps, episode="game", action="heads", labels="bias")
    odds = 1.5 ** (2 * np.bincount(game, heads) - throws)
    return log, odds / (1 + odds)


count = by_preset(preset, smoke=200, standard=1500, paper=5000)
calls, _ = coins(count, 20, seed)
new_calls, exact = coins(500, 20, seed + 1)
given = sl.IntentClassifier(seed=seed).fit(calls, "bias").predict_proba(new_calls)[:, 1]
pairs = pd.DataFrame({"exact probability": exact, "classifier's probability": given})
figure = charts.scatter(pairs, *pairs.columns)
figure.axes[0].axline((0, 0), slope=1, color="black", linestyle=":")
page.figure(
    figure,
    "The probability that a new player is the 60% kind, after 20 calls.",
    alt="A scatter of the classifier's probability against the exact one, with the diagonal.",
)
page.say(f"""
    After learning from {count:,} players, it is **{np.abs(given - exact).mean():.3f}** from the
    exact probability on average. Each upright streak holds players with the same number of heads.
    Its height is the price of not knowing that the order of the calls is irrelevant.
""")

# %% [markdown]
# ## The skirmish, like for like
#
# Now the real test. As in the paper, a sample is ten games of one scenario. We give each lot of ten
# a number in `log.labels`, and `sl.IntentClassifier(pool="lot")` counts its games together. The
# classifier sees only the logged features and actions, and which side each drone is on.
#
# **Our game is not the authors' game.** Their simulator is not available, and our scripts may be
# easier or harder to tell apart than theirs. So their published accuracies, from Figure 5 and
# section 3.3.2, are only context. The fair baseline is their *method*, a random forest on LERs, run
# on *our* game and tested on the very same games.
#
# The scripts are ours too. The paper describes each strategy in a few sentences, and we added the
# sweeps of Clear the Swarm, the wheeling of Birds of a Feather and the lanes of All or Nothing. A
# style sets how far out the sweep runs, how wide the wheel is and how far apart the lanes lie. The
# high score on the 144 scenarios leans on those inventions: they give a style something to show
# even when no foe is near.

# %%
contest = skirmish_intent.contest(preset, seed, samples)
by_target = contest.verdicts.groupby("target", sort=False)
ours, plain, theirs = (by_target[name].mean() for name in ("right", "plain_right", "paper_right"))
results = pd.DataFrame({"behaviours": ours, "histograms": plain, "LERs (the paper)": theirs})
margins = Z * np.sqrt(results * (1 - results) / by_target.size().iloc[0])
page.figure(
    charts.bars(results, "accuracy on unseen games", errors=margins),
    "The allies' strategy and style, and the whole scenario, from ten games. Whiskers: about two "
    "standard errors. Compare Kim's Figure 5.",
    alt="Bars of accuracy for three methods on strategy, style and scenario.",
)

# %%
results["our errors / LERs'"] = (1 - ours) / (1 - theirs)
results["chance"] = [1 / 4, 1 / 3, 1 / contest.scenarios]
results["published, on their game"] = ["0.70 to 0.77", "0.39", "0.075"]
page.table(results, f"Accuracy on {by_target.size().iloc[0]:,} unseen samples.")
page.say(f"""
    We trained on {contest.trained} samples from each of {contest.scenarios} scenarios. The baseline
    had those and more, {contest.paper_trained} from each. (Its scores differ from those of [chapter
    11](11_predictability.ipynb), which uses other numbers of samples and trees.) On the target
    where we gain least, we make **{((1 - ours) / (1 - theirs)).max():.0%}** as many errors as it
    does. The paper's interference, 1/accuracy, for naming the scenario is
    {1 / max(theirs["scenario"], 0.01):.1f} by one reader and {1 / max(ours["scenario"], 0.01):.1f}
    by the other, *for the same games*.
""")
page.say(f"""
    Do not credit all of that to our classifier. The middle bars are a plain forest on each side's
    histograms, the control of [chapter 13](13_controls.ipynb), trained on the same games as ours.
    Its mean accuracy over the three targets is {plain.mean():.3f}, beside our {ours.mean():.3f}.
    Whatever it gains over the LERs comes from simply *keeping the evidence*, and that chapter shows
    that the LERs themselves can be put to better use by sorting them. What the classifier adds is
    that nobody had to choose the features, that its probabilities are close to calibrated (see
    below), and that it reads agents such as the two bots above, whose histograms are alike.
""")
assert preset == "smoke" or ((ours > theirs) & (plain > theirs)).all()
page.record(**ours, **theirs.add_prefix("paper_"))

# %% [markdown]
# So an interference figure describes a pair: a swarm and a reader. It can show that a swarm *is*
# readable, but never that it is not, since a better reader may come along.
#
# ### What gave them away
#
# A classifier that is right for a silly reason is worse than none, so look at its evidence. Compare
# each row with the scripts of [chapter 8](08_skirmish.ipynb). A tell need not be something that the
# allies do. It can be something that happens to the enemy, such as damage to its ship.

# %%
tells = contest.tells.groupby("class").head(2).replace({"class": STRATEGY_NAMES})
page.table(tells.reset_index(drop=True), "Two tells of each allied strategy.", digits=2)

# %% [markdown]
# Tells are differences between classes, taken one at a time. They say where the evidence lies, not
# what the script's author had in mind, and the ensemble also uses many weaker ones.
#
# ## How much does it need to see?
#
# Ten whole games is a generous look. Below, we read one side from fewer games, and then from only
# the opening steps of a single game. Each point has its own classifier, trained on glimpses of that
# size and on fewer samples than above.

# %%
glimpses = skirmish_intent.glimpses(preset, seed)
whole, single = glimpses.query("steps == steps.max()"), glimpses.query("games == 1")
figure, axes = subplots(1, 2, size=(5.2, 2.8), sharey=True)
for ax, part, by in zip(axes, (whole, single), ("games", "steps"), strict=True):
    right = part.astype({"right": float}).groupby([by, "target"])["right"]
    curve, margin = right.mean().unstack(), Z * right.sem().unstack()
    charts.lines(curve, f"{by} observed", "accuracy", errors=margin, ax=ax)
    ax.set(ylim=(0.2, 1.03))
axes[1].set_ylabel("")
page.figure(
    figure,
    "Accuracy against whole games (left) and against the opening steps of one game (right). "
    "Chance is 1/4 for strategy and 1/3 for style.",
    alt="Two panels of accuracy curves, for strategy and for style, with 95% bands.",
)
page.say(f"""
    One whole game gives the strategy with accuracy {curve["strategy"].iloc[-1]:.2f} and the style
    with {curve["style"].iloc[-1]:.2f}. Its first {curve.index[0]} steps give
    {curve["strategy"].iloc[0]:.2f} and {curve["style"].iloc[0]:.2f}.
""")
assert preset == "smoke" or (curve["strategy"] > curve["style"]).all()

# %% [markdown]
# A strategy decides where a drone heads, which can show in a few moves. A style only changes
# distances by a cell or two, and the log records distances in bands two cells wide. That evidence
# has to be averaged out of many steps.
#
# When a reader is often wrong, it matters that it knows when. We sort its verdicts by the
# probability that it gave them, and see how many in each bin were right.

# %%
tasks = {
    "strategy, opening steps": single.query("target == 'strategy' and steps <= 5"),
    "style, one game or less": single.query("target == 'style'"),
    "scenario, ten games": contest.verdicts.query("target == 'scenario'"),
}
curves = {}
for name, verdicts in tasks.items():
    bins = verdicts.groupby(pd.qcut(verdicts["confidence"].rank(method="first"), 6))
    curves[name] = bins[["confidence", "right"]].mean().assign(count=bins.size())
page.figure(
    plots.reliability(curves),
    "Calibration on unseen games, with 95% intervals. Above the diagonal the reader is too "
    "modest; below it, too sure.",
    alt="Three panels of the share of right verdicts against their stated probability.",
)
gaps = pd.concat([curve["right"] - curve["confidence"] for curve in curves.values()])
page.say(f"""
    The bins lie {gaps.abs().mean():.3f} from the diagonal on average, and {(gaps > 0).sum()} of
    {len(gaps)} are above it. Expect some modesty when samples are few: the weights were fitted to
    members that had seen only four fifths of the training set.
""")
assert preset == "smoke" or gaps.abs().mean() < 0.08
page.record(calibration_error=gaps.abs().mean())

# %% [markdown]
# ## A change of mind
#
# A commander can change strategy in mid-game. To follow that, we train a reader on short windows
# cut from games in which nobody switches, and slide it along a game in which the allies do. At each
# time it sees only the last few steps, never the future. Play the game, or drag the slider, and
# watch the board: can you see the change before the bars do?

# %%
change = skirmish_intent.change(preset, seed, switch, window)
old, new = (
    STRATEGY_NAMES[each.ally_strategy] for each in (skirmish_intent.BEFORE, skirmish_intent.AFTER)
)
game, mean = (each.rename(columns=STRATEGY_NAMES) for each in (change.game, change.mean))
captions = [f"Time {time}" for time in game.index]
bars = [chances for _, chances in game.iterrows()]
page.html(skirmish_replay(change.tracks, captions, bars, "Inferred strategy of the allies"))

# %% [markdown]
# Here is the answer, for that game and for many like it.

# %%
page.figure(
    plots.beliefs({"One game": game, f"The mean of {change.games} games": mean}, switch),
    f"The allies switch from {old} to {new} at time {switch}. The reader sees {window} steps.",
    alt="The probability of each of four strategies against time, in one game and on average.",
)
noticed = mean.index[(mean.index >= switch) & (mean.idxmax(axis=1) == new)]
page.say(
    f"On average, {new} takes the lead at time **{noticed[0]}**."
    if len(noticed)
    else f"In this run {new} never takes the lead on average."
)

# %% [markdown]
# The verdicts at times 0 and 1 mean little: the drones have barely moved, and the reader was
# trained only on later windows. After the switch, some delay cannot be avoided. The window still
# holds steps from before the switch, and the drones need time to fly from the old formation to the
# new one.
#
# ## A strategy that it has never met
#
# The formula above shares all of the probability among the classes that were taught, so it would
# name one of them, confidently, for anything at all. The classifier therefore also asks how unusual
# a sample is: how far it lies from its likeliest class, and how little it favours that class over
# the next. Its **novelty** is the share of training samples that were less unusual. Past 0.95, the
# probabilities fade towards equal shares.
#
# We leave each strategy out of training in turn. The **AUROC** is the chance that a game of the
# stranger gets a higher novelty than a game of a taught strategy: 0.5 is guessing, 1 is perfect.

# %%
four = [(name, "rational", "FF", "rational") for name in STRATEGY_NAMES]
games = by_preset(preset, smoke=5, standard=30, paper=100)
old_games, new_games = (sl.skirmish.play(four, games, seed + i) for i in (0, 1))
played = new_games.labels.groupby("game")["ally_strategy"].first()
strangers = {}
for left_out, name in STRATEGY_NAMES.items():
    taught = old_games.select(old_games.labels["ally_strategy"] != left_out)
    reader = sl.IntentClassifier(seed=seed).fit(taught, "ally_strategy")
    sure, strange = reader.predict_proba(new_games).max(axis=1), played == left_out
    strangers[name] = {
        "AUROC": roc_auc_score(strange, reader.novelty(new_games)),
        "confidence, taught": np.median(sure[~strange]),
        "confidence, stranger": np.median(sure[strange]),
    }
strangers = pd.DataFrame(strangers).T.rename_axis("left out")
page.table(strangers, "Median confidence; full doubt is 0.33.", digits=2)
assert preset == "smoke" or strangers["AUROC"].mean() > 0.85
page.record(novelty_auroc=strangers["AUROC"].min())

# %% [markdown]
# A stranger that moves much like a taught strategy can rank as unusual and still draw little doubt.
# The task also gets harder as the taught classes get broader, since more then counts as usual.

# %% [markdown]
# ## Recap
#
# - Intent shows in what an agent does *in a situation*. Counting such rates needs no knowledge of
#   the game.
# - Weights fitted on held-out samples turn several learners' scores into probabilities that can be
#   checked, and should be.
# - Predictability belongs to the reader as much as to the swarm. Compare methods on the same games.
# - The reader chooses among the classes it was taught, from samples of the size it was taught on.
#   Its novelty says when a sample is unlike all of them.
#
# ## Exercises
#
# **Exercise 1.** Hide the human's moves from the duels, using `duels.select`. Can the two bots
# still be told apart? Guess first, then ask `sl.predictability`.

# %% tags=["exercise"]
alone = None  # the trajectories of `duels` whose label "player" is "bot"
verdict = None  # what sl.predictability says of their "rule"

# %% tags=["solution"]
alone = duels.select(duels.labels["player"] == "bot")
verdict = sl.predictability(alone, "rule", seed=seed)
page.say(verdict.sentence.splitlines()[0])
page.say("""
    Seen alone, both bots play at random. A rule that answers someone else shows only in a
    log that holds that someone's moves.
""")

# %% tags=["exercise"]
assert verdict.accuracy < 0.9, "the human's moves are still in the log"

# %% [markdown]
# **Exercise 2.** Teach a reader the coin players, 20 calls each. Then show it a player who strictly
# alternates heads and tails. What does Bayes' rule say, and what does the novelty add?

# %% tags=["exercise"]
steps = pd.DataFrame({"game": 0, "heads": [True, False] * 10})
alternator = sl.read_trajectories(steps, episode="game", action="heads")
by_bayes = None  # the exact probability that this player is the 60% kind
reader = None  # an sl.IntentClassifier, fitted to a log from `coins`; ask its novelty

# %% tags=["solution"]
by_bayes = 0.5
reader = sl.IntentClassifier(seed=seed).fit(coins(200, 20, seed)[0], "bias")
novelty = reader.novelty(alternator)[0]
assert novelty > 0.9
page.say(f"""
    Ten heads and ten tails give even odds, as they would for many an ordinary player. The
    novelty of {novelty:.2f} adds what Bayes' rule cannot: that
    this player is probably of neither kind.
""")

# %% tags=["exercise"]
assert by_bayes == 0.5, "each head is cancelled by a tail"

# %% [markdown]
# **Exercise 3.** With the coin players, how does the best possible accuracy grow with the number of
# calls? Use the exact probabilities, and say what that means for the curves above.

# %% tags=["exercise"]
best = None  # a Series of accuracies for 1, 5, 25 and 125 calls; `coins` gives the odds

# %% tags=["solution"]
exact = {throws: coins(1000, throws, seed)[1] for throws in (1, 5, 25, 125)}
best = pd.Series({throws: np.maximum(p, 1 - p).mean() for throws, p in exact.items()})
page.table(best.rename("best possible accuracy").rename_axis("calls"), "The ceiling.", digits=2)
page.say("""
    Even a perfect reader needs many calls to settle a small difference. A low point on an accuracy
    curve may mean that the evidence is not in the log yet, not that the reader is poor.
""")

# %% tags=["exercise"]
assert abs(best[1] - 0.6) < 0.06, "always name the likelier kind"
assert best[1] < best[25] < best[125], "more calls should help"
