"""Cluster each map's codebook, and find the consensus of the maps (steps 9, 10 and 14)."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cluster import KMeans
from sklearn.utils.extmath import randomized_svd

from cruisemap.arrays import evenly

DIMENSIONS = 25  # of the co-occurrence that k-means works on
MOST_FITTED = 3000


def hierarchy(distances: np.ndarray, method: str) -> np.ndarray:
    """R's hclust on condensed distances. SciPy squares them for the methods for which R does not."""
    distances = distances.astype(float)
    if method in ("ward.D", "median", "centroid"):
        tree = linkage(np.sqrt(distances), method.removesuffix(".D"))
        tree[:, 2] **= 2
        return tree
    return linkage(distances, {"ward.D2": "ward", "mcquitty": "weighted"}.get(method, method))


def cut(tree: np.ndarray, winners: np.ndarray, counts: list[int]) -> dict[int, np.ndarray]:
    """For each count, the cluster of every leaf. The cut goes deeper past clusters that hold no sample."""
    by_order, cuts, depth = tree.copy(), {}, 1
    by_order[:, 2] = np.arange(len(tree))  # ties and inversions would hide some counts
    for count in sorted(counts):
        depth = max(depth, count)
        while len(np.unique((leaves := fcluster(by_order, depth, "maxclust") - 1)[winners])) < count and depth <= len(
            tree
        ):
            depth += 1
        cuts[count] = leaves
    return cuts


def memberships(partitions: np.ndarray) -> np.ndarray:
    """Samples × the clusters of all runs. The product of two rows counts the runs that put them together."""
    codes = [np.unique(labels, return_inverse=True)[1] for labels in partitions]
    return np.hstack([np.eye(labels.max() + 1, dtype=np.float32)[labels] for labels in codes])


def consensus(partitions: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The groups whose samples fall together most often: k-means on the co-occurrence.

    It needs no samples × samples matrix, and is steadier between seeds than linkage on that matrix.
    """
    if len(partitions) == 1:
        return partitions[0]
    members = memberships(partitions).astype(float)
    members -= members.mean(axis=0)
    vectors, sizes, _ = randomized_svd(
        members, min(max(DIMENSIONS, 2 * count), *members.shape), n_iter=4, random_state=seed
    )
    points = vectors * sizes
    some = points[evenly(len(points), MOST_FITTED)]
    count = min(count, len(np.unique(some.round(6), axis=0)))
    return KMeans(count, n_init=50, random_state=seed).fit(some).predict(points)


def sample_stability(partitions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How often the maps put each sample with the others of its association."""
    members, codes = memberships(partitions), np.unique(labels, return_inverse=True)[1]
    together = (members @ (members.T @ memberships(codes[None])))[np.arange(len(codes)), codes] / len(partitions)
    others = np.bincount(codes)[codes] - 1
    return (together - 1) / np.where(others > 0, others, np.nan)


def mean_agreement(partitions: np.ndarray) -> float:
    """The adjusted Rand index between two runs, pooled over all pairs of runs."""
    members, (runs, n) = memberships(partitions), partitions.shape
    if runs == 1:
        return np.nan
    tables = (members.T @ members).astype(float)
    within = (np.diag(tables) * (np.diag(tables) - 1)).sum()
    both = ((tables * (tables - 1)).sum() - within) / (runs * (runs - 1))
    each = within / runs
    chance = each**2 / (n * (n - 1))
    return (both - chance) / (each - chance) if each > chance else np.nan
