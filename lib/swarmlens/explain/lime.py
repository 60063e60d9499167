"""LIME: explain one decision by a linear model fitted to the neighbours of its state."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from swarmlens.checks import check_whole
from swarmlens.explain.samplers import BackgroundStats, Gaussian, Sampler

RIDGE = 1.0  # the lime package's penalty
MAX_VALUES = 100_000_000  # samples x features held in memory


@dataclass(frozen=True, eq=False)
class LocalFit:
    """A linear stand-in for a model near one state, and the data that it was fitted to."""

    weights: np.ndarray
    stderr: np.ndarray
    intercept: float
    r2: float
    samples: np.ndarray
    scores: np.ndarray
    kernel: np.ndarray


def standard_offsets(
    samples: np.ndarray, state: np.ndarray, background: BackgroundStats
) -> np.ndarray:
    """How far each feature lies from the state's, in background standard deviations."""
    offsets = np.subtract(samples, state, out=np.empty(samples.shape, np.float32))
    fixed = (background.scale == 0) | ~np.isfinite(state)
    offsets /= np.where(fixed, 1, background.scale).astype(np.float32)
    offsets[:, fixed] = 0
    return offsets


def quartile_offsets(
    samples: np.ndarray, state: np.ndarray, background: BackgroundStats
) -> np.ndarray:
    """0 where a feature stays in the state's quartile, else -1: the lime package's default."""
    edges = background.quartiles
    low = np.where(edges < state, edges, -np.inf).max(axis=0)
    high = np.where(edges >= state, edges, np.inf).min(axis=0)
    return np.negative((samples <= low) | (samples > high), dtype=np.float32)


def euclidean(offsets: np.ndarray, samples: np.ndarray, state: np.ndarray) -> np.ndarray:
    """The root mean square offset of each sample."""
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", offsets, offsets) / len(state)))


def cosine(offsets: np.ndarray, samples: np.ndarray, state: np.ndarray) -> np.ndarray:
    """One minus the cosine of the angle between each sample and the state."""
    lengths = np.linalg.norm(samples, axis=1) * np.linalg.norm(state)
    return np.asarray(1 - samples @ state / np.where(lengths > 0, lengths, 1))


def lime(
    score: Callable[[np.ndarray], np.ndarray],
    state: np.ndarray,
    background: BackgroundStats,
    rng: np.random.Generator,
    sampler: Sampler | None = None,
    samples: int = 5000,
    kernel_width: float | None = None,
    distance: Callable[..., np.ndarray] = euclidean,
    encode: Callable[..., np.ndarray] = standard_offsets,
) -> LocalFit:
    """Sample neighbours, score them, weigh them by closeness and fit a line."""
    width = 0.75 * 2**0.5 if kernel_width is None else kernel_width  # the lime package's
    check_whole("samples", samples, len(state) + 2, MAX_VALUES // len(state))
    if not width > 0:
        raise ValueError(f"kernel_width must be a positive number, not {width!r}")
    neighbours = np.asarray((sampler or Gaussian())(state, background, samples, rng))
    if neighbours.shape != (shape := (samples, len(state))):
        raise ValueError(f"sampler must return an array of shape {shape}, not {neighbours.shape}")
    offsets = encode(neighbours, state, background)
    if not np.isfinite(offsets).all():
        column = np.isfinite(offsets).all(axis=0).argmin()
        raise ValueError(f"sampler must return finite values, but column {column} is not finite")
    kernel = closeness(distance(offsets, neighbours, state), width)
    scores = np.asarray(score(neighbours), dtype=float)
    return LocalFit(*weighted_ridge(offsets, scores, kernel), neighbours, scores, kernel)


def closeness(distances: np.ndarray, width: float) -> np.ndarray:
    """Equation 2 of Chen et al., scaled so that the nearest neighbour counts 1."""
    squared = distances.astype(float) ** 2
    kernel = np.exp(-(squared - squared.min()) / width**2)
    if kernel.sum() < 2:
        raise ValueError(f"at width {width:g} only one neighbour counts; widen kernel_width")
    return kernel


def weighted_ridge(
    offsets: np.ndarray, scores: np.ndarray, kernel: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float, float]:
    """Weights, standard errors, intercept and R squared of a kernel-weighted ridge regression."""
    share, root = kernel / kernel.sum(), np.sqrt(kernel)
    centre, level = share.astype(np.float32) @ offsets, share @ scores
    x = offsets - centre
    x *= root.astype(np.float32)[:, None]
    y = (scores - level) * root
    size = np.abs(y).max() or 1.0  # tiny scores would vanish when squared in single precision
    unit = (y / size).astype(np.float32)
    inverse = np.linalg.inv(x.T @ x + RIDGE * np.eye(x.shape[1]))
    weights = inverse @ (unit @ x)
    residuals = unit - x @ weights.astype(np.float32)
    # The sandwich estimate, which holds although the model is not linear.
    x *= residuals[:, None]
    stderr = np.sqrt(np.abs((inverse @ (x.T @ x) * inverse).sum(axis=1)))
    r2 = 1 - float(residuals @ residuals) / (float(unit @ unit) or 1.0)
    return size * weights, size * stderr, float(level - size * centre @ weights), r2
