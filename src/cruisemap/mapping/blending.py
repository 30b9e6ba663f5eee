"""Which candidates draw the default map, and with what weights."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import nnls

from cruisemap.mapping.candidates import (
    DirectForest,
    GaussianProcess,
    Lesson,
    MapCandidate,
    ObliqueTrees,
    OwnUnitTrees,
)

# Each with its weight before any is fitted. The smooth ones do better on most real surveys.
COMPETING: dict[str, tuple[Callable[[Lesson], MapCandidate], float]] = {
    "forest": (DirectForest, 1 / 9),
    "oblique trees": (ObliqueTrees, 2 / 9),
    "gaussian process": (GaussianProcess, 6 / 9),
}
SHRINKAGE = 300  # stations at which the fitted weights count as much as the prior ones
# Two shares are fixed. The meta-model looks too good out of bag, as the base model that it imitates saw every station.
# Trees in the response's own units look too poor on the fitted scale.
META_SHARE, OWN_UNITS_SHARE = 0.1, 0.3


def competing_weights(held_out: list[np.ndarray], targets: np.ndarray, stations: int) -> np.ndarray:
    """Least squares among weights that are at least zero and sum to one, drawn towards the prior ones."""
    errors = np.column_stack([(predicted - targets).ravel() for predicted in held_out])
    errors /= np.linalg.norm(errors) or 1.0
    fitted = nnls(np.vstack([errors, np.ones(len(held_out))]), np.append(np.zeros(len(errors)), 1))[0]
    trust = stations / (stations + SHRINKAGE)
    return trust * fitted / fitted.sum() + (1 - trust) * np.array([prior for _, prior in COMPETING.values()])


def fit_blend(lesson: Lesson, meta: MapCandidate) -> tuple[dict[str, MapCandidate], dict[str, float]]:
    """The candidates and their weights, by name."""
    competing = {name: candidate(lesson) for name, (candidate, _) in COMPETING.items()}
    shares = competing_weights([c.held_out for c in competing.values()], lesson.targets, lesson.n_stations)
    candidates, weights = {"meta": meta, **competing}, [META_SHARE, *(1 - META_SHARE) * shares]
    if lesson.setup.scale.name != "none":
        candidates["trees in own units"] = OwnUnitTrees(lesson)
        weights = [*(1 - OWN_UNITS_SHARE) * np.array(weights), OWN_UNITS_SHARE]
    return candidates, dict(zip(candidates, weights, strict=True))
