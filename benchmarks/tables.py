"""TableNB beside logistic regression and gradient boosting: `python -m benchmarks.tables [accuracy|speed|stream]`."""

import resource
import sys
import threading
import time

import numpy as np
import pandas as pd
import psutil
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.timing import DATA, best_seconds, duration, header, row, timed, versus
from tallybayes import TableNB


class Boosting:
    """Boosting with native categories. Casting to pandas' own is the fastest encoder for it that we found."""

    def fit(self, X, y):
        strings = X.select_dtypes(exclude="number").astype("category")
        self.types = {name: kind for name, kind in strings.dtypes.items() if len(kind.categories) < 255}
        self.names = [name for name in X if name in self.types or name not in strings]
        self.model = HistGradientBoostingClassifier(random_state=0).fit(X.assign(**strings)[self.names], y)
        self.classes_ = self.model.classes_
        return self

    def predict_proba(self, X):
        return self.model.predict_proba(X[self.names].astype(dict.fromkeys(self.types, "category")))


def logistic():
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=OneHotEncoder(handle_unknown="ignore")
    )
    return make_pipeline(encoder, LogisticRegression(max_iter=1000))


def read(name, split):
    frame = pd.read_parquet(DATA / "tables" / f"{name}.parquet")
    frame = frame[frame.split == split].reset_index(drop=True)
    return frame.drop(columns=["label", "split"]), frame.label


def quality(model, X, y):
    probabilities, truth = model.predict_proba(X), np.searchsorted(model.classes_, y.to_numpy())
    right = probabilities[np.arange(len(y)), truth]
    return np.mean(probabilities.argmax(axis=1) == truth), -np.log(np.maximum(right, 1e-15)).mean()


def accuracy():
    header("set", "TableNB", "logistic", "boosting", "TableNB `fit`", "boosting `fit`", "faster")
    results = []
    for path in sorted((DATA / "tables").glob("*.parquet")):
        train, test = read(path.stem, "train"), read(path.stem, "test")
        models = TableNB(), logistic().fit(*train), Boosting()
        times = [best_seconds(lambda model=model, train=train: model.fit(*train), most=1) for model in models[::2]]
        results.append(([quality(model, *test) for model in models], times))
        row(path.stem, *(f"{right:.3f} / {loss:.3f}" for right, loss in results[-1][0]), *versus(*times))
    means, total = np.mean([scores for scores, _ in results], axis=0), np.sum([times for _, times in results], axis=0)
    row("mean, and total time", *(f"{right:.4f} / {loss:.4f}" for right, loss in means), *versus(*total))


def extra_bytes(work):
    """How far the process's memory rises during some work."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.002):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    work()
    done.set()
    watcher.join()
    return max(sizes) - sizes[0]


def speed():
    few = read("adult", "train")
    X, y = (pd.concat([part] * 31, ignore_index=True)[:1_000_000] for part in few)
    ours, theirs, one = TableNB().fit(few[0][:500], few[1][:500]), Boosting(), X.iloc[0].to_dict()
    memory = [extra_bytes(work) / 1e6 for work in (lambda: ours.fit(X, y), lambda: ours.predict_proba(X))]
    header("adult, a million rows", "TableNB", "boosting", "faster")
    row("`fit`", *versus(best_seconds(lambda: ours.fit(X, y)), timed(lambda: theirs.fit(X, y))[0]))
    row("`predict_proba`", *versus(*(best_seconds(lambda m=m: m.predict_proba(X)) for m in (ours, theirs))))
    singles = lambda: ours.predict_proba(one), lambda: theirs.predict_proba(pd.DataFrame([one]))
    row("one row as a dict", *versus(*map(best_seconds, singles)))
    size = X.memory_usage(deep=True).sum() / 1e6
    print(f"\nThe frame takes {size:.0f} MB. `fit` adds {memory[0]:.0f} MB, and `predict_proba` {memory[1]:.0f} MB.")


def stream():
    """Rows of adult, made distinct by a new `fnlwgt`, in batches of 65,122."""
    X, y = (pd.concat([part] * 2, ignore_index=True) for part in read("adult", "train"))

    def batches(rows):
        random = np.random.default_rng(0)
        for _ in range(round(rows / len(X))):
            yield X.assign(fnlwgt=random.lognormal(12, 0.5, len(X))), y

    TableNB().fit(X, y)
    header("rows", "processor time of `fit_batches`", "peak memory of the process")
    for rows in (5_000_000, 50_000_000):
        start = time.process_time()
        model = TableNB().fit_batches(lambda rows=rows: batches(rows))
        seconds = time.process_time() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        row(f"{model.class_count_.sum():,.0f}", duration(seconds), f"{peak:.0f} MB")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed", "accuracy"]:
        {"accuracy": accuracy, "speed": speed, "stream": stream}[part]()
        print()
