"""Fitting a shallow decision tree to a model's decisions, and teaching it as it plays."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from swarmlens.arrays import Booleans, Matrix
from swarmlens.checks import check_whole, listed, seeded
from swarmlens.explain.rules import SurrogateTree, as_singles
from swarmlens.policy import Forward, Policy, as_policy
from swarmlens.policy.choice import masked
from swarmlens.policy.models import opened
from swarmlens.policy.player import Visits
from swarmlens.policy.schema import tabulate
from swarmlens.progress import progress
from swarmlens.results import short
from swarmlens.trajectories.arena import Arena
from swarmlens.trajectories.log import Log

HELD_OUT = 0.25
MAX_DEPTH = 32
GAMES = 30  # that a tree plays in each round, and again for its report
ADDED = 3000  # the most states that one round adds
Labelled = tuple[Matrix, np.ndarray, np.ndarray]  # states, decisions and scores


def surrogate_tree(
    model: Any,
    states: Any,
    depth: int = 4,
    seed: int = 0,
    *,
    env: Any = None,
    rounds: int = 12,
    episodes: Any = None,
    action_names: Sequence[str] | None = None,
    output: str | None = None,
    dimension: int | None = None,
    mask: Forward | None = None,
) -> SurrogateTree:
    """Fit a tree to a model's decisions, and test it on a quarter of the states.

    Args:
        model: Anything that :class:`Explainer` takes.
        states: An array, DataFrame or log of the states that the model meets.
        depth: The most conditions in one rule.
        seed: Fixes which states are held out, and the episodes played.
        env: A Gymnasium environment, its id, or a function that makes it. The tree then plays,
            is taught the model's actions in the states that it reaches, and reports its return.
        rounds: The most times that it is taught again; it stops on matching the model.
        episodes: The episode of each state; a log's own by default. Whole episodes are held
            out, because the states of one resemble each other.
        action_names: What to call each action in the rules.
        output: As for :class:`Explainer`.
        dimension: Which part of the action to imitate; all by default.
        mask: A function from a batch of states to the actions that are allowed in each.
    """
    check_whole("depth", depth, 1, MAX_DEPTH)
    check_whole("rounds", rounds, 0, 1000)
    schema, matrix = tabulate(states)
    if (infinite := np.isinf(matrix).any(axis=0)).any():
        raise ValueError(f"column {listed(schema.names[infinite])} holds infinity; clip it")
    model = opened(model)
    policy = as_policy(
        model,
        schema,
        matrix,
        output=output,
        dimension=dimension,
        mask=mask,
        action_names=action_names,
    )
    if episodes is None and isinstance(states, Log):
        episodes = states.episode_codes[states.trajectory]
    test, masks = _held_out(len(matrix), episodes, seed), policy.masks(states)
    decisions = policy.decide(matrix, masks)
    tree = _fit(policy, matrix[~test], decisions[~test], depth)
    if env is not None:
        names = None if schema.interface is None else schema.interface.features
        masking = masks is not None or schema.log is None  # as the log was played
        fresh = int(seeded(seed).integers(2**31))  # the log may well have been played from `seed`
        with Arena(env, GAMES, names) as arena:
            play = partial(arena.returns, greedy=True, masking=masking, mask=mask)
            greedy = sampled = play(model, fresh, output=output)
            if policy.output == "probability":  # some such models stall unless they sample
                sampled = play(model, fresh, output=output, greedy=False)
            sampling = bool(sampled.mean() > greedy.mean())
            goal = sampled if sampling else greedy
            first = _labelled(policy, matrix, masks, ~test)
            tree = _dagger(policy, tree, first, play, goal.mean(), sampling, seed, rounds)
            returns = {"tree": play(tree, fresh), "model": goal}
        tree = replace(tree, returns=pd.DataFrame(returns))
    return _judged(tree, policy, matrix, decisions, masks, test)


def _dagger(
    teacher: Policy,
    tree: SurrogateTree,
    first: Labelled,
    play: Callable[..., np.ndarray],
    goal: float,
    sampling: bool,
    seed: int,
    rounds: int,
) -> SurrogateTree:
    """Let the tree play, have the teacher label what it met, and fit again. Keep the best tree."""
    rng, best, dataset = seeded(seed), (-np.inf, tree), [first]
    for number in progress(range(rounds + 1), "teaching"):
        visits = Visits()
        earned = play(tree, seed + 1 + number, watch=visits).mean()
        best = max(best, (earned, tree), key=lambda pair: pair[0])
        if earned >= goal or number == rounds:
            break
        met, masks = visits.gathered()
        met = teacher.schema.encode(visits.policy.schema.frame(met))
        dataset.append(_labelled(teacher, met, masks, rng.permutation(len(met))[:ADDED]))
        states, decisions, weights = _weighed(teacher, dataset, sampling, number)
        tree = _fit(teacher, states, decisions, tree.estimator.max_depth, weights)
    return best[1] if teacher.continuous else replace(best[1], score_kind="ranks")


def _weighed(
    teacher: Policy, dataset: list[Labelled], sampling: bool, number: int
) -> tuple[Matrix, np.ndarray, np.ndarray]:
    """The states, labels and weights for one round's tree. The teacher's own states come first."""
    states, decisions, scores = map(np.concatenate, zip(*dataset, strict=True))
    weights = np.ones(len(states))
    # A small tree cannot copy everything, so every other one may neglect the close calls.
    if scores.size and number % 2:
        second, best = np.sort(scores, axis=1)[:, -2:].T
        weights = np.nan_to_num(best - second, posinf=1) + 1e-9
    elif scores.size and sampling:
        decisions, weights = _raised(scores, usual=dataset[0][2].mean(axis=0))
    if not teacher.continuous:  # a rare action may be the one that wins, so each counts alike
        action = np.unique(decisions, axis=0, return_inverse=True)[1]
        weights = weights / np.bincount(action)[action]
    # Whole weights add up exactly, so the model's rounding cannot break a tie between splits.
    return states, decisions, np.ceil(100 * weights / weights.mean())


def _labelled(teacher: Policy, states: Matrix, masks: Any, rows: Any) -> Labelled:
    """Some states, the teacher's decisions there, and its score for each action if it has one."""
    states, allowed = states[rows], None if masks is None else masks[rows]
    decisions = teacher.decide(states, allowed)
    if teacher.continuous or teacher.kind == "ranks" or decisions.shape[1] > 1:
        return states, decisions, np.empty((len(states), 0))
    scores = teacher.preferences if teacher.kind == "q" else teacher.giving("probability")
    return states, decisions, scores(states, allowed)


def _raised(chances: np.ndarray, usual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The action that is furthest above its usual probability, and how far. It is soon sampled."""
    lift = chances / (usual + 0.001)
    return lift.argmax(axis=1)[:, None], np.log(lift.max(axis=1)).clip(0.01)


def _fit(
    policy: Policy, states: Matrix, decisions: np.ndarray, depth: int, weights: Any = None
) -> SurrogateTree:
    states = policy.schema.in_sequence(states)
    ranked = _too_fine(states)
    learner = DecisionTreeRegressor if policy.continuous else DecisionTreeClassifier
    tree = learner(max_depth=depth, random_state=0)
    if policy.continuous:
        outputs = tree.fit(as_singles(states, ranked), decisions, weights).tree_.value[:, :, 0]
        actions = [", ".join(map(short, row)) for row in outputs]
    else:
        # Each combination of the parts of an action is one class.
        sizes = [part.stop - part.start for part in policy.parts]
        tree.fit(
            as_singles(states, ranked), np.ravel_multi_index(tuple(decisions.T), sizes), weights
        )
        classes, shares = np.unravel_index(tree.classes_, sizes), tree.tree_.value[:, 0]
        outputs = np.hstack([shares @ np.eye(n)[c] for n, c in zip(sizes, classes, strict=True)])
        actions = [_name(policy, row) for row in policy.best(outputs)]
    gaps, kind = np.isnan(states).any(axis=0), "action" if policy.continuous else "probability"
    return SurrogateTree(tree, policy.schema, ranked, np.asarray(gaps), outputs, actions, kind)


def _judged(
    tree: SurrogateTree, policy: Policy, states: Matrix, decisions: Any, masks: Any, test: Booleans
) -> SurrogateTree:
    """The tree with its agreement on held-out states."""
    outputs, wanted = tree.outputs[tree.leaves(states[test])], decisions[test]
    if policy.continuous:
        explained = r2_score(wanted, outputs, multioutput="raw_values")
        by_part = pd.Series(explained, policy.names.values())
        return replace(tree, agreement=by_part.mean(), baseline=0.0, by_action=by_part)
    outputs = masked(outputs, None if masks is None else masks[test, policy.span])
    agrees = pd.Series((policy.best(outputs) == wanted).all(axis=1))
    kinds, of_state = np.unique(wanted, axis=0, return_inverse=True)
    by_action = agrees.groupby(of_state).mean().set_axis([_name(policy, row) for row in kinds])
    usual, counts = np.unique(decisions[~test], axis=0, return_counts=True)
    baseline = float((wanted == usual[counts.argmax()]).all(axis=1).mean())
    return replace(tree, agreement=float(agrees.mean()), baseline=baseline, by_action=by_action)


def _name(policy: Policy, decision: np.ndarray) -> Any:
    action = policy.action_of(decision)
    return policy.names[action] if len(decision) == 1 else str(action)


def _too_fine(states: Matrix) -> dict[int, Matrix]:
    """scikit-learn's trees see single precision, and no gap under 1e-7: epoch seconds all merge."""
    ordered = np.sort(states[:: -(-len(states) // ADDED)], axis=0)
    apart = (np.diff(ordered, axis=0) > 0).sum(axis=0)
    seen = (np.diff(ordered.astype(np.float32), axis=0) > 1e-7).sum(axis=0)
    distinct = {int(j): np.unique(states[:, j]) for j in np.flatnonzero(seen < 0.9 * apart)}
    return {column: values[~np.isnan(values)] for column, values in distinct.items()}


def _held_out(rows: int, episodes: Any, seed: int) -> np.ndarray:
    if episodes is not None and np.shape(episodes) != (rows,):
        raise ValueError(f"episodes must have one value for each of the {rows} states")
    keys = np.arange(rows) if episodes is None else np.asarray(episodes)
    codes, distinct = pd.factorize(keys, use_na_sentinel=False)
    if len(distinct) < 2:
        raise ValueError("states must hold at least 2 rows and 2 episodes, to hold some out")
    rank = seeded(seed).permutation(len(distinct))
    return np.asarray(rank[codes] < HELD_OUT * len(distinct))
