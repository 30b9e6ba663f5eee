"""A fitted analysis, to apply to new samples or cells."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cruisemap.errors import CruisemapError, listing
from cruisemap.geodesy import is_geographic, wrap_near
from cruisemap.mapping.base import BaseModel
from cruisemap.mapping.cells import CellRecipe
from cruisemap.mapping.map_model import MapModel
from cruisemap.mapping.uncertainty import Layers, Uncertainty


def base_uncertainty(base: BaseModel) -> Uncertainty:
    question, task = base.question, base.question.task()
    X = base.model.imputer.transform(task.X)
    return Uncertainty(question.target, X, question.y, base.held_out, question.stations, base.fold_of_each, task.setup)


@dataclass
class FittedAnalysis:
    base: BaseModel
    uncertainty: Uncertainty  # of the base model
    map: MapModel | None
    cells: CellRecipe
    position: dict[str, Any]  # how the study's samples give x and y

    @property
    def predictors(self) -> list[str]:
        return list(self.base.question.encoder.names)

    @property
    def map_predictors(self) -> list[str]:
        return self.map.chain.inputs if self.map else []

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """A row for each row of `table`, with the prediction, its error, interval or probabilities, and applicability.

        Columns are matched by their exact names, and positions are written as in the study's samples.
        A table with any predictor that only stations have gets the base model, and must have them all.
        Otherwise it gets the map model.
        """
        table = self._with_position(table)
        station_only = set(self._sources(self.predictors, table)) - set(self._sources(self.map_predictors, table))
        model = None if station_only & set(table) else self.map
        names = self.map_predictors if model else self.predictors
        self.require(names, table.columns)
        variables = self.cells.variables(table, names)
        self._refuse_text(variables)
        known, layers = model.layers(variables) if model else self._from_base(variables)
        return (
            self._as_frame(layers, np.flatnonzero(known))
            .reindex(range(len(table)))
            .set_axis(table.index)
            .assign(model="map" if model else "base")
        )

    def _sources(self, names: list[str], table: pd.DataFrame) -> list[str]:
        return [source for name in names for source in self.cells.sources(name, table.columns)]

    def require(self, names: list[str], given: pd.Index) -> None:
        needed = dict.fromkeys(source for name in names for source in self.cells.sources(name, given))
        if missing := [
            self.position.get(name, name) if name in ("x", "y") else name
            for name in needed
            if name not in given and name not in self.cells.constants
        ]:
            unused = [name for name in given if name not in needed and name not in self.position.values()]
            raise CruisemapError(
                f"Missing predictors: {listing(missing, 40)}. Unused names: {listing(unused, 40) or 'none'}. "
                "Rename or add them."
            )

    def _with_position(self, table: pd.DataFrame) -> pd.DataFrame:
        x, y, design = self.position["x"], self.position["y"], self.base.question.design
        if x not in table or y not in table:
            return table
        scale = 1000 if self.position["units"] else 1
        east = table[x].to_numpy(float) * scale * (-1 if self.position["west_positive"] else 1)
        return table.assign(
            x=wrap_near(east, design["x"].mean()) if is_geographic(self.cells.crs) else east, y=table[y] * scale
        )

    def _refuse_text(self, variables: pd.DataFrame) -> None:
        numeric = set(self.predictors) - set(self.base.question.encoder.levels)
        if texts := numeric.intersection(variables.select_dtypes(exclude=["number", "bool"])):
            raise CruisemapError(f"{listing(sorted(texts))} must hold numbers. Correct the text in them.")

    def _from_base(self, variables: pd.DataFrame) -> tuple[np.ndarray, Layers]:
        """Gaps are imputed, but a row with an unknown category, or with nothing, is outside what the model knows."""
        encoder = self.base.question.encoder
        X = encoder(variables)
        strange = (np.isnan(X) & variables[list(encoder.names)].notna().to_numpy()).any(axis=1)
        known = np.isfinite(X).any(axis=1) & ~strange
        if not known.any():
            return known, {}
        filled = self.base.model.imputer.transform(X[known])
        return known, self.uncertainty.layers(filled, self.base.in_own_units(self.base.model.fitted.predict(filled)))

    def _as_frame(self, layers: Layers, rows: np.ndarray) -> pd.DataFrame:
        target = self.base.question.target
        frame = pd.DataFrame(
            {name: values for name, values in layers.items() if values.ndim == 1} or {"prediction": np.empty(0)}, rows
        )
        if "probability" in layers and target.kind != "presence":
            frame["prediction"] = frame["prediction"].map(dict(zip(target.numbers, target.classes, strict=True)))
            frame[[f"probability_{name}" for name in target.classes]] = layers["probability"]
        return frame
