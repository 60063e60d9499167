"""Many features: find those that matter, and measure most often those that vary most.

A *blend* takes a random share of its features from the state and the rest from a background row.
Its *twin* makes the opposite choices. Switching one feature in a blend is a sample of its effect.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from swarmlens.arrays import Booleans, Floats, Integers, Matrix, ranges
from swarmlens.explain.shapley.background import Background
from swarmlens.explain.shapley.estimate import ROUNDING, Estimate, average

Moves = tuple[Integers, Floats]  # features, and how a switch of each moved the outputs

PAIRS, FEWEST = 256, 8  # of twins: in all, by default; and for any feature that matters
EACH, MOST = 250, 6000  # switches, by default: for each feature that matters; and in all
GOLDEN = (5**0.5 - 1) / 2
PILOT = 4  # blends in which every feature is tried
SLIGHT = 0.01  # of the outputs' range
SEARCHES, LEADS, CUTS = 4, 16, 10  # rounds of search; blends followed up in each; parts to a cut


def by_blends(
    background: Background, samples: int | None, state: Matrix, rng: Generator
) -> Estimate:
    """Screen the features, then share the samples among those found, in two rounds."""
    pairs = PAIRS if samples is None else max(samples // 16, FEWEST)
    blends = Blends(background, state, pairs, rng)
    hinted, hints = screen(blends, rng)
    size = np.sqrt(np.bincount(hinted, (hints**2).sum(axis=1), background.features))
    budget = min(EACH * len(set(hinted)), MOST) if samples is None else samples * 7 // 8

    first = allocate(np.sqrt(size), budget // 3, pairs)
    feature, _, effect = early = blends.measure(np.zeros_like(first), first)
    # A firm policy moves in few blends and a short sample may miss them, so the hints still count.
    power = np.bincount(feature, (effect**2).sum(axis=1), len(size)) / np.maximum(first, 1)
    need = np.sqrt(power / (power.sum() or 1) + size**2 / ((size**2).sum() or 1))
    counts = np.maximum(first, allocate(need, budget, pairs))
    both = zip(early, blends.measure(first, counts), strict=True)
    feature, row, effect = (np.concatenate(parts) for parts in both)
    found = average(background, feature, row, effect)

    # Nor may such a sample pass for certainty: its error allows for half a sample more, as large as
    # the feature's largest move. In another blend that move could fall on other outputs.
    moves = np.vstack([hints, effect])
    unseen = largest(np.append(hinted, feature), moves, len(size)) / np.maximum(counts, 1)
    return replace(found, unseen=unseen**2 / 2, moves=moves)


def largest(features: Integers, moves: Floats, count: int) -> Floats:
    """The length of each feature's largest move."""
    squares = np.zeros(count)
    np.maximum.at(squares, features, np.einsum("ij,ij->i", moves, moves))
    return np.sqrt(squares)


def allocate(need: Floats, switches: int, most: int) -> Integers:
    """How many pairs each feature gets: in proportion to its need, and none without one."""
    share = need / (need.sum() or 1)
    share = 0.85 * share + 0.15 / ((need > 0).sum() or 1)  # a small need may be bad luck
    return np.where(need > 0, np.clip(share * switches // 2, FEWEST, most), 0).astype(int)


class Blends:
    """One state's blends and their outputs. Blend `i` has its twin at `i + pairs`."""

    def __init__(self, background: Background, state: Matrix, pairs: int, rng: Generator) -> None:
        self.background, self.state, self.pairs = background, state, pairs
        # Steps of the golden ratio spread any run of pairs evenly over the background.
        places = (rng.random() + GOLDEN * np.arange(pairs)) % 1
        self.drawn = np.tile((places * len(background.rows)).astype(int), 2)
        # A uniform share makes every size of coalition equally likely, as a random order does.
        chosen = rng.random((pairs, background.features), np.float32) < rng.random((pairs, 1))
        self.coalitions = np.vstack([chosen, ~chosen])
        self.outputs = background.blend(state, self.coalitions, self.drawn)
        # Each feature starts at a pair of its own, so that their errors do not all lean one way.
        self.start = rng.integers(pairs, size=background.features)
        self.differs = background.differs(state, self.drawn[:pairs])

    def switch_sets(self, blends: Integers, sets: Booleans) -> Floats:
        """How each blend's outputs move when a set of features takes its twin's values."""
        coalitions = self.coalitions.take(blends, axis=0) ^ sets
        moved = self.background.blend(self.state, coalitions, self.drawn[blends])
        return moved - self.outputs.take(blends, axis=0)

    def switch(self, blends: Integers, features: Integers) -> Floats:
        """The same for one feature in each. Where the twins agree on it there is nothing to ask."""
        asked = np.flatnonzero(self.differs[blends % self.pairs, features])
        moves, count = np.zeros((len(blends), self.outputs.shape[1])), self.background.features
        for part in np.array_split(asked, 1 + len(asked) * count // 2**24):  # bounds the memory
            sets = np.zeros((len(part), count), bool)
            sets[np.arange(len(part)), features[part]] = True
            moves[part] = self.switch_sets(blends[part], sets)
        return moves

    def measure(self, first: Integers, last: Integers) -> tuple[Integers, Integers, Floats]:
        """Features, background rows and effects, in each feature's pairs from `first` to `last`."""
        feature = np.arange(len(first)).repeat(last - first)
        pair = ranges(self.start + first, last - first) % self.pairs
        moves = self.switch(np.append(pair, pair + self.pairs), np.tile(feature, 2))
        # Where a blend gains the state's value, its twin loses it.
        sign = np.where(self.coalitions[pair, feature], -0.5, 0.5)[:, None]
        return feature, self.drawn[pair], sign * (moves[: len(pair)] - moves[len(pair) :])


def screen(blends: Blends, rng: Generator) -> Moves:
    """Hints of what matters: features that were seen to move the outputs, and those moves."""
    # Try every feature in a few blends where the model is in two minds.
    score, count = blends.outputs[:, blends.outputs.var(axis=0).argmax()], len(blends.start)
    undecided = np.argsort(np.abs(score - (score.min() + score.max()) / 2), kind="stable")[:PILOT]
    features = np.arange(count).repeat(PILOT)
    moves = blends.switch(np.tile(undecided, count), features)
    scale = max(np.abs(moves).max(), np.ptp(score))
    moved = np.abs(moves).max(axis=1) > ROUNDING * scale
    hints = search(blends, (features[moved], moves[moved]), -1, ROUNDING * scale, rng)
    # A feature that only breaks ties in these blends may decide in others.
    return search(blends, hints, 0, SLIGHT * scale, rng)


def search(blends: Blends, hints: Moves, low: float, high: float, rng: Generator) -> Moves:
    """More hints: larger moves of the features whose largest so far is between the two bounds."""
    features, moves = hints
    for _ in range(SEARCHES):
        known = largest(features, moves, blends.background.features)
        quiet = (low < known) & (known <= high) & blends.differs.any(axis=0)
        # Switch them all at once. Where the outputs move much further, one matters after all.
        leads = np.flatnonzero(blends.differs[:, quiet].any(axis=1))
        pooled = np.abs(blends.switch_sets(leads, quiet)).max(axis=1) - 4 * known[quiet].sum()
        leads = leads[np.argsort(-pooled, kind="stable")[: np.count_nonzero(pooled > high)]]
        if not len(leads):
            return features, moves
        culprits, steps = narrow_down(blends, leads[:LEADS], rng.permutation(np.flatnonzero(quiet)))
        culprits, once = np.unique(culprits, return_index=True)
        features, moves = np.append(features, culprits), np.vstack([moves, steps[once]])
    # There are too many to find one by one, so the rest get half the moves of the last found.
    rest = np.setdiff1d(np.flatnonzero(quiet), culprits)
    guesses = np.resize(steps / 2, (len(rest), steps.shape[1]))
    return np.append(features, rest), np.vstack([moves, guesses])


def narrow_down(blends: Blends, leads: Integers, suspects: Integers) -> Moves:
    """In each lead, switch ever more suspects, and close in on the largest step that this makes."""
    place = np.full(blends.background.features, len(suspects))
    place[suspects] = np.arange(len(suspects))
    low, high = np.zeros_like(leads), np.full_like(leads, len(suspects))
    while True:
        parts = min(CUTS, (high - low).max())
        cuts = low[:, None] + (high - low)[:, None] * np.arange(parts + 1) // parts
        moves = blends.switch_sets(leads.repeat(parts + 1), place < cuts.reshape(-1, 1))
        steps = np.diff(moves.reshape(*cuts.shape, -1), axis=1)
        each, cut = np.arange(len(leads)), np.abs(steps).max(axis=2).argmax(axis=1)
        low, high = cuts[each, cut], cuts[each, cut + 1]
        if (high - low).max() <= 1:
            return suspects[low], steps[each, cut]
