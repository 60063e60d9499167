# %% [markdown]
# The notebook behind `swarmlens report agent`. The untagged cells measure, and each tagged cell
# shows one section, which chapter 16 shows too. Only what the cells show goes into the report, with
# the prose just above each.

# %% tags=["parameters"]
model: str = None  # a saved Stable-Baselines3 model
env: str = None  # its Gymnasium id
normalize: str = None  # its saved VecNormalize
trusted: bool = False  # run the code in the file that defines a policy of its own
greedy: bool = False
episodes: int = 100
dimension: int = 0  # which part to explain, if the action has several
feature_names: list = None
action_names: list = None
explained: int = 200  # states
steps: int = 100_000  # roughly how many are played with a feature scrambled, and by the tree
seed: int = 0

# %%
import os
from dataclasses import replace
from html import escape
from itertools import pairwise
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
from scipy import stats

import swarmlens as sl
from swarmlens import page
from swarmlens.checks import check_whole
from swarmlens.explain import quality
from swarmlens.plots import charts
from swarmlens.plots.theme import AGAINST, MUTED, PALETTE, WIDTH, literal, subplots
from swarmlens.results import short, without_maths

for driver in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):  # a replay needs no screen and no sound
    os.environ.setdefault(driver, "dummy")


check_whole("episodes", episodes, 2)
source = "A model in memory"
if isinstance(model, str):
    source = Path(model).name
    model = sl.load_model(model, normalize=normalize, trusted=trusted)
names = {"feature_names": feature_names, "action_names": action_names}
log = sl.record(env, model, episodes, seed, greedy=greedy, **names)
random_log = sl.record(env, None, min(episodes, 30), seed, **names)
returns, random_returns = log.labels["return"], random_log.labels["return"]
lead = (returns - random_returns).dropna()  # the two met the same starts
skilled = lead.mean() > stats.t.isf(0.025, len(lead) - 1) * lead.sem()

# %%
# An episode ends with a penalty or a bonus if its last reward is beyond nearly all earlier ones.
left = np.repeat(log.lengths, log.lengths) - log.step_numbers - 1  # steps before the end
rewards = log.steps["reward_" if "reward" in log.state else "reward"]
last = rewards[left == 1].to_numpy()
low, high = np.quantile([0, *rewards[left > 1]], [0.001, 0.999])
cases = [~log.labels["terminated"], last < min(low, 0), last > max(high, 0)]
ending = np.select(
    cases, ["ran out of time", "ended with a penalty", "ended with a bonus"], "ended"
)
played = pd.DataFrame({"return": returns, "steps": log.lengths - 1, "ending": ending})

poor, poor_name = ending == "ended with a penalty", "ended with a penalty"
if min(poor.sum(), (~poor).sum()) < 3 or returns[poor].mean() >= returns[~poor].mean():
    limit = returns.quantile(0.25, interpolation="lower")
    poor = ((returns <= limit) & (returns < returns.max())).to_numpy()
    poor_name = f"returned {short(returns[poor].max())} or less"
comparable = min(poor.sum(), (~poor).sum()) >= 3

# %%
discrete = isinstance(log.interface.actions, gymnasium.spaces.Discrete)
part = None if discrete and not dimension else dimension
explainer = sl.Explainer(model, log, dimension=part)
decisions = log.states[log.action_codes >= 0]
states = decisions.sample(min(explained, len(decisions)), random_state=seed)
whys = explainer.explain_many(states, seed=seed)
worst = int(returns[poor].idxmin() if poor.any() else 0)
story = explainer.explain_episode(log, worst, seed=seed)

# %%
# Each feature, its size if it takes both signs, and each action, averaged over part of an episode.
numbers = log.states.select_dtypes(["number", "bool"]).astype(float)
signed = numbers.loc[:, (numbers.min() < 0) & (numbers.max() > 0)]
signals = [numbers, signed.abs().rename(columns="|{}|".format)]
if discrete:
    taken = log.steps[log.action].map(lambda a: f"share of {explainer.names[a]!r}", "ignore")
    signals.append(pd.get_dummies(taken, dtype=float).where(taken.notna(), axis=0))
signals = pd.concat(signals, axis=1)

# Early stretches compare the same steps of both kinds of episode, and so can show a failure coming.
horizon = int(min(np.median(log.lengths[kind]) for kind in (poor, ~poor) if kind.any())) - 1
span, step = max(1, horizon // 10), log.step_numbers
START, END = "at the start", "just before the end"
phases = {START: step == 0}
for start, stop in pairwise(np.unique(np.linspace(1, horizon, 4).astype(int))):
    phases[f"in steps {start} to {stop - 1}"] = (step >= start) & (step < stop)
phases[END] = left <= span
rows = []
for when, within in phases.items() if comparable else ():
    within = within & (left > 0)
    means = signals[within].groupby(log.trajectory[within]).mean().dropna(axis=1)
    for name in means.columns[means.nunique() > 1]:
        these, others = means[name][poor[means.index]], means[name][~poor[means.index]]
        few = min(len(these), len(others)) < 10  # then ties would flatter the normal approximation
        test = stats.mannwhitneyu(these, others, method="exact" if few else "asymptotic")
        above = test.statistic / (len(these) * len(others))
        rows.append((when, name, these.mean(), others.mean(), max(above, 1 - above), test.pvalue))
compared = pd.DataFrame(rows, columns=["when", "what", "these", "others", "AUC", "p"])
# A difference must be clear, and not tiny beside the signal's own spread.
size = (compared["these"] - compared["others"]).abs() / compared["what"].map(signals.std())
differences = compared[(compared["p"] * len(compared) < 0.05) & (size > 0.1)]
topics = {f"|{name}|": name for name in signed} | {name: name for name in numbers}
differences = differences.assign(
    later=differences["when"] != START,
    late=differences["when"] == END,
    feature=[topics.get(name, "an action") for name in differences["what"]],
)
differences = differences.sort_values(["late", "later", "p"]).drop_duplicates(["when", "feature"])
clearest = differences.drop_duplicates("feature").head(3)

# %%
failures = f"{poor.sum()} of {episodes} episodes {poor_name}. "
if not poor.any():
    failures = "Every episode has the same return."
elif not comparable:
    failures += "Comparing them with the others needs more episodes."
elif clearest.empty:
    failures += "No one feature or action clearly sets them apart."
else:
    found = (
        f"{row.what} averages {short(row.these)} against {short(row.others)} {row.when}"
        for row in clearest.itertuples()
    )
    failures += f"Compared with the others, {'; '.join(found)}."

# %%
length = log.lengths.mean()
leading = list(whys.top(8))
members = zip(explainer.groups.names, explainer.groups.members, strict=True)
groups = {name: list(explainer.schema.names[m]) for name, m in members if name in leading}
replays = int(np.clip(steps / length / (len(leading) + 1), min(episodes, 10), min(episodes, 50)))
needs = sl.return_importance(
    env, model, replays, groups, seed, features=leading, greedy=greedy, feature_names=feature_names
)
importance = whys.table().join(needs.table())

# %%
rounds = int(np.clip(steps / length / 100, 1, 8))
tree = sl.surrogate_tree(model, log, 3, seed, env=env, rounds=rounds)
draws = explainer.policy.output == "probability" and not greedy
steady = ""
if draws:
    firm = sl.record(env, model, len(random_log), seed, greedy=True, **names)
    steady = f" Always taking its likeliest action, it gets {short(firm.labels['return'].mean())}."

# %%
again = explainer.explain_many(states[:40], seed=seed + 1)
first = whys[: len(again)]
jumps = (first.weights - again.weights).abs() > 2 * np.hypot(first.stderr, again.stderr) + 1e-6
fits = [quality.fidelity(explainer, states.iloc[[i]], why.weights) for i, why in enumerate(first)]
fidelity, jumps = np.median(fits), jumps.mean(axis=None)
sound = fidelity > 0.7 and jumps < 0.15  # rules of thumb

# %% tags=["title"]
manner = "drawing actions by their probabilities" if draws else "taking the action that it prefers"
page.say(f"""
    # An agent in {page.text(env)}

    {page.text(source)}: {episodes} episodes, {manner}; seed {seed}, swarmlens {sl.__version__}.
""")

# %% [markdown]
# ## Verdict

# %% tags=["verdict"]
parts = np.prod(log.interface.actions.shape, dtype=int)
scope = f" for part {dimension} of its action (of 0 to {parts - 1})" * bool(parts > 1)
page.say(f"""
    - **It {"beats" if skilled else "does not clearly beat"} random play.** Its mean return is
      {short(returns.mean())} (standard error {short(returns.sem())}), against
      {short(random_returns.mean())}.{steady}
    - **Where it does worst.** {page.text(failures)}
    - **What it relies on{scope}.** {page.text(whys.sentence)}
    - **What it needs.** {page.text(needs.sentence.partition(". ")[2])}
    - **The explanations {"pass" if sound else "do not pass"} their checks**, with a fidelity of
      {fidelity:.2f}.
""")
page.record(
    mean_return=returns.mean(),
    random_return=random_returns.mean(),
    fidelity=fidelity,
    beyond_two_errors=jumps,
)

# %% [markdown]
# ## How well it plays

# %% tags=["returns"]
rows = pd.concat([played, pd.DataFrame({"return": random_returns, "ending": "random play"})])
order = [*played.groupby("ending")["return"].mean().sort_values().index[::-1], "random play"]
figure, ax = subplots(size=(WIDTH, 0.9 + 0.45 * len(order)))
height = rows["ending"].map(order.index) + np.random.default_rng(0).uniform(-0.2, 0.2, len(rows))
colours = [*np.where(poor, AGAINST, PALETTE[0]), *[MUTED] * len(random_log)]
ax.scatter(rows["return"], height, 16, colours, alpha=0.8, linewidths=0)
ax.set_yticks(range(len(order)), order)
ax.set(xlabel="return", ylim=(len(order) - 0.5, -0.5))
page.figure(
    figure,
    "Each dot is an episode." + f" Orange marks those that {poor_name}." * bool(poor.any()),
    alt="The return of each episode, in a row for each way of ending, above those of random play.",
)
summary = played.groupby("ending").agg(
    episodes=("return", "size"), **{f"mean {name}": (name, "mean") for name in ("return", "steps")}
)
page.table(summary.loc[order[:-1]], "How the episodes ended.", digits=1)

# %% [markdown]
# ## What differs in its worst episodes

# %% tags=["failures"]
if differences.empty:
    page.say(page.text(failures))
else:
    figure, axes = subplots(len(clearest), size=(WIDTH, 0.5 + 1.9 * len(clearest)), squeeze=False)
    kind, kinds = poor[log.trajectory], {False: "the others", True: poor_name}
    for ax, row in zip(axes.flat, clearest.itertuples(), strict=True):
        clock = -left if row.late else step
        near = np.abs(clock) <= (3 * span if row.late else horizon)
        values = signals[row.what][near].groupby([clock[near], kind[near]])
        mean, error = (values.agg(how).unstack().rename(columns=kinds) for how in ("mean", "sem"))
        xlabel = "steps before the end" if row.late else "step"
        charts.lines(mean, xlabel, "", errors=2 * error, colours=[PALETTE[0], AGAINST], ax=ax)
        ax.set_title(literal(row.what), loc="left", fontsize=10)
    page.figure(
        figure,
        "The clearest differences: the mean of the episodes under way, ± two standard errors.",
        alt="Lines for the worst episodes and for the others, against time.",
    )
    table = differences.groupby("when").head(3).sort_index().iloc[:, :5].reset_index(drop=True)
    page.table(
        table.map(short),
        f"Means in the episodes that {poor_name}, and in the others. Each difference is clear at "
        f"5% after allowing for {len(compared)} comparisons, but need not be a cause. An AUC of 1 "
        "means no overlap, and |x| is the size of x.",
    )

# %% [markdown]
# ## One episode

# %% tags=["episode"]
page.say(f"""
    Episode {worst}{", the worst of them," * bool(poor.any())} returned {short(returns[worst])}.
    {page.text(story.sentence)}
""")
try:
    page.html(story.replay(env))
except Exception as error:  # an environment may fail to draw in any way, and the rest still stands
    page.say(f"There is no replay: the environment could not draw it ({type(error).__name__}).")
page.figure(
    story.plot(),
    "The actions, the size of each feature's weight, and the critical moments in orange.",
    alt="A timeline of one episode, with a strip for each feature.",
)
critical = story.critical(3)
page.table(critical.map(short), "The critical moments, each with its leading reason.")
other = sl.counterfactual(model, story.log.states.iloc[[critical.index[0]]], log, dimension=part)
other = replace(other, noun="likeliest action") if draws else other  # it may have drawn another
page.say(f"At step {critical.index[0]}: {page.text(other.sentence)}")

# %% [markdown]
# ## What it relies on

# %% tags=["reasons"]
page.figure(
    whys.plot(),
    "Each dot is one state. The further it lies from 0, the more that feature swayed the decision.",
    alt="A row of dots for each feature, spread by weight and coloured by the feature's value.",
)
if len(groups[leading[0]]) == 1:
    page.figure(
        whys.plot(feature=leading[0]),
        f"How {leading[0]}, the leading feature, bears on the decision.",
        alt="The leading feature's weight against its value.",
    )

# %% [markdown]
# ## What it needs

# %% tags=["needs"]
page.figure(
    needs.plot(),
    f"The return lost when one feature is scrambled in play, over {replays} episodes each, with "
    f"standard errors. Unscrambled, these episodes return {short(needs.usual.mean())}."
    + f" Only the {len(leading)} leading features were tried."
    * (len(whys.table()) > len(leading)),
    alt="A bar for the return lost with each feature scrambled.",
)
table = importance.loc[needs.table().index, ["mean |weight|", "change in decisions", "return lost"]]
clear = needs.significant.map({True: "yes", False: "no"})
page.table(table.map(short).assign(**{"clear loss": clear}), "Reliance beside need.")

# %% [markdown]
# ## The agent as three questions

# %% tags=["rules"]
page.say(
    f"A tree of depth 3 imitates the action that the agent prefers. {page.text(tree.sentence)}"
)
page.html(without_maths(f"<pre>{escape(tree.rules)}</pre>"))

# %% [markdown]
# ## Checks on the explanations

# %% tags=["checks"]
page.say(f"""
    - **Fidelity is {fidelity:.2f}.** This is the correlation between what the weights foresee and
      what the agent does when half of the features are replaced, in the median of {len(first)}
      states. Above 0.7 passes.
    - **{jumps:.1%} of the weights move** by more than two standard errors with another seed. Under
      15% passes.
""")

# %% [markdown]
# ## Tables to download

# %% tags=["tables"]
page.download(importance.rename_axis("feature"), "importance.csv")
page.download(played.assign(seed=log.labels["seed"]).rename_axis("episode"), "episodes.csv")
if len(compared):
    page.download(compared.sort_values("p").head(1000), "differences.csv")
