"""Several labels a row, wrong labels and few labels: python -m benchmarks.labels [PART...] [SET...] [--peers] [--all]

The parts are `tags`, `audit`, `unlabelled`, `labelling`, `memory` and `defaults`. With none, the first four run. The
peers for tags take minutes to fit, so without --peers only their recorded accuracies are shown. --all takes every set.
With --train, `unlabelled` and `labelling` score training rows in place of the test rows.
"""

import csv
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import tallybayes
from benchmarks.text_peers import FastText, text_set, vectorizer
from benchmarks.timing import DATA, best_seconds, cell, duration, header, row, timed
from tallybayes import MultiLabelNB, TableNB, TextNB
from tallybayes.core.tuning.newton import minimise
from tallybayes.text.multilabel import tuning

TAG_SETS = ("cooking", "goemotions")


def baselines(name):
    with (DATA.parent / "baselines" / f"{name}.csv").open() as file:
        return {line.pop("set"): {key: float(value) for key, value in line.items()} for line in csv.DictReader(file)}


def table(names, lines, digits=3):
    """A row for each set, and their means."""
    header(*names)
    for name, figures in [*lines.items(), ("mean", np.mean([*lines.values()], axis=0))]:
        row(name, *(f"{figure:.{digits + (name == 'mean')}f}" for figure in figures))
    print()


def tag_set(name):
    texts, tags, queries, truth = text_set(name, "tags")
    return texts, [*map(list, tags)], queries, [*map(list, truth)]


def tags():
    theirs, lines = baselines("tags"), {}
    for name in TAG_SETS:
        texts, labels, queries, truth = tag_set(name)
        found = tallybayes.evaluate(MultiLabelNB().fit(texts, labels), queries, truth)
        ours = {"p1": found.precision_at(1), "r5": found.recall_at(5), "micro_f1": found.micro_f1}
        lines[name] = [
            f for key in ours for f in (theirs[name][f"fasttext_{key}"], theirs[name][f"svm_{key}"], ours[key])
        ]
    table(
        ["tags", *(f"{figure}, {who}" for figure in ("P@1", "R@5", "micro F1") for who in ("fastText", "SVM", "ours"))],
        lines,
    )
    header(
        "tags", "our fit", "our predict", *(["fastText fit", "SVM fit", "fastText predict"] * ("--peers" in sys.argv))
    )
    for name in TAG_SETS:
        _time_tags(name, *tag_set(name)[:3])
    print()


def _time_tags(name, texts, labels, queries):
    model = MultiLabelNB()
    fit, predict = best_seconds(lambda: model.fit(texts, labels)), best_seconds(lambda: model.predict(queries))
    cells = []
    if "--peers" in sys.argv:
        import fasttext

        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:  # Splitting its text is not timed.
            for text, some in zip(FastText.split(texts), labels, strict=True):
                print(*(f"__label__{label}" for label in some), text, file=file)
            file.flush()
            settings = {"epoch": 25, "lr": 0.5, "wordNgrams": 2, "loss": "ova", "thread": 2, "verbose": 0}
            fasttext_fit, peer = timed(lambda: fasttext.train_supervised(file.name, **settings))
        lines = FastText.split(queries)
        fasttext_predict = best_seconds(lambda: peer.predict(lines, k=-1, threshold=0.5))
        svm = make_pipeline(
            vectorizer(TfidfVectorizer, 2, sublinear_tf=True), OneVsRestClassifier(LinearSVC(), n_jobs=-1)
        )
        svm_fit = timed(lambda: svm.fit(texts, MultiLabelBinarizer().fit_transform(labels)))[0]
        pairs = (fasttext_fit, fit), (svm_fit, fit), (fasttext_predict, predict)
        cells = [f"{duration(theirs)} ({theirs / ours:.1f}×)" for theirs, ours in pairs]
    row(name, duration(fit), duration(predict), *cells)


def memory(rows=1_000_000, labels=10_000, vocabulary=100_000, words=15):
    """`tallybayes train` on made-up rows of one to three labels. Words and labels follow Zipf's law."""
    random = np.random.default_rng(0)

    def zipf(kinds, size):
        shares = np.cumsum(1 / np.arange(1, kinds + 1))
        return np.searchsorted(shares, random.random(size) * shares[-1])

    def lists(ends, prefix, kinds, codes):
        names = pa.array([f"{prefix}{number}" for number in range(kinds)])
        return pa.ListArray.from_arrays(np.append(0, ends).astype(np.int32), names.take(codes))

    sizes = random.integers(1, 4, rows)
    ends, tokens = np.cumsum(sizes), zipf(vocabulary, (rows, words))
    codes = zipf(labels, ends[-1])
    for place in range(3):  # Each label has seven words of its own.
        tokens[:, 5 * place] = (7 * codes[ends - 1 - place % sizes] + random.integers(7, size=rows)) % vocabulary
    texts = pc.binary_join(lists(words * np.arange(1, rows + 1), "w", vocabulary, tokens.ravel()), " ")
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(
            pa.table({"text": texts, "label": lists(ends, "t", labels, codes)}), path := Path(folder) / "rows.parquet"
        )
        del texts, tokens
        command = [sys.executable, "-m", "tallybayes", "train", path, "-o", path.with_suffix(".tally")]
        seconds = timed(lambda: subprocess.run(command, check=True, capture_output=True))[0]
        size = path.with_suffix(".tally").stat().st_size
    header("rows", "labels", "train", "peak memory", "model file")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    row(f"{rows:,}", f"{labels:,}", duration(seconds), f"{peak / 1e9:.2f} GB", f"{size / 1e9:.2f} GB")
    print()


def defaults():
    """The multi-label model's default weights: one fit to new rows of models of several sets, at several sizes."""
    random, parts, rows = np.random.default_rng(0), [], 0
    sets = [tag_set(name)[:2] for name in TAG_SETS]
    sets += [text_set(name)[:2] for name in ("banking77", "trec", "thucnews_titles", "sms_spam")]
    for texts, labels in sets:
        for size in (12, 12, 12, 40, 40, 150, 600, 2500):
            places = random.permutation(len(texts))[: size + 200]
            some, their = [texts[at] for at in places], [labels[at] for at in places]
            model = MultiLabelNB().fit(some[:size], their[:size])
            counts, new = model._fitted().counts, model._sample(*model._read_batch(some[size:], their[size:]), None)
            pairs = tuning.left_out(counts.tally, counts.classes, new, False, model._scorer(), None)
            parts.append(pairs._replace(rows=pairs.rows + rows))
            rows += len(pairs.importance)
    pairs, start = tuning.ScoredPairs(*map(np.concatenate, zip(*parts, strict=True))), tuning.DEFAULTS[: tuning.CUTOFF]
    # With few rows the curved channels can only mislead, so they start from nothing.
    is_curved = np.array(["root" in name for name in tuning.NAMES[: tuning.CUTOFF]])
    loss = tuning.PairLoss(pairs, start * ~is_curved, np.zeros(len(start)), np.diag(1 + 1e6 * is_curved))
    header("channel", "default weight")
    for name, weight in zip(tuning.NAMES, minimise(loss, tuning.LOWEST, loss.centre, 0.01).point, strict=False):
        row(name, f"{weight:.2f}")


def _changed(labels, share=0.05):
    """The labels with a share of them changed at random to another class, and which those are."""
    random, (classes, codes) = np.random.default_rng(0), np.unique(labels, return_inverse=True)
    is_changed = random.permutation(len(codes)) < round(share * len(codes))
    return classes[(codes + is_changed * random.integers(1, len(classes), len(codes))) % len(classes)], is_changed


def _some(texts, labels, rows, seed=0):
    places = np.random.default_rng(seed).permutation(len(texts))[:rows]
    return [texts[at][:2000] for at in places], np.array(labels)[places]


def _audited_sets():
    for name in wanted("text", ("rt_polarity", "sms_spam", "thucnews_titles", "trec", "waimai_10k")):
        peer = make_pipeline(vectorizer(TfidfVectorizer, 2, sublinear_tf=True), LogisticRegression(C=10, max_iter=300))
        yield name, TextNB(), peer, *_some(*text_set(name)[:2], 10_000)
    for name in wanted("tables", ("congress_votes", "german_credit", "mushroom", "telco_churn", "titanic")):
        rows = pq.read_table(DATA / "tables" / f"{name}.parquet").to_pandas().query("split == 'train'")[:10_000]
        X = rows.drop(columns=["label", "split"]).reset_index(drop=True)
        numbers = X.select_dtypes("number").columns
        encoders = make_column_transformer(
            (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
            (OneHotEncoder(handle_unknown="ignore", min_frequency=5), X.columns.difference(numbers)),
        )
        yield name, TableNB(), make_pipeline(encoders, LogisticRegression(max_iter=300)), X, rows.label.to_numpy()


def audit():
    """The share of the changed labels that are among the first 5% of the rows, and the times to find them."""
    header("audit", "found, logistic regression", "found, ours", "its time", "our audit", "our fit and audit")
    found = {TextNB: [], TableNB: []}
    for name, model, peer, X, labels in _audited_sets():
        y, is_changed = _changed(labels)
        folds, codes = StratifiedKFold(5, shuffle=True, random_state=0), np.unique(y, return_inverse=True)[1]
        theirs, chances = timed(partial(cross_val_predict, peer, X, codes, cv=folds, method="predict_proba"))
        fit, ours = (best_seconds(partial(step, X, y), most=2) for step in (model.fit, model.audit))
        orders = np.argsort(chances[np.arange(len(y)), codes]), model.audit(X, y)["row"].to_numpy()
        found[type(model)].append(shares := [is_changed[order[: is_changed.sum()]].mean() for order in orders])
        row(
            name,
            *(f"{share:.3f}" for share in shares),
            duration(theirs),
            cell((ours, theirs)),
            cell((fit + ours, theirs)),
        )
    for kind, shares in found.items():
        if shares:
            row(f"mean, {kind.__name__}", *(f"{share:.3f}" for share in np.mean(shares, axis=0)), "", "", "")
    print()


def _few_labels(name, seed, in_proportion=False):
    """Ten labelled rows a class, or as many in the classes' own proportions, among 10,000; and rows to score."""
    texts, labels, queries, truth = text_set(name)
    if "--train" in sys.argv:  # For choosing between designs: the rows to score are training rows too.
        texts, labels = _some(texts, labels, len(texts), 99)
        cut = min(2000, len(texts) // 5)
        texts, labels, queries, truth = texts[cut:], labels[cut:], texts[:cut], labels[:cut]
    texts, labels = _some(texts, labels, 10_000, seed)
    classes, sizes = np.unique(labels, return_counts=True)
    sizes = np.maximum(10 * len(classes) * sizes // len(labels), 1) if in_proportion else np.full(len(classes), 10)
    places = np.concatenate(
        [np.flatnonzero(labels == label)[:size] for label, size in zip(classes, sizes, strict=True)]
    )
    others = np.setdiff1d(np.arange(len(texts)), places)
    labelled, rest = (([texts[at] for at in some], labels[some]) for some in (places, others))
    return labelled, rest, _some(queries, truth, 3000)


def unlabelled():
    """Accuracy with ten labels a class, as the mean of two draws. Uneven sets also run with labels in proportion."""
    cases = [(name, False) for name in wanted("text", baselines("few_labels"))]
    more = [
        ("wisesight_thai", False),
        ("language_id", False),
        *((n, True) for n in ("sms_spam", "trec", "wisesight_thai")),
    ]
    for title, some in (
        ("few labels", cases),
        ("uneven classes", [case for case in more if case[0] in wanted("text", dict(more))]),
    ):
        lines = {}
        for name, in_proportion in some:
            figures = []
            for seed in range(2):
                labelled, (texts, _), new = _few_labels(name, seed, in_proportion)
                alone, model = TextNB().fit(*labelled), TextNB().fit(*labelled, unlabelled=texts)
                before, after = (tallybayes.evaluate(fitted, *new) for fitted in (alone, model))
                figures.append(
                    [before.accuracy, after.accuracy, model.tuning_.accuracy, before.log_loss, after.log_loss]
                )
            lines[name + ", labels in proportion" * in_proportion] = np.mean(figures, axis=0)
        if lines:
            table([title, "accuracy alone", "with the heap", "its estimate", "log loss alone", "with the heap"], lines)
    header("10,000 short texts", "labelled", "unlabelled", "times as long")
    for name in wanted("text", ("banking77", "rt_polarity", "thucnews_titles")):
        labelled, rest, _ = _few_labels(name, 0)
        times = [
            best_seconds(partial(TextNB().fit, *rest)),
            best_seconds(partial(TextNB().fit, *labelled, unlabelled=rest[0])),
        ]
        row(name, *map(duration, times), f"{times[1] / times[0]:.1f}×")
    print()


def labelling():
    """Accuracy once ten rounds have each labelled five more rows a class, chosen at random or by `worth_labelling`."""
    lines = {}
    for name in wanted("text", ("rt_polarity", "sms_spam", "subjectivity", "thucnews_titles", "trec", "waimai_10k")):
        (texts, labels), (pool, answers), new = _few_labels(name, 0)
        lines[name] = []
        for is_chosen in False, True:
            model, left = TextNB().fit(texts, labels), np.arange(len(pool))
            step = 5 * len(model.classes_)
            for _ in range(10):
                places = model.worth_labelling([pool[at] for at in left], step) if is_chosen else np.arange(step)
                model.partial_fit([pool[at] for at in left[places]], answers[left[places]])
                left = np.delete(left, places)
            lines[name].append(model.score(*new))
    table(["labelling", "at random", "worth labelling"], lines)


def wanted(folder, usual):
    """The sets of a folder that the command names, or with --all every one, or else the usual ones."""
    every = [path.stem for path in sorted((DATA / folder).glob("*.parquet"))]
    if any((DATA / kind / f"{word}.parquet").exists() for word in sys.argv for kind in ("text", "tables")):
        return [name for name in every if name in sys.argv]
    return every if "--all" in sys.argv else list(usual)


def main():
    parts = {part.__name__: part for part in (tags, audit, unlabelled, labelling, memory, defaults)}
    for name in [name for name in sys.argv[1:] if name in parts] or list(parts)[:4]:
        parts[name]()


if __name__ == "__main__":
    main()
