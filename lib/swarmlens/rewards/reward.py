"""A fitted reward, and what can be said of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.special import stdtrit

from swarmlens.arrays import Floats
from swarmlens.results import Result
from swarmlens.rewards.futures import log_likelihoods
from swarmlens.rewards.steps import FOLDS
from swarmlens.trajectories.log import Log, check_log

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ENDING = "an ending"
# Terms that are fitted so that they bias no weight, and of which nothing is claimed.
LIKING, STOPPING = _NUISANCES = ["a liking for certain actions", "where trajectories stop"]
MIN_SHARE = 0.2
_CONTROLS = ["frequencies", "on offer"]
_NO_REWARD = "No reward in these features explains the play."
_WORDS = {"seeks": "seeks", "avoids": "avoids", "ignores": "ignores", "unsure": "may care about"}


@dataclass(frozen=True, eq=False, repr=False)
class Reward(Result):
    """A weight for each feature, in units of the agent's own randomness, and how well they fit."""

    _terms: pd.DataFrame
    _folds: pd.DataFrame  # by fold: its steps, their log-likelihoods, and the refit's strength
    _information: Floats
    left_out: list[str]  # default features that add nothing to the others
    _policy: tuple[Any, Any, Any, Floats]

    @property
    def weights(self) -> pd.Series:
        """The reward for one unit of each feature, on one step."""
        return self._terms["weight"].drop([ENDING, *_NUISANCES], errors="ignore")

    @property
    def stderr(self) -> pd.Series:
        """Each weight's standard error, over episodes."""
        return self._terms["stderr"].drop([ENDING, *_NUISANCES], errors="ignore")

    @property
    def likelihood(self) -> pd.Series:
        """The mean log-likelihood of a held-out action: by the reward, and by three others."""
        return self._folds[["reward", *_CONTROLS, "copy"]].sum() / self._folds["steps"].sum()

    @property
    def share(self) -> float:
        """The reward's gain over the frequencies, if clear, as a share of what a copy gains."""
        gains = self._folds[_CONTROLS].rsub(self._folds["reward"], axis=0)
        reward, copy = self.likelihood[["reward", "copy"]] - self.likelihood[_CONTROLS].max()
        clear = (gains.mean() > stdtrit(FOLDS - 1, 0.99) * gains.sem()).all()
        # If actions change nothing, mere noise in their effects can still mimic the policy. But
        # the weights that it needs then swing from fold to fold.
        strength = self._folds["strength"]
        steady = strength.mean() > stdtrit(FOLDS - 1, 0.999) * (FOLDS - 1) * strength.sem()
        return float(reward / max(reward, copy)) if clear and steady else 0.0

    @property
    def explained(self) -> bool:
        """Whether the reward clearly beats the frequencies, and by a fair share."""
        return self.share >= MIN_SHARE

    @property
    def tangled(self) -> list[list[str]]:
        """The sets of features that the play cannot tell apart."""
        covariance, names = np.linalg.inv(self._information), self._terms.index
        variance, unsure = np.diag(covariance), self._verdicts() == "unsure"
        loose = (variance * np.diag(self._information) > 10) & (unsure | names.isin(_NUISANCES))
        links = np.outer(loose, loose) & (covariance**2 > np.outer(variance, variance) / 10)
        sets = names.groupby(connected_components(links)[1]).values()
        return [list(found.unique()) for found in sets if found.nunique() > 1]

    def _verdicts(self) -> np.ndarray:
        """A weight counts if it is clearly not 0, and is ignored if clearly small beside those."""
        weight, error = self._terms["weight"], self._terms["stderr"]
        clear = weight.abs() > stdtrit(FOLDS - 1, 1 - 0.025 / (len(self.weights) or 1)) * error
        # Small both for the feature's spread, and for the sway that the actions have over it.
        units = np.array([np.ones(len(weight)), np.diag(self._information) ** 0.5])
        units *= self._terms["spread"].to_numpy()
        findings = weight.abs() * (clear & ~weight.index.isin(_NUISANCES))
        largest = (units * findings.to_numpy()).max(1, initial=0)
        small = (units * (weight.abs() + 2 * error).to_numpy() < largest[:, None] / 4).all(0)
        cases = [clear & (weight > 0), clear, small]
        return np.select(cases, ["seeks", "avoids", "ignores"], "unsure")

    def table(self) -> pd.DataFrame:
        """Each weight with its 95% interval and a verdict, the clearest first."""
        weight, stderr = self._terms["weight"], self._terms["stderr"]
        tangled = weight.index.isin([name for names in self.tangled for name in names])
        verdict = np.where(tangled, "tangled", self._verdicts()) if self.explained else "no finding"
        margin = stdtrit(FOLDS - 1, 0.975) * stderr
        columns = {"stderr": stderr, "low": weight - margin, "high": weight + margin}
        table = weight.to_frame().assign(**columns, verdict=verdict)
        return table.iloc[np.argsort(-(weight / stderr).abs())].drop(_NUISANCES, errors="ignore")

    @property
    def sentence(self) -> str:
        """What the agent seeks, avoids and ignores, then how well that predicts its play."""
        names = (table := self.table()).index.groupby(table["verdict"])
        said = [f"{words} {_and(names[key])}" for key, words in _WORDS.items() if key in names]
        lines = [f"The agent {'; '.join(said)}."] if said else []
        lines += [f"The play cannot tell apart {_and(found)}." for found in self.tangled]
        if self.left_out:
            lines += [f"Left out, as adding little or too like those: {_and(self.left_out)}."]
        verdict = " ".join(lines) if self.explained else _NO_REWARD
        reward, frequencies, on_offer, copy = self.likelihood
        local = f" ({on_offer:.3f} among those on offer)" * (on_offer > frequencies + 0.01)
        return (
            f"{verdict}\n"
            f"A held-out action has log-likelihood {reward:.3f} by the reward, {frequencies:.3f} "
            f"by the actions' frequencies{local} and {copy:.3f} by a copy of the policy."
        )

    def score(self, log: Log) -> float:
        """The mean log-likelihood of the actions in another log of the same game."""
        check_log(log)
        choices, encode, model, weights = self._policy
        states, actions, allowed = choices.read(log)
        if not len(known := np.flatnonzero(actions >= 0)):
            raise ValueError("The log has none of the first log's actions: give the same game.")
        total = 0.0
        for rows in np.array_split(known, len(known) // 100_000 + 1):
            policy = model.logits(encode(states.iloc[rows]), weights)[0]
            total += log_likelihoods(policy, actions[rows], allowed[rows]).sum()
        return float(total / len(known))

    def plot(self, *, ax: Axes | None = None) -> Figure:
        """Each weight and its 95% interval, for one standard deviation of its feature."""
        from swarmlens.plots.reward import plot_weights

        table = self.table().drop(ENDING, errors="ignore")
        return plot_weights(table, self._terms["spread"].loc[table.index], ax)


def _and(names: Any) -> str:
    *most, last = map(str, names if len(names) <= 10 else [*names[:8], f"{len(names) - 8} more"])
    return f"{', '.join(most)} and {last}" if most else last
