# %% [markdown]
# # 18. Parameter sweeps
#
# Each chapter so far has shown one run, with one seed and one choice of settings. A result from
# one run leaves two doubts. Would another seed have said the same? Would another setting? A
# **sweep** answers both by running the whole chapter again for every combination that you name.
#
# Here we put both questions to a finding of [chapter 10](10_inverse_rl.ipynb): that the size of an
# inferred reward has much to do with how long the drone lived.
#
# **In this chapter you will**
#
# - turn a notebook into a function, from parameters to metrics;
# - run a real sweep, and resume it;
# - put an honest interval on a mean of a few seeds;
# - compare two settings seed by seed.

# %% tags=["parameters"]
preset: str = "standard"  # smoke, standard or paper
seed: int = 0  # the first seed of the sweep
seeds: int = None  # how many seeds; None: the preset's
jobs: int = 1  # runs at once

# %%
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from swarmlens import page
from swarmlens.book.presets import by_preset
from swarmlens.book.runs import chapters, parameters
from swarmlens.book.runs.sweep import sweep
from swarmlens.intervals import mean_and_margin
from swarmlens.plots import charts
from swarmlens.plots.theme import subplots

# %% [markdown]
# ## A notebook as a function
#
# [papermill](https://papermill.readthedocs.io) looks for the cell tagged `parameters`, adds a cell
# after it with your values, and executes the notebook from the top. Those are the function's
# arguments. Its return value is whatever the chapter passes to `page.record`. The executed notebook
# is kept too, so that behind every row of results lie its figures and its workings.

# %%
known = parameters.declared(chapters.read(chapters.find("inverse_rl")))
listing = pd.DataFrame([(p.name, p.types, str(p.default)) for p in known.values()])
page.table(listing.set_axis(["name", "type", "default"], axis=1), "The parameters of chapter 10.")

# %% [markdown]
# A grid gives some values for some of them, and the runs are all the combinations. Two seeds and
# two memories make four runs.

# %%
page.show(parameters.expand)

# %%
tiny = parameters.expand({"seed": [0, 1], "memory": [0, 2]}, known)
page.table(pd.DataFrame(tiny), "A grid of four runs, with the defaults filled in.", digits=0)

# %% [markdown]
# A misspelt name is the classic way to lose a night: every run quietly uses the default, and the
# plot shows that the setting makes no difference. So the grid is checked before anything starts.

# %%
try:
    parameters.expand({"memroy": [0, 2]}, known)
except ValueError as error:
    page.say(f"Refused: {page.text(error)}.")

# %% [markdown]
# ## A real sweep
#
# At a terminal you would write this, and find the table in `memory/results.csv`.
#
# ```console
# $ swarmlens sweep inverse_rl -p preset=smoke -p memory=0,1,3 -p seed=0,1,2 --out memory
# ```
#
# The same function can be called from Python. To keep this page quick, the inner runs use the smoke
# preset, which has fewer graphs for each scenario.

# %%
count = seeds or by_preset(preset, smoke=2, standard=3, paper=5)
memories = by_preset(preset, smoke=[0, 3], standard=[0, 1, 3], paper=[0, 1, 2, 3])
grid = {"preset": "smoke", "memory": memories, "seed": range(seed, seed + count)}
folder = TemporaryDirectory()
runs = sweep("inverse_rl", grid, folder.name, jobs=jobs)
assert (runs["status"] == "ok").all(), runs["error"].max()
shown = ["memory", "seed", "lifetime_correlation", "closed_form", "status"]
page.table(runs[shown], "Part of the results table: one row for each run.")

# %% [markdown]
# Each run is written to disk as it ends, with its parameters and a fingerprint of its code and of
# every file that it read. If the sweep is interrupted, or you ask again, only the runs that are
# missing or out of date are made. We can check that: a second call should return the very same
# rows, down to the recorded durations.

# %%
again = sweep("inverse_rl", grid, folder.name, jobs=jobs)
assert again.equals(runs)
folder.cleanup()
page.say(f"The second call returned all {len(again)} rows unchanged.")

# %% [markdown]
# ## How sure is a mean of a few seeds?
#
# With $n$ seeds whose results have mean $\bar x$ and standard deviation $s$, the usual 95% interval
# is
#
# $$
# \bar x \; \pm \; t_{n-1} \, \frac{s}{\sqrt n}
# $$
#
# For many seeds the factor $t_{n-1}$ is the familiar 1.96. For five it is 2.8, for three 4.3, and
# for two 12.7, because $s$ is itself a guess from very little. Using "two standard errors" with
# three seeds gives an interval less than half as wide as it should be.

# %%
by_seed = runs.pivot(index="seed", columns="memory", values="lifetime_correlation")
summary = by_seed.apply(mean_and_margin, result_type="expand").set_axis(["mean", "margin"]).T
figure, (whole, close) = subplots(1, 2, size=(5.2, 2.8), sharex=True)
mean, margins = summary["mean"], summary["margin"]
charts.lines(mean, "memory (steps)", "correlation with lifetime", errors=margins, ax=whole)
close.bar(memories, 2 * margins, width=0.4, bottom=-margins, alpha=0.3)
close.plot((by_seed - mean).T, "k.")
close.use_sticky_edges = False
close.set(xticks=memories, xlabel="memory (steps)", ylabel="distance from the mean")
page.figure(
    figure,
    f"Left: the mean over {count} seeds, whose 95% interval is almost too thin to see. "
    "Right: each interval magnified, with a dot for each seed.",
    alt="The correlation of reward with lifetime against memory, and the spread of the seeds.",
)

# %%
change, margin = mean_and_margin(by_seed[memories[-1]] - by_seed[0])
verdict = "more than" if abs(change) > margin else "no more than"
page.say(f"""
    Without memory the correlation is **{summary["mean"][0]:.3f}** ± {summary["margin"][0]:.3f}. A
    memory of {memories[-1]} steps changes it by **{change:+.3f}** ± {margin:.3f}, which is
    {verdict} the seeds can account for.
""")
assert change > 0
page.record(change=change, margin=margin)

# %% [markdown]
# Chapter 10 tells us which way to expect. A longer memory makes more states unique, each unique
# state adds exactly the peak, and so a reward drifts towards a count of steps.
#
# An interval over seeds covers the luck of the simulation and nothing else. It does not cover a
# mistake in the code, or a game that is unlike the one you care about. And if you sweep twenty
# settings and report the best, its interval is too kind: run the winner again on fresh seeds.
#
# ## More cores, more machines
#
# `--jobs` runs several notebooks at once, each on one core. `--scheduler` sends the same jobs to a
# Dask cluster, whose workers need no shared disk. The results are the same either way. The book's
# [Commands](../commands.md) page has the details.
#
# ## Recap
#
# - A chapter is a function from its `parameters` cell to the metrics that it records.
# - A sweep checks its grid first, keeps every notebook, and resumes where it stopped.
# - With few seeds, use the $t$ factor.
# - Compare settings on the same seeds, and confirm a winner on new ones.
#
# ## Exercises
#
# **Exercise 1.** We took the difference between two memories seed by seed, so that both saw the
# same games. Break the pairing, by matching each seed with the next one. What happens to the
# margin?

# %% tags=["exercise"]
unpaired = None  # the new margin; use `by_seed`, np.roll and mean_and_margin

# %% tags=["solution"]
unpaired = mean_and_margin(by_seed[memories[-1]] - np.roll(by_seed[0], 1))[1]
page.say(f"""
    The margin goes from {margin:.4f} to {unpaired:.4f}. Pairing cancels the luck that both runs
    share, so it helps when their results rise and fall together. Here the results with the longest
    memory hardly vary, which leaves little to cancel.
""")
assert by_seed[memories[-1]].max() - by_seed[memories[-1]].min() < 0.005

# %% [markdown]
# **Exercise 2.** Check the claim about "two standard errors". Draw three values from a normal
# distribution many times, and count how often each kind of interval holds the true mean.

# %% tags=["exercise"]
draws = np.random.default_rng(seed).normal(size=(1000, 3))  # the true mean is 0
with_t, with_two = None, None  # the share of rows whose interval holds it, for each kind

# %% tags=["solution"]
means, margins = np.transpose([mean_and_margin(three) for three in draws])
naive = 2 * draws.std(axis=1, ddof=1) / np.sqrt(3)
with_t, with_two = np.mean(abs(means) < margins), np.mean(abs(means) < naive)
page.say(f"""
    The $t$ interval holds the truth {with_t:.0%} of the time, and two standard errors
    {with_two:.0%} of the time.
""")

# %% tags=["exercise"]
assert abs(with_t - 0.95) < 0.035, "mean_and_margin gives the t interval"
assert abs(with_two - 0.816) < 0.055, "a standard error is std(ddof=1) / sqrt(3)"
