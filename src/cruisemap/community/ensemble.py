"""From tables to many trained maps (steps 2 to 5)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from cruisemap.arrays import varies
from cruisemap.community.distances import distances_among, fill_gaps
from cruisemap.community.lattice import suggest_shape
from cruisemap.community.som import SelfOrganizingMap
from cruisemap.community.transforms import Transform, rare_taxa
from cruisemap.errors import CruisemapError
from cruisemap.parallel import thread_map

STEPS_PER_UNIT = 500
FEWEST_SAMPLES = 6


@dataclass
class Preparation:
    """Turns tables into the matrix that the maps see. It is fitted once, so later samples are treated alike."""

    columns: list[pd.Index]
    transforms: list[Transform]
    layers: list[tuple[int, str, float]]
    dummy: bool

    @classmethod
    def fit(
        cls, tables: list[pd.DataFrame], layers: list[dict[str, Any]], rare: dict[str, float], dummy: bool
    ) -> "Preparation":
        columns, transforms, described = [], [], []
        for table, layer in zip(tables, layers, strict=True):
            dropped = table.columns[~varies(table.to_numpy(float))] if layer["scale"] else rare_taxa(table, **rare)  # type: ignore[arg-type]
            kept = table.columns.drop(dropped)
            if not len(kept):
                raise CruisemapError(f"no taxon of {layer['table']!r} is left. Lower the limits under `rare`.")
            columns.append(kept)
            transforms.append(Transform(layer["transform"], layer["scale"]).fit(table[kept]))
            described.append(
                (len(kept) + (dummy and layer["distance"] == "bray-curtis"), layer["distance"], layer["weight"])
            )
        return cls(columns, transforms, described, dummy)

    @property
    def names(self) -> pd.Index:
        padded = zip(self.columns, self.layers, strict=True)
        return pd.Index([name for kept, layer in padded for name in [*kept, "(dummy)"][: layer[0]]])

    def __call__(self, tables: list[pd.DataFrame]) -> np.ndarray:
        parts = []
        for table, kept, transform, layer in zip(tables, self.columns, self.transforms, self.layers, strict=True):
            parts.append(transform(table.reindex(columns=kept, fill_value=np.nan if transform.scale else 0.0)))
            parts.append(np.ones((len(table), layer[0] - len(kept))))
        return np.hstack(parts)

    def is_species(self, first: pd.DataFrame) -> bool:
        """Whether the first table holds counts, and not measurements."""
        return not self.transforms[0].scale and not (first < 0).any(axis=None)

    def is_empty(self, X: np.ndarray) -> np.ndarray:
        """Rows that Bray-Curtis cannot compare."""
        parts = np.split(X, np.cumsum([layer[0] for layer in self.layers])[:-1], axis=1)
        empty = [
            np.nansum(part, axis=1) == 0
            for part, layer in zip(parts, self.layers, strict=True)
            if layer[1] == "bray-curtis"
        ]
        return np.any(empty, axis=0) if empty else np.zeros(len(X), bool)


@dataclass
class MapEnsemble:
    """All that clustering needs from every map, and the best-fitting map whole."""

    preparation: Preparation
    samples: pd.Index
    set_aside: pd.Index
    X: np.ndarray
    winners: np.ndarray  # runs × samples
    unit_distances: list[np.ndarray]  # condensed, for each run
    best: int
    som: SelfOrganizingMap


def train_maps(
    tables: list[pd.DataFrame],
    preparation: Preparation,
    settings: dict[str, Any],
    seed: int,
    threads: int = 1,
    progress: Callable[[int, int], None] | None = None,
) -> MapEnsemble:
    """`settings` are those of `SelfOrganizingMap`, and `runs`. None means the default."""
    X, settings = preparation(tables), {key: value for key, value in settings.items() if value is not None}
    empty = preparation.is_empty(X)
    X = X[~empty]
    if len(X) < FEWEST_SAMPLES or (preparation.layers[0][1] == "bray-curtis" and not np.nanstd(X, axis=0).any()):
        raise CruisemapError(f"a SOM needs at least {FEWEST_SAMPLES} different samples with animals. Add samples.")
    runs = settings.pop("runs", 300 if len(X) <= 300 else 100 if len(X) <= 5000 else 25)
    even_rows = settings.get("torus", False) and settings.get("topology") != "rectangular"
    columns, rows = settings.setdefault("shape", suggest_shape(fill_gaps(X), even_rows))
    settings.setdefault("epochs", min(500, -(-STEPS_PER_UNIT * columns * rows // len(X))))
    if not 4 <= columns * rows <= len(X):
        raise CruisemapError(
            f"som.shape gives {columns * rows} units. Choose from 4 to {len(X)}, the number of samples."
        )
    best: dict[tuple[float, int], SelfOrganizingMap] = {}

    def train(run: int) -> tuple[np.ndarray, np.ndarray]:
        random = np.random.RandomState([seed, run])
        try:
            som = SelfOrganizingMap(**settings, layers=preparation.layers, random_state=random).fit(X)
        except ValueError as error:
            raise CruisemapError(f"som: {error}") from None
        gaps = som.transform(X)
        best[gaps.min(axis=1).mean().round(9), run] = som
        for worse in sorted(best)[1:]:
            best.pop(worse, None)
        if progress:
            progress(run + 1, runs)
        return gaps.argmin(axis=1), squareform(distances_among(som.codebook_, som.layers_), checks=False).astype(
            np.float32
        )

    winners, unit_distances = zip(*thread_map(train, range(runs), threads), strict=True)
    keys, chosen = tables[0].index, min(best)
    return MapEnsemble(
        preparation, keys[~empty], keys[empty], X, np.array(winners), list(unit_distances), chosen[1], best[chosen]
    )
