# %% [markdown]
# # 19. The papers' claims beside our results
#
# We have rebuilt two papers. This chapter gathers the claims that matter most, sets our result and
# its control beside each, and gives a verdict by one rule.
#
# Read it with one thing in mind: **our games are not theirs.** Neither simulator is available, so
# we wrote our own from the papers' descriptions, and we have not seen the authors' code. A figure
# that differs may say more about our board than about their work. And both papers describe their
# methods well enough to be rebuilt, which is the only reason that this book can exist.
#
# **In this chapter you will**
#
# - write a claim as a row of data, and judge it from a sweep over seeds;
# - tell "it did not reproduce" from "it reproduced, but so does the control";
# - check that two sweeps on different seeds agree.

# %% tags=["parameters"]
preset: str = "standard"  # unused: the sweeps are stored
seed: int = 0  # for the exercises

# %%
import re

import numpy as np
import pandas as pd

from swarmlens import page
from swarmlens.book import verdicts
from swarmlens.book.runs import chapters
from swarmlens.intervals import mean_and_margin
from swarmlens.plots import charts, theme

# %% [markdown]
# ## One rule
#
# Suppose that a paper says a tonic shortens colds. Before you try it, decide on the **least
# effect** that would count: say half a day. Then try it on five groups of people, and try water
# too. Each claim gets two questions, and each is answered by a 95% interval over the repeats.
#
# 1. Is the effect at least the least that counts? If clearly not, the claim is **not reproduced**.
# 2. Is that much still left after the control? If clearly not, it is **explained by the control**.
#
# Two clear answers of yes make it **reproduced**. An interval that holds the least effect answers
# nothing, and the verdict is **inconclusive**.

# %%
page.show(verdicts.verdict)

# %% [markdown]
# Here is the rule on four tonics whose results we made up.

# %%
luck = np.array([-0.2, -0.1, 0, 0.1, 0.2])
tonics = [(1.5, 1.3), (1.5, 0.1), (0.1, 0.0), (0.6, 0.55)]  # days saved; and beyond water
rulings = [verdicts.verdict(saved + luck, left + luck, least=0.5) for saved, left in tonics]
assert tuple(rulings) == verdicts.VERDICTS

figure, ax = theme.subplots(size=(5.2, 2.6))
for shift, name, means in zip((-0.12, 0.12), ("effect", "left"), np.transpose(tonics), strict=True):
    ax.errorbar(means, np.arange(4) + shift, xerr=mean_and_margin(luck)[1], fmt="o")
    ax.text(means[0] + 0.25, shift, name, va="center", color=ax.lines[-1].get_color())
ax.axvline(0.5, color="black", linestyle=":")
ax.set(yticks=range(4), yticklabels=rulings, ylim=(3.5, -0.5), xlim=(-0.3, 2.1))
ax.set_xlabel("days saved (dotted: the least that counts)")
page.figure(
    figure,
    "The four verdicts. Each tonic has its effect, and what is left after the control.",
    alt="Four pairs of intervals, lying right of, across or left of a dotted line.",
)

# %% [markdown]
# The second verdict is the instructive one. The paper's observation is right, yet it does not
# support the explanation that came with it. Controls come in two designs. A *rival* is a simpler
# method, such as water, and what is left is the effect less the rival's. A *repeat* is the same
# experiment with a flaw taken out, and what is left is whatever it still finds.
#
# ## From chapters to verdicts
#
# Every experiment is written in its own chapter, which ends by recording its metrics. `make claims`
# sweeps those chapters over seeds, as [chapter 18](18_sweeps.ipynb) does, and stores the results in
# `book/claims`. Each seed plays its own games and trains its own agent. Beside the results lies
# `claims.csv`, with a row for each claim. We fixed those rows before running any sweep.

# %%
folder = chapters.home() / "book/claims"
claims = pd.read_csv(folder / "claims.csv")
numbers = claims["chapter"].unique()
sweeps = pd.concat(pd.read_csv(folder / f"{n:02}.csv").assign(number=n) for n in numbers)
judged = verdicts.judge(claims, sweeps)
scored = judged[judged["verdict"] != verdicts.CONTEXT]
example = claims[claims["design"] == "rival"].iloc[0].rename("value")
page.table(example, "One claim, as a row of data.")

# %%
tally = pd.crosstab(scored["verdict"], scored["paper"])
tally = tally.reindex(verdicts.VERDICTS, fill_value=0)
figure = charts.bars(tally, "claims")
figure.axes[0].locator_params(axis="x", integer=True)
page.figure(
    figure,
    f"The verdicts on {len(scored)} claims, from {scored['seeds'].min()} seeds.",
    alt="Bars that count the claims of each paper under each of the four verdicts.",
)
page.record(**{name.split()[0]: count for name, count in tally.sum(axis=1).items()})

# %% [markdown]
# A count like this is no grade for a paper: some claims are central, and others are remarks in
# passing. Below, each claim links to the section that tests it. Our figures are means over the
# seeds, ± half the 95% interval. "Theirs" is the same quantity from the paper, where it prints one.
#
# ## Chen and colleagues: explaining a raid agent


# %% tags=["remove-input"]
def link(claim):
    anchor = re.sub(r"[^\w\- ]", "", claim.section.lower()).replace(" ", "-")
    return f"[{claim.claim}]({chapters.find(str(claim.chapter)).stem}.ipynb#{anchor})"


def interval(mean, margin):
    digits = 3 if margin < 0.1 else 2
    return f"**{mean:z.{digits}f}** ± {margin:.{digits}f}"


def figures(claim):
    theirs = "" if pd.isna(claim.theirs) else f"theirs {claim.theirs:g}, "
    ours = f"ours {interval(claim.ours, claim.margin)}"
    return f"{claim.quantity[0].upper()}{claim.quantity[1:]}: {theirs}{ours}."


def entry(claim):
    badge = f'<span class="verdict {claim.verdict.split()[0]}">{claim.verdict}</span>'
    words = f"{link(claim)} {badge}<br>{figures(claim)} The least that counts is {claim.least:g}."
    if pd.isna(claim.control):
        return words
    left = interval(claim.left, claim.left_margin)
    return f"{words} The control ({claim.control_is}) leaves {left}."


for claim in scored[scored["paper"] == "Chen"].itertuples():
    page.say(entry(claim))

# %%
gains = sweeps.loc[sweeps["number"] == 3, "win_gain"]
page.say(f"""
    A mean can hide how seeds differ. Of the {len(gains)} distilled agents, {(gains > -0.02).sum()}
    win within two points of their teachers, and the worst is {-100 * gains.min():.1f} points
    behind.
""")

# %% [markdown]
# ## Kim and colleagues: reading a skirmish

# %% tags=["remove-input"]
for claim in scored[scored["paper"] == "Kim"].itertuples():
    page.say(entry(claim))

# %% [markdown]
# ## Context, without a verdict
#
# Some figures are levels that follow from a simulator. We built the raid so that it can be won, and
# we wrote the skirmish's scripts ourselves, so a match here would prove nothing, and nor would a
# gap.

# %% tags=["remove-input"]
for claim in judged[judged["verdict"] == verdicts.CONTEXT].itertuples():
    page.say(f"{claim.paper}: {link(claim)}<br>{figures(claim)}")

# %% [markdown]
# ## Would other seeds agree?
#
# A rule that lets luck through would give other verdicts on other seeds. The stored results are two
# sweeps of five seeds, so we can judge each alone. A verdict may come and go as "inconclusive", but
# one decided verdict should never turn into another.

# %%
halves = sweeps[sweeps["seed"] < 5], sweeps[sweeps["seed"] >= 5]
first, second = (verdicts.judge(scored[claims.columns], half)["verdict"] for half in halves)
decided = (first != verdicts.INCONCLUSIVE) & (second != verdicts.INCONCLUSIVE)
assert not (decided & (first != second)).any()
page.say(f"""
    The two sweeps give the same verdict on **{(first == second).sum()} of {len(first)}** claims.
    Both decide {decided.sum()}, and they contradict each other on
    **{(decided & (first != second)).sum()}** of those.
""")

# %% [markdown]
# ## What it means
#
# Notice how cheap the controls were. Noise in place of a generator, a plain classifier in place of
# an autoencoder, lifetimes in place of rewards: each is a few lines, and simpler than the method
# that it checks. Each could also have come out in the method's favour, and would then have made its
# case far stronger. The habit to take from this book is to choose the control *before* you look at
# the result.
#
# The same caution applies to us. The least effects are our own judgement, and when we chose them we
# had already seen single runs of the skirmish, and of Chen's experiments on `Raid-v0`. We also
# chose chapter 3's sampling teacher after seeing that a greedy one's students stall. That is why
# every entry prints its numbers: draw your own line. The sweeps use the `standard` preset, which
# has the papers' data sizes but fewer folds. And a control that explains a result in our game shows
# that the result *can* arise that way. It does not show that it did in theirs.
#
# ## Recap
#
# - A result can reproduce while its explanation fails. Only a control tells these apart.
# - Write down the metric, the control and the least effect first, and let one rule apply them.
# - Take the interval over seeds, and say "inconclusive" when it does not decide.
# - A rebuilt game tests a method. It does not audit a paper.
#
# ## Exercises
#
# **Exercise 1.** How much rests on our least effects? Judge the claims again with every one of them
# doubled, and list the verdicts that change.

# %% tags=["exercise"]
stricter = None  # what verdicts.judge gives for `claims` with another column "least"

# %% tags=["solution"]
stricter = verdicts.judge(claims.assign(least=2 * claims["least"]), sweeps)
both = judged[["claim", "verdict"]].assign(doubled=stricter["verdict"])
page.table(both[both["verdict"] != both["doubled"]].set_index("claim"), "The close calls.")

# %% tags=["exercise"]
assert stricter["least"].equals(2 * claims["least"]), "double the column, then judge"

# %% [markdown]
# **Exercise 2.** A tonic does nothing at all. In what share of sweeps of five seeds does the rule
# call it reproduced, if the least effect is 0? Predict, then simulate 2,000 sweeps.

# %% tags=["exercise"]
useless = np.random.default_rng(seed).normal(size=(2000, 5))  # a row for each sweep
false_alarms = None  # use verdicts.verdict, with no control: all of the effect is left

# %% tags=["solution"]
rulings = [verdicts.verdict(effect, effect, least=0) for effect in useless]
false_alarms = rulings.count(verdicts.REPRODUCED) / len(useless)
page.say(f"""
    It is {false_alarms:.1%}. A 95% interval misses the truth one time in twenty, and half of those
    misses are too high. A least effect above 0 makes false alarms rarer still.
""")

# %% tags=["exercise"]
assert 0.01 < false_alarms < 0.04, "expect one of the interval's two tails"
