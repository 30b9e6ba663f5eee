"""The covariance of the Gaussian process, as a scikit-learn kernel."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.gaussian_process.kernels import Hyperparameter, Kernel, StationaryKernelMixin


class MaternSum(StationaryKernelMixin, Kernel):
    """A sum of Matérn 3/2 terms. Each sees the columns from one of `firsts` on, which scikit-learn's cannot.

    `sizes` holds each term's variance and then its length scales, and last the variance of the noise.
    """

    def __init__(self, firsts: tuple[int, ...], sizes: np.ndarray) -> None:
        self.firsts = firsts
        self.sizes = sizes

    @classmethod
    def starting(cls, firsts: tuple[int, ...], columns: int) -> "MaternSum":
        """For columns and a response that have a spread of 1."""
        terms = ([1 / len(firsts), *[2.0] * (columns - first)] for first in firsts)
        return cls(firsts, np.concatenate([*terms, [0.2]]))

    @property
    def hyperparameters(self) -> list[Hyperparameter]:
        return [Hyperparameter("sizes", "numeric", (1e-5, 1e5), len(self.sizes))]

    @property
    def noise(self) -> float:
        return self.sizes[-1]

    def without_noise(self) -> "MaternSum":
        return MaternSum(self.firsts, np.append(self.sizes[:-1], 1e-10))  # scikit-learn takes its log

    def terms(self, X: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
        """Each term's variance, and the points in units of its length scales."""
        at = 0
        for first in self.firsts:
            width = X.shape[1] - first
            yield self.sizes[at], X[:, first:] * (np.sqrt(3) / self.sizes[at + 1 : at + 1 + width])
            at += 1 + width

    def diag(self, X: np.ndarray) -> np.ndarray:
        return np.full(len(X), sum(variance for variance, _ in self.terms(X[:0])) + self.noise)

    def __call__(self, X: np.ndarray, Y: np.ndarray | None = None, eval_gradient: bool = False) -> Any:
        total, gradients = self.noise * np.eye(len(X)) if Y is None else np.zeros((len(X), len(Y))), []
        for (variance, points), (_, others) in zip(self.terms(X), self.terms(X if Y is None else Y), strict=True):
            covariance = cdist(points, others)
            decay = np.log(variance) - covariance
            np.exp(decay, out=decay)  # in place, as a large grid spends most of its time here
            covariance += 1
            covariance *= decay
            total += covariance
            if eval_gradient:
                gradients += [covariance, *(decay * (column[:, None] - column) ** 2 for column in points.T)]
        if not eval_gradient:
            return total
        return total, np.moveaxis(np.array([*gradients, self.noise * np.eye(len(X))]), 0, 2)
