"""Map how the later cruises differ from the baseline."""

import numpy as np
import pandas as pd
from scipy.stats import norm

from cruisemap.grid.writing import Product
from cruisemap.learners.kriging import Kriging
from cruisemap.mapping.candidates import Coordinates, Lesson
from cruisemap.mapping.cells import CellRecipe
from cruisemap.mapping.chain import Chain
from cruisemap.mapping.question import Question
from cruisemap.mapping.rasters import NO_AND_YES, Painted, Painter

FEWEST_STATIONS = 8


class Change:
    """Kriging of each revisited station's difference, or where few were revisited, of the two periods apart.

    A change in classes is the share of a cell's samples that would be in another class.
    """

    def __init__(self, question: Question, baseline: list[str]) -> None:
        self.target, self.chain = question.target, Chain.unfitted(question, {})
        sites, design = self.chain.sites(question.variables), question.design
        known = np.isfinite(sites.X).all(axis=1)
        lesson = Lesson(
            sites.subset(known),
            question.y[known],
            question.y[known],
            question.stations[known],
            question.setup(self.chain.encoder, 1),
        )
        self.coordinates = Coordinates(lesson)
        points, values = (self.coordinates(lesson.sites), lesson.targets[:, int(self.target.kind == "presence") :])
        early, stations = design["cruise"].isin(baseline).to_numpy()[known], lesson.stations
        before, after = (pd.DataFrame(values[rows]).groupby(stations[rows]).mean() for rows in (early, ~early))
        differences = (after - before).dropna()
        self.paired = len(differences) >= max(FEWEST_STATIONS, len(after) / 2)
        self.surfaces: list[tuple[int, Kriging]] = []
        if self.paired:
            places = pd.DataFrame(points).groupby(stations).mean().loc[differences.index].to_numpy()
            self.surfaces = [(1, Kriging(places, differences.to_numpy(), np.arange(len(places)), question.seed))]
        elif min(len(before), len(after)) >= FEWEST_STATIONS:
            periods = ((-1, early), (1, ~early))
            self.surfaces = [
                (sign, Kriging(points[rows], values[rows], stations[rows], question.seed)) for sign, rows in periods
            ]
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

    def painter(self, cells: CellRecipe) -> Painter:
        def paint(sea: pd.DataFrame) -> Painted:
            sites = self.chain.sites(cells.variables(sea, self.chain.inputs))
            if not (known := np.isfinite(sites.X).all(axis=1)).any():
                return {}
            points = self.coordinates(sites.subset(known))
            found = [(sign, *surface.predict_with_error(points)) for sign, surface in self.surfaces]
            change = np.sum([sign * mean for sign, mean, _ in found], axis=0)
            error = np.linalg.norm([spread for _, _, spread in found], axis=0)
            clear = np.abs(change).max(axis=1) > norm.isf(0.025 / change.shape[1]) * error
            amount = change[:, 0] if change.shape[1] == 1 else np.minimum(np.abs(change).sum(axis=1) / 2, 1)
            return {"change": (known, amount), "change_error": (known, error), "change_significant": (known, clear)}

        products = {
            "change": Product(["later cruises less the baseline"]),
            "change_error": Product(["standard error of the change"]),
            "change_significant": Product(["the change is larger than its 95% margin"], NO_AND_YES),
        }
        return Painter(products, paint, cells)
