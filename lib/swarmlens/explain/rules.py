"""A fitted surrogate tree: it prints as rules, and plays as a model."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from swarmlens.arrays import Matrix
from swarmlens.checks import listed
from swarmlens.policy.schema import Schema
from swarmlens.results import Result, apart, short, without_maths

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


@dataclass(frozen=True, eq=False, repr=False)
class SurrogateTree(Result):
    """Prints as rules. Called on states it gives the outputs of a model, so it can play."""

    estimator: DecisionTreeClassifier | DecisionTreeRegressor
    schema: Schema
    ranked: dict[int, Matrix]  # the values of each column that is too fine for single precision
    has_gaps: np.ndarray  # which columns had missing values
    outputs: np.ndarray  # for each node: the share of each action, or the continuous action
    actions: list[Any]  # for each node: its action, in words
    score_kind: str  # "probability", "action", or "ranks" if it is to play as it prints
    agreement: float = np.nan  # on held-out states; for a continuous action, R squared
    baseline: float = np.nan  # the agreement of always taking the commonest, or the mean, action
    by_action: pd.Series = field(default_factory=pd.Series)  # or for each continuous part
    returns: pd.DataFrame | None = None  # of the tree and of the model, from the same starts

    def __call__(self, states: Any) -> np.ndarray:
        return np.asarray(self.outputs[self.leaves(self.schema.encode(states))])

    def __getattr__(self, name: str) -> Any:
        """It declares its columns as scikit-learn's estimators do, so that they are matched."""
        if name == "n_features_in_":
            return len(self.schema.names)
        if name == "feature_names_in_" and self.schema.named:
            return self.schema.names
        raise AttributeError(name)

    def leaves(self, matrix: Matrix) -> np.ndarray:
        """The node in which each encoded state ends."""
        singles = as_singles(self.schema.in_sequence(matrix), self.ranked)
        return np.asarray(self.estimator.tree_.apply(singles))

    @property
    def sentence(self) -> str:
        """How well the tree imitates the model and, if it has played, how well it plays."""
        words = (
            f"Agrees with the model on {self.agreement:.1%} of held-out states "
            f"(the commonest action alone: {self.baseline:.1%})."
        )
        if self.score_kind == "action":
            words = f"Accounts for {self.agreement:.1%} of the variance in held-out states."
        if self.returns is not None:
            tree, model = map(short, self.returns.mean())
            words += f" Its return is {tree} in {len(self.returns)} episodes, the model's {model}."
        return words

    @cached_property
    def rules(self) -> str:
        """The tree as nested conditions."""
        return "\n".join(self._lines(0))

    def table(self) -> pd.DataFrame:
        """Each rule with its action, and its share of the states that the tree learned from."""
        counts = self.estimator.tree_.n_node_samples
        rows = [
            (" and ".join(conditions) or "always", self.actions[node], counts[node] / counts[0])
            for conditions, node in self._paths(0)
        ]
        table = pd.DataFrame(rows, columns=["rule", "action", "share"])
        return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)

    def plot(self, top: int = 10, *, ax: Axes | None = None) -> Figure:
        """Bars for the features whose splits gain most."""
        from swarmlens.plots.charts import bars

        gains = pd.Series(self.estimator.feature_importances_, self.schema.names).nlargest(top)
        return bars(gains.head(max(1, (gains > 0).sum())), "share of the splits' gain", ax=ax)

    def __repr__(self) -> str:
        return f"{self.sentence}\n{self.rules}"

    def _repr_html_(self) -> str:
        return without_maths(f"<p>{escape(self.sentence)}</p><pre>{escape(self.rules)}</pre>")

    def _sides(self, node: int) -> list[int]:
        """A node's two children; none if it is a leaf, or if every leaf below has one action."""
        tree = self.estimator.tree_
        sides = [tree.children_left[node], tree.children_right[node]]
        if sides[0] < 0 or (
            self.actions[sides[0]] == self.actions[sides[1]] and not any(map(self._sides, sides))
        ):
            return []
        return sides

    def _lines(self, node: int) -> list[str]:
        lines = []
        for side, head in zip(self._sides(node), ("if {}", "else"), strict=False):
            head, body = head.format(self._conditions(node)[0]), self._lines(side)
            nested = [f"{head}:", *(f"    {line}" for line in body)]
            lines += [f"{head} {body[0]}"] if len(body) == 1 else nested
        return lines or [f"-> {self.actions[node]}"]

    def _paths(self, node: int) -> list[tuple[list[str], int]]:
        if not (sides := self._sides(node)):
            return [([], node)]
        branches = zip(self._conditions(node), map(self._paths, sides), strict=True)
        return [
            ([first, *conditions], leaf) for first, paths in branches for conditions, leaf in paths
        ]

    def _conditions(self, node: int) -> tuple[str, str]:
        """A node's condition on the states that go left, and on those that go right."""
        tree = self.estimator.tree_
        column, limit = tree.feature[node], tree.threshold[node]
        name, values = self.schema.names[column], self.ranked.get(column)
        if np.isinf(limit):
            return f"{name} is not missing", f"{name} is missing"
        if values is not None:
            neighbours = values[int(limit) : int(limit) + 2]  # the threshold is between two ranks
            limit = neighbours.mean()
        shown = apart(limit) if values is None else apart(limit, *neighbours)
        if (sequence := self.schema.sequences.get(column)) is not None:
            shown = str(sequence[int(limit)]).removesuffix(" 00:00:00")
        left, right = f"{name} <= {shown}", f"{name} > {shown}"
        if self.schema.coded[column] and sequence is None:
            codes = np.zeros((int(limit) + 1, len(self.schema.names)))
            codes[:, column] = np.arange(len(codes))
            shown = listed(self.schema.frame(codes).iloc[:, column])
            left, right = f"{name} in ({shown})", f"{name} not in ({shown})"
        gaps = " or missing" if self.has_gaps[column] else ""
        return (left + gaps, right) if tree.missing_go_to_left[node] else (left, right + gaps)


def as_singles(states: Matrix, ranked: dict[int, Matrix]) -> np.ndarray:
    """The states as the estimator takes them, with ranks for the columns that are too fine."""
    singles = states.astype(np.float32)
    for column, values in ranked.items():
        singles[:, column] = np.interp(states[:, column], values, np.arange(len(values)))
    return singles
