"""Grow trees in Numba.

Every predictor is sorted once per forest. A node is a block that lists its rows in each predictor's
order, and a split deals that block into two, so no node ever sorts. A bootstrap is a vector of counts.
Indices are unsigned, which spares Numba a test for negative ones.

Forests that differ only in mtry grow together. A node draws its predictors in one order whatever the mtry, so
they share it, and the nodes below it, for as long as they choose the same split. Each is what it would be alone.

The search for splits stays in this file, since Numba's cache would not notice a change in another.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from cruisemap.jit import helper, inline, kernel
from cruisemap.learners.needs import MAX_LEVELS

BETTER = 1 + 1e-9  # splits that differ by rounding alone are ties, won by the first predictor drawn
ONE, HALF = np.uint64(1), np.uint64(32)  # half of a word's bits
NUMBERS, PURE = 0, 1
Array = np.ndarray


class Problem(NamedTuple):
    """What a forest is grown on. Tables are flat, predictor after predictor."""

    columns: Array
    order: Array  # the rows in each predictor's order
    categorical: Array
    y: Array  # the response, or class codes
    groups: Array
    n_classes: int  # 0 for regression
    mtry: Array  # one for each forest, rising
    node_size: int
    randomised: bool


class Scratch(NamedTuple):
    """Working memory for one thread."""

    rows: Array  # for each forest two blocks with a row to spare, used in turn; then room to reorder a category
    keys: Array  # a copy of the columns, then room for a category's ranks
    weight: Array
    term: Array  # what each of a node's rows adds to the running sum of a scan
    labels: Array
    goes_right: Array
    totals: Array  # a node's weight in each class
    left_totals: Array
    levels: Array  # the weight and the mean response of each level
    drawn: Array
    predictors: Array
    pending: Array  # nodes yet to split: first row, size, which block, and the range of forests that share it
    numbers: Array  # forests × rows: the number of the pending node that starts there
    state: Array

    @classmethod
    def allocate(cls, problem: Problem) -> "Scratch":
        n, p, forests = len(problem.y), len(problem.categorical), len(problem.mtry)
        return cls(
            rows=np.empty(2 * forests * (n + 1) * p + n, np.uint32),
            keys=np.concatenate([problem.columns, np.empty(n)]),
            weight=np.empty(n),
            term=np.empty(n),
            labels=(problem.y if problem.n_classes else np.zeros(n)).astype(np.uint32),
            goes_right=np.empty(n, np.uint8),
            totals=np.empty(problem.n_classes),
            left_totals=np.empty(problem.n_classes),
            levels=np.empty((2, MAX_LEVELS)),
            drawn=np.empty(problem.groups.max() + 1, np.int32),
            predictors=np.empty(p, np.uint32),
            pending=np.empty((forests * (n + 1), 5), np.int64),
            numbers=np.empty((forests, n), np.int64),
            state=np.empty(1, np.uint64),
        )


class Nodes(NamedTuple):
    """Room for a batch of trees, as forests × nodes. `Trees` explains the arrays."""

    feature: Array
    threshold: Array
    child: Array
    value: Array
    gain: Array
    used: Array  # by each forest

    @classmethod
    def allocate(cls, forests: int, size: int) -> "Nodes":
        arrays = (np.empty((forests, size), dtype) for dtype in ("u4", "f8", "u4", "f8", "f4"))
        return cls._make([*arrays, np.zeros(forests, np.int64)])


@inline
def random_bits(state: Array) -> Any:
    """SplitMix64. Each tree and node has its own state, so results depend on neither the threads nor other forests."""
    state[0] += uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return bits ^ (bits >> uint64(31))


@inline
def uniform(state: Array) -> float:
    return (random_bits(state) >> uint64(11)) * 2.0**-53


@helper
def sift(source: Array, target: Array, goes_right: Array, side: int) -> int:
    """Copy the rows that go to one side, and count them. It may write one place beyond."""
    filled, flip = uint64(0), uint64(1 - side)
    for place in range(uint64(len(source))):
        target[filled] = row = source[place]
        filled += uint64(goes_right[row]) ^ flip
    return int64(filled)


@helper
def draw_bootstrap(problem: Problem, work: Scratch) -> int:
    """Draw whole stations with replacement, fill the root's block, and count its distinct rows."""
    drawn, weight = work.drawn, work.weight
    for group in range(len(drawn)):
        drawn[group] = 0
    for _ in range(len(drawn)):
        drawn[int(uniform(work.state) * len(drawn))] += 1
    for row in range(len(weight)):
        weight[row] = drawn[problem.groups[row]]
        work.goes_right[row] = weight[row] > 0
    return sift(problem.order, work.rows, work.goes_right, 1) // len(problem.categorical)


@helper
def deal(source: Array, target: Array, middle: int, goes_right: Array) -> None:
    """Split a node's block into its children's, in order and without a branch."""
    gone_right = uint64(0)
    for place in range(uint64(len(source))):
        row = source[place]
        side = uint64(goes_right[row])
        target[uint64(middle) + gone_right if side else place - gone_right] = row
        gone_right += side


@inline
def summarise(rows: Array, y: Array, work: Scratch) -> Any:
    """A node's weight, its prediction, and its number of classes, or NUMBERS, or PURE. Also sets the sums."""
    weight, totals = work.weight, work.totals
    total, moment, pure, first = 0.0, 0.0, True, y[rows[0]]
    for row in rows:
        total += weight[row]
        moment += weight[row] * y[row]
        pure &= y[row] == first
    if pure:
        return total, first, PURE
    if len(totals) == 0:
        for row in rows:
            work.term[row] = weight[row] * (y[row] - moment / total)
        return total, moment / total, NUMBERS
    for label in range(len(totals)):
        totals[label] = 0.0
    for row in rows:
        totals[work.labels[row]] += weight[row]
    winner, classes = int(first), 0  # a tie goes to the first row's class, which favours no class in particular
    for label in range(len(totals)):
        classes += totals[label] > 0
        if totals[label] > totals[winner]:
            winner = label
    if classes == 2:  # the fall in Gini impurity is then the fall in the sum of squares of one class, twice over
        for row in rows:
            work.term[row] = weight[row] * ((y[row] == winner) - totals[winner] / total) * np.sqrt(2)
    else:
        for row in rows:
            work.term[row] = weight[row] * totals[work.labels[row]] * (2 / total)
    return total, float(winner), classes


@inline
def scan_variance(work: Scratch, span: Any, offset: Any, total: float, best: float) -> Any:
    """The cut with the greatest fall in the sum of squares, if it beats `best`."""
    rows, keys = work.rows, work.keys
    start, first, stop = span
    left_weight, left_sum, cut = 0.0, 0.0, -1
    margin = BETTER / total
    bar = best * margin
    for place in range(start, stop):
        row = rows[place]
        left_weight += work.weight[row]
        left_sum += work.term[row]
        balance = left_weight * (total - left_weight)
        if left_sum * left_sum > bar * balance and can_cut(rows, keys, offset, place, first):
            best = left_sum * left_sum * total / balance
            bar = best * margin
            cut = int64(place)
    return cut, best


@inline
def scan_gini(work: Scratch, span: Any, offset: Any, total: float, best: float) -> Any:
    """The cut with the greatest fall in Gini impurity, if it beats `best`.

    With class weights L on the left, which sum to w, and the node's shares p, it is |L - wp|² total / w (total - w).
    """
    rows, keys, totals, left = work.rows, work.keys, work.totals, work.left_totals
    start, first, stop = span
    purity = 0.0  # |p|²
    for label in range(len(totals)):
        left[label] = 0.0
        purity += totals[label] * totals[label]
    purity /= total * total
    left_weight, squares, cross, cut = 0.0, 0.0, 0.0, -1  # w, |L|² and 2 L·p
    margin = BETTER / total
    bar = best * margin
    for place in range(start, stop):
        row = rows[place]
        label, count = work.labels[row], work.weight[row]
        before = left[label]
        left[label] = after = before + count
        squares += count * (before + after)
        cross += work.term[row]
        left_weight += count
        needed = left_weight * (cross + bar * total - (purity + bar) * left_weight)
        if squares > needed and can_cut(rows, keys, offset, place, first):
            distance = squares + left_weight * (purity * left_weight - cross)
            best = distance * total / (left_weight * (total - left_weight))
            bar = best * margin
            cut = int64(place)
    return cut, best


@inline
def can_cut(rows: Array, keys: Array, offset: Any, place: Any, first: Any) -> bool:
    return (place >= first) & (keys[offset + rows[place]] < keys[offset + rows[place + ONE]])


@helper
def order_levels(rows: Array, codes: Array, y: Array, winner: float, work: Scratch) -> None:
    """Sort a node's rows by their level's mean response, or its share of the node's commonest class.

    A category can then be cut like a number. The result goes to the ends of `work.rows` and `work.keys`.
    """
    counts, means = work.levels[0], work.levels[1]
    for level in range(MAX_LEVELS):
        counts[level], means[level] = 0.0, 0.0
    for row in rows:
        counts[int(codes[row])] += work.weight[row]
        means[int(codes[row])] += work.weight[row] * ((y[row] == winner) * 1.0 if len(work.totals) else y[row])
    for level in range(MAX_LEVELS):
        means[level] = means[level] / counts[level] if counts[level] else np.inf
    ordered, ranks, filled = work.rows[-len(y) :], work.keys[-len(y) :], 0
    while filled < len(rows):
        lowest = 0
        for level in range(MAX_LEVELS):
            if means[level] < means[lowest]:
                lowest = level
        means[lowest], rank = np.inf, filled
        for row in rows:
            if codes[row] == lowest:
                ordered[filled], ranks[row] = row, rank
                filled += 1


@inline
def random_cut(work: Scratch, start: Any, last: Any, offset: Any) -> Any:
    """An extremely randomised split: a uniform threshold, and the last place at or below it."""
    rows, keys = work.rows, work.keys
    low, high = keys[offset + rows[start]], keys[offset + rows[last]]
    threshold = low + uniform(work.state) * (high - low)
    place = start
    while place + ONE < last and keys[offset + rows[place + ONE]] <= threshold:
        place += ONE
    return place, threshold


@inline
def improve_split(problem: Problem, work: Scratch, block: int, size: int, summary: Any, draws: Any, split: Any) -> Any:
    """Try a range of further draws. A split is its predictor (-1 if none can split), threshold and gain."""
    n, p = len(problem.y), len(problem.categorical)
    rows, keys, predictors = work.rows, work.keys, work.predictors
    total, value, classes = summary
    winner, threshold, best = split
    perfect = np.inf  # a gain that no other predictor can beat
    if classes != NUMBERS:
        best = max(best, total * (BETTER - 1))  # less is rounding
    if classes == 2:
        commonest = work.totals[int(value)]
        perfect = 2 * commonest * (1 - commonest / total) / BETTER
    for draw in range(uint64(draws[0]), uint64(draws[1])):
        if best > perfect:
            break
        other = draw + ((random_bits(work.state) >> HALF) * (uint64(p) - draw) >> HALF)  # faster than by floats
        j = int64(predictors[other])
        predictors[other], predictors[draw] = predictors[draw], j
        start, offset, is_category = uint64(block + j * size), uint64(j * n), problem.categorical[uint64(j)]
        if is_category:
            order_levels(rows[block + j * size :][:size], keys[j * n :], problem.y, value, work)
            start, offset = uint64(len(rows) - n), uint64(n * p)
        first, stop, drawn_cut = start, start + uint64(size - 1), 0.0
        if problem.randomised:
            first, drawn_cut = random_cut(work, start, stop, offset)
            stop = first + ONE
        if classes > 2:
            cut, best = scan_gini(work, (start, first, stop), offset, total, best)
        else:
            cut, best = scan_variance(work, (start, first, stop), offset, total, best)
        if cut < 0:
            continue
        winner = j
        if is_category:
            levels = 0
            for row in rows[cut + 1 : int64(start) + size]:
                levels |= 1 << int(keys[j * n + row])
            threshold = float(levels)
        else:
            below, above = keys[offset + rows[cut]], keys[offset + rows[cut + 1]]
            threshold = drawn_cut if problem.randomised else below / 2 + above / 2
            threshold = threshold if threshold < above else below
    return winner, threshold, best


@inline
def mark_sides(problem: Problem, work: Scratch, rows: Array, j: int, threshold: float) -> Any:
    """Set `goes_right` for a node's rows. Give the number that do, and whether each child may be split further."""
    column, is_category = work.keys[j * len(problem.y) :], problem.categorical[j]
    count, left_weight, right_weight, left_classes, right_classes = 0, 0.0, 0.0, 0, 0
    for row in rows:
        side = (int(threshold) >> int(column[row])) & 1 if is_category else int(column[row] > threshold)
        work.goes_right[row] = side
        count += side
        left_weight += (1 - side) * work.weight[row]
        right_weight += side * work.weight[row]
        left_classes |= (1 - side) << work.labels[row]
        right_classes |= side << work.labels[row]
    unknown = not 0 < problem.n_classes < 64
    left = left_weight > problem.node_size and (unknown or left_classes & (left_classes - 1) > 0)
    return count, left, right_weight > problem.node_size and (unknown or right_classes & (right_classes - 1) > 0)


@inline
def push(work: Scratch, waiting: int, before: int, size: int, turn: int, forests: Any) -> int:
    entry = work.pending[waiting]
    entry[0], entry[1], entry[2], entry[3], entry[4] = before, size, turn, forests[0], forests[1]
    return waiting + 1


@inline
def block_at(problem: Problem, forest: int, turn: int, before: int) -> int:
    """Where a node lies in `Scratch.rows`. A shared node lies with the first of its forests."""
    return ((2 * forest + turn) * (len(problem.y) + 1) + before) * len(problem.categorical)


@inline
def divide(problem: Problem, work: Scratch, nodes: Nodes, node: Any, split: Any, forests: Any, waiting: int) -> int:
    """Split a node for a range of forests, and push its children."""
    (block, before, size, turn), (j, threshold, gain), p = node, split, len(problem.categorical)
    rows, source = work.rows[block : block + size], work.rows[block : block + size * p]
    n_right, left_grows, right_grows = mark_sides(problem, work, rows, j, threshold)
    n_left, target = size - n_right, work.rows[block_at(problem, forests[0], 1 - turn, before) :]
    # A leaf needs its rows only once, not in every predictor's order. What `sift` writes beyond is harmless:
    # `deal` overwrites it on the left, and on the right lie finished nodes, as right children are grown first.
    if left_grows != right_grows:
        sift(source, target[n_left * p * right_grows :], work.goes_right, int(right_grows))
    deal(source if left_grows and right_grows else rows, target, n_left * p, work.goes_right)
    for forest in range(uint64(forests[0]), uint64(forests[1])):
        at, child = (forest, uint64(work.numbers[forest, before])), nodes.used[forest]
        nodes.feature[at], nodes.child[at], nodes.threshold[at], nodes.gain[at] = j, child, threshold, gain
        work.numbers[forest, before], work.numbers[forest, before + n_left] = child, child + 1
        nodes.used[forest] += 2
    waiting = push(work, waiting, before, n_left, 1 - turn, forests)
    return push(work, waiting, before + n_left, n_right, 1 - turn, forests)


@helper
def grow_tree(problem: Problem, work: Scratch, nodes: Nodes, seed: Any) -> None:
    """Grow a tree of each forest, depth first."""
    work.state[0] = seed
    waiting = push(work, 0, 0, draw_bootstrap(problem, work), 0, (0, len(problem.mtry)))
    while waiting:
        waiting -= 1
        before, size, turn, first, stop = work.pending[waiting]
        block = block_at(problem, first, turn, before)
        total, value, classes = summary = summarise(work.rows[block : block + size], problem.y, work)
        for forest in range(uint64(first), uint64(stop)):
            at = forest, uint64(work.numbers[forest, before])
            nodes.feature[at], nodes.child[at], nodes.threshold[at], nodes.gain[at] = 0, at[1], np.inf, 0
            nodes.value[at] = value
        if classes == PURE or total <= problem.node_size:
            continue
        work.state[0] = seed ^ uint64(before << 32 | size) * uint64(0xD1342543DE82EF95)
        for j in range(len(work.predictors)):
            work.predictors[j] = j
        split, drawn = (-1, 0.0, 0.0), 0
        for forest in range(first, stop + 1):
            better = split
            if forest < stop:
                better = improve_split(problem, work, block, size, summary, (drawn, problem.mtry[forest]), split)
                drawn = problem.mtry[forest]
            if better[0] != split[0] or forest == stop:
                if split[0] >= 0:
                    waiting = divide(problem, work, nodes, (block, before, size, turn), split, (first, forest), waiting)
                split, first = better, forest


@kernel
def grow_trees(problem: Problem, work: Scratch, nodes: Nodes, seeds: Array, roots: Array, in_bag: Array) -> None:
    """Grow one tree of each forest per seed, into `nodes`, `roots` and `in_bag`."""
    for tree in range(len(seeds)):
        for forest in range(len(roots)):
            roots[forest, tree] = work.numbers[forest, 0] = nodes.used[forest]
            nodes.used[forest] += 1
        grow_tree(problem, work, nodes, seeds[tree])
        for row in range(len(problem.y)):
            in_bag[tree, row] = work.weight[row] > 0
