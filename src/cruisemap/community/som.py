"""The self-organising map, with kohonen's schedule, as a scikit-learn transformer (steps 4 and 5)."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from minisom import MiniSom
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from cruisemap.arrays import evenly
from cruisemap.community.distances import distances_among, distances_to, fill_gaps, is_sparse
from cruisemap.community.lattice import Lattice, suggest_shape
from cruisemap.community.som_kernels import (
    BRAY_CURTIS,
    DISTANCES,
    Layers,
    Schedule,
    SparseRows,
    padded,
    train_dense,
    train_sparse,
)

CHOICES = {
    "topology": ("hexagonal", "rectangular"),
    "neighbourhood": ("gaussian", "bubble"),
    "mode": ("online", "batch"),
    "distance": DISTANCES,
}


class SelfOrganizingMap(TransformerMixin, BaseEstimator):
    """`predict` gives each sample's best-matching unit, and `transform` its distance to every unit.

    Parameters
    ----------
    shape : columns and rows of units. By default about 5 √n units.
    distance : picks the winner. Bray-Curtis needs data with no negative value. Gaps (NaN) are allowed.
    alpha, radius : first and last values. By default the radius falls from the 2/3 quantile of the
        lattice distances to 0.
    start : "random" samples, MiniSom's "pca" plane, or a codebook of units × variables.
    layers : for several tables side by side, the (number of columns, distance, weight) of each.
    """

    def __init__(
        self,
        shape: tuple[int, int] | None = None,
        *,
        topology: str = "hexagonal",
        torus: bool = False,
        neighbourhood: str = "gaussian",
        mode: str = "online",
        distance: str = "bray-curtis",
        epochs: int = 500,
        alpha: tuple[float, float] = (0.05, 0.01),
        radius: tuple[float, float] | None = None,
        start: str | np.ndarray = "random",
        layers: Sequence[tuple[int, str, float]] | None = None,
        random_state: Any = None,
    ) -> None:
        self.shape = shape
        self.topology = topology
        self.torus = torus
        self.neighbourhood = neighbourhood
        self.mode = mode
        self.distance = distance
        self.epochs = epochs
        self.alpha = alpha
        self.radius = radius
        self.start = start
        self.layers = layers
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        data = validate_data(self, X, dtype=np.float64, order="C", ensure_all_finite="allow-nan")
        self._check_settings()
        random, filled = check_random_state(self.random_state), fill_gaps(data)
        hexagonal = self.topology == "hexagonal"
        columns, rows = self.shape or suggest_shape(filled, even_rows=hexagonal and self.torus)
        self.lattice_ = Lattice(columns, rows, hexagonal, self.torus)
        self.layers_ = self._weigh_layers(filled)
        self._refuse_negatives(data)
        self.codebook_ = self._start_codebook(filled, random)
        first, last = self.radius or (self.lattice_.start_radius, 0.0)
        if self.mode == "batch":
            self._train_batch(data, first, last)
        else:
            self._train_online(data, (float(first), float(last)), random)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        data = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        self._refuse_negatives(data)
        return distances_to(data, self.codebook_, self.layers_)

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.transform(X).argmin(axis=1)

    def to_minisom(self) -> MiniSom:
        """The trained map for code written for MiniSom. Its unit (x, y) is our unit y × columns + x."""
        check_is_fitted(self)
        if self.torus or len(self.layers_.weights) > 1:
            raise ValueError("MiniSom has no torus and no layers")
        som, lattice, layers = self._minisom(), self.lattice_, self.layers_
        weights = self.codebook_.reshape(lattice.rows, lattice.columns, -1).transpose(1, 0, 2)
        som.get_weights()[:] = weights
        # MiniSom shifts every second row counted from the top, and kohonen from the bottom.
        som._xx, som._yy = (lattice.positions - 1).T.reshape(2, lattice.rows, lattice.columns)
        som._activation_distance = lambda x, w: distances_to(
            np.asarray(x, float)[None], w.reshape(-1, w.shape[2]), layers
        ).reshape(w.shape[:2])
        return som

    def _minisom(self) -> MiniSom:
        with warnings.catch_warnings(action="ignore"):  # about its radius, which we do not use
            return MiniSom(self.lattice_.columns, self.lattice_.rows, self.n_features_in_, topology=self.topology)

    def _check_settings(self) -> None:
        for name, allowed in CHOICES.items():
            if getattr(self, name) not in allowed:
                raise ValueError(f"{name} must be one of {allowed}, not {getattr(self, name)!r}")
        check_scalar(self.epochs, "epochs", (int, np.integer), min_val=1)
        for rate in self.alpha:
            check_scalar(rate, "alpha", (int, float), min_val=0, max_val=0.99)

    def _refuse_negatives(self, X: np.ndarray) -> None:
        bray_curtis = np.repeat(self.layers_.distances == BRAY_CURTIS, np.diff(self.layers_.edges))
        if ((X < 0).any(axis=0) & bray_curtis).any():
            raise ValueError("Negative values in data: Bray-Curtis needs abundances. Use distance euclidean.")

    def _weigh_layers(self, X: np.ndarray) -> Layers:
        """Divide each layer's weight by its typical distance, so that units of measure do not matter."""
        widths, names, weights = zip(*(self.layers or [(X.shape[1], self.distance, 1.0)]), strict=True)
        if sum(widths) != X.shape[1]:
            raise ValueError(f"the layers have {sum(widths)} columns and the data {X.shape[1]}")
        edges, codes = np.cumsum([0, *widths]), np.array([DISTANCES.index(name) for name in names])
        scaled = np.array(weights, float)
        if len(widths) > 1:
            for layer, alone in enumerate(np.eye(len(widths))):
                typical = distances_among(X[evenly(len(X), 300)], Layers(edges, codes, alone)).mean()
                scaled[layer] /= typical or 1.0
        return Layers(edges, codes, scaled / scaled.sum())

    def _start_codebook(self, X: np.ndarray, random: np.random.RandomState) -> np.ndarray:
        size = self.lattice_.size
        if not isinstance(self.start, str):
            return np.array(self.start, float).reshape(size, X.shape[1])
        if self.start == "random":
            if size > len(X):
                raise ValueError(f"a map of {size} units needs as many samples, and there are {len(X)}")
            return X[random.choice(len(X), size, replace=False)]
        if self.start != "pca":
            raise ValueError(f"start must be 'random', 'pca' or a codebook, not {self.start!r}")
        som, spread = self._minisom(), np.sqrt(X.var(axis=0).sum()) or 1.0
        som.pca_weights_init((X - X.mean(axis=0)) / spread)  # its plane spans one unit either way
        plane = np.real(som.get_weights()).transpose(1, 0, 2).reshape(size, -1)
        return np.clip(X.mean(axis=0) + plane * spread / 2, X.min(axis=0), X.max(axis=0))

    def _train_online(self, X: np.ndarray, radius: tuple[float, float], random: np.random.RandomState) -> None:
        radii, rings = np.unique(self.lattice_.distances, return_inverse=True)
        schedule = Schedule(
            draws=random.randint(len(X), size=self.epochs * len(X), dtype=np.uint32),
            rings=rings.astype(np.uint32),
            radii=radii,
            gaussian=self.neighbourhood == "gaussian",
            alpha=(float(self.alpha[0]), float(self.alpha[1])),
            radius=radius,
        )
        codebook, progress = padded(self.codebook_), np.zeros(self.epochs)
        if is_sparse(X, self.layers_) and (codebook >= 0).all():
            train_sparse(SparseRows.of(X), codebook, int(self.layers_.distances[0]), schedule, progress)
        else:
            train_dense(np.require(X, requirements="W"), codebook, self.layers_, schedule, progress)
        self.codebook_, self.progress_ = codebook.T[: self.lattice_.size].copy(), progress / len(X)

    def _train_batch(self, X: np.ndarray, first: float, last: float) -> None:
        """Each variable has its own denominator, so that gaps do not pull the codebook towards zero."""
        values, observed = np.nan_to_num(X), np.isfinite(X) * 1.0
        observed = observed[:, :1] if observed.all() else observed
        apart, samples = self.lattice_.distances, np.arange(len(X))
        self.progress_ = np.empty(self.epochs)
        for epoch in range(self.epochs):
            radius = max(first - (first - last) * epoch / self.epochs, 1e-8)
            if self.neighbourhood == "gaussian":
                exponent = -(apart**2) / (2 * radius**2)
                pull = np.exp(exponent, where=exponent > -600, out=np.zeros_like(apart))
            else:
                pull = (apart <= radius) * 1.0
            gaps = distances_to(X, self.codebook_, self.layers_)
            winners = gaps.argmin(axis=1)
            self.progress_[epoch] = gaps[samples, winners].mean()
            won = csr_array((np.ones(len(X)), (winners, samples)), shape=(len(apart), len(X)))
            weight = pull @ (won @ observed)
            np.divide(pull @ (won @ values), weight, out=self.codebook_, where=weight > 0)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.positive_only = self.distance == "bray-curtis"
        return tags
