"""The numbers behind the figures of a SOM and its associations (steps 6 to 8, 11 and 13)."""

from dataclasses import asdict

import numpy as np
import pandas as pd
from sklearn.manifold import smacof
from sklearn.utils.extmath import randomized_svd

from cruisemap.arrays import evenly
from cruisemap.community import quality
from cruisemap.community.associations import Associations, compared_samples
from cruisemap.community.ensemble import MapEnsemble
from cruisemap.community.indicators import indicator_values

MOST_ORDINATED = 300


def describe_associations(maps: MapEnsemble, found: Associations, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """`table` is the first layer as it was counted."""
    som, names, labels, winners = maps.som, maps.preparation.names, found.labels, maps.winners[maps.best]
    units = quality.describe_units(som, winners).assign(association=found.unit_labels)
    samples = pd.DataFrame(
        {
            "association": labels,
            "unit": winners + 1,
            "distance": som.transform(maps.X).min(axis=1),
            "outlier": quality.outliers(som, maps.X),
            "stability": found.stability,
        }
    )
    groups = samples.groupby("association")
    summary = pd.DataFrame({"samples": groups.size(), "stability": groups["stability"].mean(), "valley": found.valleys})
    dropped = table.drop(columns=maps.preparation.columns[0])
    tables = {
        "som_units": units,
        "som_samples": samples.rename_axis("sample").reset_index(),
        "som_progress": pd.DataFrame({"epoch": np.arange(len(som.progress_)) + 1, "mean_distance": som.progress_}),
        "som_codebook": pd.DataFrame(
            som.codebook_, pd.Index(units["unit"], name="(unit)"), _unique(names)
        ).reset_index(),
        "som_variables": quality.variable_directions(som, units, _unique(names)),
        "dendrogram": pd.DataFrame(found.tree, columns=["left", "right", "height", "units"]),
        "cluster_count": found.evidence,
        "associations": summary.rename_axis("association").reset_index(),
        "dropped_taxa": (dropped.sum() / (table.sum().sum() or 1))
        .rename_axis("taxon")
        .reset_index(name="share_of_total"),
        "ordination": ordinate(maps, labels),
    }
    if maps.preparation.is_species(table):
        tables["indicators"] = indicator_values(table.loc[labels.index, maps.preparation.columns[0]], labels.to_numpy())
    return tables


def _unique(names: pd.Index) -> pd.Index:
    """Two layers may share a name."""
    repeat = names.to_series().groupby(names).cumcount()
    return pd.Index([f"{name} ({n + 1})" if n else name for name, n in zip(names, repeat, strict=True)])


def principal_coordinates(distances: np.ndarray) -> np.ndarray:
    """The first two."""
    squares = distances**2
    centred = -(squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()) / 2
    vectors, sizes, _ = randomized_svd(centred, 2, random_state=0)
    return vectors * np.sqrt(sizes)


def ordinate(maps: MapEnsemble, labels: pd.Series) -> pd.DataFrame:
    """Non-metric multidimensional scaling in the map's own distance, from the principal coordinates."""
    rows, distances = compared_samples(maps)
    some = evenly(len(rows), MOST_ORDINATED)
    rows, distances = rows[some], distances[np.ix_(some, some)]
    start = principal_coordinates(distances)
    points, stress = smacof(
        distances, metric=False, init=start, n_init=1, max_iter=60, eps=1e-5, normalized_stress=True
    )
    columns = {"sample": labels.index[rows], "association": labels.to_numpy()[rows], "stress": round(stress, 4)}
    return pd.DataFrame(columns | {"axis_1": points[:, 0].round(5), "axis_2": points[:, 1].round(5)})


def summarise_associations(maps: MapEnsemble, found: Associations) -> dict[str, object]:
    """`single_map_agreement` is the adjusted Rand index between two single maps: the paper's method."""
    som, chosen = maps.som, found.evidence[found.evidence["chosen"]].iloc[0]
    return {
        "associations": found.labels.nunique(),
        "suggested": found.evidence["clusters"][found.evidence["suggested"].idxmax()],
        "gradient": found.is_gradient,
        "stability": found.stability.mean(),
        "single_map_agreement": chosen["stability"],
        "silhouette": chosen["silhouette"],
        "set_aside": list(maps.set_aside),
        "som": {"runs": len(maps.winners), "epochs": som.epochs, "variables": som.n_features_in_}
        | asdict(som.lattice_),
        "quality": quality.quality_measures(som, maps.X),
    }
