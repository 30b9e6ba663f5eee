"""Train a self-organising map in Numba.

The codebook is stored variable by variable, so that every inner loop runs across the units.
Species tables are mostly zeros. For them a unit is kept as scale × vector with a running sum, so that
both the distance and the update touch only the taxa that the sample holds.
"""

from typing import NamedTuple

import numpy as np

from cruisemap.jit import helper, kernel

DISTANCES = ("bray-curtis", "manhattan", "sum-of-squares", "euclidean")
BRAY_CURTIS, MANHATTAN, SUM_OF_SQUARES, EUCLIDEAN = range(4)
FOLD_EVERY = 128  # steps between folding the scales back in, long before they underflow
NEGLIGIBLE = 1e-100  # set to zero, since arithmetic on denormal numbers is very slow
AT_ONCE = 4  # taxa handled in one pass over the units
PER_LINE = 8  # numbers in a cache line
Array = np.ndarray


class Schedule(NamedTuple):
    """Online training. Row u of `rings` indexes `radii` with each unit's lattice distance from unit u."""

    draws: Array  # the sample shown at each step
    rings: Array
    radii: Array
    gaussian: bool
    alpha: tuple[float, float]
    radius: tuple[float, float]


class Layers(NamedTuple):
    """Runs of columns, each with its own distance and weight."""

    edges: Array
    distances: Array
    weights: Array


class SparseRows(NamedTuple):
    """The non-zero values of each row, padded with zeros to a multiple of `AT_ONCE`."""

    starts: Array
    taxa: Array
    values: Array

    @classmethod
    def of(cls, X: Array) -> "SparseRows":
        rows, taxa = np.nonzero(X)
        counts = np.bincount(rows, minlength=len(X))
        starts = np.concatenate([[0], np.cumsum(-(-counts // AT_ONCE) * AT_ONCE)])
        places = np.arange(len(rows)) + (starts[:-1] - (np.cumsum(counts) - counts))[rows]
        packed = cls(starts, np.zeros(starts[-1], np.uint32), np.zeros(starts[-1]))
        packed.taxa[places], packed.values[places] = taxa, X[rows, taxa]
        return packed


def padded(codebook: Array) -> Array:
    """Variables × units, with idle units added so that each row is whole cache lines and no loop has a remainder."""
    units, variables = codebook.shape
    width = -(-units // PER_LINE) * PER_LINE
    memory = np.zeros(variables * width + PER_LINE)
    rows = memory[-memory.ctypes.data // memory.itemsize % PER_LINE :][: variables * width].reshape(variables, width)
    rows[:, :units] = codebook.T
    return rows


@helper
def learning_rates(schedule: Schedule, step: int, winner: int, by_ring: Array, rates: Array) -> None:
    """How far each unit moves towards the sample."""
    done = step / len(schedule.draws)
    alpha = schedule.alpha[0] - (schedule.alpha[0] - schedule.alpha[1]) * done
    radius = schedule.radius[0] - (schedule.radius[0] - schedule.radius[1]) * done
    radius = 0.5 if radius < 1 else radius
    if radius != by_ring[-1]:  # the last place remembers the radius, which stays put late in training
        by_ring[-1], spread = radius, -0.5 / radius**2
        for ring, distance in enumerate(schedule.radii):
            if schedule.gaussian:
                by_ring[ring] = np.exp(max(distance * distance * spread, -200.0))
            else:
                by_ring[ring] = distance <= radius
    for unit in range(len(schedule.rings)):
        rates[unit] = alpha * by_ring[schedule.rings[winner, unit]]


@helper
def nearest(gaps: Array) -> int:
    winner, least = 0, gaps[0]
    for unit in range(len(gaps)):
        if gaps[unit] < least:
            winner, least = unit, gaps[unit]
    return winner


@helper
def dense_gaps(x: Array, codebook: Array, layers: Layers, scratch: Array, gaps: Array) -> None:
    """A sample's distance to every unit. Sums over the observed values are scaled up to all."""
    sums, sizes, units = scratch[0], scratch[1], range(len(gaps))
    for unit in units:
        gaps[unit] = 0.0
    for layer, distance in enumerate(layers.distances):
        for unit in units:
            sums[unit], sizes[unit] = 0.0, 0.0
        observed = 0
        for j in range(layers.edges[layer], layers.edges[layer + 1]):
            value, weights = x[j], codebook[j]
            if np.isnan(value):
                continue
            observed += 1
            if distance >= SUM_OF_SQUARES:
                for unit in units:
                    sums[unit] += (value - weights[unit]) ** 2
            else:
                for unit in units:
                    sums[unit] += abs(value - weights[unit])
                    sizes[unit] += value + weights[unit]
        scale = (layers.edges[layer + 1] - layers.edges[layer]) / max(observed, 1)
        for unit in units:
            gap = sums[unit] / max(sizes[unit], NEGLIGIBLE) if distance == BRAY_CURTIS else sums[unit] * scale
            gaps[unit] += layers.weights[layer] * (np.sqrt(gap) if distance == EUCLIDEAN else gap)


@helper
def sparse_gaps(data: SparseRows, row: int, vectors: Array, distance: int, state: Array, gaps: Array) -> float:
    """The same for a row with no gap and no negative value. Returns the row's size.

    `state` holds each unit's scale, its size (the sum, or the sum of squares), and its overlap with the row.
    """
    scales, sizes, overlap, units = state[0], state[1], state[2], range(len(gaps))
    for unit in units:
        overlap[unit] = 0.0
    size = 0.0
    for at in range(data.starts[row], data.starts[row + 1], AT_ONCE):
        a, b, c, d = data.values[at], data.values[at + 1], data.values[at + 2], data.values[at + 3]
        i, j, k, m = data.taxa[at], data.taxa[at + 1], data.taxa[at + 2], data.taxa[at + 3]
        if distance >= SUM_OF_SQUARES:
            size += a * a + b * b + c * c + d * d
            for u in units:
                overlap[u] += scales[u] * (
                    a * vectors[i, u] + b * vectors[j, u] + c * vectors[k, u] + d * vectors[m, u]
                )
        else:
            size += a + b + c + d
            for u in units:
                s = scales[u]
                overlap[u] += (min(a, s * vectors[i, u]) + min(b, s * vectors[j, u])) + (
                    min(c, s * vectors[k, u]) + min(d, s * vectors[m, u])
                )
    for unit in units:
        gaps[unit] = max(size + sizes[unit] - 2 * overlap[unit], 0.0)
    if distance == BRAY_CURTIS:
        for unit in units:
            gaps[unit] /= max(size + sizes[unit], NEGLIGIBLE)
    elif distance == EUCLIDEAN:
        for unit in units:
            gaps[unit] = np.sqrt(gaps[unit])
    return size


@helper
def fold_scales(vectors: Array, distance: int, state: Array) -> None:
    """Multiply the scales into the vectors, and count the sizes afresh."""
    scales, sizes = state[0], state[1]
    for unit in range(len(sizes)):
        sizes[unit] = 0.0
    for j in range(len(vectors)):
        for unit in range(len(sizes)):
            weight = vectors[j, unit] * scales[unit]
            weight = weight if abs(weight) > NEGLIGIBLE else 0.0
            vectors[j, unit] = weight
            sizes[unit] += weight * weight if distance >= SUM_OF_SQUARES else weight
    for unit in range(len(sizes)):
        scales[unit] = 1.0


@helper
def sparse_update(
    data: SparseRows, row: int, size: float, vectors: Array, distance: int, state: Array, rates: Array
) -> None:
    scales, sizes, overlap, units = state[0], state[1], state[2], range(len(rates))
    for unit in units:
        rate, kept = rates[unit], 1 - rates[unit]
        if distance >= SUM_OF_SQUARES:
            sizes[unit] = kept * kept * sizes[unit] + 2 * rate * kept * overlap[unit] + rate * rate * size
        else:
            sizes[unit] = kept * sizes[unit] + rate * size
        scales[unit] *= kept
        rates[unit] = rate / scales[unit]
    for at in range(data.starts[row], data.starts[row + 1]):
        value, j = data.values[at], data.taxa[at]
        for unit in units:
            vectors[j, unit] += rates[unit] * value


@kernel
def train_sparse(data: SparseRows, codebook: Array, distance: int, schedule: Schedule, progress: Array) -> None:
    """Train a `padded` codebook in place. `progress` gets each epoch's summed distance to the winners."""
    units = codebook.shape[1]
    state, gaps, rates = np.ones((3, units)), np.empty(units), np.zeros(units)
    by_ring, per_epoch = np.zeros(len(schedule.radii) + 1), len(schedule.draws) // len(progress)
    for step, row in enumerate(schedule.draws):
        if step % FOLD_EVERY == 0:
            fold_scales(codebook, distance, state)
        size = sparse_gaps(data, row, codebook, distance, state, gaps)
        winner = nearest(gaps[: len(schedule.rings)])
        progress[step // per_epoch] += gaps[winner]
        learning_rates(schedule, step, winner, by_ring, rates)
        sparse_update(data, row, size, codebook, distance, state, rates)
    fold_scales(codebook, distance, state)


@kernel
def train_dense(X: Array, codebook: Array, layers: Layers, schedule: Schedule, progress: Array) -> None:
    """As `train_sparse`, for any table: with gaps, negative values or several layers."""
    units = codebook.shape[1]
    state, scratch, gaps, rates = np.ones((3, units)), np.empty((2, units)), np.empty(units), np.zeros(units)
    by_ring, per_epoch = np.zeros(len(schedule.radii) + 1), len(schedule.draws) // len(progress)
    for step, row in enumerate(schedule.draws):
        if step % FOLD_EVERY == FOLD_EVERY - 1:
            fold_scales(codebook, MANHATTAN, state)  # the scales stay at 1: this only drops the negligible
        dense_gaps(X[row], codebook, layers, scratch, gaps)
        winner = nearest(gaps[: len(schedule.rings)])
        progress[step // per_epoch] += gaps[winner]
        learning_rates(schedule, step, winner, by_ring, rates)
        for j in range(X.shape[1]):
            value = X[row, j]
            if not np.isnan(value):
                for unit in range(units):
                    codebook[j, unit] += rates[unit] * (value - codebook[j, unit])


@kernel
def all_sparse_gaps(data: SparseRows, codebook: Array, distance: int, gaps: Array) -> None:
    state = np.ones((3, codebook.shape[1]))
    fold_scales(codebook, distance, state)
    for row in range(len(gaps)):
        sparse_gaps(data, row, codebook, distance, state, gaps[row])


@kernel
def all_dense_gaps(X: Array, codebook: Array, layers: Layers, gaps: Array) -> None:
    scratch = np.empty((2, codebook.shape[1]))
    for row in range(len(gaps)):
        dense_gaps(X[row], codebook, layers, scratch, gaps[row])
