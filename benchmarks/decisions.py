"""Metrics, cutoffs, cross-validation and rare classes on the shared sets.

python -m benchmarks.decisions [metrics] [cutoffs] [crossval] [rare] [--all]

Only `crossval` measures time. With --all it covers every text set, which takes scikit-learn several minutes.
"""

import sys
from collections import Counter

import numpy as np
import pyarrow.parquet as pq
from scipy.stats import fisher_exact
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import tallybayes as tb
from benchmarks.text_peers import text_set, vectorizer
from benchmarks.timing import DATA, best_seconds, header, row, timed, versus
from tallybayes.core.decisions.cutoffs import CutoffEstimate
from tallybayes.core.decisions.metrics import Evaluation

TWO_CLASS_TEXT = ("ccert_mail_zh", "chnsenticorp_hotel", "rt_polarity", "sms_spam", "subjectivity", "waimai_10k")
TWO_CLASS_TABLES = (
    "adult", "bank_marketing", "congress_votes", "german_credit", "mushroom", "pima_diabetes", "telco_churn", "titanic"
)  # fmt: skip
QUICK_TEXT = ("rt_polarity", "sms_spam", "trec", "waimai_10k", "banking77")
TARGETS = (("false_positive_rate", 0.01), ("false_positive_rate", 0.05), ("precision", 0.9))
DRAWS = 5


def labelled(name):
    """A new model, its training rows and labels, and its test rows and labels."""
    if name not in TWO_CLASS_TABLES:
        X, y, new, truth = text_set(name)
        return tb.TextNB(), X, np.array(y), new, np.array(truth)
    rows = pq.read_table(DATA / "tables" / f"{name}.parquet").to_pandas()
    parts = [rows[rows.split == split] for split in ("train", "test")]
    return tb.TableNB(), *(x for part in parts for x in (part.drop(columns=["label", "split"]), part.label.to_numpy()))


def rarer(labels):
    return min(sorted(Counter(labels).items(), reverse=True), key=lambda pair: pair[1])[0]


def svm(**settings):
    return make_pipeline(vectorizer(TfidfVectorizer, 2, sublinear_tf=True), LinearSVC(**settings))


def measure_metrics():
    """The largest gap between our measures and scikit-learn's. The last cases have too many scores to keep."""
    header("rows", "scores", "largest gap")
    cases = [(name, None, 1) for name in ("telco_churn", "adult", "trec", "banking77")]
    for name, method, times in [
        *cases,
        ("rt_polarity", "multinomial", 1),
        ("banking77", "multinomial", 1),
        ("adult", None, 60),
    ]:
        model, X, y, new, truth = labelled(name)
        chances = model.set_params(method=method or "auto").fit(X, y).predict_proba(new)
        if times > 1:
            chances = np.tile(chances, (times, 1)) * np.random.default_rng(0).lognormal(0, 0.1, (times * len(truth), 2))
            chances, truth = chances / chances.sum(axis=1, keepdims=True), np.tile(truth, times)
        classes = model.classes_
        found = Evaluation(classes)
        for part in np.array_split(np.arange(len(truth)), 7):
            found.add(truth[part], chances[part])
        guesses, judged = classes[chances.argmax(axis=1)], [found.positive] if len(classes) == 2 else classes
        pairs = [(truth == label, chances[:, list(classes).index(label)]) for label in judged]
        gaps = [
            found.roc_auc - np.mean([metrics.roc_auc_score(*pair) for pair in pairs]),
            found.average_precision - np.mean([metrics.average_precision_score(*pair) for pair in pairs]),
            found.balanced_accuracy - metrics.balanced_accuracy_score(truth, guesses),
            found.macro_f1 - metrics.f1_score(truth, guesses, average="macro"),
            *(share - metrics.top_k_accuracy_score(truth, chances, k=k) for k, share in found.top_k_accuracy().items()),
        ]
        row(
            f"{name}, {method or 'auto'}" + f", {times} times over" * (times > 1),
            f"{chances.size:,}",
            f"{np.abs(gaps).max():.1e}",
        )


def measure_cutoffs():
    """Each cutoff is set on the learnt rows. A star marks test rows that are worse than those by more than chance."""
    header("set", "1% false positives", "5% false positives", "90% precision")
    reached = {target: [] for target in TARGETS}
    for name in TWO_CLASS_TEXT + TWO_CLASS_TABLES:
        model, X, y, new, truth = labelled(name)
        model.fit(X, y)
        positive, cells = rarer(y), []
        for measure, wanted in TARGETS:
            try:
                model.tune_cutoff(X, y, positive=positive, **{measure: wanted})
            except tb.InputError:
                cells.append("refused")
                continue
            tested = CutoffEstimate.of(model.predict(new) == positive, truth == positive)
            (part, whole), (then, then_whole) = tested.ratios[measure], model.cutoff_estimate_.ratios[measure]
            worse = "less" if measure == "precision" else "greater"
            chance = fisher_exact([[part, whole - part], [then, then_whole - then]], alternative=worse).pvalue
            cells.append(f"{part / whole:.1%} of {whole:,}" + "*" * int(chance < 0.025) if whole else "none flagged")
            reached[measure, wanted] += [part / whole] if whole else []
        row(name, *cells)
    row("mean", *(f"{np.mean(shares):.1%}" for shares in reached.values()))


def measure_crossval(names):
    """Five folds, against real refits on the same folds, and against an SVM on our tokens and pairs."""
    header("set", "accuracy", "by refits", "std of the folds", "crossval", "TF-IDF and SVM", "speed-up")
    for name in names:
        X, y, *_ = text_set(name)
        found = tb.crossval(tb.TextNB(), X, y)
        folds, figures = PredefinedSplit(found.fold_of_row), found.to_dict()
        refits = cross_val_score(tb.TextNB(), X, y, cv=folds).mean()
        ours = best_seconds(lambda X=X, y=y: tb.crossval(tb.TextNB(), X, y).to_dict())
        theirs, _ = timed(lambda X=X, y=y, folds=folds: cross_val_score(svm(), X, y, cv=folds))
        row(
            name,
            f"{figures['accuracy']:.4f}",
            f"{refits:.4f}",
            f"{figures['std']['accuracy']:.4f}",
            *versus(ours, theirs),
        )


def measure_rare():
    """The test rows' ROC AUC, when the rarer class is cut to 1% of the training rows. Means of several draws."""
    header("set", "positive rows", "tallybayes", "class-balanced SVM")
    means = []
    for name in TWO_CLASS_TEXT:
        _, X, y, new, truth = labelled(name)
        X, new = [text[:2000] for text in X], [text[:2000] for text in new]
        is_positive, is_true, areas = y == rarer(y), truth == rarer(y), []
        size = round(np.count_nonzero(~is_positive) / 99)
        for seed in range(DRAWS):
            kept = np.append(
                np.flatnonzero(~is_positive),
                np.random.default_rng(seed).choice(np.flatnonzero(is_positive), size, False),
            )
            texts, labels = [X[at] for at in kept], is_positive[kept]
            ours = np.diff(tb.TextNB().fit(texts, labels).predict_joint_log_proba(new))[:, 0]
            theirs = svm(class_weight="balanced").fit(texts, labels).decision_function(new)
            areas.append([metrics.roc_auc_score(is_true, scores) for scores in (ours, theirs)])
        means.append(np.mean(areas, axis=0))
        row(name, size, *(f"{area:.4f}" for area in means[-1]))
    row("mean", "", *(f"{area:.4f}" for area in np.mean(means, axis=0)))


def main():
    every = sorted(path.stem for path in (DATA / "text").glob("*.parquet"))
    parts = {
        "metrics": measure_metrics,
        "cutoffs": measure_cutoffs,
        "crossval": lambda: measure_crossval(every if "--all" in sys.argv else QUICK_TEXT),
        "rare": measure_rare,
    }
    for name in [name for name in sys.argv[1:] if name != "--all"] or parts:
        parts[name]()
        print()


if __name__ == "__main__":
    main()
