"""Scardi's linear baseline: production in proportion to temperature × light × chlorophyll."""

import numpy as np

from cruisemap.learners.formula import FormulaRegressor
from cruisemap.learners.needs import input_columns
from cruisemap.learners.setup import Setup

OWN_UNITS = True


def product(temperature: np.ndarray, light: np.ndarray, chlorophyll: np.ndarray) -> np.ndarray:
    return temperature * light * chlorophyll


def search(setup: Setup) -> list[dict[str, str]]:
    return [{}]


def build(setup: Setup) -> FormulaRegressor:
    return FormulaRegressor(product, input_columns("product", setup.names, setup.options), "slope", setup.scale)
