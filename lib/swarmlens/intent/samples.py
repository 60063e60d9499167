"""Samples: which trajectories are judged together."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from swarmlens.arrays import Integers
from swarmlens.trajectories.log import Log, Names, as_names, check_log, label_column

MAX_CLASSES = 500


@dataclass(frozen=True)
class Samples:
    """Labelled samples, numbered from 0."""

    whole: bool  # whether samples are made of whole episodes
    member: Integers  # each trajectory's sample, or -1
    classes: pd.Index
    target: Integers  # each sample's place in classes
    group: Integers  # samples with one number are never parted
    notes: tuple[str, ...] = ()  # on how they were grouped

    def thin(self, limit: int, rng: np.random.Generator) -> Samples:
        """About ``limit`` samples: a like share of each class, and a few groups of the rarest."""
        if len(self.target) <= limit:
            return self
        order = rng.permutation(len(self.target))
        pairs = pd.DataFrame({"target": self.target[order], "group": self.group[order]}, order)
        quota = np.bincount(self.target) * limit / len(order)
        keep = np.zeros(len(order), dtype=bool)
        keep[order] = pairs.groupby("target").cumcount() + 0.5 < quota[pairs["target"]]
        keep[pairs.drop_duplicates().groupby("target").head(5).index] = True
        renumbered = np.append(np.where(keep, np.cumsum(keep) - 1, -1), -1)
        group = pd.factorize(self.group[keep])[0]
        return replace(self, member=renumbered[self.member], target=self.target[keep], group=group)


def label_samples(log: Log, label: str, pool: Names = None) -> Samples:
    """Cut a log into samples: pooled, or else episodes if the label allows, or else trajectories.

    Trajectories without a label are in no sample.
    """
    codes, classes = _classes(log, label)
    episode = log.episode_codes
    if as_names(pool):
        member = number(log, as_names(pool), "pool")
    else:
        member = episode if constant(codes, episode) else np.arange(len(log))
    labelled = np.bincount(member, codes >= 0) > 0
    if not constant(codes, member):
        raise ValueError(
            f"pool={pool!r} puts different values of {label!r} into one sample: "
            "add the column that tells them apart to pool."
        )
    whole = constant(member, episode)
    member = np.where(labelled, np.cumsum(labelled) - 1, -1)[member]
    return Samples(whole, member, classes, codes[firsts(member)], np.arange(member.max() + 1))


def sample_keys(log: Log, pool: Names, *, whole: bool) -> tuple[str, ...]:
    """The columns that identify a sample: ``pool``, or else an episode's or a trajectory's."""
    check_log(log)
    return as_names(pool) or log.episode + (() if whole else as_names(log.agent))


def number(
    log: Log, columns: tuple[str, ...], argument: str, rows: Integers | slice = slice(None)
) -> Integers:
    """Each trajectory's combination of the columns, numbered in order of appearance."""
    for name in columns:
        empty = label_column(log, name, argument).iloc[rows].isna()
        if empty.any():
            raise ValueError(
                f"{argument} column {name!r} is empty in row {empty.idxmax()} of log.labels: "
                "fill it in, or leave that trajectory out with log.select."
            )
    groups = log.labels.iloc[rows].groupby(list(columns), sort=False, observed=True)
    return groups.ngroup().to_numpy(np.int64)


def firsts(member: Integers) -> Integers:
    """The first trajectory of each sample."""
    first = np.zeros(member.max() + 2, dtype=np.int64)
    first[member[::-1]] = np.arange(len(member))[::-1]
    return first[:-1]


def _classes(log: Log, label: str) -> tuple[Integers, pd.Index]:
    codes, values = pd.factorize(label_column(log, label))
    if not 2 <= len(values) <= MAX_CLASSES:
        raise ValueError(
            f"label {label!r} has {len(values):,} distinct values, and needs 2 to {MAX_CLASSES}: "
            "name another label, or merge or bin its values."
        )
    places, classes = pd.factorize(np.asarray(values), sort=True)
    return np.append(places, -1)[codes], pd.Index(classes, name=label)


def constant(values: Integers, within: Integers) -> bool:
    """Whether the values are the same wherever ``within`` is."""
    return bool((values[firsts(within)][within] == values).all())
