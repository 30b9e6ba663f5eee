"""Give the tutorial's env.csv its coordinates, and write it as grid.csv. Run it in the study's folder."""

import numpy as np
import pandas as pd

COLUMNS, ROWS, STEP, WEST, SOUTH = 54, 50, 0.1, 116.71, 20.6975

cells = pd.read_csv("data/stylophora/env.csv", index_col=0)
row, column = np.divmod(np.arange(len(cells)), COLUMNS)  # row by row from the north-west
x, y = WEST + (column + 0.5) * STEP, SOUTH + (ROWS - row - 0.5) * STEP
cells.assign(x=x.round(4), y=y.round(4)).to_csv("grid.csv", index=False)
