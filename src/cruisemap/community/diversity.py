"""Diversity indices of a samples × taxa table."""

import numpy as np
import pandas as pd


def diversity(table: pd.DataFrame, index: str) -> pd.Series:
    """One value per sample. It is missing where a count is, or where the index is undefined."""
    counts = table.to_numpy(float)
    abundance, richness = counts.sum(axis=1), (counts > 0).sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):

        def shannon() -> np.ndarray:
            shares = counts / abundance[:, None]
            return 0.0 - np.where(shares > 0, shares * np.log(shares), 0).sum(axis=1)

        values = {
            "abundance": lambda: abundance,
            "richness": lambda: richness,
            "shannon": shannon,
            "simpson": lambda: np.where(abundance > 0, 1 - (counts**2).sum(axis=1) / abundance**2, 0),
            "pielou": lambda: np.where(richness > 1, np.minimum(shannon() / np.log(richness), 1), np.nan),
            "margalef": lambda: np.where(
                richness > 1, np.where(abundance > 1, (richness - 1) / np.log(abundance), np.nan), 0
            ),
        }[index]()
    return pd.Series(np.where(np.isnan(abundance), np.nan, values), table.index, name=index)
