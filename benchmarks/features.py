"""Evaluating, deciding and labelling, beside scikit-learn's recipe for each: python -m benchmarks.features [WORD...]

The jobs and peers are those of `workloads`. Both sides get plain Python values, and then pandas, and a cell is the
worse of the two. Words pick some models by name.
"""

import sys
import warnings
from functools import partial

import numpy as np
from sklearn import metrics
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.inspection import permutation_importance
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.semi_supervised import SelfTrainingClassifier

import tallybayes as tb
from benchmarks.text_peers import vectorizer
from benchmarks.timing import best_seconds, cell, header, ratio, row, timed
from benchmarks.workloads import text, workloads

MODELS = ("text, auto", "text, multinomial", "table, auto", "table, naive", "GaussianNB", "MultinomialNB")
FEATURES = ("evaluate", "tune_cutoff", "crossval", "audit", "worth_labelling", "feature_importances_")


def their_measures(model, X, y):
    chances = model.predict_proba(X)
    guesses = model.classes_[chances.argmax(axis=1)]
    for measure in metrics.accuracy_score, metrics.balanced_accuracy_score, metrics.confusion_matrix:
        measure(y, guesses)
    metrics.precision_recall_fscore_support(y, guesses), metrics.log_loss(y, chances)
    for place in range(len(model.classes_) == 2, len(model.classes_)):
        for measure in metrics.roc_auc_score, metrics.average_precision_score:
            measure(y == model.classes_[place], chances[:, place])


def peers(work, X):
    """The seconds of each recipe. A cutoff and an audit both start from the probabilities of five folds."""
    y = work.y
    model = work.theirs().fit(X, y)
    folds, chances = timed(lambda: cross_val_predict(work.theirs(), X, y, method="predict_proba"))
    recipes = {
        "evaluate": lambda: their_measures(model, X, y),
        "crossval": lambda: cross_val_score(work.theirs(), X, y),
        "worth_labelling": lambda: np.diff(np.sort(model.predict_proba(X))[:, -2:]).ravel().argsort(),
    }
    if "table" in work.name:
        recipes["feature_importances_"] = lambda: permutation_importance(model, X[:5000], y[:5000], n_repeats=1)
    curve = timed(lambda: metrics.roc_curve(y == model.classes_[0], chances[:, 0]))[0]
    return {name: timed(recipe)[0] for name, recipe in recipes.items()} | {"tune_cutoff": folds + curve, "audit": folds}


def ours(work, X):
    y, model = work.y, work.ours().fit(X, work.y)
    calls = {
        "evaluate": lambda: tb.evaluate(model, X, y).to_dict(),
        "crossval": lambda: tb.crossval(work.ours(), X, y).to_dict(),
        "audit": lambda: model.audit(X, y),
        "worth_labelling": lambda: model.worth_labelling(X, 20),
        "tune_cutoff": lambda: model.tune_cutoff(X, y, positive=model.classes_[0], recall=0.5),
    }
    if "table" in work.name:
        calls["feature_importances_"] = lambda: model.feature_importances_
    return {name: best_seconds(call, budget=0.03, most=2) for name, call in calls.items()}


def decisions(words):
    header("model", "rows", *(f"`{name}`" for name in FEATURES))
    for work in (work for large in (False, True) for work in workloads(large)):
        if work.name in MODELS and (not words or any(word in work.name for word in words)):
            times = {}
            for form in next(iter(work.forms)), "pandas":
                mine, theirs = ours(work, X := work.forms[form](work.X)), peers(work, work.their_form(X))
                times[form] = {name: (mine[name], theirs[name]) for name in theirs}
            worst = {name: min(times, key=lambda form, name=name: ratio(times[form][name])) for name in theirs}
            cells = {name: cell(times[form][name], form) for name, form in worst.items()}
            row(work.name, f"{len(work.y):,}", *(cells.get(name, "") for name in FEATURES))


def labels():
    """Each text is tagged with its language and its length. For the heap, nine labels in ten are held back."""
    header("rows", "`MultiLabelNB.fit`", "`MultiLabelNB.predict`", "`fit` with `unlabelled`")
    for work in (next(text(rows)) for rows in (300, 30_000)):
        X, y, few = work.X.tolist(), work.y, len(work.y) // 10
        tags = [[label, f"length {len(one).bit_length()}"] for one, label in zip(X, y, strict=True)]
        matrix, codes = MultiLabelBinarizer().fit_transform(tags), np.unique(y, return_inverse=True)[1]
        codes[few:] = -1
        tagger, model = (
            make_pipeline(vectorizer(CountVectorizer, 2), OneVsRestClassifier(MultinomialNB())),
            tb.MultiLabelNB(),
        )
        learner = make_pipeline(vectorizer(CountVectorizer, 2), SelfTrainingClassifier(MultinomialNB()))
        pairs = [
            ((model.fit, X, tags), (tagger.fit, X, matrix)),
            ((model.predict, X), (tagger.predict, X)),
            ((partial(tb.TextNB().fit, unlabelled=X[few:]), X[:few], y[:few]), (learner.fit, X, codes)),
        ]
        times = [[best_seconds(partial(*call), budget=0.1, most=2) for call in pair] for pair in pairs]
        row(f"{len(X):,}", *map(cell, times))


def main():
    warnings.simplefilter("ignore")
    if sys.argv[1:] != ["labels"]:
        decisions(sys.argv[1:])
        print()
    if sys.argv[1:] in ([], ["labels"]):
        labels()


if __name__ == "__main__":
    main()
