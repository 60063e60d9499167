"""Strategies without labels: groups of samples that behave alike."""

import re
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.extmath import randomized_svd

from swarmlens.arrays import Booleans, Floats, Integers
from swarmlens.checks import check_whole, seeded
from swarmlens.intent.behaviours.counting import SHARE, Behaviours
from swarmlens.intent.ensemble import class_means
from swarmlens.intent.groups import find_groups, project
from swarmlens.intent.policies import join_alike
from swarmlens.intent.samples import Samples, constant, number, sample_keys
from swarmlens.intent.tells import COLUMNS, rank_tells
from swarmlens.plots import charts
from swarmlens.results import Result
from swarmlens.trajectories.log import Log, Names

AXES = 40
ACTIONS = rf"{SHARE} (?:action is|it )|mean action"
PLANE = ["main direction of behaviour", "second direction"]
# Cutting a number into ranges would cut one smooth population into groups.
RANGES = rf"{SHARE} [^,]* is \S+ to |(?:falls|holds|rises), when .* to |mean .*action is \S+ to "
Counted = list[Floats]  # each sample's sums, and the steps that they cover


@dataclass(frozen=True, eq=False, repr=False)
class Strategies(Result):
    """The groups found in a log, numbered from 0 with the largest first."""

    k: int
    assignments: pd.Series  # indexed by the rows of log.labels
    tells: pd.DataFrame
    samples: pd.DataFrame  # each one's group, and its place in the plot
    given: bool  # whether k was

    @property
    def sentence(self) -> str:
        """How many groups there are, and on what grounds."""
        start = f"The {len(self.samples):,} samples"
        if self.given:
            return f"{start} were cut into groups with k={self.k}, with no test for gaps."
        if self.k == 1:
            return f"{start} form one group: no clear gap divides their behaviour."
        return f"{start} fall into {self.k} groups, with a gap in behaviour between every two."

    def table(self) -> pd.DataFrame:
        """Each group's size and best tell."""
        sizes = self.samples.groupby("group").size().to_frame("samples")
        return sizes.join(self.tells.groupby("group").first()).dropna(axis=1, how="all")

    def plot(self, *, ax: Any = None) -> Figure:
        """The samples, along the two directions in which the groups differ most."""
        named = self.samples["group"].sort_values().map("group {}".format).to_frame()
        return charts.scatter(named.join(self.samples[PLANE]), *PLANE, hue="group", ax=ax)


def find_strategies(
    log: Log, k: int | None = None, pool: Names = None, seed: int = 0, *, among: Any = None
) -> Strategies:
    """Group the samples of a log by their behaviour, and describe each group by its tells.

    A sample is a trajectory or, with ``pool``, all those that agree in some columns of
    ``log.labels``. Without ``k``, groups must have gaps between them, so there may be only one.
    ``among`` picks the trajectories to group, as in ``log.select``, and keeps the rest as context:
    a strategy that answers an opponent shows only beside the opponent's moves.
    """
    keys = sample_keys(log, pool, whole=False)
    rows = np.arange(len(log)) if among is None else np.unique(log.places(among, "among"))
    if not len(rows):
        raise ValueError("among picks no trajectory: pick at least one row of log.labels.")
    member = np.full(len(log), -1)
    member[rows] = number(log, keys, "pool", rows)
    size, whole = member.max() + 1, constant(member, log.episode_codes)
    check_whole("k", 1 if k is None else k, 1, min(size, 100))
    behaviours = Behaviours(log, by_team=whole, unlabelled=True)
    limit = np.clip(6_000_000 // len(behaviours.names), 500, 2_000)  # samples to search among
    seen = seeded(seed).permutation(size) < limit
    counted = _count(behaviours, log, part := _only(member, seen))
    space, group = _search(behaviours, log, part, counted, k, seed)
    points, found = space.points, group
    if not seen.all():
        points = np.vstack([space.place(*batch) for batch in behaviours.count(log, member)])
        found = KNeighborsClassifier().fit(space.points, group).predict(points)
        found[seen] = group
    found = np.argsort(np.argsort(-np.bincount(found), kind="stable"))[found]
    classes, tells = pd.Index(np.unique(found)), pd.DataFrame(columns=COLUMNS)
    if len(classes) > 1:
        samples = Samples(whole, part, classes, found[seen], np.arange(len(group)))
        tells = rank_tells(behaviours.measure([counted], found[seen]), samples, behaviours)
    tells = tells.rename(columns={"class": "group", "in class": "in group"})
    centres = class_means(points, found, len(classes))[found]
    plane = np.linalg.eigh(centres.T @ centres + 0.05 * points.T @ points)[1]
    places = pd.DataFrame(points @ plane[:, [-1, -2 % len(plane)]], columns=PLANE)
    assignments = pd.Series(found[member], name="group").take(rows)
    return Strategies(len(classes), assignments, tells, places.assign(group=found), bool(k))


class Space:
    """The main directions in which samples' behaviours differ by more than the luck of the draw."""

    def __init__(
        self, kinds: pd.DataFrame, sums: Floats, counts: Floats, *, strict: bool = False
    ) -> None:
        """``kinds`` holds the rows of ``_kinds`` for the behaviours to look at."""
        present = np.count_nonzero(counts, axis=0)
        kinds = kinds[4 * present[kinds.index] >= len(sums)]
        columns, (share, mean, relation) = kinds.index.to_numpy(), kinds.to_numpy().T
        made, met, present = sums.take(columns, 1), counts.take(columns, 1), present[columns]
        steps, freedom = np.maximum(met.sum(axis=0), 1), np.maximum(present - 1, 1)
        usual = made.sum(axis=0) / steps
        squares = (made - met * usual) ** 2
        total = np.sum(squares / np.maximum(met, 1), axis=0) / freedom
        typical = np.maximum((steps - np.einsum("ij,ij->j", met, met) / steps) / freedom, 1e-9)
        # One step's variance is binomial for a share. A mean needs over 3 steps, a track none.
        luck = np.where(share, usual * (1 - usual), mean * total * np.minimum(1, 3 / typical))
        real = (total - luck * (1 + 3 * np.sqrt(2 / freedom))) / typical
        least = np.maximum(share * strict / typical, 1e-6 * abs(usual))  # 1 step, or rounding
        kept = real > least**2
        if strict:
            # Rates of rare actions mislead, so ask the counts. A relation uses a step twice.
            excess = squares - luck * (1 + relation) * met
            kept &= ~share | (excess.sum(axis=0) > 2 * np.linalg.norm(excess, axis=0))
        self.kept, self.usual, self.real = columns[kept], usual[kept], real[kept]
        self.luck, share = luck[kept], share[kept]
        self.weight = np.where(share, np.sqrt(self.real / (self.luck + 1e-9)), 0.25)
        # Whole counts have gaps between their values, which matter most if few are kept.
        blur = share * np.sqrt(np.maximum(self.luck, 1 / max(len(share), 4)))
        scores = self._scores(sums, counts, seeded(0).normal(0, blur, (len(sums), len(blur))))
        self.centre = scores.mean(axis=0)
        scores -= self.centre
        self.axes = randomized_svd(scores.astype("f4"), AXES, n_iter=3, random_state=0)[2].T
        self.points = scores @ self.axes

    def place(self, sums: Floats, counts: Floats) -> Floats:
        """A point for each of some more samples."""
        return np.asarray((self._scores(sums, counts) - self.centre) @ self.axes)

    def _scores(self, sums: Floats, counts: Floats, blur: Floats | int = 0) -> Floats:
        """Standard scores, shrunk if steps are few, with tails drawn in; two columns at least."""
        sums, counts = sums.take(self.kept, 1), counts.take(self.kept, 1)
        offsets = sums + blur * (counts > 0) - counts * self.usual
        offsets /= counts + self.luck / self.real + 1e-9
        return np.pad(np.arcsinh(offsets / np.sqrt(self.real) / 3) * self.weight, [(0, 0), (0, 2)])


def _kinds(names: pd.Index) -> pd.DataFrame:
    """For each behaviour: whether it is a share, a mean, and a relation between two actions."""
    patterns = SHARE, "(?:^|: )mean ", f"{SHARE} it "
    return pd.DataFrame({pattern: names.str.contains(pattern) for pattern in patterns})


def _search(
    behaviours: Behaviours, log: Log, member: Integers, counted: Counted, k: int | None, seed: int
) -> tuple[Space, Integers]:
    """Groups by how agents behave or, if tracks have none, by where they go."""
    kinds = _kinds(names := pd.Index(behaviours.names))
    smooth, columns = ~names.str.contains(RANGES), "|".join(map(re.escape, log.position))
    where = names.str.contains(rf"(?:^|: |velocity in )(?:{columns}),")
    for wanted in [smooth & ~where, smooth] if log.position else [smooth]:
        space = Space(kinds[wanted], *counted)
        group = find_groups(space.points, k, seed)
        if group.any() and not k:
            for each in np.unique(group):  # large differences can hide small ones, so look closer
                within = Space(kinds[wanted], *(table[group == each] for table in counted))
                finer = find_groups(within.points, None, seed)
                group[group == each] = np.where(finer, finer + group.max(), each)
            group = _confirm(behaviours, log, member, counted, group)
            if group.any() and log.action and behaviours.features.columns and not log.position:
                group = join_alike(behaviours.features, log, member, space.points, group)
        if group.any():
            break
    return space, group


def _confirm(
    behaviours: Behaviours, log: Log, member: Integers, counted: Counted, group: Integers
) -> Integers:
    """Join groups whose actions are alike, or that differ only because some episodes run longer."""
    names = pd.Index(behaviours.names)
    deeds = _kinds(names)[names.str.contains(ACTIONS if log.action and not log.position else "")]
    lengths = pd.Series(log.lengths).groupby(member).mean().loc[0:].groupby(group)
    low, middle, high = (lengths.quantile(share) for share in (0.2, 0.5, 0.8))
    for a, b in combinations(middle.sort_values().index, 2):
        if a in group and b in group:
            both = (group == a) | (group == b)
            pair, second = [each[both] for each in counted], group[both] == b
            if high[a] < low[b]:
                pair = _count(behaviours, log.head(round(middle[a])), _only(member, both))
            points = Space(deeds, *pair, strict=True).points
            if roc_auc_score(second, project(points, second)) < 0.9:
                group = np.where(both, b, group)
    return np.unique(group, return_inverse=True)[1]


def _count(behaviours: Behaviours, log: Log, member: Integers) -> Counted:
    return [np.vstack(each) for each in zip(*behaviours.count(log, member), strict=True)]


def _only(member: Integers, kept: Booleans) -> Integers:
    """Renumber the kept samples, and put the others' trajectories at -1."""
    return np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[member]
