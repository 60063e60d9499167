"""Several logs as one."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from swarmlens.arrays import Integers
from swarmlens.trajectories.log import ROLES, UNKNOWN, Log, free_name
from swarmlens.trajectories.spelling import spelt_alike


def join_logs(logs: Iterable[Log]) -> Log:
    """Several logs as one. Episodes that share a key are told apart by a new key, ``part``."""
    logs = list(logs) if isinstance(logs, Iterable) else []
    if not logs or not all(isinstance(log, Log) for log in logs):
        raise ValueError("logs is empty or holds something else: give a list of logs to join.")
    keys = min((log.episode for log in logs), key=len)
    episodes = sum(len(np.unique(log.episode_codes)) for log in logs)
    logs, parts = zip(*(_unjoined(log, keys) for log in logs), strict=True)
    first = logs[0]
    roles: dict[str, Any] = {role: getattr(first, role) for role in ROLES}
    for number, log in enumerate(logs):
        for role, columns in roles.items():
            if getattr(log, role) != columns:
                raise ValueError(
                    f"logs[{number}] has {role}={getattr(log, role)!r} but logs[0] has "
                    f"{columns!r}: read them with the same column names."
                )
    labels = stack_frames(_alike([log.labels for log in logs]))
    tables = [log.steps for log in logs]
    steps = stack_frames(tables if first.interfaces else _alike(tables))
    if any(log.continuous for log in logs):  # a short log's amounts may all have been whole
        steps[first.action] = steps[first.action].replace(UNKNOWN, np.nan).astype(float)
    if episodes > len(labels.value_counts([*first.episode])):
        part = free_name("part", [*steps, *labels])
        before = np.cumsum([0, *(each.max(initial=0) + 1 for each in parts[:-1])])
        labels.insert(0, part, np.concatenate([*map(np.add, before, parts)]))
        roles["episode"] = (part, *first.episode)
    interfaces = {agent: each for log in logs for agent, each in log.interfaces.items()}
    if all(log.interfaces and log.interfaces.items() <= interfaces.items() for log in logs):
        roles |= {"interfaces": interfaces, "mask": next((g.mask for g in logs if g.mask), None)}
        roles["env_id"] = first.env_id if len({log.env_id for log in logs}) == 1 else None
    elif any(log.mask for log in logs):
        raise ValueError(
            "The logs were not all recorded in the same spaces, so their action masks would be "
            "lost: analyse them apart, or join logs of one environment."
        )
    return Log.from_sorted(steps, labels, np.concatenate([log.lengths for log in logs]), **roles)


def _unjoined(log: Log, keys: tuple[str, ...]) -> tuple[Log, Integers]:
    """The log without what earlier joins added to these keys, and each trajectory's part."""
    added = list(log.episode[: -len(keys)])
    if {name.rstrip("_") for name in added} != {"part"} or log.episode != (*added, *keys):
        return log, np.zeros(len(log), np.int64)
    steps, labels = log.steps.drop(columns=added), log.labels.drop(columns=added)
    parts = log.labels.groupby(added).ngroup().to_numpy()
    return replace(log, steps=steps, labels=labels, episode=keys), parts


def _alike(frames: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """The frames, with one kind of value in each column."""
    frames = [frame.copy(deep=False) for frame in frames]
    typed = dict.fromkeys(pair for frame in frames for pair in frame.dtypes.items())
    for name, count in Counter(name for name, _ in typed).items():
        if count > 1:
            having = [frame for frame in frames if name in frame]
            for frame, column in zip(having, spelt_alike([f[name] for f in having]), strict=True):
                frame[name] = column
    return frames


def stack_frames(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate, keeping categorical a column whose categories differ between the frames."""
    for name in frames[0].select_dtypes("category"):
        if all(name in frame and frame[name].dtype == "category" for frame in frames):
            shared = _union([frame[name].dtype for frame in frames])
            frames = [frame.astype({name: shared}) for frame in frames]
    return pd.concat(frames, ignore_index=True)


def _union(dtypes: list[Any]) -> pd.CategoricalDtype:
    """All of the categories, which stay ordered if one of the orders holds all the others."""
    each = [dtype.categories for dtype in dtypes]
    longest = max(each, key=len)
    if all(d.ordered for d in dtypes) and all(longest[longest.isin(c)].equals(c) for c in each):
        return pd.CategoricalDtype(longest, ordered=True)
    return pd.CategoricalDtype(each[0].append(each[1:]).unique())
