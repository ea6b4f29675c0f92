"""Whether learning more keeps a model right, and whether its estimate is true.

    python -m benchmarks.honesty [growth] [rows] [spam] [noise] [estimates] [copies] [table_copies] [cost]
        [table_rows] [SET ...]

With no part named, all but the slow `table_rows` are run. Names of sets, such as `trec` or `mail`, restrict them to
those sets. Models learn a set's `train` rows, shuffled, and are scored on its `test` rows. A pair of figures is
accuracy / log loss.
"""

import copy
import sys
import tempfile
import time
import warnings
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import tallybayes
from benchmarks.mail import CLASSES, MAIL_CONFIDENCE, split_mailboxes, with_cutoff
from benchmarks.timing import DATA, best_seconds, header, row, versus
from tallybayes import TableNB, TextNB


class Rows(NamedTuple):
    X: Any  # An Arrow array of texts, or an Arrow table.
    y: np.ndarray

    def at(self, places):
        return Rows(self.X.take(places), self.y[places])


def names(*folders):
    every = [path.stem for folder in folders for path in sorted((DATA / folder).glob("*.parquet"))]
    asked = set(sys.argv[1:]) - PARTS.keys()
    return [name for name in every + ["mail"] * ("text" in folders) if name in asked or not asked]


@cache
def load(name):
    """A set's class of model, its training rows in a fixed random order, and its test rows."""
    if name == "mail":
        new, splits = TextNB, mail()
    else:
        rows = pq.read_table(next(DATA.glob(f"*/{name}.parquet")))
        new = TextNB if rows.num_columns == 3 else TableNB
        X = rows["text"] if new is TextNB else rows.drop_columns(["label", "split"])
        whole, split = Rows(X, np.array(rows["label"].to_pylist())), np.array(rows["split"].to_pylist())
        splits = [whole.at(np.flatnonzero(split == part)) for part in ("train", "test")]
    return new, splits[0].at(np.random.default_rng(0).permutation(len(splits[0].y))), splits[1]


def mail():
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        split_mailboxes(Path(folder))
        splits = []
        for split in ("train", "test"):
            boxes = [tallybayes.read(f"{folder}/{split}-{label}").read_all()["text"].to_pylist() for label in CLASSES]
            splits.append(Rows(pa.array(boxes[0] + boxes[1]), np.repeat(CLASSES, list(map(len, boxes)))))
        return splits


def quality(model, rows):
    probabilities, truth = model.predict_proba(rows.X), np.searchsorted(model.classes_, rows.y)
    right = probabilities[np.arange(len(truth)), truth]
    return np.array([np.mean(probabilities.argmax(axis=1) == truth), -np.log(np.maximum(right, 1e-15)).mean()])


@cache
def one_fit(name):
    new, train, test = load(name)
    model = new().fit(*train)
    return model, quality(model, test)


def compared(sets, ways):
    """A table of how each way of learning differs from one `fit`. A star marks 1.5 points or 0.04 worse."""
    header("set", "one `fit`", *ways)
    gaps = []
    for name in sets:
        whole = one_fit(name)[1]
        gaps.append([quality(way(name), load(name)[2]) - whole for way in ways.values()])
        cells = (f"{a:+.3f} / {b:+.3f}{' *' * int(a < -0.015 or b > 0.04)}" for a, b in gaps[-1])
        row(name, "{:.3f} / {:.3f}".format(*whole), *cells)
    whole = np.mean([one_fit(name)[1] for name in sets], axis=0)
    row("mean", "{:.4f} / {:.4f}".format(*whole), *(f"{a:+.3f} / {b:+.3f}" for a, b in np.mean(gaps, axis=0)))
    print()


def from_15(name, share, saved=False):
    """Fit on 15 rows of the second largest class and a share of the others', then learn the rest in 20 batches."""
    new, train, _ = load(name)
    labels, sizes = np.unique(train.y, return_counts=True)
    is_scarce, every = train.y == labels[np.argsort(-sizes, kind="stable")[1]], np.arange(len(train.y))
    first = np.append(every[~is_scarce & (every < share * len(every))], every[is_scarce][:15])
    model = new().fit(*train.at(first))
    for batch in np.array_split(np.setdiff1d(every, first), 20):
        model = copy.deepcopy(model) if saved else model  # A copy holds what a file would.
        model.partial_fit(*train.at(batch))
    return model


def merged(name, one_in):
    """Merge a part that has most rows of half the classes, and one in so many of the others', with the rest."""
    new, train, _ = load(name)
    side = np.isin(train.y, np.unique(train.y)[::2]) ^ (np.arange(len(train.y)) % one_in == 0)
    # Tables merge only if they share their bins. The model that lends them sees a tenth of the rows.
    start = new().fit(*train.at(np.arange(max(len(side) // 10, 100)))).blank if new is TableNB else new
    first, second = (start().partial_fit(*train.at(np.flatnonzero(part))) for part in (side, ~side))
    return first.merge(second)


def growth():
    ways = {
        "15 of a class, then mixed batches": lambda name: from_15(name, 1 / 3),
        "15 of a class, then only that class": lambda name: from_15(name, 1),
        "the same, saved after each batch": lambda name: from_15(name, 1, saved=True),
        "merged, 80:20 and 20:80": lambda name: merged(name, 5),
        "merged, 90:10 and 10:90": lambda name: merged(name, 10),
    }
    for folder in ("text", "tables"):
        if sets := names(folder):
            compared(sets, ways)


def one_at_a_time(name):
    new, train, _ = load(name)
    model = new()
    for one, label in zip(train.X.to_pylist(), train.y.tolist(), strict=True):
        model.partial_fit([one], [label])
    return model


def rows(folder="text"):
    if sets := names(folder):
        compared(sets, {"from one row, one at a time": one_at_a_time})


def table_rows():
    rows("tables")


def spam():
    """A filter that starts with hardly any spam, and then learns a mailbox of each class."""
    _, train, test = load("mail")
    ham, junk = (np.flatnonzero(train.y == label) for label in CLASSES)
    start = TextNB().fit(*train.at(np.append(ham[:2000], junk[:10])))
    in_turn = copy.deepcopy(copy.deepcopy(start).partial_fit(*train.at(ham[2000:]))).partial_fit(*train.at(junk[10:]))
    ways = {
        "one `fit`": one_fit("mail")[0],
        "2,000 ham and 10 spam, then the rest": copy.deepcopy(start)
        .partial_fit(*train.at(ham[2000:]))
        .partial_fit(*train.at(junk[10:])),
        "the same, saved between the ham and the spam": in_turn,
    }
    header(f"{len(test.y):,} messages", "errors", "ham called spam", "spam called ham", "unsure")
    for way, model in ways.items():
        row(way, *with_cutoff(test.y == "spam", model.predict_proba(test.X)[:, 1], MAIL_CONFIDENCE))
    print()


def noise():
    header("noise", "tables", "mean estimate", "mean log loss on fresh rows", "worst")
    random = np.random.default_rng(0)
    for height, width, tables in ((100, 20, 40), (200, 50, 20), (500, 50, 10), (1000, 100, 10)):
        estimates, losses = [], []
        for _ in range(tables):
            train, fresh = (Rows(random.normal(size=(n, width)), random.integers(2, size=n)) for n in (height, 1000))
            model = TableNB().fit(*train)
            estimates.append(model.tuning_.accuracy)
            losses.append(quality(model, fresh)[1])
        row(f"{height:,} × {width}", tables, *(f"{x:.3f}" for x in (np.mean(estimates), np.mean(losses), max(losses))))
    print()


def ten_fold(rows):
    folds = np.arange(len(rows.y)) % 10
    right = 0.0
    for fold in range(10):
        model, held = TableNB().fit(*rows.at(np.flatnonzero(folds != fold))), rows.at(np.flatnonzero(folds == fold))
        right += (model.predict(held.X) == held.y).sum()
    return right / len(folds)


def estimates():
    header("set", "estimate", "10-fold refit", "200-row cuts: estimate", "10-fold refit")
    whole_gaps, cut_gaps = [], []
    for name in names("tables"):
        train, tuning = load(name)[1], one_fit(name)[0].tuning_
        cuts = [train.at(np.arange(top, top + 200)) for top in range(0, min(len(train.y) - 199, 400), 200)]
        real, of_cuts = ten_fold(train), np.array([(TableNB().fit(*c).tuning_.accuracy, ten_fold(c)) for c in cuts])
        whole_gaps.append(tuning.accuracy - real)
        cut_gaps += (of_cuts[:, 0] - of_cuts[:, 1]).tolist()
        cells = (f"{accuracy:.3f}" for accuracy in (real, *of_cuts.mean(axis=0)))
        row(name, f"{tuning.accuracy:.3f} ± {tuning.margin:.3f}", *cells)
    if whole_gaps:
        row("mean gap", f"{np.mean(whole_gaps):+.4f}", "", f"{np.mean(cut_gaps):+.4f}", "")
        row("mean size of gap", f"{np.abs(whole_gaps).mean():.4f}", "", f"{np.abs(cut_gaps).mean():.4f}", "")
    print()


def copies():
    header("set", "clean", "its estimate", "with `Re: ` copies", "its estimate")
    for name in names("text"):
        (_, train, test), (clean, whole) = load(name), one_fit(name)
        texts = train.X.to_pylist()
        model = TextNB().fit(texts + [f"Re: {text}" for text in texts], [*train.y] * 2)
        cells = whole[0], clean.tuning_.accuracy, quality(model, test)[0], model.tuning_.accuracy
        row(name, *(f"{accuracy:.3f}" for accuracy in cells))
    if "banking77" in names("text"):
        _, train, test = load("banking77")
        random = np.random.default_rng(0)
        drawn = train.at(random.integers(1000, size=5000))
        known = test.at(np.flatnonzero(np.isin(test.y, drawn.y)))
        beside = [Rows(pa.table({"text": r.X, "noise": random.random(len(r.y))}), r.y) for r in (drawn, known)]
        print()
        header("1,000 rows of banking77, resampled to 5,000", "estimate", "test")
        for what, new, (learnt, fresh) in (("text", TextNB, (drawn, known)), ("beside noise", TableNB, beside)):
            model = new().fit(*learnt)
            row(what, f"{model.tuning_.accuracy:.3f}", f"{quality(model, fresh)[0]:.3f}")
    print()


def near_copy(X, kind, random):
    """Rows that differ from these in their `time`, by a twentieth of each number's spread, or in one cell."""
    X = X.copy()
    if kind == "another time":
        X["time"] = random.random(len(X))
    elif kind == "jittered":
        numbers = X.select_dtypes("number")
        X[numbers.columns] = numbers + random.normal(0, 0.05, numbers.shape) * numbers.std().to_numpy()
    elif kind == "one cell edited":
        edited = random.integers(X.shape[1], size=len(X))
        for place, name in enumerate(X):
            X[name] = X[name].where(edited != place, random.permutation(X[name].to_numpy()))
    return X


def table_copies():
    """The estimate beside the accuracy on fresh rows, when each row has a copy. Every table gains a random `time`."""
    random, kinds = np.random.default_rng(0), ("the same", "another time", "jittered", "one cell edited")
    tables = {
        f"noise, {height:,} × {width}": [
            Rows(pd.DataFrame(random.normal(size=(n, width))).add_prefix("x"), random.integers(2, size=n))
            for n in (height, 5000)
        ]
        for height, width in ((300, 3), (300, 10), (3000, 10))
    }
    for name in sorted({"german_credit", "letter", "pima_diabetes", "telco_churn", "titanic"} & set(names("tables"))):
        tables[name] = [Rows(part.X.to_pandas()[:3000], part.y[:3000]) for part in load(name)[1:]]
    header("set", "copies come", "none", *kinds)
    for name, parts in tables.items():
        (X, y), fresh = (Rows(part.X.assign(time=random.random(len(part.y))), part.y) for part in parts)
        clean, at_once, later = TableNB().fit(X, y), [], []
        for kind in kinds:
            again = near_copy(X, kind, random)
            at_once.append(TableNB().fit(pd.concat([X, again]), np.tile(y, 2)))
            later.append(copy.deepcopy(clean))
            for batch in np.array_split(np.arange(len(y)), 20):
                later[-1].partial_fit(again.iloc[batch], y[batch])
        for when, models in (("in the `fit`", at_once), ("in 20 later batches", later)):
            with warnings.catch_warnings(action="ignore"):
                pairs = [(model.tuning_.accuracy, model.score(*fresh)) for model in (clean, *models)]
            row(name, when, *(f"{f'{said:.2f}' if said else 'none'} / {real:.2f}" for said, real in pairs))
    print()


def cost():
    """Times of `fit`, to set beside those of another release; and of learning, with all its tuning, beside River's."""
    from river import feature_extraction, naive_bayes

    from benchmarks.tables import Boosting

    header("`fit`", "ours", "boosting", "faster")
    times = []
    for name in names("tables"):
        X, y = load(name)[1]
        X = X.to_pandas()
        times.append([best_seconds(lambda new=new, X=X, y=y: new().fit(X, y), most=1) for new in (TableNB, Boosting)])
        row(name, *versus(*times[-1]))
    if times:
        row("total", *versus(*np.sum(times, axis=0)))
    print()
    header("processor time a message, over 3,000 that follow 1,000", "ours", "River", "faster")
    for name in sorted({"sms_spam", "rt_polarity", "language_id"} & set(names("text"))):
        train = load(name)[1]
        pairs = list(zip(train.X.to_pylist(), train.y.tolist(), strict=True))[:4000]
        for predicts in (False, True):
            ours, river = TextNB(), feature_extraction.BagOfWords(ngram_range=(1, 2)) | naive_bayes.MultinomialNB()
            steps = (lambda x, y, m=ours: m.partial_fit([x], [y]), lambda x, m=ours: m.predict_proba([x]))
            both = [_seconds_a_row(pairs, *s, predicts) for s in (steps, (river.learn_one, river.predict_proba_one))]
            row(f"{name}: {'predict, then learn' if predicts else 'learn'}", *versus(*both))
    print()


def _seconds_a_row(pairs, learn, predict, predicts):
    for pair in pairs[:1000]:
        learn(*pair)
    predict(pairs[0][0])
    start = time.process_time()
    for text, label in pairs[1000:]:
        if predicts:
            predict(text)
        learn(text, label)
    return (time.process_time() - start) / (len(pairs) - 1000)


PARTS = {part.__name__: part for part in (growth, rows, spam, noise, estimates, copies, table_copies, cost, table_rows)}

if __name__ == "__main__":
    for part in [name for name in sys.argv[1:] if name in PARTS] or list(PARTS)[:-1]:
        PARTS[part]()
