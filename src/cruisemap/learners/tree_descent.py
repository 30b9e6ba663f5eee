"""Send rows down trees in Numba.

Neighbouring grid cells mostly take the same path. Consecutive rows are therefore nested in boxes, and a
whole box descends for as long as its least and greatest values fall on one side of the split.
Sums are integers, so they do not depend on how the rows were boxed.
"""

from typing import Any

import numpy as np
from numba import uint64

from cruisemap.jit import inline, kernel

LANES = 16  # rows in a smallest box, which descend side by side
SMALLEST = 256  # smallest boxes in a block
BLOCK = LANES * SMALLEST
FIRST_SMALLEST = (SMALLEST - 1) // 3  # box b holds boxes 4b + 1 to 4b + 4
BOXES = FIRST_SMALLEST + SMALLEST
Array = np.ndarray


@inline
def goes_right(x: float, threshold: float, is_category: bool) -> Any:
    """A leaf points to itself with an infinite threshold, so a row that has arrived stays."""
    if is_category and threshold < np.inf:
        return uint64((int(threshold) >> int(x)) & 1)
    return uint64(x > threshold)


@inline
def bound_boxes(cells: Array, n_rows: int, low: Array, high: Array) -> None:
    """The range of each predictor in each box. An empty box has its low above its high."""
    low[:], high[:] = np.inf, -np.inf
    for row in range(n_rows):
        box = FIRST_SMALLEST + row // LANES
        for j in range(cells.shape[1]):
            low[box, j], high[box, j] = min(low[box, j], cells[row, j]), max(high[box, j], cells[row, j])
    for box in range(BOXES - 1, 0, -1):
        outer = (box - 1) // 4
        for j in range(cells.shape[1]):
            low[outer, j], high[outer, j] = min(low[outer, j], low[box, j]), max(high[outer, j], high[box, j])


@inline
def descend_lanes(
    cells: Array, first: Any, lanes: Array, feature: Array, threshold: Array, child: Array, categorical: Any
) -> None:
    """Step all lanes together: the processor overlaps their loads and has no branch to guess."""
    moved = uint64(1)
    while moved:
        moved = uint64(0)
        for lane in range(uint64(LANES)):
            node = lanes[lane]
            is_category = False if categorical is None else categorical[feature[node]]
            lanes[lane] = child[node] + goes_right(cells[first + lane, feature[node]], threshold[node], is_category)
            moved |= lanes[lane] ^ node


@kernel
def sum_leaves(
    X: Array,
    roots: Array,
    feature: Array,
    threshold: Array,
    child: Array,
    categorical: Array,
    column: Array,
    amount: Array,
    sums: Array,
) -> None:
    """For each row and tree, add the leaf's `amount` to the leaf's `column` of `sums`."""
    p, width, any_category = X.shape[1], sums.shape[1], categorical.any()
    cells, cell_sums = np.zeros((BLOCK, p)), np.empty((BLOCK, width), np.int64)
    low, high, box_sums = np.empty((BOXES, p)), np.empty((BOXES, p)), np.empty((BOXES, width), np.int64)
    boxes, nodes, lanes = np.empty(32, np.uint64), np.empty(32, np.uint64), np.empty(LANES, np.uint64)
    for start in range(0, len(X), BLOCK):
        n_rows = min(BLOCK, len(X) - start)
        for row in range(n_rows):
            for j in range(p):
                cells[row, j] = X[start + row, j]
        bound_boxes(cells, n_rows, low, high)
        cell_sums[:], box_sums[:] = 0, 0
        for root in roots:
            boxes[0], nodes[0], waiting = 0, root, 1
            while waiting:
                waiting -= 1
                box, node = boxes[waiting], nodes[waiting]
                while child[node] != node:
                    j = feature[node]
                    side = goes_right(low[box, j], threshold[node], categorical[j])
                    if low[box, j] < high[box, j] and (categorical[j] or side != (high[box, j] > threshold[node])):
                        break
                    node = child[node] + side
                if child[node] == node:
                    box_sums[box, column[node]] += amount[node]
                elif box < FIRST_SMALLEST:
                    for inner in range(4 * np.int64(box) + 1, 4 * np.int64(box) + 5):
                        boxes[waiting], nodes[waiting] = inner, node
                        waiting += low[inner, 0] <= high[inner, 0]
                else:
                    first = (box - uint64(FIRST_SMALLEST)) * uint64(LANES)
                    lanes[:] = node
                    if any_category:
                        descend_lanes(cells, first, lanes, feature, threshold, child, categorical)
                    else:
                        descend_lanes(cells, first, lanes, feature, threshold, child, None)
                    for lane in range(uint64(LANES)):
                        cell_sums[first + lane, column[lanes[lane]]] += amount[lanes[lane]]
        for k in range(width):
            for inner in range(1, BOXES):
                box_sums[inner, k] += box_sums[(inner - 1) // 4, k]
            for row in range(n_rows):
                sums[start + row, k] = cell_sums[row, k] + box_sums[FIRST_SMALLEST + row // LANES, k]


@kernel
def out_of_bag_leaves(
    X: Array,
    in_bag: Array,
    roots: Array,
    feature: Array,
    threshold: Array,
    child: Array,
    categorical: Array,
    value: Array,
    shuffled: int,
    donors: Array,
) -> Array:
    """Each tree's prediction for the rows that it never saw, and NaN for the rest.

    Row i takes predictor `shuffled` from row `donors[tree, i]`. With `shuffled` at -1 nothing is swapped.
    """
    leaves = np.full(in_bag.shape, np.nan)
    for tree in range(len(roots)):
        for row in range(len(X)):
            if in_bag[tree, row]:
                continue
            node = uint64(roots[tree])
            while child[node] != node:
                j = feature[node]
                x = X[donors[tree, row], j] if j == shuffled else X[row, j]
                node = child[node] + goes_right(x, threshold[node], categorical[j])
            leaves[tree, row] = value[node]
    return leaves
