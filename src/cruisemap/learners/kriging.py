"""A Gaussian process on station means, with a bounded cost."""

import warnings
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.linalg import cho_solve
from scipy.optimize import minimize
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor

from cruisemap.arrays import group_means
from cruisemap.learners.covariance import MaternSum

MOST_TO_TUNE = 300
MOST_POINTS = 800
PRIOR_SD = 1.5  # of the log of each hyperparameter. A hundred stations alone fit them too closely
ALIKE_SD = 0.2  # of the logs of length scales that are held alike
NEGLIGIBLE = 0.005  # the share by which the variance of a prediction may be overstated, on average
OUT_OF_REACH = 1e-7  # as a share of the greatest covariance
PAIRS_PER_CHUNK = 40_000  # few enough to stay in the processor's cache

warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn.gaussian_process")


def _most_probable(
    objective: Callable[..., Any], start: np.ndarray, bounds: np.ndarray, alike: int = 0
) -> tuple[np.ndarray, float]:
    def penalised(theta: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(theta)
        shift = (theta - start) / PRIOR_SD
        lengths, uneven = theta[1 : 1 + alike], np.zeros(len(theta))
        uneven[1 : 1 + alike] = (lengths - lengths.sum() / max(alike, 1)) / ALIKE_SD
        return value + (shift @ shift + uneven @ uneven) / 2, gradient + shift / PRIOR_SD + uneven / ALIKE_SD

    found = minimize(penalised, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6})
    # Rounded, so that the last digits of a linear algebra library do not reach the map.
    return found.x.round(3), found.fun


def _by_station(Y: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, float, np.ndarray, np.ndarray]:
    """The centre and spread of the stations' means, those means in these terms, and the variance of each."""
    means = group_means(Y, groups)
    centre, spread = means.mean(axis=0), np.sqrt(means.var(axis=0).mean()) or 1.0
    within = ((Y - means[groups]) ** 2).mean(axis=1).sum() / max(len(Y) - len(means), 1) / spread**2
    return centre, spread, (means - centre) / spread, within / np.bincount(groups) + 1e-6


class Kriging:
    """Matérn 3/2, with a length scale for each column of `X`, which should have a spread near 1.

    With `layers_from`, a second term sees only the columns from there on: an effect of depth that holds everywhere.
    The first `alike` columns have nearly the same length scale.
    The columns of `Y` share one kernel, which is fitted to them or else to those of `guide`.
    Above `MOST_POINTS` stations, neighbouring ones are pooled.
    `held_out` predicts each row without its station.
    """

    def __init__(
        self, X: np.ndarray, Y: np.ndarray, groups: np.ndarray, seed: int, layers_from: int = 0,
        guide: np.ndarray | None = None, alike: int = 0,
    ) -> None:  # fmt: skip
        groups = np.unique(groups, return_inverse=True)[1]
        points = group_means(X, groups)
        self.mean, self.spread, targets, noise = _by_station(Y, groups)
        guide, noise = (targets, noise) if guide is None else _by_station(guide, groups)[2:]

        start = MaternSum.starting((0, layers_from) if 0 < layers_from < X.shape[1] else (0,), X.shape[1])
        some = np.random.default_rng(seed).permutation(len(points))[:MOST_TO_TUNE]
        tuner = GaussianProcessRegressor(start, alpha=noise[some], optimizer=partial(_most_probable, alike=alike))
        kernel = tuner.fit(points[some], guide[some]).kernel_
        noise += kernel.noise
        if len(points) > MOST_POINTS:
            kmeans = KMeans(MOST_POINTS, init="random", n_init=1, max_iter=10, random_state=seed)
            scaled = np.hstack([np.sqrt(variance) * part for variance, part in kernel.terms(points)])
            pools = np.unique(kmeans.fit_predict(scaled), return_inverse=True)[1]
            noise = group_means(noise[:, None], pools)[:, 0] / np.bincount(pools)
            points, targets, groups = group_means(points, pools), group_means(targets, pools), pools[groups]
        self.process = GaussianProcessRegressor(kernel.without_noise(), alpha=noise, optimizer=None)
        self.process.fit(points, targets)
        self.precision = cho_solve((self.process.L_, True), np.eye(len(points)))
        left_out = targets - self.precision @ targets / np.diag(self.precision)[:, None]
        self.held_out = self.mean + self.spread * left_out[groups]

    def _covariances(self, X: np.ndarray) -> Iterator[np.ndarray]:
        """With the stations, for a few rows at a time."""
        stations = self.process.X_train_
        step = max(PAIRS_PER_CHUNK // len(stations), 128)
        return (self.process.kernel_(X[at : at + step], stations) for at in range(0, len(X), step))

    def _surface(self, near: np.ndarray) -> np.ndarray:
        return self.mean + self.spread * (near @ self.process.alpha_)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.concatenate([self._surface(near) for near in self._covariances(X)])

    @cached_property
    def _whitening(self) -> np.ndarray:
        """A root of the precision, less the patterns too faint to matter, so that a cell costs far under stations²."""
        scales = self.process.alpha**-0.5
        strengths, patterns = np.linalg.eigh(self.process.kernel_(self.process.X_train_) * scales * scales[:, None])
        left = strengths / (1 + strengths)
        kept = np.cumsum(strengths * left) > NEGLIGIBLE * left.sum()
        return scales[:, None] * patterns[:, kept] / np.sqrt(1 + strengths[kept])

    def predict_with_error(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The standard error is the underlying surface's, with that of its overall mean, as in ordinary kriging."""
        ones, means, explained = self.precision.sum(axis=0), [], []
        for near in self._covariances(X):
            means.append(self._surface(near))
            # Many patterns mean a short range, and then few stations reach these neighbouring cells.
            reach = near.max(axis=0) > OUT_OF_REACH * near.max()
            whitened = near[:, reach] @ self._whitening[reach]
            explained.append((whitened**2).sum(axis=1) - (1 - near @ ones) ** 2 / ones.sum())
        variances = np.maximum(self.process.kernel_.diag(X) - np.concatenate(explained), 0)
        return np.concatenate(means), self.spread * np.sqrt(variances)
