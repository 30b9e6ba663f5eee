"""Distances between samples and units, in the metric that a map is trained with."""

import numpy as np

from cruisemap.community.som_kernels import Layers, SparseRows, all_dense_gaps, all_sparse_gaps


def is_sparse(X: np.ndarray, layers: Layers) -> bool:
    """Whether the kernels for species tables apply and pay."""
    return len(layers.weights) == 1 and bool((X >= 0).all() and np.count_nonzero(X) < 0.6 * X.size)


def distances_to(X: np.ndarray, vectors: np.ndarray, layers: Layers) -> np.ndarray:
    """Rows of `X`, which may have gaps, against rows of `vectors`, which may not."""
    gaps, codebook = np.empty((len(X), len(vectors))), np.array(vectors.T, np.float64, order="C")
    if is_sparse(X, layers) and (codebook >= 0).all():
        all_sparse_gaps(SparseRows.of(X), codebook, int(layers.distances[0]), gaps)
    else:
        all_dense_gaps(np.require(X, np.float64, ["C", "W"]), codebook, layers, gaps)
    return gaps


def distances_among(vectors: np.ndarray, layers: Layers) -> np.ndarray:
    gaps = distances_to(vectors, vectors, layers)
    np.fill_diagonal(gaps, 0)
    return (gaps + gaps.T) / 2


def fill_gaps(X: np.ndarray) -> np.ndarray:
    """Put each column's mean in its gaps."""
    gaps = np.isnan(X)
    return np.where(gaps, np.nansum(X, axis=0) / np.maximum((~gaps).sum(axis=0), 1), X) if gaps.any() else X
