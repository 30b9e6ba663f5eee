"""Map how the later cruises differ from the baseline."""

import numpy as np
import pandas as pd
from scipy.stats import norm

from cruisemap.arrays import group_means
from cruisemap.geodesy import nearest_distance
from cruisemap.grid.writing import Product
from cruisemap.learners.kriging import Kriging
from cruisemap.mapping.candidates import Coordinates, Lesson
from cruisemap.mapping.cells import CellRecipe
from cruisemap.mapping.chain import Chain
from cruisemap.mapping.question import Question
from cruisemap.mapping.rasters import NO_AND_YES, Painted, Painter

FEWEST_STATIONS = 8
REACH = 2  # times the usual spacing of the compared stations


class Change:
    """Kriging of each revisited station's difference, or where few were revisited, of the two periods apart.

    It is done on the fitted scale, and told in the response's own units.
    A change in classes is the share of a cell's samples that would be in another class.
    """

    def __init__(self, question: Question, baseline: list[str]) -> None:
        self.question, self.chain = question, Chain.unfitted(question, {})
        sites = self.chain.sites(question.variables)
        known = np.isfinite(sites.X).all(axis=1)
        part, scale = question.subset(known), question.target.scale
        y, stations, early = scale.forward(part.y), part.stations, part.design["cruise"].isin(baseline).to_numpy()
        lesson = Lesson(sites.subset(known), y, y, stations, question.setup(self.chain.encoder, 1))
        self.coordinates = Coordinates(lesson)
        points, values = self.coordinates(lesson.sites), lesson.targets[:, int(question.target.kind == "presence") :]
        before, after = (pd.DataFrame(values[rows]).groupby(stations[rows]).mean() for rows in (early, ~early))
        differences = (after - before).dropna()

        def surface_of(rows: np.ndarray) -> Kriging:
            return Kriging(points[rows], values[rows], stations[rows], question.seed)

        self.paired = len(differences) >= max(FEWEST_STATIONS, len(after) / 2)
        self.surfaces: list[tuple[int, Kriging]] = []
        if self.paired:
            places = group_means(points, stations)[differences.index]
            self.surfaces = [(1, Kriging(places, differences.to_numpy(), np.arange(len(places)), question.seed))]
        elif min(len(before), len(after)) >= FEWEST_STATIONS:
            self.surfaces = [(-1, surface_of(early)), (1, surface_of(~early))]
        if self.surfaces and scale.name != "none":
            periods = [surface_of(early), surface_of(~early)] if self.paired else [found for _, found in self.surfaces]
            self.level, self.highest = periods[0], part.y.max()
            # Each period has its own way back, since a taxon may become more or less patchy.
            self.variances = [
                scale.unbiasing_variance(period.held_out[:, 0], part.y[rows])
                for period, rows in zip(periods, (early, ~early), strict=True)
            ]
        self.places = group_means(self._places(part.design), stations)
        self.compared = [self.places[seen.index] for seen in ([differences] if self.paired else [before, after])]
        self.summary = pd.DataFrame(
            [
                {
                    "paired": self.paired,
                    "baseline_stations": len(before),
                    "later_stations": len(after),
                    "revisited": len(differences),
                }
            ]
        )

    def _places(self, table: pd.DataFrame) -> np.ndarray:
        assert self.question.local_frame
        return self.question.local_frame(table["x"].to_numpy(), table["y"].to_numpy())

    def _was_compared(self, cells: pd.DataFrame) -> np.ndarray:
        """A follow-up in one corner says nothing of the rest, where kriging would spread its mean."""
        places, within = self._places(cells), np.ones(len(cells), bool)
        for some in (some for some in self.compared if len(some) < len(self.places)):
            further = nearest_distance(places, some) - nearest_distance(places, self.places)
            within &= further <= REACH * np.mean(nearest_distance(some))
        return within

    def _in_own_units(self, points: np.ndarray, change: np.ndarray, error: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scale = self.question.target.scale
        if scale.name == "none":
            return change, error
        level = self.level.predict(points)[:, 0]
        before = np.minimum(scale.expected(level, self.variances[0]), self.highest)
        after, low, high = (scale.expected(level + change + step, self.variances[1]) for step in (0, -error, error))
        return np.minimum(after, self.highest) - before, (high - low) / 2

    def painter(self, cells: CellRecipe) -> Painter:
        def paint(sea: pd.DataFrame) -> Painted:
            sites = self.chain.sites(cells.variables(sea, self.chain.inputs))
            if not (known := np.isfinite(sites.X).all(axis=1) & self._was_compared(sea)).any():
                return {}
            points = self.coordinates(sites.subset(known))
            found = [(sign, *surface.predict_with_error(points)) for sign, surface in self.surfaces]
            change = np.sum([sign * mean for sign, mean, _ in found], axis=0)
            error = np.linalg.norm([spread for _, _, spread in found], axis=0)
            clear = np.abs(change).max(axis=1) > norm.isf(0.025 / change.shape[1]) * error
            amount = change[:, 0] if change.shape[1] == 1 else np.minimum(np.abs(change).sum(axis=1) / 2, 1)
            fitted, (amount, error) = amount, self._in_own_units(points, amount, error)
            clear &= np.sign(amount) == np.sign(fitted)
            return {"change": (known, amount), "change_error": (known, error), "change_significant": (known, clear)}

        products = {
            "change": Product(["later cruises less the baseline"]),
            "change_error": Product(["standard error of the change"]),
            "change_significant": Product(["the change is larger than its 95% margin"], NO_AND_YES),
        }
        return Painter(products, paint, cells)
