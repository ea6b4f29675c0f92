"""The tuned text methods against their peers on the public sets: python -m benchmarks.text_accuracy

Each trains on a set's `train` rows and is scored on its `test` rows. With --quick, the peers are left out.
"""

import sys
from collections import defaultdict

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.text_peers import FastText, text_set, vectorizer
from benchmarks.timing import DATA, duration, header, row, timed
from tallybayes import TextNB

MODELS = {
    "auto": TextNB,
    "nbsvm": lambda: TextNB(method="nbsvm"),
    "plain scikit-learn": lambda: make_pipeline(CountVectorizer(), MultinomialNB()),
    "TF-IDF + SVM": lambda: make_pipeline(vectorizer(TfidfVectorizer, 2, sublinear_tf=True), LinearSVC()),
    "fastText": None,
}


def calibration_error(confidence, right):
    bins = np.minimum((confidence * 10).astype(int), 9)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


def measure(new, texts, labels, queries, truth):
    if new is None:
        fit, model = timed(lambda: FastText(texts, labels))
        queries = model.split(queries)
    else:
        fit, model = timed(lambda: new().fit(texts, labels))
    first, answers = timed(lambda: model.predict(queries))
    again = timed(lambda: model.predict(queries))[0] if first < 1 else first
    right = np.array(answers) == np.array(truth)
    figures = {"accuracy": right.mean(), "fit": fit, "first": first, "predict": min(first, again)}
    if hasattr(model, "predict_proba"):
        probabilities = model.predict_proba(queries)
        of_truth = probabilities[np.arange(len(truth)), np.searchsorted(model.classes_, truth)]
        figures["log loss"] = -np.log(np.maximum(of_truth, 1e-15)).mean()
        figures["calibration"] = calibration_error(probabilities.max(axis=1), right)
    if hasattr(model, "tuning_"):
        figures["estimate"] = model.tuning_.accuracy
    return figures


def main():
    models = dict(list(MODELS.items())[:2]) if "--quick" in sys.argv else MODELS
    for method in ("auto", "nbsvm"):  # Compile or load the kernels.
        TextNB(method=method).fit(*text_set("20newsgroups")[:2]).predict(["warm"] * 100_000)
    results = defaultdict(list)
    header("accuracy", *models, "auto's own estimate")
    for path in sorted((DATA / "text").glob("*.parquet")):
        data = text_set(path.stem)
        for name, new in models.items():
            results[name].append(measure(new, *data))
        accuracies = [results[name][-1]["accuracy"] for name in models] + [results["auto"][-1]["estimate"]]
        row(path.stem, *(f"{accuracy:.3f}" for accuracy in accuracies))
    print()
    header("", "accuracy", "log loss", "calibration error", "total fit", "total first predict", "total predict")
    for name, sets in results.items():
        means = [
            np.mean([s[key] for s in sets]) if key in sets[0] else None
            for key in ("accuracy", "log loss", "calibration")
        ]
        totals = [duration(sum(figures[key] for figures in sets)) for key in ("fit", "first", "predict")]
        row(name, *("" if mean is None else f"{mean:.4f}" for mean in means), *totals)


if __name__ == "__main__":
    main()
