"""From trained maps to labelled samples (steps 9 to 14)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from cruisemap.arrays import evenly
from cruisemap.community import clustering, numbering
from cruisemap.community.cluster_count import DISTINCT_BELOW, MOST_SUGGESTED, valleys, weigh_counts
from cruisemap.community.distances import distances_among, fill_gaps
from cruisemap.community.ensemble import MapEnsemble, Preparation
from cruisemap.community.som import SelfOrganizingMap
from cruisemap.errors import CruisemapError

MOST_COMPARED = 1000  # samples whose distances to each other are held
MOST_CLUSTERED = 5000


@dataclass
class Associations:
    labels: pd.Series  # by sample
    stability: pd.Series
    evidence: pd.DataFrame
    valleys: pd.Series  # by association
    tree: np.ndarray  # of the best map's codebook
    unit_labels: np.ndarray
    som: SelfOrganizingMap
    preparation: Preparation

    @property
    def is_gradient(self) -> bool:
        return bool((self.valleys >= DISTINCT_BELOW).mean() > 0.5)

    def place(self, tables: list[pd.DataFrame]) -> pd.Series:
        """The association of each new sample's best-matching unit. An empty sample has none."""
        X = self.preparation(tables)
        labels = self.unit_labels[self.som.predict(X)] if len(X) else np.empty(0, int)
        return pd.Series(labels, tables[0].index)[~self.preparation.is_empty(X)]


def compared_samples(maps: MapEnsemble) -> tuple[np.ndarray, np.ndarray]:
    """A bounded, even choice of samples, and the distances among them."""
    rows = evenly(len(maps.X), MOST_COMPARED)
    return rows, distances_among(fill_gaps(maps.X)[rows], maps.som.layers_)


def find_associations(
    maps: MapEnsemble,
    clusters: int | str = "auto",
    linkage: str = "ward.D2",
    *,
    on_samples: bool = False,
    order: pd.Series | None = None,
    baseline: pd.Series | None = None,
    visits: pd.DataFrame | None = None,
    seed: int = 0,
) -> Associations:
    """`order` is the variable that numbers the associations, unless `baseline` labels lend theirs.

    Samples with the same row of `visits`, which has their station and any cruise or date, are replicates.
    """
    visits = pd.DataFrame({"station": maps.samples}) if visits is None else visits.loc[maps.samples]
    n, occupied = len(maps.X), min(len(np.unique(winners)) for winners in maps.winners)
    if isinstance(clusters, int) and clusters > occupied:
        raise CruisemapError(f"the samples fill {occupied} units, too few for {clusters} clusters. Lower `clusters`.")
    suggested = list(range(2, max(min(MOST_SUGGESTED, occupied, len(visits.drop_duplicates()) // 4), 2) + 1))
    counts = sorted({*suggested, *([clusters] if isinstance(clusters, int) else [])})
    trees = [clustering.hierarchy(distances, linkage) for distances in maps.unit_distances]
    runs = list(zip(trees, maps.winners, strict=True))
    if on_samples:
        if n > MOST_CLUSTERED:
            raise CruisemapError(f"`cluster_on: samples` is limited to {MOST_CLUSTERED:,} samples. Use `codebook`.")
        among = squareform(distances_among(fill_gaps(maps.X), maps.som.layers_), checks=False)
        runs = [(clustering.hierarchy(among, linkage), np.arange(n))]
    cuts = [(clustering.cut(tree, leaves, counts), leaves) for tree, leaves in runs]
    partitions = {k: np.array([by_count[k][leaves] for by_count, leaves in cuts], np.int16) for k in counts}

    rows, distances = compared_samples(maps)
    evidence = weigh_counts({k: partition[:, rows] for k, partition in partitions.items()}, distances)
    count = int(evidence["clusters"][evidence["suggested"].idxmax()]) if clusters == "auto" else int(clusters)
    evidence["chosen"] = evidence["clusters"] == count
    found = pd.Series(clustering.consensus(partitions[count], count, seed), maps.samples)
    values = np.full(n, np.nan) if order is None else order.reindex(maps.samples).to_numpy(float)
    labels = found.map(numbering.number_by_mean(found.to_numpy(), values))
    if baseline is not None:
        labels = labels.map(numbering.carry_numbers(labels, baseline))
    stability = clustering.sample_stability(partitions[count], labels.to_numpy()) if len(runs) > 1 else np.nan
    return Associations(
        labels,
        pd.Series(stability, maps.samples, float),
        evidence,
        valleys(distances, labels.to_numpy()[rows], visits.iloc[rows]),
        trees[maps.best],
        _label_units(maps, labels.to_numpy()),
        maps.som,
        maps.preparation,
    )


def _label_units(maps: MapEnsemble, labels: np.ndarray) -> np.ndarray:
    """The commonest label among a unit's samples. An empty unit follows the most similar unit that has some."""
    commonest = pd.crosstab(maps.winners[maps.best], labels).idxmax(axis=1)
    return commonest.to_numpy()[squareform(maps.unit_distances[maps.best])[:, commonest.index].argmin(axis=1)]
