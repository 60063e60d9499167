"""One episode, explained: the reasons for each action taken, and the moments that mattered."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from swarmlens.arrays import Booleans, Matrix
from swarmlens.checks import check_whole, listed
from swarmlens.explain.explanation import Explanation
from swarmlens.explain.many import Explanations
from swarmlens.policy import Policy
from swarmlens.results import short
from swarmlens.trajectories.log import Log

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from swarmlens.plots.replay import Replay

# The measures of how much is at stake in a step, the most telling first.
STAKES = {
    "fall": "the fall in value",
    "gap": "the gap between the two best actions",
    "change": "the change in the output",
}
FRAMES, BARS = 120, 5  # in a replay


def stakes(policy: Policy, rows: Matrix, allowed: Booleans | None) -> pd.DataFrame:
    """For each state of an episode, its value and those of the `STAKES` that the model can give."""
    found, critic = {}, policy.critic and policy.giving("value")(rows, allowed)
    # The model is asked once. All else is read from its scores, which stand in for the states.
    scores, allowed = policy.raw(rows, allowed), policy.mask(rows) if policy.mask else allowed
    policy = replace(policy, scores=lambda given, _: given, critic=None, mask=None)
    if critic is not None or "value" in policy.outputs:
        value = policy.giving("value")(scores, allowed) if critic is None else critic
        found["value"], found["fall"] = value[:, 0], -np.diff(value[:, 0], append=np.nan)
    if policy.kind in ("logits", "probability", "q"):
        ranked = np.sort(policy.preferences(scores, allowed)[:, policy.parts[0]])
        gap = ranked[:, -1] - ranked[:, -2]
        found["gap"] = np.where(np.isfinite(gap), gap, np.nan)  # a forced move is no decision
    outputs = value if policy.output == "value" else policy(scores, allowed)
    found["change"] = np.linalg.norm(np.diff(outputs, axis=0, prepend=outputs[:1]), axis=1)
    return pd.DataFrame(found)


class Episode(Explanations):
    """An explanation for each action taken in one trajectory. Its tables are indexed by step.

    Attributes:
        log: That trajectory alone.
        stakes: For each step, the state's `value`, its `fall` by the next step, the `gap` between
            the two best actions' logits or Q-values, and the `change` in the output since the last
            step, as far as the model gives them.
    """

    _which = "the action taken"

    def __init__(self, whys: Iterable[Explanation], log: Log, stakes: pd.DataFrame) -> None:
        super().__init__(whys)
        self.log, self.stakes = log, stakes

    @property
    def sentence(self) -> str:
        """What the agent relied on, and its most critical moment."""
        by, start = self._measure(None), super().sentence.replace(" states,", " steps,", 1)
        moments = [
            f" By {STAKES[by]} ({short(moment[by])}), the most critical is step {step}."
            for step, moment in self.critical(1).iterrows()
        ]
        return start + "".join(moments)

    def critical(self, count: int = 5, by: str | None = None) -> pd.DataFrame:
        """The steps with most at stake, each with its action and its largest weight.

        `by` is "fall", "gap" or "change". The default is the first that the model can give, but
        not "fall" if the value never falls by a twentieth of its range. Steps within a fiftieth of
        the episode of each other count as one moment.
        """
        check_whole("count", count, 1)
        by, places = self._measure(by), list[int]()
        for place in self.stakes[by].reset_index(drop=True).dropna().nlargest(len(self)).index:
            if len(places) < count and all(abs(place - p) > len(self) // 50 for p in places):
                places.append(place)
        table = self.stakes.iloc[places].filter(["value", by])
        if not self[0].continuous:
            table.insert(0, "action", self._actions().to_numpy()[places])
        reasons = [self._reasons(place, 1) for place in places]
        return table.assign(
            reason=[r.index[0] for r in reasons], weight=[r.item() for r in reasons]
        )

    def plot(self, top: int = 8, *, ax: Axes | None = None, **options: Any) -> Figure:
        """A timeline of the actions, the `top` features' weights and the stakes.

        On a given `ax` only the weights are drawn. With `feature` or `action`, see `Explanations`.
        """
        from swarmlens.plots.many import timeline

        if options:
            return super().plot(top, ax=ax, **options)
        by, steps = self._measure(None), self.stakes.index
        taken = self._actions().set_axis(steps)
        if self[0].continuous:
            taken = pd.Series([why.output for why in self], steps, name=self.subject)
        line = self.stakes["value"] if by == "fall" else self.stakes[by].rename(STAKES[by])
        label = f"size of contribution to {self.subject}"
        return timeline(taken, self.weights[self.top(top)], line, self.critical(3).index, label, ax)

    def replay(self, env: Any = None) -> Replay:
        """HTML with a slider: the episode as `env` draws it, beside the reasons for each action.

        `env` is the Gymnasium environment that was recorded, its id or a function that makes it;
        by default, the id that the log holds. A long episode is shown at 120 of its steps.
        """
        from swarmlens.plots.replay import film
        from swarmlens.trajectories.render import rendered

        steps, critical = self.stakes.index, self.critical().index
        even = np.linspace(0, len(self) - 1, FRAMES).round().astype(int)
        places = np.union1d(even, steps.get_indexer(critical))
        captions = [
            f"Step {steps[p]}{', a critical moment' * (steps[p] in critical)}. {self[p].headline}."
            for p in places
        ]
        bars = [self._reasons(place, BARS) for place in places]
        pictures = rendered(self.log, env, steps[places])
        title = f"Contribution to {self.subject}"
        return film(pictures, captions, bars, title="One episode", bars_title=title)

    def _frame(self, field: str) -> pd.DataFrame:
        return super()._frame(field).set_axis(self.stakes.index)

    def _reasons(self, place: int, count: int) -> pd.Series:
        """One step's largest weights, labelled with the features' values."""
        why = self[place]
        rows = why.weights.index.get_indexer(why.top(count))
        return pd.Series(why.weights.to_numpy()[rows], why.labels(rows))

    def _measure(self, by: str | None) -> str:
        known = [name for name in STAKES if name in self.stakes]
        if by not in (None, *known):
            raise ValueError(f"for this model, by must be one of {listed(known)}, not {by!r}")
        slight = (
            known[0] == "fall" and not self.stakes["fall"].max() > np.ptp(self.stakes["value"]) / 20
        )
        return by or known[int(slight)]
