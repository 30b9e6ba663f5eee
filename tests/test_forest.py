import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from cruisemap.explain.importance import out_of_bag_importance
from cruisemap.learners.forest import ForestClassifier, ForestRegressor
from cruisemap.learners.forest_search import mtry_values


@parametrize_with_checks([ForestRegressor(20), ForestClassifier(20)])
def test_estimator_checks(estimator, check):
    check(estimator)


def goes_right(trees, node, values):
    if trees.categorical[trees.feature[node]]:
        return (int(trees.threshold[node]) >> values.astype(int)) & 1 == 1
    return values > trees.threshold[node]


def walk(trees, X):
    """The slow twin of the descent: trees × rows of leaf values."""

    def leaf(node, row):
        while trees.child[node] != node:
            node = trees.child[node] + goes_right(trees, node, row[trees.feature[node]])
        return trees.value[node]

    return np.array([[leaf(root, row) for row in X] for root in trees.roots])


def bootstrap_counts(seed, n):
    """SplitMix64 in Python's own integers."""
    counts, state = np.zeros(n), int(seed)
    for _ in range(n):
        state = bits = (state + 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        counts[int(((bits ^ bits >> 31) >> 11) / 2**53 * n)] += 1
    return counts


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("classes", "n"), [(0, 60), (2, 60), (4, 60), (4, 5)])
def test_every_node_is_what_an_exhaustive_search_gives(seed, classes, n):
    """The best set of levels is exact only for numbers and two classes. Five rows may all be in one bag."""
    random, count = np.random.default_rng(seed), 180 // n
    X = np.column_stack([random.normal(size=n), random.integers(5, size=n), random.integers(4, size=n) * (classes < 4)])
    y = X[:, 0] + X[:, 2] % 2 + random.normal(size=n)
    y = y.argsort().argsort() * classes // n if classes else y
    targets, size = (np.eye(classes)[y], 1) if classes else (y[:, None], 5)
    forest = (ForestClassifier if classes else ForestRegressor)(count, mtry=3, categorical=[2], random_state=seed)
    trees = forest.fit(X, y).trees_

    def impurity(rows):
        return ((targets[rows] - targets[rows].mean(axis=0)) ** 2).sum()

    def check(node, rows):
        sides = [X[rows, j] > cut for j in (0, 1) for cut in np.unique(X[rows, j])]
        sides += [(levels >> X[rows, 2].astype(int)) & 1 == 1 for levels in range(16)]
        gains = [impurity(rows) - impurity(rows[s]) - impurity(rows[~s]) for s in sides if 0 < s.sum() < len(rows)]
        if trees.child[node] == node:
            assert len(rows) <= size or max(gains, default=0) < 1e-9
            assert trees.value[node] == pytest.approx(y[rows].mean())
        else:
            right = goes_right(trees, node, X[rows, trees.feature[node]])
            assert len(rows) > size
            assert impurity(rows) - impurity(rows[right]) - impurity(rows[~right]) == pytest.approx(max(gains))
            assert trees.gain[node] == pytest.approx(max(gains), rel=1e-5)
            check(trees.child[node], rows[~right])
            check(trees.child[node] + 1, rows[right])

    for root, tree_seed in zip(
        trees.roots, np.random.RandomState(seed).randint(2**63, size=count, dtype=np.uint64), strict=True
    ):
        check(root, np.repeat(np.arange(n), bootstrap_counts(tree_seed, n).astype(int)))


@pytest.mark.parametrize("randomised", [False, True])
def test_boxed_descent_equals_a_walk(randomised):
    random = np.random.default_rng(0)
    smooth = np.column_stack([np.linspace(0, 1, 9000), np.sin(np.linspace(0, 9, 9000)), np.arange(9000) // 700 % 4])
    X = smooth[random.permutation(9000)[:150]]
    y = X.sum(axis=1) + random.normal(size=150)
    options = {"categorical": [2], "randomised": randomised, "random_state": 0}
    numbers, votes = ForestRegressor(5, **options).fit(X, y), ForestClassifier(5, **options).fit(X, y > 2)
    for cells in (smooth, X):
        np.testing.assert_allclose(numbers.predict(cells), walk(numbers.trees_, cells).mean(axis=0), atol=1e-9)
        np.testing.assert_array_equal(votes.predict_proba(cells)[:, 1], walk(votes.trees_, cells).mean(axis=0))
    unseen = np.where(numbers.trees_.in_bag, np.nan, walk(numbers.trees_, X))
    np.testing.assert_array_equal(numbers.trees_.out_of_bag(X), unseen)


def test_threads_batches_and_stages_change_nothing():
    X, y = make_friedman1(300, random_state=0)
    cells = np.random.default_rng(0).random((9000, 10))
    one, four = (ForestRegressor(60, n_jobs=jobs, random_state=1).fit(X, y) for jobs in (1, 4))
    np.testing.assert_array_equal(one.predict(cells), four.predict(cells))
    np.testing.assert_array_equal(one.predict(cells)[100:177], one.predict(cells[100:177]))
    half = ForestRegressor(30, random_state=1).fit(X, y).predict(cells)
    np.testing.assert_allclose(one.staged_mean(cells, [30, 60])[0][:, 0], half, atol=1e-9)


@pytest.mark.parametrize("randomised", [False, True])
@pytest.mark.parametrize("classes", [0, 2, 5])
def test_forests_grown_together_are_those_grown_alone(classes, randomised, monkeypatch):
    monkeypatch.setattr("cruisemap.learners.forest.ROWS_TOGETHER", 5 * 30 * 120)
    X, y = make_friedman1(120, 9, random_state=classes)
    X[:, 1], X[:, 2], stations = (X[:, 1] * 6).round(), X[:, 2].round(1), np.arange(120) // 2
    y = y.argsort().argsort() * classes // 120 if classes else y
    kind, mtrys = ForestClassifier if classes else ForestRegressor, [1, 2, 3, 3, 5, 8, 9, 20]
    options = {"categorical": [1], "randomised": randomised, "oob_score": True, "random_state": 0}
    together = list(kind(30, n_jobs=2, **options).fit_each(X, y, stations, mtrys))
    for mtry, forest in zip(mtrys, together, strict=True):
        alone = kind(30, mtry=mtry, **options).fit(X, y, stations)
        np.testing.assert_equal(vars(forest.trees_), vars(alone.trees_))
        assert (forest.mtry, forest.oob_score_) == (mtry, alone.oob_score_)
    assert len({forest.trees_.threshold.tobytes() for forest in together}) == 6


def test_each_node_draws_its_predictors_evenly_and_anew():
    random = np.random.default_rng(0)
    trees = ForestRegressor(400, mtry=1, random_state=0).fit(random.random((200, 5)), random.random(200)).trees_
    parents = np.flatnonzero(trees.is_split)
    for side in (0, 1):
        pairs = parents[trees.is_split[trees.child[parents] + side]]
        counts = np.bincount(5 * trees.feature[pairs] + trees.feature[trees.child[pairs] + side])
        assert chisquare(counts).pvalue > 0.001


def test_a_bootstrap_takes_whole_stations():
    X, y = make_friedman1(90, random_state=0)
    bags = ForestRegressor(50).fit(X, y, np.arange(30).repeat(3)).trees_.in_bag.reshape(50, 30, 3)
    assert (bags.all(axis=2) == bags.any(axis=2)).all()
    assert 0.55 < bags.mean() < 0.72


def test_agrees_with_randomforest(from_r):
    X, y, r = np.array(from_r["x"]), np.array(from_r["y"]), from_r["forest"]
    forest = ForestRegressor(3000, oob_score=True, random_state=0).fit(X, y)
    assert forest.oob_score_ == pytest.approx(r["r2"], abs=0.012)
    assert (~forest.trees_.is_split).sum() / 3000 == pytest.approx(r["leaves"], rel=0.02)
    assert forest.feature_importances_ == pytest.approx(r["impurity"], rel=0.06)
    assert out_of_bag_importance(forest.trees_, X, y, 0)[:, 0] == pytest.approx(r["permutation"], rel=0.06, abs=0.15)
    votes = ForestClassifier(2000, oob_score=True, random_state=0).fit(X, from_r["classes"])
    assert votes.oob_score_ == pytest.approx(r["accuracy"], abs=0.025)


def test_as_accurate_as_scikit_learn():
    pairs = [
        (
            make_friedman1(2300, noise=1, random_state=0),
            ForestRegressor(200),
            RandomForestRegressor(200, max_features=3, min_samples_split=4),
        ),
        (
            make_classification(2300, n_informative=6, n_classes=3, random_state=0),
            ForestClassifier(200),
            RandomForestClassifier(200),
        ),
    ]
    for (X, y), *forests in pairs:
        ours, theirs = (f.set_params(random_state=0).fit(X[:300], y[:300]).score(X[300:], y[300:]) for f in forests)
        assert ours == pytest.approx(theirs, abs=0.02)


def test_mtry_searches_are_carets():
    assert mtry_values({"search": "grid", "length": 5}, 34, False, 0) == [2, 10, 18, 26, 34]
    assert mtry_values({"search": "grid", "length": 5}, 3, False, 0) == [2, 3]
    assert mtry_values([2, 9, 17], 3, False, 0) == [2, 3]
    assert set(mtry_values({"search": "random", "length": 10}, 34, False, 0)) < set(range(1, 35))


def test_the_coral_tutorials_variance_explained(data):
    table = pd.read_excel(data / "stylophora/Stylophora_pistillata.xlsx", engine="calamine")
    forests = (ForestRegressor(mtry=1, oob_score=True, random_state=seed) for seed in range(10))
    assert 0.24 < np.mean([f.fit(table[["light", "SST", "Chl_a"]], table["SP"]).oob_score_ for f in forests]) < 0.265
