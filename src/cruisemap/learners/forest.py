"""Random forests with randomForest's conventions, as scikit-learn estimators."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from cruisemap.learners.needs import MAX_LEVELS
from cruisemap.learners.tree_growth import Problem
from cruisemap.learners.trees import Trees


class _Forest(BaseEstimator):
    """Shared by both forests.

    Parameters
    ----------
    n_estimators : the number of trees. The first n trees of a larger forest are the forest of n.
    mtry : predictors tried at each split, capped at their number.
        By default a third of them for regression and their square root for classes.
    node_size : a node with at most this many bootstrap rows, repeats counted, is a leaf.
        By default 5 for regression and 1 for classes.
    randomised : draw each threshold at random (extremely randomised trees).
    categorical : positions of the columns that hold level codes, from 0 to 52.
    oob_score : also compute `oob_prediction_` and `oob_score_`.
    n_jobs : threads. Results do not depend on them.
    """

    def __init__(
        self,
        n_estimators: int = 500,
        *,
        mtry: int | None = None,
        node_size: int | None = None,
        randomised: bool = False,
        categorical: Sequence[int] = (),
        oob_score: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.mtry = mtry
        self.node_size = node_size
        self.randomised = randomised
        self.categorical = categorical
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _grow(self, X: np.ndarray, y: np.ndarray, groups: ArrayLike | None, n_classes: int) -> None:
        p = X.shape[1]
        mtry = default_mtry(p, n_classes > 0) if self.mtry is None else self.mtry
        node_size = (1 if n_classes else 5) if self.node_size is None else self.node_size
        for name, number in (("n_estimators", self.n_estimators), ("mtry", mtry), ("node_size", node_size)):
            check_scalar(number, name, (int, np.integer), min_val=1)
        stations = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        if stations.shape != y.shape:
            raise ValueError(f"groups has {len(stations)} values for {len(y)} rows")
        self._check_levels(X)
        problem = Problem(
            columns=X.T.flatten(),
            order=np.argsort(X.T, axis=1, kind="stable").astype(np.uint32).ravel(),
            categorical=np.isin(np.arange(p), self.categorical),
            y=y.astype(np.float64),
            groups=stations.astype(np.int64),
            n_classes=n_classes,
            mtry=int(min(mtry, p)),
            node_size=int(node_size),
            randomised=bool(self.randomised),
        )
        seeds = check_random_state(self.random_state).randint(2**63, size=self.n_estimators, dtype=np.uint64)
        self.trees_ = Trees.grow(problem, seeds, effective_n_jobs(self.n_jobs))

    def _check_levels(self, X: np.ndarray) -> None:
        if len(self.categorical) and not np.isin(X[:, list(self.categorical)], np.arange(MAX_LEVELS)).all():
            raise ValueError(f"categorical columns must hold whole numbers from 0 to {MAX_LEVELS - 1}")

    def staged_mean(self, X: ArrayLike, sizes: list[int]) -> list[np.ndarray]:
        """Means or vote shares of the forests made of the first `sizes` trees."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        self._check_levels(rows)
        return self.trees_.staged_mean(rows, sizes, effective_n_jobs(self.n_jobs))

    @property
    def feature_importances_(self) -> np.ndarray:
        """The fall in impurity per tree. As in R, it is not scaled to sum to 1."""
        trees = self.trees_
        return np.bincount(trees.feature, trees.gain, len(trees.categorical)) / len(trees.roots)


def default_mtry(p: int, classify: bool) -> int:
    return max(1, int(np.sqrt(p)) if classify else p // 3)


class ForestRegressor(RegressorMixin, _Forest):
    """A regression forest. `fit(X, y, groups)` bootstraps whole groups, such as stations."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        rows, response = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        self._grow(rows, response, groups, 0)
        if self.oob_score:
            self.oob_prediction_ = self.trees_.mean_of(self.trees_.out_of_bag(rows))[:, 0]
            seen = np.isfinite(self.oob_prediction_)
            self.oob_score_ = r2_score(response[seen], self.oob_prediction_[seen])
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.staged_mean(X, [self.n_estimators])[0][:, 0]


class ForestClassifier(ClassifierMixin, _Forest):
    """A classification forest. Each tree casts one vote, and probabilities are shares of the votes."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self._grow(rows, codes, groups, len(self.classes_))
        if self.oob_score:
            self.oob_prediction_ = self.trees_.mean_of(self.trees_.out_of_bag(rows))
            seen = np.isfinite(self.oob_prediction_[:, 0])
            self.oob_score_ = accuracy_score(codes[seen], self.oob_prediction_[seen].argmax(axis=1))
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return self.staged_mean(X, [self.n_estimators])[0]

    def predict(self, X: ArrayLike) -> np.ndarray:
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]
