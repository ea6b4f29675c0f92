"""Every feature of every model beside the fastest peer: python -m benchmarks.everything [WORD...]

A cell is our time and, in brackets, how many times faster that is than the peer. Where a feature takes several forms of
input, it is the form with the worst ratio. Words pick some models by name; with none, this also times fastText,
`benchmarks.features` and each command, and draws docs/images/speed.png.
"""

import copy
import gc
import os
import pickle
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import tallybayes
from benchmarks import commands, features
from benchmarks.text_peers import FastText
from benchmarks.timing import best_seconds, cell, header, ratio, row
from benchmarks.workloads import text, workloads

FEATURES = ("fit", "partial_fit", "predict", "predict_proba", "one row", "learn one, predict one")
FEATURES += ("save", "load", "forget", "merge", "explain")


def seconds(work):
    return best_seconds(work, budget=0.06, most=4)


def can_learn_more(peer):
    return hasattr(peer[-1] if hasattr(peer, "steps") else peer, "partial_fit")


def learn_more(peer, X, y):
    """scikit-learn's `partial_fit`, behind an encoder that stays as it was fitted."""
    return peer[-1].partial_fit(peer[:-1].transform(X), y) if hasattr(peer, "steps") else peer.partial_fit(X, y)


def in_bulk(work, form):
    """Our seconds and the peer's for the features that take many rows."""
    X, y, theirs_of = form(work.X), work.y, work.their_form
    part, part_y = form(work.X.iloc[: len(y) // 10]), y[: len(y) // 10]
    ours, theirs = work.ours(), work.theirs()
    pairs = {
        "fit": (lambda: ours.fit(X, y), lambda: theirs.fit(theirs_of(X), y)),
        "predict": (lambda: ours.predict(X), lambda: theirs.predict(theirs_of(X))),
        "predict_proba": (lambda: ours.predict_proba(X), lambda: theirs.predict_proba(theirs_of(X))),
    }
    if can_learn(work):
        peer = (lambda: learn_more(theirs, theirs_of(part), part_y)) if can_learn_more(theirs) else None
        pairs["partial_fit"] = (lambda: ours.partial_fit(part, part_y), peer)
    return measured(pairs)


def one_at_a_time(work, folder):
    """The same for the features that take one row or none."""
    one, label, path = work.row(work.X), work.y[:1].tolist(), folder / "model"
    X = work.X if isinstance(one, list) else work.X.to_numpy()
    ours, theirs = work.ours().fit(X, work.y), work.theirs().fit(X, work.y)

    def pickled():
        with path.with_suffix(".pickle").open("wb") as file:
            pickle.dump(theirs, file)
            file.flush()
            os.fsync(file.fileno())

    pairs = {
        "one row": (lambda: ours.predict_proba(one), lambda: theirs.predict_proba(work.their_form(one))),
        "save": (lambda: ours.save(path), pickled),
        "load": (lambda: tallybayes.load(path), lambda: pickle.loads(path.with_suffix(".pickle").read_bytes())),
        "explain": (lambda: ours.explain(one[0]), None),
    }
    results = measured(pairs)
    if not can_learn(work):
        return results
    turns = None
    if work.river:
        river, as_river = work.river(), work.river_row(one)
        for at in range(min(len(work.y), 1000)):
            river.learn_one(work.river_row(work.row(work.X.iloc[at : at + 1])), work.y[at])
        turns = lambda: (river.learn_one(as_river, label[0]), river.predict_proba_one(as_river))  # noqa: E731
        results["one row"] = (
            results["one row"][0],
            min(results["one row"][1], seconds(lambda: river.predict_proba_one(as_river))),
        )
    elif can_learn_more(theirs):
        turns = lambda: (learn_more(theirs, work.their_form(one), label), theirs.predict_proba(work.their_form(one)))  # noqa: E731
    twin = copy.copy(ours)
    pairs = {
        "merge": (lambda: ours.merge(twin), None),
        "learn one, predict one": (lambda: ours.partial_fit(one, label).predict_proba(one), turns),
    }
    results |= measured(pairs)
    ours.partial_fit(work.X.iloc[[0] * 5000] if isinstance(one, list) else X[[0] * 5000], label * 5000)
    return results | measured({"forget": (lambda: ours.forget(one, label), None)})


def can_learn(work):
    return "nbsvm" not in work.name


def measured(pairs):
    return {name: (seconds(ours), theirs and seconds(theirs)) for name, (ours, theirs) in pairs.items()}


def models(folder, words):
    """Print the table, and return the large jobs' results."""
    large_results = {}
    header("model", "rows", *FEATURES)
    for large in (False, True):
        for work in workloads(large):
            if words and not any(word in work.name for word in words):
                continue
            by_form = {name: in_bulk(work, form) for name, form in work.forms.items()}
            results, forms = one_at_a_time(work, folder), {}
            for feature in next(iter(by_form.values())):
                forms[feature] = min(
                    by_form, key=lambda form, f=feature: (ratio(by_form[form][f]), -by_form[form][f][0])
                )
                results[feature] = by_form[forms[feature]][feature]
            row(work.name, f"{len(work.y):,}", *(cell(results.get(name), forms.get(name)) for name in FEATURES))
            large_results[work.name] = by_form[
                "pandas" if "table" in work.name else "list" if "text" in work.name else "NumPy"
            ]
    return large_results


def beside_fasttext(folder):
    """Both start from raw text. fastText has its default five passes, and no more buckets than the data needs."""
    import fasttext

    features, path = ("fit", "predict", "one row", "save", "load"), folder / "model"
    header("beside fastText", "rows", *features)
    for work in (work for rows in (300, 30_000) for work in list(text(rows))[:2]):
        X, y = work.X.tolist(), work.y.tolist()
        fit_theirs = partial(FastText, X, y, epochs=5, bucket=10 * len(X))
        ours, theirs = work.ours().fit(X, y), fit_theirs()
        pairs = {
            "fit": (partial(ours.fit, X, y), fit_theirs),
            "predict": (partial(ours.predict, X), partial(theirs.predict_raw, X)),
            "one row": (partial(ours.predict, X[:1]), partial(theirs.predict_raw, X[:1])),
            "save": (partial(ours.save, path), partial(theirs.model.save_model, f"{path}.bin")),
            "load": (partial(tallybayes.load, path), partial(fasttext.load_model, f"{path}.bin")),
        }
        row(work.name, f"{len(y):,}", *map(cell, measured(pairs).values()))


def draw(results, path):
    from matplotlib.figure import Figure

    names = [
        name for name in results if name.endswith(("NB", "auto", "multinomial", "naive")) and "Poisson" not in name
    ]
    figure = Figure(figsize=(8.4, 3.4), dpi=110, layout="constrained")
    for axes, feature in zip(figure.subplots(1, 2, sharey=True), ("fit", "predict_proba"), strict=True):
        ratios = [ratio(results[name][feature]) for name in names]
        axes.bar_label(axes.barh(names, ratios, color="#2f6f9f"), [f"{value:.0f}×" for value in ratios], padding=3)
        axes.set(title=f"{feature}: times faster than scikit-learn", xticks=[], xlim=(0, 1.15 * max(ratios)))
        axes.title.set_fontsize(10)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    axes.invert_yaxis()
    figure.savefig(path)


def main():
    warnings.simplefilter("ignore")
    gc.freeze()  # Each timing starts with a collection, which need not search the imported modules.
    with tempfile.TemporaryDirectory() as folder:
        results = models(Path(folder), sys.argv[1:])
        if not sys.argv[1:]:
            draw(results, Path(__file__).resolve().parents[1] / "docs" / "images" / "speed.png")
            for table in (lambda: beside_fasttext(Path(folder)), features.main, commands.main):
                print()
                table()


if __name__ == "__main__":
    main()
