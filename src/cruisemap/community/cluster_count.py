"""The evidence for a number of clusters (step 12)."""

import numpy as np
import pandas as pd

from cruisemap.arrays import group_means
from cruisemap.community.clustering import mean_agreement, memberships

MOST_SUGGESTED = 12
DISTINCT_BELOW = 0.5  # of `valley`
NEIGHBOURS = 0.75  # as a share of a group's size
FEWEST_STATIONS = 3
GROUPS = 5  # of runs, whose scores show how noisy a score is
TIED_WITHIN = 3  # standard errors


def _compactness(distances: np.ndarray, squares: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The within-cluster sum of squares and the mean silhouette. One product each, as a thousand are needed."""
    members = memberships(labels[None])
    own, sizes = members > 0, members.sum(axis=0)
    sums, size = distances @ members, members @ sizes
    inside, outside = sums[own] / np.maximum(size - 1, 1), np.where(own, np.inf, sums / sizes).min(axis=1)
    within = ((squares @ members)[own] / size).sum() / 2
    if len(sizes) == 1:
        return within, 0.0
    return within, np.where(size > 1, (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-12), 0).mean()


def _evidence(partitions: dict[int, np.ndarray], compactness: np.ndarray, runs: slice) -> pd.DataFrame:
    """`compactness` is counts × runs × 2."""
    within, silhouette = compactness[:, runs].mean(axis=1).T
    stability = [mean_agreement(partition[runs]) for partition in partitions.values()]
    columns = {"stability": stability, "silhouette": silhouette, "within_share": within}
    table = pd.DataFrame({"clusters": list(partitions)} | columns).round(5)
    # The chord's end is no elbow. So where few samples cut the counts short, the curve is carried on level.
    last = table["clusters"].iloc[-1]
    chord = np.interp(
        table["clusters"], [1, max(last, min(last + 2, MOST_SUGGESTED))], [1, table["within_share"].iloc[-1]]
    )
    table["elbow"] = chord - table["within_share"]
    signs = table[["stability", "silhouette", "elbow"]].clip(lower=0)
    return table.assign(score=(signs / signs.max()).mean(axis=1).fillna(0))


def weigh_counts(partitions: dict[int, np.ndarray], distances: np.ndarray) -> pd.DataFrame:
    """A row for each count. Its score adds up stability, silhouette and elbow, each as a share of its best.

    The `suggested` count is the smallest that the runs cannot tell from the best, or a near tie would go by the seed.
    """
    distances = distances.astype(np.float32)
    squares = distances**2
    compactness = np.array([[_compactness(distances, squares, run) for run in runs] for runs in partitions.values()])
    compactness = compactness / [squares.sum() / 2 / len(squares), 1]
    table, noise = _evidence(partitions, compactness, slice(None)), np.zeros(len(partitions))
    best = table["score"].argmax()
    if compactness.shape[1] >= 4 * GROUPS:
        scores = np.array([_evidence(partitions, compactness, slice(n, None, GROUPS))["score"] for n in range(GROUPS)])
        noise = (scores - scores[:, [best]]).std(axis=0, ddof=1) / np.sqrt(GROUPS)
    tied = table["score"] >= table["score"][best] - TIED_WITHIN * noise
    return table.assign(suggested=table.index == tied.argmax())


def valleys(distances: np.ndarray, labels: np.ndarray, visits: pd.DataFrame) -> pd.Series:
    """For each group, how many of its members' neighbours are in other groups.

    It is 0 with a gap all round, near 1 for each cut through an even gradient, and unknown for a single member.
    The members are stations, or replicates would be each other's neighbours. In a group of very few, they are visits.
    """
    stations, visit = visits["station"].factorize()[0], visits.groupby(list(visits)).ngroup().to_numpy()
    few = pd.Series(stations).groupby(labels).transform("nunique") < FEWEST_STATIONS
    pairs, members = np.unique(np.column_stack([labels, np.where(few, visit, stations)]), axis=0, return_inverse=True)
    labels, between = pairs[:, 0], group_means(group_means(distances, members).T, members)
    np.fill_diagonal(between, np.inf)
    nearest, found = labels[between.argsort(axis=1, kind="stable")], {}
    for label, size in zip(*np.unique(labels, return_counts=True), strict=True):
        strangers = nearest[labels == label, : int(NEIGHBOURS * size)] != label
        # On a line, one cut parts an eighth of NEIGHBOURS of a group's pairs of neighbours.
        found[label] = strangers.mean() / (NEIGHBOURS / 8) if size > 1 else np.nan
    return pd.Series(found, dtype=float)
