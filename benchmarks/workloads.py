"""Every model with a small and a large job that nothing was tuned to, the forms of its input, and its peers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import river.feature_extraction
import river.naive_bayes
from scipy import sparse
from sklearn import naive_bayes
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import tallybayes
from benchmarks.tables import logistic
from benchmarks.text_peers import vectorizer
from benchmarks.timing import DATA

random = np.random.default_rng(1)


@dataclass
class Workload:
    name: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any]  # From scikit-learn.
    X: Any  # A pandas column or frame.
    y: np.ndarray
    forms: dict[str, Callable[[Any], Any]]
    row: Callable[[Any], Any]  # The first row, as a batch of one.
    river: Callable[[], Any] | None = None
    river_row: Callable[[Any], Any] = lambda row: dict(enumerate(row[0].tolist()))
    their_form: Callable[[Any], Any] = lambda X: X


def text(rows):
    """Sentences in twenty languages. The large job joins them in pairs within a language."""
    frame = pd.read_csv(DATA / "raw" / "languages_bom.csv").dropna()
    frame = frame.sample(rows, replace=rows > len(frame), random_state=0).sort_values("language", ignore_index=True)
    X = frame.iloc[:, 0] + (" " + frame.iloc[:, 0].shift(fill_value="") if rows > 10_000 else "")
    order = random.permutation(rows)
    forms = {"list": pd.Series.tolist, "NumPy": pd.Series.to_numpy, "pandas": lambda X: X, "Polars": pl.from_pandas}
    for method, ngrams in (("auto", 2), ("nbsvm", 2), ("multinomial", 1), ("bernoulli", 1), ("complement", 1)):
        peer = f"{method.title()}NB" if ngrams == 1 else "MultinomialNB"
        yield Workload(
            f"text, {method}",
            partial(tallybayes.TextNB, method),
            lambda n=ngrams, peer=peer: make_pipeline(vectorizer(CountVectorizer, n), getattr(naive_bayes, peer)()),
            X.iloc[order],
            frame["language"].to_numpy()[order],
            forms | {"Arrow": pa.array},
            lambda X: [X.iloc[0]],
            lambda n=ngrams, peer=peer: (
                river.feature_extraction.BagOfWords(ngram_range=(1, n)) | getattr(river.naive_bayes, peer)()
            ),
            river_row=lambda row: row[0],
            their_form=lambda X: X.to_pylist() if isinstance(X, pa.Array | pa.ChunkedArray) else X,
        )


def table(rows):
    """A bank's customers, drawn again with a little noise for the large job."""
    frame = pd.read_csv(DATA / "raw" / "bank_additional_semicolon.csv", sep=";")
    frame = frame.sample(rows, replace=rows > len(frame), random_state=0, ignore_index=True)
    frame["duration"] += random.integers(30, size=rows)
    forms = {"dicts": lambda X: X.to_dict("records"), "pandas": lambda X: X, "Polars": pl.from_pandas}

    def gaussian():
        encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
        strings = make_column_selector(dtype_exclude="number")
        return make_pipeline(
            make_column_transformer((encoder, strings), remainder="passthrough"), naive_bayes.GaussianNB()
        )

    for method, peer in (("auto", logistic), ("naive", gaussian)):
        yield Workload(
            f"table, {method}",
            partial(tallybayes.TableNB, method),
            peer,
            frame.drop(columns="y"),
            frame["y"].to_numpy(),
            forms | {"Arrow": pa.Table.from_pandas},
            lambda X: X[:1].to_dict("records"),
            their_form=lambda X: X.to_pandas() if hasattr(X, "to_pandas") else pd.DataFrame(X),
        )


def matrices(rows):
    columns, classes = (7, 3) if rows < 10_000 else (33, 7)
    y = random.integers(classes, size=rows)
    counts = pd.DataFrame(random.poisson(1 + y[:, None] / classes, (rows, columns))).add_prefix("x")
    forms = {"list": lambda X: X.to_numpy().tolist(), "NumPy": np.ascontiguousarray, "pandas": lambda X: X}
    stored_sparsely, dense_only = {"CSR": sparse.csr_array, "CSC": sparse.csc_array}, ("Gaussian", "Categorical")
    for name in (*dense_only, "Multinomial", "Bernoulli", "Complement", "Poisson"):
        yield Workload(
            f"{name}NB",
            getattr(tallybayes, f"{name}NB"),
            getattr(naive_bayes, f"{name}NB", naive_bayes.MultinomialNB),
            counts + random.random(counts.shape) if name == "Gaussian" else counts,
            y,
            forms | {"Polars": pl.from_pandas, "Arrow": pa.table} | ({} if name in dense_only else stored_sparsely),
            lambda X: np.ascontiguousarray(X[:1]),
            getattr(river.naive_bayes, f"{name}NB", None),
        )


def workloads(large):
    yield from text(30_000 if large else 300)
    yield from table(100_000 if large else 300)
    yield from matrices(100_000 if large else 300)
