"""One policy in two places: groups that act differently only because they meet different states."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import bdtr
from sklearn.neighbors import NearestNeighbors

from swarmlens.arrays import Booleans, Floats, Integers, Reals, known_mean
from swarmlens.intent.behaviours.features import StepFeatures
from swarmlens.intent.behaviours.steps import Steps
from swarmlens.intent.ensemble import moments, standardise
from swarmlens.intent.groups import nearest_pairs
from swarmlens.trajectories.log import Log
from swarmlens.trajectories.spelling import numbers


def join_alike(
    features: StepFeatures, log: Log, member: Integers, points: Floats, group: Integers
) -> Integers:
    """Join groups whose actions follow the state, if one rule predicts them as well as one each."""
    sample, taken, situations = _draw_steps(features, log, member)
    half = np.random.default_rng(0).permutation(len(group))[sample] % 2 == 0

    @cache
    def vote(groups: tuple[int, ...], width: int) -> Floats:
        """For these groups' steps, the actions at the five nearest in the other half of them."""
        inside, votes = np.isin(group[sample], groups), np.zeros(taken.shape)
        for seen, unseen in (inside & half, inside & ~half), (inside & ~half, inside & half):
            if seen.sum() >= 5 and unseen.any():
                finder = NearestNeighbors(n_neighbors=5).fit(situations[seen, :width])
                nearest = finder.kneighbors(situations[unseen, :width], return_distance=False)
                votes[unseen] = taken[seen][nearest].mean(axis=1)
        return votes

    joined, state = np.arange(group.max() + 1), len(features.columns)
    for pair in nearest_pairs(points, group):
        a, b = (tuple(np.flatnonzero(joined == joined[each])) for each in pair)
        if a == b:  # already joined
            continue
        blind = sum(taken[np.isin(group[sample], side)].sum(axis=0).max() for side in (a, b))
        votes = vote(a, state) + vote(b, state)
        right, steps = _right(votes, taken).sum(), np.isin(group[sample], a + b).sum()
        follows = right - blind > (steps - blind) / 3  # a third of a blind guess's errors
        if follows and not any(
            _better(vote(a, width) + vote(b, width), vote(a + b, width), taken)
            for width in (state, state + 2)
        ):
            joined[list(b)] = joined[a[0]]
    return np.unique(joined, return_inverse=True)[1][group]


def _right(votes: Floats, taken: Booleans) -> Booleans:
    return np.asarray(taken[np.arange(len(votes)), votes.argmax(axis=1)] & votes.any(axis=1))


def _better(first: Floats, second: Floats, taken: Booleans) -> bool:
    """Whether the first votes win: by a sign test (for a fork) or Brier score (for noise)."""
    wins = _right(first, taken) * 1 - _right(second, taken)
    gain = np.sum((second - taken) ** 2 - (first - taken) ** 2, axis=1)
    chance = bdtr(np.sum(wins < 0), np.count_nonzero(wins), 0.5)
    return bool(chance < 0.01 or gain.sum() > 3 * np.linalg.norm(gain))


def _draw_steps(
    features: StepFeatures, log: Log, member: Integers
) -> tuple[Integers, Booleans, Reals]:
    """Some steps' samples, actions and situations: the state, then its and others' last actions."""
    rng, episode = np.random.default_rng(0), log.episode_codes
    part = np.flatnonzero(np.isin(episode, episode[member >= 0]))
    steps = Steps(log, part, log.lengths[part], episode[part], np.zeros_like(part))
    sample, action = member[part].repeat(steps.lengths), features.taken(steps)[1]
    known = np.flatnonzero((sample >= 0) & (action.codes < (count := len(action.levels))))
    # Early steps are favoured, since it is there that groups share states.
    rows = known[np.argsort(rng.random(len(known)) * (steps.number[known] + 10))[:8_000]]
    states = log.steps[features.columns].take(steps.rows[rows])
    columns = [numbers(c) if n in features.bins else pd.factorize(c)[0] for n, c in states.items()]
    columns += [steps.before(action.codes, count)[rows], steps.others(action.codes, count)[1][rows]]
    table = np.column_stack(columns)
    table = np.where(np.isnan(table), known_mean(table), table)
    table = standardise(table, *moments(table))
    table += rng.normal(0, 1e-6, table.shape)  # breaks ties at random
    return sample[rows], action.codes[rows, None] == np.arange(count), table
