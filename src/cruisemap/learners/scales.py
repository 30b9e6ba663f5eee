"""Fit on a log or root scale, and come back to the response's own units without bias."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq, minimize_scalar


@dataclass(frozen=True)
class Scale:
    name: str = "none"
    floor: float = -np.inf  # 0 for a response that is never negative
    ceiling: float = np.inf
    unit: float = 1.0  # of a log or root scale: what the response is divided by first

    def bounded(self, values: np.ndarray) -> np.ndarray:
        return np.clip(values, self.floor, self.ceiling)

    def forward(self, y: np.ndarray) -> np.ndarray:
        if self.name == "none":
            return y
        return (y / self.unit) ** 0.25 if self.name == "fourth-root" else getattr(np, self.name)(y / self.unit)

    def expected(self, fitted: np.ndarray, variance: float = 0.0) -> np.ndarray:
        """The mean in the response's units, if errors on the fitted scale are normal with this variance."""
        if self.name in ("log", "log1p"):
            values = np.exp(np.minimum(fitted + variance / 2, 80)) - (self.name == "log1p")
        elif self.name == "sqrt":
            values = np.maximum(fitted, 0) ** 2 + variance
        elif self.name == "fourth-root":
            square = np.maximum(fitted, 0) ** 2
            values = square**2 + 6 * square * variance + 3 * variance**2
        else:
            values = fitted
        return self.bounded(self.unit * values)

    def taken_from(self, other: "Scale", fitted: np.ndarray) -> np.ndarray:
        return fitted if other == self else self.forward(other.expected(fitted))

    def unbiasing_variance(self, held_out: np.ndarray, y: np.ndarray) -> float:
        """The variance at which held-out predictions have the observed mean.

        The residuals' own variance would overshoot badly when many counts are zero.
        """

        def excess(variance: float) -> float:  # under a ceiling, there might be no root
            return float(replace(self, ceiling=np.inf).expected(held_out, variance).mean() - y.mean())

        if self.name == "none" or excess(0) >= 0:
            return 0.0
        return brentq(excess, 0, max(y.mean(), 1) if self.name in ("sqrt", "fourth-root") else 200)


@dataclass(frozen=True)
class PowerLaw:
    """Mends what one variance cannot: back from a log or root scale, high predictions are mostly too high."""

    factor: float = 1.0
    power: float = 1.0

    @classmethod
    def fit(cls, held_out: np.ndarray, y: np.ndarray, stations: int) -> "PowerLaw":
        """By Poisson likelihood, which keeps the observed mean. Few stations leave the power near 1."""
        if min(y.min(), held_out.min()) < 0 or not y.any() or not held_out.any():
            return cls()
        logs = np.log(held_out / held_out.mean() + 1e-9)

        def loss(power: float) -> float:
            return np.log(np.exp(power * logs).mean()) - power * logs @ y / y.sum() + 2 * (power - 1) ** 2 / stations

        power = round(float(minimize_scalar(loss, bounds=(0.4, 1)).x), 3)
        return cls(y.mean() / (held_out**power).mean(), power)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self.factor * values**self.power
