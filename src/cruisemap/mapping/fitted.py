"""A fitted analysis, to apply to new samples or cells."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from cruisemap.errors import CruisemapError, listing
from cruisemap.geodesy import is_geographic, wrap_near
from cruisemap.mapping.base import BaseModel
from cruisemap.mapping.cells import CellRecipe
from cruisemap.mapping.map_model import MapModel
from cruisemap.mapping.question import Encoder
from cruisemap.mapping.uncertainty import Layers, Uncertainty


def base_uncertainty(base: BaseModel) -> Uncertainty:
    question, task = base.question, base.question.task()
    X = question.in_km(base.model.imputer.transform(task.X))
    return Uncertainty(question.target, X, question.y, base.held_out, question.stations, base.fold_of_each, task.setup)


@dataclass
class FittedAnalysis:
    base: BaseModel
    uncertainty: Uncertainty  # of the base model
    map: MapModel | None
    cells: CellRecipe
    position: dict[str, Any]  # how the study's samples give x and y
    class_names: dict[str, dict[str, str]] = field(default_factory=dict)  # by upstream analysis, then by label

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
        Otherwise it gets the map model. If some rows cannot be predicted, a column `not_predicted` says why.
        """
        table = self._with_labels(self._with_position(table))
        station_only = set(self._sources(self.predictors, table)) - set(self._sources(self.map_predictors, table))
        model = None if station_only & set(table) else self.map
        names = self.map_predictors if model else self.predictors
        self.require(names, table.columns)
        variables = self.cells.variables(table, names)
        self._refuse_text(variables)
        self._refuse_other_sign(variables)
        known, layers = model.layers(variables) if model else self._from_base(variables)
        frame = self._as_frame(layers, np.flatnonzero(known)).reindex(range(len(table)))
        frame["model"] = "map" if model else "base"
        if not known.all():
            frame.loc[~known, "not_predicted"] = self._causes(variables[~known], model is not None)
        return frame.set_axis(table.index)

    def _causes(self, variables: pd.DataFrame, on_map: bool) -> np.ndarray:
        """The base model imputes gaps, and the map model does not."""
        levels = self.base.question.encoder.levels
        unusable = np.isnan(
            Encoder(tuple(variables), {name: levels[name] for name in variables if name in levels})(variables)
        )
        causes = np.full(len(variables), "no predictor has a value", object)
        for name, bad in zip(variables, unusable.T, strict=True):
            given = variables[name].notna().to_numpy()
            causes[bad & ~given & on_map] = f"no {name}"
            causes[bad & given] = [f"no sample has {name} {value}" for value in variables[name][bad & given]]
        return causes

    def _with_labels(self, table: pd.DataFrame) -> pd.DataFrame:
        """An upstream class may be given by the name that the figures show."""
        levels = self.base.question.encoder.levels
        for column in self.class_names.keys() & levels.keys() & set(table):
            labels = {name: label for label, name in self.class_names[column].items() if name not in levels[column]}
            table = table.assign(**{column: table[column].astype(object).replace(labels)})
        return table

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
        if is_geographic(self.cells.crs) and (beyond := table[y].abs() > 90).any():
            raise CruisemapError(
                f"{y!r} has {table[y][beyond].iloc[0]:g}. Give positions in degrees, as the study does."
            )
        scale = 1000 if self.position["units"] else 1
        east = table[x].to_numpy(float) * scale * (-1 if self.position["west_positive"] else 1)
        return table.assign(
            x=wrap_near(east, design["x"].mean()) if is_geographic(self.cells.crs) else east, y=table[y] * scale
        )

    def _refuse_text(self, variables: pd.DataFrame) -> None:
        numeric = set(self.predictors) - set(self.base.question.encoder.levels)
        if texts := numeric.intersection(variables.select_dtypes(exclude=["number", "bool"])):
            raise CruisemapError(f"{listing(sorted(texts))} must hold numbers. Correct the text in them.")

    def _refuse_other_sign(self, variables: pd.DataFrame) -> None:
        for name, (_, sea) in self.cells.orientation.items():
            if name in variables and (variables[name] * sea).max() < 0:
                sign = "positive" if sea > 0 else "negative"
                raise CruisemapError(
                    f"{name!r} is {sign} at sea in the study, and never in this table. Change its sign."
                )

    def _from_base(self, variables: pd.DataFrame) -> tuple[np.ndarray, Layers]:
        """Gaps are imputed, but a row with an unknown category, or with nothing, is outside what the model knows."""
        encoder = self.base.question.encoder
        X = encoder(variables)
        strange = (np.isnan(X) & variables[list(encoder.names)].notna().to_numpy()).any(axis=1)
        known = np.isfinite(X).any(axis=1) & ~strange
        if not known.any():
            return known, {}
        filled = self.base.model.imputer.transform(X[known])
        predicted = self.base.in_own_units(self.base.model.fitted.predict(filled))
        return known, self.uncertainty.layers(self.base.question.in_km(filled), predicted)

    def _as_frame(self, layers: Layers, rows: np.ndarray) -> pd.DataFrame:
        target = self.base.question.target
        frame = pd.DataFrame(
            {name: values for name, values in layers.items() if values.ndim == 1} or {"prediction": np.empty(0)}, rows
        )
        if "probability" in layers and target.kind != "presence":
            frame["prediction"] = frame["prediction"].map(dict(zip(target.numbers, target.classes, strict=True)))
            frame[[f"probability_{name}" for name in target.classes]] = layers["probability"]
        return frame
