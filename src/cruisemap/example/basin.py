"""A simulated margin with a coast, a shelf, a slope and six zones of fauna. Nothing here was measured."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from affine import Affine
from scipy.special import expit, softmax

WEST, SOUTH, WIDTH, HEIGHT = -32.0, -36.0, 5.0, 3.6  # open ocean, so that nobody takes it for a real coast
ZONES = 6
NAMED = ("mud", "sand", "carbonate", "organic_carbon", "chlorophyll", "temperature", "salinity", "oxygen", "current")


@dataclass
class Basin:
    """The truth is known at any place: see `depth`, `zone` and `biomass`. `cells` is about the grid's size."""

    seed: int = 1
    stations: int = 100
    replicates: int = 3
    cruises: int = 2
    predictors: int = 34
    taxa: int = 150
    cells: int = 135_000
    clustered: bool = False

    def _random(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream])

    def field(self, number: int, x: np.ndarray, y: np.ndarray, waves: float = 1.5) -> np.ndarray:
        """A smooth random surface with a spread near 1."""
        random, total = self._random(1, number), np.zeros(np.broadcast(x, y).shape)
        for east, north, phase in random.normal(size=(12, 3)):
            total += np.cos(waves * (east * x + north * y) + 10 * phase)
        return total / np.sqrt(6)

    def depth(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Metres, and below zero on land."""
        east, north = (x - WEST) / WIDTH, (y - SOUTH) / HEIGHT
        offshore = (
            0.55 * east - 0.8 * north + 0.47 + 0.03 * np.sin(9 * east + 4 * north) + 0.008 * self.field(0, x, y, 5)
        )
        return 420 * offshore + 2100 * (expit(14 * (offshore - 0.62)) - expit(-8.68))

    def _affinity(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """How well each place suits each zone: three along the shelf, then its edge, the slope and the deep."""
        level = np.log(np.maximum(self.depth(x, y), 5)) + 0.08 * self.field(1, x, y)
        along = (x - WEST) / WIDTH + 0.04 * self.field(2, x, y)
        shelf = 4.8 - level
        return np.stack(
            [
                np.minimum(shelf, 5 * (0.27 - along)),
                np.minimum(shelf, 5 * np.minimum(along - 0.27, 0.6 - along)),
                np.minimum(shelf, 5 * (along - 0.6)),
                np.minimum(level - 4.8, 5.9 - level),
                np.minimum(level - 5.9, 7.3 - level),
                level - 7.3,
            ],
            axis=-1,
        )

    def zone(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self._affinity(x, y).argmax(axis=-1) + 1

    def _drivers(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        level = (np.log(np.maximum(self.depth(x, y), 5)) - 5.5) / 1.4
        return np.stack([level, (x - WEST) / WIDTH * 3 - 1.5, *(self.field(n, x, y) for n in (3, 4, 5))], axis=-1)

    def biomass(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The expected biomass in g/m²."""
        drivers = self._drivers(x, y)
        return np.exp(2.4 - 0.5 * drivers[..., 0] - 0.25 * drivers[..., 0] ** 2 + 0.3 * drivers[..., 2])

    @property
    def shape(self) -> tuple[int, int]:
        columns = round(np.sqrt(self.cells * WIDTH / HEIGHT))
        return round(columns * HEIGHT / WIDTH), columns

    @property
    def transform(self) -> Affine:
        return Affine(WIDTH / self.shape[1], 0, WEST, 0, -HEIGHT / self.shape[0], SOUTH + HEIGHT)

    @cached_property
    def places(self) -> pd.DataFrame:
        """The stations: spread evenly over the sea, or in ten clumps."""
        from scipy.stats.qmc import Halton  # slow to import

        unit = Halton(2, seed=self._random(2)).random(2 * self.stations + 50)
        if self.clustered:
            unit = np.clip(unit[np.arange(len(unit)) % 12] + self._random(3).normal(0, 0.02, unit.shape), 0, 1)
        x, y = (
            (WEST + WIDTH * (0.01 + 0.98 * unit[:, 0])).round(4),
            (SOUTH + HEIGHT * (0.01 + 0.98 * unit[:, 1])).round(4),
        )
        sea = np.flatnonzero(self.depth(x, y) > 10)[: self.stations]
        names = [f"S{n + 1:0{len(str(self.stations))}}" for n in range(len(sea))]
        return pd.DataFrame({"station": names, "lon": x[sea], "lat": y[sea]})

    def cruise(self, number: int) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        """The samples, the environment and the long table of fauna of one cruise, counted from 0."""
        random, year = self._random(4, number), 2019 + number
        samples = self.places.loc[self.places.index.repeat(self.replicates)].reset_index(drop=True)
        x, y, n = samples["lon"].to_numpy(), samples["lat"].to_numpy(), len(samples)
        samples.insert(
            0, "sample", [f"{year}-{name}-{i % self.replicates + 1}" for i, name in enumerate(samples["station"])]
        )
        samples.insert(2, "year", year)
        samples["depth"] = self.depth(x, y).round(1)
        # What sets a station apart from the smooth truth shows in its sediment, which only the base model sees.
        local = self._random(5).normal(size=len(self.places)).repeat(self.replicates)
        samples["biomass"] = (self.biomass(x, y) * np.exp(0.15 * local + random.normal(0, 0.2, n) - 0.03125)).round(2)

        loadings = self._random(6).normal(size=(6, self.predictors)) * np.array(
            [[1.2], [0.6], [0.7], [0.6], [0.6], [0.4]]
        )
        values = np.column_stack([self._drivers(x, y), local]) @ loadings + random.normal(0, 0.4, (n, self.predictors))
        names = [*NAMED, *(f"tracer_{j + 1:02}" for j in range(self.predictors))][: self.predictors]
        values = np.where(random.random(values.shape) < 0.004, np.nan, 20 + 2 * values)
        environment = pd.concat([samples[["sample"]], pd.DataFrame(values.round(2), columns=names)], axis=1)

        niches = self._random(7)
        home = np.arange(ZONES)[:, None] == np.arange(self.taxa) % ZONES
        profiles = niches.lognormal(0, 1, self.taxa) * np.where(home, 3, 0.6 * niches.random(home.shape) ** 6)
        counts = random.poisson(
            softmax(25 * self._affinity(x, y), axis=1) @ profiles * random.gamma(2, 0.5, (n, self.taxa))
        )
        row, taxon = np.nonzero(counts)
        fauna = {
            "sample": samples["sample"].to_numpy()[row],
            "taxon": [f"Taxon {t + 1:03}" for t in taxon],
            "density": counts[row, taxon],
        }
        return samples, environment, pd.DataFrame(fauna)
