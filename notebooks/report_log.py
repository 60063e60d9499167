# %% [markdown]
# The notebook behind `swarmlens report log`. The untagged cells measure, and each tagged cell shows
# one section, which chapter 17 shows too. Only what the cells show goes into the report, with the
# prose just above each.

# %% tags=["parameters"]
source: str = None  # from here to `decimal`, as in sl.read_trajectories
episode: list = None
agent: str = None
time: str = None
action: str = None
state: list = None
position: list = None
geographic: bool = False
names: list = None
encoding: str = None
decimal: str = None
label: str = None  # from here on, as in sl.predictability
groups: list = None
pool: list = None
folds: int = 5
seed: int = 0

# %%
import re
from pathlib import Path

import numpy as np
import pandas as pd

import swarmlens as sl
from swarmlens import page
from swarmlens.plots import charts
from swarmlens.plots.theme import WIDTH
from swarmlens.results import short
from swarmlens.trajectories.log import as_names, free_name

MOST = 12  # classes in a figure or a table
ROWS = 10_000  # in a download


def paragraphs(sentences):
    return "\n\n".join(page.text(line) for line in sentences.splitlines())


if isinstance(source, sl.Log):
    log, title = source, "A log in memory"
else:
    title = Path(re.split(r"[^/\\]*[*?{]", source)[0]).resolve().name  # a pattern's folder
    keys = {*as_names(episode), agent}
    columns = dict.fromkeys([*as_names(label), *as_names(groups), *as_names(pool)])
    log = sl.read_trajectories(
        source,
        episode=episode,
        agent=agent,
        time=time,
        action=action,
        state=state,
        labels=[name for name in columns if name not in keys],
        position=position,
        geographic=geographic,
        names=names,
        encoding=encoding,
        decimal=decimal,
    )

# %%
result = found = reward = None
refusals = {}  # an analysis that this log cannot support says why, and the others still stand
if label is not None:
    result = sl.predictability(log, label, groups, pool=pool, folds=folds, seed=seed)
    classes, tells = log.labels[label], result.tells
else:
    classes, tells = pd.Series("all", log.labels.index, name="class"), pd.DataFrame()
    try:
        found = sl.find_strategies(log, pool=pool, seed=seed)
        classes, tells = found.assignments.rename(free_name("group", log.labels)), found.tells
    except ValueError as error:
        refusals["strategies"] = str(error)

# %%
if label is None:
    try:
        reward = sl.fit_reward(log)
    except ValueError as error:
        refusals["reward"] = str(error)

# %%
shares = None
if log.action is not None and not log.continuous:
    rows = {"class": classes.array.take(log.trajectory), "action": log.steps[log.action]}
    tally = pd.DataFrame(rows).groupby(["class", "action"], observed=True).size().unstack(1, 0)
    shares = tally.div(tally.sum(axis=1), axis=0).rename_axis(classes.name)

# %% tags=["title"]
page.say(f"""
    # {page.text(title)}

    {len(log):,} trajectories, {len(log.steps):,} rows; seed {seed}, swarmlens {sl.__version__}.
""")

# %% [markdown]
# ## Verdict

# %% tags=["verdict"]
if result:
    page.say(f"**{page.text(result.sentence.splitlines()[0])}**")
    for note in result.notes:
        page.say(f"> {page.text(note)}")
    page.record(accuracy=result.accuracy, chance=result.chance)
else:
    for name, finding in {"strategies": found, "reward": reward}.items():
        words = finding.sentence if finding else f"Not looked for. {refusals[name]}"
        page.say(f"**{name.capitalize()}.** {page.text(words.splitlines()[0])}")
if log.case_variants:
    spellings = "; ".join(" and ".join(map(repr, alike)) for alike in log.case_variants[:50])
    page.say(f"> Kept apart, though spelt almost alike: {page.text(spellings)}.")
page.record(rows=len(log.steps), trajectories=len(log))

# %% [markdown]
# ## The accuracy and its controls

# %% tags=["controls"]
if result:
    page.figure(
        result.plot(),
        "Held-out accuracy beside its controls, with 95% intervals.",
        alt="The accuracy of behaviour, of chance and of each other control.",
    )
    page.say(page.text(result.sentence.splitlines()[1]))

# %% [markdown]
# ## Strategies

# %% tags=["strategies"]
if found:
    page.figure(
        found.plot(),
        f"Each dot is one {' and '.join(as_names(pool)) or 'trajectory'}. Near dots behave alike.",
        alt="A scatter of the samples, with a colour for each group found.",
    )
    page.table(found.table()[["samples"]].T, "The size of each group.")

# %% [markdown]
# ## What sets each apart

# %% tags=["tells"]
if len(tells):
    lines = []
    for name, own in list(tells.groupby(tells.columns[0], observed=True))[:MOST]:
        facts = (
            f"{what} ({short(inside)}, against {short(outside)} in the others)"
            for _, what, inside, outside, *_ in own.head(2).itertuples(index=False)
        )
        lines.append(
            f"- **{'Group ' * bool(found)}{page.text(name)}:** {page.text('; '.join(facts))}."
        )
    page.say("\n".join(lines))
    some = f" of the first {MOST} classes" * (tells.iloc[:, 0].nunique() > MOST)
    page.say(f"These are the clearest tells{some}. A tell is not a cause.")

# %% [markdown]
# ## Which are mistaken for which

# %% tags=["confusion"]
if result:
    confusion = result.confusion.div(result.confusion.sum(axis=1), axis=0)
    look = {"size": (WIDTH, 3.6), "limits": (0, 1), "digits": 2 if len(confusion) <= 8 else None}
    page.figure(
        charts.heatmaps({"": confusion}, "share of the true class", **look),
        "What each class was taken for. A perfect reader fills only the diagonal.",
        alt="A confusion matrix, with true classes down and predicted classes across.",
    )

# %% [markdown]
# ## What it seems to want

# %% tags=["reward"]
if reward:
    page.say(paragraphs(reward.sentence))
    if reward.explained:
        page.figure(
            reward.plot(),
            "The reward for one standard deviation of each feature, with 95% intervals. One reward "
            "is fitted to every agent in the log.",
            alt="Each feature's weight in the reward, with its interval.",
        )

# %% [markdown]
# ## What was done

# %% tags=["behaviour"]
if log.position:
    page.figure(
        log.with_labels(**{classes.name: classes.array}).plot(by=classes.name),
        "The tracks, seen from above." if len(log.position) > 1 else "The tracks, step by step.",
        alt="A line for each track, with a colour for each class.",
    )
if shares is not None:
    rows, columns = tally.sum(axis=1).nlargest(MOST), tally.sum().nlargest(8)
    # Not .loc, which would take boolean classes for a mask.
    common = shares.reindex(index=rows.index, columns=columns.index)
    size = (WIDTH, 1.2 + len(common) / 4)
    page.figure(
        charts.heatmaps({"": common}, "share of actions", size=size, limits=(0, 1), digits=2),
        "How often each action is taken. Counting actions cannot tell apart rows that look alike."
        + " Only the commonest rows and actions are shown." * (common.shape != shares.shape),
        alt="A heat map of the share of each action, with a row for each class.",
    )

# %% [markdown]
# ## What was read

# %% tags=["contents"]
counts = {
    "rows": len(log.steps),
    "episodes": len(np.unique(log.episode_codes)),
    "trajectories": len(log),
    "trajectories of one row": (log.lengths == 1).sum(),
    "rows in the longest trajectory": log.lengths.max(),
    "state columns": len(log.state),
}
if log.action is not None:
    counts["distinct actions"] = len(log.actions)
    counts["unknown actions"] = log.unknown_actions
    counts["final rows with no action"] = (log.action_codes < 0).sum()
page.table(pd.Series(counts, name="count").map("{:,}".format), "Counts to check against the file.")
page.table(log.steps.iloc[:5, :9], "The first rows of the log.")

# %% [markdown]
# ## Tables to download

# %% tags=["tables"]
tables = {"tells.csv": tells, "action_shares.csv": shares}
if result:
    tables["predictability.csv"] = result.table().rename_axis("test")
    tables["predictions.csv"] = result.predictions
if found:
    tables["strategies.csv"] = pd.concat([log.labels, classes], axis=1)
if reward:
    tables["reward.csv"] = reward.table()
for name, table in tables.items():
    if table is not None and len(table):
        page.download(table.iloc[:ROWS, :100], name)
        if len(table) > ROWS or table.shape[1] > 100:
            page.say(f"That file stops at {ROWS:,} rows and 100 columns.")
