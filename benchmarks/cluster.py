"""Training on a cluster of two worker processes beside dask-ml, and the bytes that a partition sends.

    python -m benchmarks.cluster [speed] [bytes]

dask-ml's `fit` is lazy, so its time includes computing its means, variances and counts together.
"""

import pickle
import sys

import dask
import dask.array as da
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster, wait

import tallybayes
from benchmarks.timing import DATA, best_seconds, duration, header, row, versus
from tallybayes import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB, TableNB, TextNB


def speed():
    from dask_ml.naive_bayes import GaussianNB as TheirGaussianNB

    def theirs(X, y):
        model = TheirGaussianNB(classes=np.arange(10)).fit(X, y)
        return dask.compute(model.theta_, model.sigma_, model.class_count_)[0]

    def ours(X, y):
        return tallybayes.dask.fit(GaussianNB(), X, y).theta_

    header("`GaussianNB`, 50 columns, 10 classes", "ours", "dask-ml", "ratio")
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster):
        for rows, partitions in [(2_000_000, 8), (2_000_000, 40)]:
            random, size = da.random.default_rng(0), rows // partitions
            X, y = dask.persist(
                random.random((rows, 50), chunks=(size, 50)), random.integers(10, size=rows, chunks=size)
            )
            wait([X, y])
            np.testing.assert_allclose(ours(X, y), theirs(X, y))
            seconds = [best_seconds(lambda fit=fit, X=X, y=y: fit(X, y), budget=2) for fit in (ours, theirs)]
            row(f"{rows:,} rows in {partitions} partitions", *versus(*seconds))


def partitions():
    """A model, and a description and the rows of one partition."""
    random = np.random.default_rng(0)
    X, y = random.integers(10, size=(250_000, 50)).astype(float), random.integers(10, size=250_000)
    for new in (GaussianNB, MultinomialNB, BernoulliNB, CategoricalNB):
        yield new(), "50 columns, 10 classes", X, y
    adult = pd.read_parquet(DATA / "tables" / "adult.parquet").query("split == 'train'")
    for method in ("naive", "auto"):
        yield TableNB(method=method), "`adult`", adult.drop(columns=["label", "split"]), adult.label
    news = pd.read_parquet(DATA / "text" / "20newsgroups.parquet").query("split == 'train'")
    for method in ("multinomial", "auto"):
        yield TextNB(method=method), "20 Newsgroups", news.text, news.label


def sizes():
    header("model", "partition", "rows", "bytes sent", "count", "add")
    for model, name, X, y in partitions():
        model.n_jobs = 1
        batch = model._read_batch(X, y)
        surveys = [model._survey(*batch)] if model._passes > 1 else []
        like = model._plan(surveys[0]).counts.tally if surveys else None

        def count(model=model, batch=batch, like=like):
            return model._count(*batch, like, sampled=like is None)

        part, whole = count(), count()
        sent = " + ".join(f"{len(pickle.dumps(counts)):,}" for counts in [*surveys, part])
        seconds = best_seconds(count), best_seconds(lambda whole=whole, part=part: whole.add(part))
        title = f"`{type(model).__name__}`" + (f", {model.method}" if hasattr(model, "method") else "")
        row(title, name, f"{len(y):,}", sent, *map(duration, seconds))


PARTS = {"speed": speed, "bytes": sizes}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
        print()
