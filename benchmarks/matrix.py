"""The matrix models beside scikit-learn's, and beside River's for one row at a time.

    python -m benchmarks.matrix [large] [sparse] [small] [shapes] [stream]

Times are the best of several calls, validation included, with both libraries at their defaults. A scikit-learn call
that takes seconds is made twice. "Passes" is our time over that of reading the input once on every core.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn import naive_bayes

import tallybayes
from benchmarks.timing import best_seconds, header, row, versus

COUNTING = ("Multinomial", "Bernoulli", "Complement")
random = np.random.default_rng(0)


def dense(name, rows, columns, classes):
    y = random.integers(classes, size=rows)
    if name == "Categorical":
        return random.integers(10, size=(rows, columns)), y
    if name == "Gaussian":
        return random.standard_normal((rows, columns)) + y[:, None] / classes, y
    return np.floor(4 * random.random((rows, columns)) ** 2), y


def documents(rows, columns, length=50):
    """Word counts in which a word's chance falls with its rank, and ranks are spread over the columns."""
    words = random.permutation(columns).astype(np.int32)[(columns ** random.random(rows * length)).astype(int) - 1]
    bounds = np.arange(rows + 1, dtype=np.int32) * length
    X = sparse.csr_array((np.ones(len(words)), words, bounds), shape=(rows, columns))
    X.sum_duplicates()
    return X


def one_pass(X):
    """The seconds that every core together takes to read a matrix's memory."""
    arrays = [X.data, X.indices] if sparse.issparse(X) else [X]
    cores = len(os.sched_getaffinity(0))
    parts = [np.array_split(array.ravel("K").view(np.int32), cores) for array in arrays]
    with ThreadPoolExecutor(cores) as pool:
        return best_seconds(lambda: [list(pool.map(np.max, split)) for split in parts], budget=0.2)


def compare(name, work, X, y, passes=False):
    """Print one row, and return how many times faster we fit and predict."""
    ours, theirs = getattr(tallybayes, f"{name}NB")(), getattr(naive_bayes, f"{name}NB")()
    fit = [best_seconds(lambda model=model: model.fit(X, y), budget=0.5) for model in (ours, theirs)]
    predict = [best_seconds(lambda model=model: model.predict_proba(X), budget=0.5) for model in (ours, theirs)]
    floor = one_pass(X) if passes else None
    shares = [f"{fit[0] / floor:.1f} / {predict[0] / floor:.1f}"] if passes else []
    row(f"{name}, {work}", *versus(*fit), *versus(*predict), *shares)
    return fit[1] / fit[0], predict[1] / predict[0]


def table(*more):
    print()
    header("work", "`fit`", "scikit-learn", "ratio", "`predict_proba`", "scikit-learn", "ratio", *more)


def large():
    table("passes")
    compare("Gaussian", "1M × 50", *dense("Gaussian", 10**6, 50, 10), passes=True)
    compare("Categorical", "1M × 20", *dense("Categorical", 10**6, 20, 10), passes=True)
    X, y = dense("Multinomial", 10**6, 50, 10)
    for name in COUNTING:
        compare(name, "1M × 50", X, y, passes=True)


def sparse_counts():
    table("passes")
    X = documents(300_000, 100_000)
    for name in COUNTING:
        labels = {classes: random.integers(classes, size=X.shape[0]) for classes in (2, 20, 200)}
        ratios = [compare(name, f"{classes} classes", X, y, passes=True) for classes, y in labels.items()]
        fit, predict = np.exp(np.log(ratios).mean(axis=0))
        row(f"{name}, geometric mean", "", "", f"{fit:.1f}×", "", "", f"{predict:.1f}×", "")


def small():
    table("one row", "scikit-learn", "ratio")
    for name in ("Gaussian", "Categorical", *COUNTING):
        X, y = dense(name, 150, 4, 3)
        models = getattr(tallybayes, f"{name}NB")(), getattr(naive_bayes, f"{name}NB")()
        calls = (
            lambda m, X=X, y=y: m.fit(X, y),
            lambda m, X=X: m.predict_proba(X),
            lambda m, x=X[:1]: m.predict_proba(x),
        )
        seconds = [[best_seconds(lambda m=m, call=call: call(m)) for m in models] for call in calls]
        row(f"{name}, 150 × 4", *(cell for pair in seconds for cell in versus(*pair)))


def shapes():
    table()
    for name in ("Gaussian", "Categorical", "Multinomial"):
        compare(name, "1,000 × 100,000" if name != "Categorical" else "1,000 × 10,000", *wide(name))
        compare(name, "20k × 50, 1,000 classes", *dense(name, 20_000, 50, 1000))
        X, y = dense(name, 200_000, 50, 10)
        names = [f"x{column}" for column in range(X.shape[1])]
        compare(name, "200k × 50, float32", X.astype(np.float32), y)
        compare(name, "column-major", np.asfortranarray(X), y)
        compare(name, "string labels", X, np.array([f"class {label}" for label in range(10)])[y])
        compare(name, "pandas", pd.DataFrame(X, columns=names), pd.Series(y))
        compare(name, "Polars", pl.DataFrame({name: X[:, at].copy() for at, name in enumerate(names)}), pl.Series(y))
    compare("Multinomial", "5,000 × 1,000, 1,000 classes", *dense("Multinomial", 5000, 1000, 1000))


def wide(name):
    return dense(name, 1000, 10_000 if name == "Categorical" else 100_000, 10)


def stream():
    from river import naive_bayes as river

    print()
    header("learn one row, then predict the next", "ours", "River", "ratio")
    for name, columns, classes in [("Gaussian", 4, 3), ("Gaussian", 50, 10)]:
        X, y = dense(name, 500, columns, classes)
        as_dicts = [dict(enumerate(values)) for values in X.tolist()]
        row(f"{name}, {columns} columns, {classes} classes", *race(name, river, X, y, as_dicts))
    for name in COUNTING:
        for columns, classes in [(100_000, 2), (100_000, 20), (1_000_000, 20)]:
            X = documents(500, columns)
            as_dicts = [
                dict(zip(x.indices.tolist(), x.data.tolist(), strict=True)) for x in (X[[at]] for at in range(500))
            ]
            cells = race(name, river, X, random.integers(classes, size=500), as_dicts)
            row(f"{name}, {columns:,} columns, {classes} classes", *cells)


def race(name, river, X, y, as_dicts):
    """Each library takes rows in its own form, made beforehand, after learning all of them once."""
    ours, theirs = getattr(tallybayes, f"{name}NB")().fit(X, y), getattr(river, f"{name}NB")()
    for x, label in zip(as_dicts, y.tolist(), strict=True):
        theirs.learn_one(x, label)
    turns = range(5)
    rows, labels = [X[at : at + 1] for at in range(6)], y.tolist()

    def our_turns():
        for at in turns:
            ours.partial_fit(rows[at], labels[at : at + 1]).predict_proba(rows[at + 1])

    def their_turns():
        for at in turns:
            theirs.learn_one(as_dicts[at], labels[at])
            theirs.predict_proba_one(as_dicts[at + 1])

    return versus(*(best_seconds(work, budget=0.3) / len(turns) for work in (our_turns, their_turns)))


PARTS = {"large": large, "sparse": sparse_counts, "small": small, "shapes": shapes, "stream": stream}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
