"""The arrangement of a map's units, numbered as in kohonen: along each row, from the bottom."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

ROW_HEIGHT = np.sqrt(3) / 2


@dataclass(frozen=True)
class Lattice:
    columns: int
    rows: int
    hexagonal: bool = True
    torus: bool = False

    def __post_init__(self) -> None:
        if self.hexagonal and self.torus and self.rows % 2:
            raise ValueError(f"a hexagonal torus needs an even number of rows, not {self.rows}")

    @property
    def size(self) -> int:
        return self.columns * self.rows

    @cached_property
    def positions(self) -> np.ndarray:
        row, column = np.divmod(np.arange(self.size), self.columns)
        x, y = column + 1.0, row + 1.0
        return np.column_stack([x + 0.5 * (y % 2), y * ROW_HEIGHT] if self.hexagonal else [x, y])

    @cached_property
    def distances(self) -> np.ndarray:
        """Between all units. Rounded, so that neighbours are at exactly 1."""
        gaps = np.abs(self.positions[:, None] - self.positions)
        if self.torus:
            period = np.array([self.columns, self.rows * (ROW_HEIGHT if self.hexagonal else 1)])
            gaps = np.minimum(gaps, period - gaps)
        return (np.hypot(gaps[..., 0], gaps[..., 1]) if self.hexagonal else gaps.max(axis=2)).round(10)

    @property
    def neighbours(self) -> np.ndarray:
        return self.distances == 1

    @property
    def start_radius(self) -> float:
        return float(np.quantile(self.distances, 2 / 3))


def suggest_shape(X: np.ndarray, even_rows: bool = False) -> tuple[int, int]:
    """About 5 √n units and at most n, with sides in the ratio of the two largest eigenvalues."""
    n = len(X)
    units = min(n, int(5 * np.sqrt(n)))
    centred = X - X.mean(axis=0)
    eigenvalues = np.linalg.eigvalsh(centred.T @ centred if X.shape[1] <= n else centred @ centred.T)[::-1]
    # Unbounded, one strong gradient would turn the map into a string.
    ratio = min(eigenvalues[0] / eigenvalues[1], 4.0) if len(eigenvalues) > 1 and eigenvalues[1] > 0 else 1.0
    rows = max(1, round(np.sqrt(units / ratio)))
    rows += even_rows and rows % 2
    return max(1, min(round(units / rows), n // rows)), rows
