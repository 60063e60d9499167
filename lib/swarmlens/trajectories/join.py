"""Several logs as one."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from swarmlens.trajectories.log import ROLES, UNKNOWN, Log, free_name
from swarmlens.trajectories.spelling import spelt_alike


def join_logs(logs: Iterable[Log]) -> Log:
    """Several logs as one. Episodes that share a key are told apart by a new key, ``part``."""
    logs = list(logs) if isinstance(logs, Iterable) else []
    if not logs or not all(isinstance(log, Log) for log in logs):
        raise ValueError("logs is empty or holds something else: give a list of logs to join.")
    keys = min((log.episode for log in logs), key=len)
    logs = [piece for log in logs for piece in _pieces(log, keys)]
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
    episodes = sum(len(np.unique(log.episode_codes)) for log in logs)
    if episodes > len(labels.value_counts([*first.episode])):
        part = free_name("part", [*steps, *labels])
        labels.insert(0, part, np.repeat(np.arange(len(logs)), [len(log) for log in logs]))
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


def _pieces(log: Log, keys: tuple[str, ...]) -> Iterator[Log]:
    """The log, or those that were joined to make it if that added keys to these."""
    part, *rest = log.episode
    if tuple(rest[-len(keys) :]) != keys or part.rstrip("_") != "part":
        yield log
        return
    for rows in log.labels.groupby(part).indices.values():
        piece = log.select(rows)
        steps, labels = piece.steps.drop(columns=part), piece.labels.drop(columns=part)
        yield from _pieces(replace(piece, steps=steps, labels=labels, episode=tuple(rest)), keys)


def _alike(frames: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """The frames, with one kind of value in each column."""
    frames = [frame.copy(deep=False) for frame in frames]
    for name in dict.fromkeys(name for frame in frames for name in frame):
        having = [frame for frame in frames if name in frame]
        if len({frame[name].dtype for frame in having}) > 1:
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
