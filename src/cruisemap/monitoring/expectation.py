"""What the baseline expects of a later sample, with held-out baseline samples to calibrate against."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cruisemap.mapping.base import BaseModel

FEWEST_TO_CALIBRATE = 20


@dataclass
class Regime:
    """Later samples that are judged alike, and the baseline samples that stand in for them.

    Revisited stations are calibrated by holding out whole cruises. New stations, and all stations after a
    baseline of one cruise, by holding out stations. Values are on the fitted scale.
    """

    revisited: bool
    later: np.ndarray  # masks
    baseline: np.ndarray
    expected: np.ndarray
    held_out: np.ndarray
    spread: np.ndarray  # of each later sample's station, among the baseline's cruises
    held_out_spread: np.ndarray


def station_history(
    values: np.ndarray, design: pd.DataFrame, asked: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each asked sample, over the other cruises at its station: their number, mean and sum of squares about it."""
    visits = pd.DataFrame(values).groupby([design["station"].to_numpy(), design["cruise"].to_numpy()]).mean()
    visit = pd.MultiIndex.from_frame(asked[["station", "cruise"]])

    def over_others(table: pd.DataFrame) -> np.ndarray:
        everything = table.groupby(level=0).sum().reindex(asked["station"], fill_value=0).to_numpy()
        return everything - table.reindex(visit, fill_value=0).to_numpy()

    count = over_others(visits[[0]] * 0 + 1)
    mean = over_others(visits) / np.maximum(count, 1)
    return count[:, 0], mean, np.maximum(over_others(visits**2) - count * mean**2, 0).sum(axis=1)


def pooled_spread(count: np.ndarray, squares: np.ndarray, typical: float) -> np.ndarray:
    """A station's standard deviation, drawn towards the typical variance since it rests on few cruises."""
    return np.sqrt((squares + 4 * typical) / (np.maximum(count - 1, 0) + 4))


def typical_variance(count: np.ndarray, squares: np.ndarray) -> float:
    return float(squares.sum() / max(np.maximum(count - 1, 0).sum(), 1)) or 1.0


def regimes(base: BaseModel, design: pd.DataFrame, predicted: np.ndarray) -> list[Regime]:
    """`design` and `predicted` are those of the later samples."""
    targets, known = base.question.task().targets, base.question.design
    count, history, squares = station_history(targets, known, known)
    later_count, later_history, later_squares = station_history(targets, known, design)
    seen, revisited, found = count > 0, np.zeros(len(design), bool), []
    if base.forecast is not None and seen.sum() >= FEWEST_TO_CALIBRATE:
        revisited, lead = later_count > 0, (history - base.forecast)[seen]
        weight = np.clip((lead * (targets - base.forecast)[seen]).sum() / ((lead**2).sum() or 1), 0, 1)
        expected, typical = (
            (predicted + weight * (later_history - predicted))[revisited],
            typical_variance(count, squares),
        )
        spreads = (
            pooled_spread(later_count, later_squares, typical)[revisited],
            pooled_spread(count, squares, typical)[seen],
        )
        found.append(Regime(True, revisited, seen, expected, base.forecast[seen] + weight * lead, *spreads))
    everyone = np.ones(len(known), bool)
    ones = np.ones((~revisited).sum()), np.ones(len(known))
    found.append(Regime(False, ~revisited, everyone, predicted[~revisited], base.held_out_as_fitted, *ones))
    return [regime for regime in found if regime.later.any()]
