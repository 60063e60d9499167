"""Explain a model's decisions: the one entry point to every local method."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from swarmlens.arrays import Booleans, Floats, Matrix
from swarmlens.checks import check_whole, listed, seeded
from swarmlens.explain.boards import Board, cells, grids
from swarmlens.explain.episode import Episode, stakes
from swarmlens.explain.explanation import Explanation, position
from swarmlens.explain.lime import lime
from swarmlens.explain.many import Explanations
from swarmlens.explain.samplers import BackgroundStats
from swarmlens.explain.shapley import FEW, Background, Estimator, estimator
from swarmlens.policy import Forward, as_policy
from swarmlens.policy.groups import GroupSpec, grouped
from swarmlens.policy.schema import tabulate
from swarmlens.progress import progress
from swarmlens.trajectories.log import UNKNOWN, Log, check_log, first_step

METHODS = ("shapley", "lime", "gan-lime")
LIME_SETTINGS = ("sampler", "kernel_width", "distance", "encode")
KEPT_ROWS, KEPT_VALUES = 4096, 2**25  # a larger background is represented by some of its rows
KEPT_FOR_FEW = 32_768  # errors are so small with few features that the luck of that draw would show
MAX_FEATURES = 5000  # features, or groups of them, that can each get a weight
MAX_VALUES = 500_000_000  # samples x features


class Explainer:
    """Says why a model chose an action, by comparing a state with typical ones.

    Args:
        model: A callable, a torch module, a scikit-learn estimator, a Q-table, or a
            Stable-Baselines3 model or its path.
        background: Typical states: an array, a DataFrame, a dict of arrays or a log.
        method: "shapley", or the paper's "lime" or "gan-lime".
        output: What is explained: "probability", "choice", "q", "value" or "action". The default
            is what the agent plays by.
        groups: {name: columns} for columns that change, and are scored, together. The default is
            a board's cells or an image's patches.
        action_names: A name for each action, for printing and for `action` and `versus`.
        dimension: Which part of a continuous or multi-part action to explain.
        mask: A function from a batch of states to the actions that are allowed in each.
        samples: Roughly how many rows the model is asked about for each state.
        lime_options: LIME's `sampler`, `kernel_width`, `distance` and `encode`.
    """

    def __init__(
        self,
        model: Any,
        background: Any,
        *,
        method: str = "shapley",
        output: str | None = None,
        groups: GroupSpec | None = None,
        action_names: Sequence[str] | None = None,
        dimension: int | None = None,
        mask: Forward | None = None,
        samples: int | None = None,
        **lime_options: Any,
    ) -> None:
        self.schema, rows = tabulate(background, "background")
        self.method, self.samples, self._lime_options = method, samples, lime_options
        boards = grids(self.schema) if groups is None else {}
        self._grid = max(boards.values(), key=np.size, default=None)
        if boards and method == "shapley":
            found = (cell for board in boards.items() for cell in cells(*board).items())
            groups = {name: list(self.schema.names[columns]) for name, columns in found}
        self.groups = grouped(self.schema.names, groups)
        self._check_settings()
        few = method == "shapley" and len(self.groups.names) <= FEW
        count = min(len(rows), KEPT_FOR_FEW if few else KEPT_ROWS, KEPT_VALUES // rows.shape[1])
        self.background = rows[np.sort(seeded(0).choice(len(rows), count, replace=False))]
        settings: dict[str, Any] = {"output": output, "dimension": dimension, "mask": mask}
        self.policy = as_policy(model, self.schema, rows, action_names=action_names, **settings)
        self.names, self.actions = self.policy.names, list(self.policy.actions)
        self._dimension, self._members = dimension, self.groups.members
        self._prepared = lru_cache(maxsize=8)(self._prepare)
        self.baseline = self._prepared(None)[0]

    def explain(
        self, state: Any, *, action: Any = None, versus: Any = None, seed: int = 0
    ) -> Explanation:
        """Explain `action` (by default the one that the model prefers), or why not `versus`."""
        rows = self.schema.encode(state)
        if len(rows) != 1:
            raise ValueError(f"state holds {len(rows)} states; use explain_many for several")
        return self._explain(rows[0], self.policy.masks(state), action, versus, seed)

    def explain_many(
        self, states: Any, *, action: Any = None, versus: Any = None, seed: int = 0
    ) -> Explanations:
        """What `explain` gives for each state. `action` is one for all, or a list with one each."""
        rows, masks = self.schema.encode(states), self.policy.masks(states)
        one = isinstance(action, tuple) and action in self.actions  # a (part, value)
        several = pd.api.types.is_list_like(action) and not one
        actions = list(action) if several else [action] * len(rows)
        if len(actions) != len(rows):
            raise ValueError(f"action lists {len(actions)} actions; give one for each state")
        return Explanations(
            self._explain(rows[i], None if masks is None else masks[[i]], actions[i], versus, seed)
            for i in progress(range(len(rows)), "explaining")
        )

    def explain_episode(self, log: Log, number: int = 0, *, seed: int = 0) -> Episode:
        """Explain every action taken in a log's trajectory, given by its row in `log.labels`."""
        check_log(log)
        check_whole("number", number, 0, len(log) - 1)
        log = log.select([number])
        played = {t: a for t, a in enumerate(log.played) if a is not None and str(a) != UNKNOWN}
        if not played:
            raise ValueError(f"trajectory {number} has no action; use explain_many for its states")
        states, taken = log.states.iloc[list(played)], list(played.values())
        if np.ndim(taken[0]):  # of an action in several parts, one is explained
            values = [each.flat[self._dimension or 0].item() for each in taken]
            taken = values if len(self.policy.parts) == 1 else [(0, value) for value in values]
        whys = self.explain_many(
            states, action=None if self.policy.continuous else taken, seed=seed
        )
        found = stakes(self.policy, self.schema.encode(states), self.policy.masks(states))
        return Episode(whys, log, found.set_axis(pd.Index(played, name="step") + first_step(log)))

    def score(self, state: Any, action: Any = None) -> Callable[[Matrix], Floats]:
        """The output that `explain` accounts for, as a function of encoded variants of a state."""
        row, allowed = self.schema.encode(state)[0], self.policy.masks(state)
        place = self._place(action, row, allowed, self.policy(row[None], allowed)[0])
        return lambda rows: self.policy(rows, allowed)[:, place]

    @cached_property
    def reference(self) -> BackgroundStats:
        """The background with its statistics, as LIME's samplers take it."""
        return BackgroundStats(self.background.astype(float))

    def _prepare(self, mask: bytes | None) -> tuple[Floats, Estimator | None]:
        """The mean outputs and the estimator, where every blend allows what the state did."""
        f = partial(self.policy, allowed=None if mask is None else np.frombuffer(mask, bool))
        if self.method != "shapley":
            return f(self.background).mean(axis=0), None
        background = Background(f, self.background, self.groups.of_column)
        return background.mean, estimator(background, self.samples)

    def _explain(
        self, row: Matrix, allowed: Booleans | None, action: Any, versus: Any, seed: int
    ) -> Explanation:
        outputs, rng = self.policy(row[None], allowed)[0], seeded(seed)
        contrast = self._contrast(self._place(action, row, allowed, outputs), versus)
        usual, estimate = self._prepared(None if allowed is None else allowed.tobytes())
        if estimate is None:
            details, stderr = self._lime(row, allowed, contrast, rng)
            every, weights = None, details.weights
        else:
            found, details = estimate(row, rng), None
            every, weights = found.weights, found.weights @ contrast
            stderr = np.sqrt(found.variance(contrast))
        grid = self._grid
        return Explanation(
            weights=pd.Series(weights, self.groups.names, name="weight", copy=False),
            stderr=pd.Series(stderr, self.groups.names, name="stderr", copy=False),
            values=self._values(row),
            action=self.actions[contrast.argmax()],
            output=float(outputs @ contrast),
            method=self.method,
            versus=None if versus is None else self.actions[contrast.argmin()],
            baseline=float(usual @ contrast),
            quantity=self.policy.output,
            names=self.names,
            all_weights=every,
            board=None if grid is None else Board(row[grid], self.groups.of_column[grid]),
            details=details,
        )

    def _place(self, action: Any, row: Matrix, allowed: Booleans | None, outputs: Floats) -> int:
        """The output to explain: by default, the best choice in the first part of the action."""
        if action is not None:
            return position(self.names, action, "action")
        # A barred action's Q-value may lead.
        if self.policy.output == "q" or (len(self.policy.parts) > 1 and not self.policy.continuous):
            return int(self.policy.decide(row[None], allowed)[0, 0])
        return 0 if self.policy.continuous else int(outputs.argmax())

    def _contrast(self, place: int, versus: Any) -> Floats:
        """The vector that turns a row of the model's outputs into the score being explained."""
        vector = np.zeros(len(self.actions))
        vector[place] += 1
        if versus is not None:
            vector[position(self.names, versus, "versus")] -= 1
        if not vector.any():
            raise ValueError(f"versus is {versus!r}, the action being explained; name another")
        return vector

    def _lime(
        self, row: Matrix, allowed: Booleans | None, contrast: Floats, rng: np.random.Generator
    ) -> tuple[Any, Floats]:
        """LIME's fit, and the errors that can be claimed for it."""
        options: dict[str, Any] = dict(self._lime_options)
        if self.samples is not None:
            options["samples"] = self.samples
        if self.method == "gan-lime" and "sampler" not in options:
            from swarmlens.explain.gan import GanSampler

            options["sampler"] = GanSampler()

        def score(neighbours: Matrix) -> Floats:
            return self.policy(neighbours, allowed) @ contrast

        fit = lime(score, row.astype(float), self.reference, rng, **options)
        # The fit's errors leave out the luck of training a GAN, which is by far the larger part.
        trained = self.method == "gan-lime" or hasattr(options.get("sampler"), "train")
        return fit, fit.stderr * (np.nan if trained else 1)

    def _values(self, row: Matrix) -> pd.Series:
        values = self.schema.values(row)
        if len(self.groups.names) < len(values):
            parts = [
                tuple(values[m].tolist()) if len(m) > 1 else values[m[0]] for m in self._members
            ]
            return pd.Series(parts, self.groups.names, dtype=object, name="value")
        return pd.Series(values, self.groups.names, name="value", copy=False)

    def _check_settings(self) -> None:
        features, columns = len(self.groups.names), len(self.schema.names)
        if self.method not in METHODS:
            raise ValueError(f"method must be one of {listed(METHODS)}, not {self.method!r}")
        if features > MAX_FEATURES:
            raise ValueError(f"{features:,} features is over {MAX_FEATURES:,}; pass groups=")
        settings = () if self.method == "shapley" else LIME_SETTINGS
        if unknown := [name for name in self._lime_options if name not in settings]:
            raise ValueError(f"method {self.method!r} has no setting {listed(unknown)}; remove it")
        if self.method != "shapley" and (features < columns or self.schema.coded.any()):
            raise ValueError(
                "LIME adds noise to each column, so it takes neither groups nor text columns; "
                "use the default method"
            )
        if self.method == "shapley" and self.samples is not None:
            check_whole("samples", self.samples, 200, MAX_VALUES // max(features, 100))
