"""Subwords beside whole words, and beside an SVM on words and characters: python -m benchmarks.subwords [--svm]

Each model trains on a set's `train` rows and is scored on its `test` rows. The SVM takes minutes on the larger sets,
so without --svm it runs only on the spelling sets and on the typos. Each ratio is over the sets of its own table. Name
sets to run only those.
"""

import gc
import string
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from benchmarks.text_accuracy import calibration_error
from benchmarks.text_peers import text_set, vectorizer
from benchmarks.timing import DATA, duration, header, row, timed
from tallybayes import TextNB, load

WHOLE, AUTO, SVM = "auto, whole words", "auto", "word and character SVM"
COSTS = ("fit", "first predict", "predict", "load", "load and one row", "memory")


def svm():
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    return make_pipeline(make_union(vectorizer(TfidfVectorizer, 2, sublinear_tf=True), characters), LinearSVC())


MODELS = {
    WHOLE: partial(TextNB, subwords=False),
    AUTO: TextNB,
    "nbsvm": partial(TextNB, "nbsvm"),
    SVM: svm,
}


def with_typos(texts, seed=0):
    """The texts with a letter dropped, added, changed or swapped with the next in every fifth word."""
    random, count = np.random.default_rng(seed), 0

    def typed(word):
        nonlocal count
        count += 1
        if count % 5:
            return word
        at, letter = random.integers(len(word)), random.choice(list(string.ascii_lowercase))
        two = word[at : at + 2]
        return word[:at] + (two[1:], letter + two, letter + two[1:], two[::-1])[random.integers(4)] + word[at + 2 :]

    return [" ".join(map(typed, text.split())) for text in texts]


def measure(name, texts, labels, queries, truth):
    fit, model = timed(lambda: MODELS[name]().fit(texts, labels))
    first, answers = timed(lambda: model.predict(queries))
    right = answers == np.array(truth)
    figures = {"accuracy": right.mean(), "fit": fit, "first predict": first}
    if name != SVM:
        figures["calibration"] = calibration_error(model.predict_proba(queries).max(axis=1), right)
        figures["predict"] = min(timed(lambda: model.predict(queries))[0] for _ in range(3))
    if name in (WHOLE, AUTO):
        again, model = timed(lambda: MODELS[name]().fit(texts, labels))
        figures |= {"fit": min(fit, again), "first predict": min(first, timed(lambda: model.predict(queries))[0])}
        figures |= saved(model, queries)
    return figures


def saved(model, queries):
    """The time to load a model, alone and with one answer; and the bytes that it holds once it has given many."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model")
        figures = {
            "load": min(timed(lambda: load(path))[0] for _ in range(2)),
            "load and one row": min(timed(lambda: load(path).predict(queries[:1]))[0] for _ in range(2)),
        }
        tracemalloc.start()
        model = load(path)
        for _ in range(3):
            model.predict(queries)
        gc.collect()
        figures["memory"] = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
    return figures


def compare(folder, names, wanted):
    sets = [path.stem for path in sorted((DATA / folder).glob("*.parquet")) if not wanted or path.stem in wanted]
    if not sets:
        return
    results = {name: [] for name in names}
    header(f"accuracy, {folder}", *names)
    for stem in sets:
        data = text_set(stem, folder)
        for name in names:
            results[name].append(measure(name, *data))
        row(stem, *(f"{results[name][-1]['accuracy']:.3f}" for name in names))

    def total(name, figure):
        return sum(figures.get(figure, 0) for figures in results[name])

    for figure in ("accuracy", "calibration"):
        row(f"mean {figure}", *(f"{mean:.4f}" if (mean := total(name, figure) / len(sets)) else "" for name in names))
    print()
    header(f"total, {folder}", *names, "auto ÷ whole words", "SVM ÷ auto")
    for cost in COSTS:
        shown = (lambda size: f"{size / 1e6:.0f} MB") if cost == "memory" else duration
        cells = [shown(total(name, cost)) if total(name, cost) else "" for name in names]
        theirs = f"{total(SVM, cost) / total(AUTO, cost):.0f}×" if SVM in names and total(SVM, cost) else ""
        row(cost, *cells, f"{total(AUTO, cost) / total(WHOLE, cost):.2f}×", theirs)
    print()


def main():
    wanted = [name for name in sys.argv[1:] if name != "--svm"]
    for method in ("auto", "nbsvm"):  # Compile or load the kernels.
        TextNB(method).fit(*text_set("sms_spam")[:2]).predict(["warm"] * 100_000)
    compare("spelling", list(MODELS), wanted)
    compare("text", [name for name in MODELS if name != SVM or "--svm" in sys.argv], wanted)
    if not wanted or "banking77" in wanted:
        texts, labels, queries, truth = text_set("banking77")
        header("accuracy", *MODELS)
        scores = (new().fit(texts, labels).score(with_typos(queries), truth) for new in MODELS.values())
        row("banking77, a typo in every fifth word", *(f"{score:.4f}" for score in scores))


if __name__ == "__main__":
    main()
