"""Use every feature once, noting each kernel and derived table that is reached.

    python -m tests.jit.ordinary_use [FILE]

That rewrites the manifest, or FILE. Do it after adding a kernel, or changing the arguments of one.
"""

import contextlib
import io
import json
import sys
import tempfile
import warnings
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse
import sklearn.naive_bayes
from numba import types

import tallybayes as tb
from tallybayes import cli
from tallybayes.jit import cache, manifest

RANDOM = np.random.default_rng(0)
WORDS = ["".join(RANDOM.choice(list("abcdefghij"), RANDOM.integers(3, 14))) for _ in range(300)] + list("好吃太慢了")
HTML = "From: a@example.com\nSubject: {}, again\nContent-Type: text/html\n\n<p>{}\n\n"


def labels(rows, classes):
    return np.array([f"class {number % classes}" for number in range(rows)])


def texts(rows, classes):
    return [" ".join(RANDOM.choice(WORDS[row % classes * 10 :][:150], 9)) for row in range(rows)]


def table(rows, classes):
    number, first, second = RANDOM.normal(np.arange(rows) % classes), *RANDOM.integers(0, 2, (2, rows))
    return pd.DataFrame(
        {
            "id": [f"row-{row}" for row in range(rows)],
            "number": np.where(np.arange(rows) % 17, number, np.nan),
            "whole": RANDOM.integers(0, 90, rows),
            "first": np.array(["a", "b"])[first],
            "second": np.array(["c", "d"])[(first + np.arange(rows) % classes + (second & (number > 2))) % 2],
            "label": labels(rows, classes),
        }
    )


def command(line, *more):
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())), contextlib.redirect_stderr(io.StringIO()) as said:
        status = cli.run([*line.split(), *more])
    assert status == 0, said.getvalue()


def first_text():
    pd.DataFrame({"text": texts(300, 2), "label": labels(300, 2)}).to_csv("text.csv", index=False)
    command("train text.csv -o text.tally")
    command("predict text.tally --text", "太慢 unheard")
    command("predict text.tally text.csv -o out.csv")


def first_table():
    table(600, 2).to_csv("table.csv", index=False)
    command("train table.csv -o table.tally")
    command("predict table.tally table.csv -o out.csv")


def first_mail():
    for name in ("ham", "spam"):
        Path(f"{name}.mbox").write_text("".join("From a\n" + HTML.format(name, text) for text in texts(40, 1)), "utf-8")
    command("train --class ham=ham.mbox --class spam=spam.mbox -o mail.tally")
    command("predict mail.tally ham.mbox -o out.csv")


def other_commands():
    for kind in ("text", "table"):
        frame = pl.read_csv(f"{kind}.csv")
        frame.write_parquet(f"{kind}.parquet")
        frame.write_ndjson(f"{kind}.jsonl")
        for verb in ("evaluate", "learn", "forget", "tune"):
            command(f"{verb} {kind}.tally {kind}.parquet")
        for format in ("jsonl", "parquet", "xlsx"):
            command(f"predict {kind}.tally {kind}.jsonl --top 2 --reasons 2 -o out.{format}")
        command(f"explain {kind}.tally {kind}.csv --row 1 --work")
        command(f"describe {kind}.tally")
        command(f"merge {kind}.tally {kind}.tally -o both.tally")
        command(f"crossval {kind}.csv --folds 2")
        command(f"cutoff {kind}.tally {kind}.csv --recall 0.9 --positive", "class 1")
    command("train text.csv --min-count 2 -o text.tally")


def exercise(model, X, y, one):
    model.fit(X, y).predict_proba(X)
    model.partial_fit(one, y[:1]).predict(one)
    model.predict_proba(one)
    model.explain(one)
    model.forget(one, y[:1]).predict(X)


def library():
    for classes in (2, 6, 30):
        X, y = texts(300, classes), labels(300, classes)
        for method in ("auto", "multinomial", "bernoulli", "complement"):
            exercise(tb.TextNB(method=method), X, y, X[:1])
        tb.TextNB(method="nbsvm").fit(X, y).predict_proba(X)
        frame = table(600, classes).drop(columns="label").assign(note=texts(600, classes))
        for method in ("auto", "naive"):
            exercise(tb.TableNB(method=method), frame, labels(600, classes), frame[:1].to_dict("records"))
    exercise(tb.MultiLabelNB(), X, [[label, "all"] for label in y], X[:1])
    tb.TextNB().fit(X, np.arange(300) % 2, sample_weight=RANDOM.random(300))


def matrices():
    counts = RANDOM.integers(0, 4, (600, 20))
    for classes, kinds in {2: (float, np.float32, np.int64), 6: (float,), 20: (float,)}.items():
        y = np.arange(600) % classes
        for X in map(counts.astype, kinds):
            for model in (tb.GaussianNB, tb.CategoricalNB):
                exercise(model(), X, y, X[:1])
            for model in (tb.MultinomialNB, tb.BernoulliNB, tb.ComplementNB, tb.PoissonNB):
                for rows in (X, scipy.sparse.csr_array(X)):
                    exercise(model(), rows, y, rows[:1])
    shuffled = scipy.sparse.csr_array(X)[:, RANDOM.permutation(20)]
    for rows in (shuffled, shuffled.tocsc(), X.tolist()):
        tb.BernoulliNB().fit(rows, y).predict(rows)
        tb.GaussianNB().fit(rows, y).predict(rows)
    tb.GaussianNB.from_sklearn(sklearn.naive_bayes.GaussianNB().fit(X, y))


def many_rows():
    frame = table(40_000, 2)
    frame.to_csv("many.csv", index=False)
    command("train many.csv -o many.tally")
    command("predict many.tally many.csv -o out.csv")
    X = RANDOM.random((40_000, 20))
    for y in (labels(40_000, 2), frame["label"].tolist()):
        tb.GaussianNB().fit(X, y)


def spelt(kind):
    """A type as `manifest` reads it."""
    if isinstance(kind, types.BaseTuple):
        items, named = list(map(spelt, kind)), getattr(kind, "instance_class", None)
        return {f"{named.__module__}:{named.__name__}": items} if named else items
    if isinstance(kind, types.Array):
        return f"{'' if kind.mutable else 'const '}{kind.dtype} {kind.ndim}{kind.layout}"
    return str(kind)


def kernel_names():
    """The `module:attribute` of the kernel of each function. A named tuple of kernels gives a longer path."""

    def search(name, value):
        if function := getattr(value, "py_func", None):
            yield function, name
        elif isinstance(value, tuple):
            for field in getattr(value, "_fields", ()):
                yield from search(f"{name}.{field}", getattr(value, field))

    modules = sorted(name for name in sys.modules if name.startswith("tallybayes."))
    found = [
        pair for m in modules for name, value in vars(sys.modules[m]).items() for pair in search(f"{m}:{name}", value)
    ]
    return dict(found) | {f: name for f, name in found if name == f"{f.__module__}:{f.__name__}"}


def reached():
    """The manifest's lines."""
    noted, load, cached = [], cache.KernelCache.load_overload, cache.cached

    def noting_load(self, signature, context):
        noted.append((self._function, signature))
        return load(self, signature, context)

    def noting_cached(*arguments):
        caller = sys._getframe(1)
        noted.append((f"{caller.f_globals['__name__']}:{caller.f_code.co_name}", None))
        return cached(*arguments)

    def needs(*uses):
        for name in kernel_names().values():  # A kernel that is already loaded would not be noted.
            resolve_name(name)._reset_overloads()
        noted.clear()
        for use in uses:
            use()
        return list(noted)

    cache.KernelCache.load_overload, cache.cached = noting_load, noting_cached
    text, table = needs(first_text), needs(first_table)
    both = [need for need in text if need in table]
    groups = {"both": both, "text": text, "table": table, "mail": needs(first_mail)}
    groups["later"] = needs(other_commands, library, matrices, many_rows)
    names, lines = kernel_names(), {}
    for group, needed in groups.items():
        for what, signature in needed:
            entry = [group, names[what], list(map(spelt, signature))] if signature else [group, what, None]
            lines.setdefault((what, signature), json.dumps(entry))
    return list(lines.values())


if __name__ == "__main__":
    output = Path(sys.argv[1]).resolve() if sys.argv[1:] else manifest.PATH
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        output.write_text("\n".join(reached()) + "\n", encoding="utf-8")
