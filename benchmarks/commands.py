"""Each command as a whole process, beside a pandas and scikit-learn script: python -m benchmarks.commands"""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import DATA, best_seconds, cell, header, row

FILES = {"text": (DATA / "raw" / "waimai_10k.csv", "label"), "table": (DATA / "raw" / "telco_churn.csv", "Churn")}

PEER = r"""
import pickle, sys
import pandas

verb, kind, model_path, data, label = sys.argv[1:]
frame = pandas.read_csv(data, na_values=" ").fillna(0)
X, y = frame["review"] if kind == "text" else frame.drop(columns=[label, "customerID"]), frame[label]
if verb in ("train", "crossval", "cutoff", "audit"):
    from sklearn.pipeline import make_pipeline
    from sklearn.naive_bayes import GaussianNB, MultinomialNB

    if kind == "text":
        from sklearn.feature_extraction.text import CountVectorizer

        model = make_pipeline(CountVectorizer(analyzer="char", ngram_range=(1, 2)), MultinomialNB())
    else:
        from sklearn.compose import make_column_selector, make_column_transformer
        from sklearn.preprocessing import OrdinalEncoder

        strings = OrdinalEncoder(), make_column_selector(dtype_exclude="number")
        model = make_pipeline(make_column_transformer(strings, remainder="passthrough"), GaussianNB())
    if verb == "train":
        model.fit(X, y)
else:
    with open(model_path, "rb") as file:
        model = pickle.load(file)
if verb == "learn":
    model[-1].partial_fit(model[:-1].transform(X), y)
if verb in ("train", "learn"):
    with open(model_path, "wb") as file:
        pickle.dump(model, file)
elif verb == "predict":
    chances = model.predict_proba(X)
    frame.assign(prediction=model.classes_[chances.argmax(1)], probability=chances.max(1)).to_csv(sys.stdout)
elif verb == "crossval":
    from sklearn.model_selection import cross_val_score

    print(cross_val_score(model, X, y))
elif verb in ("cutoff", "audit"):
    from sklearn.metrics import roc_curve
    from sklearn.model_selection import cross_val_predict

    chances, is_second = cross_val_predict(model, X, y, method="predict_proba")[:, 1], y == y.max()
    if verb == "audit":
        frame.assign(doubt=abs(is_second - chances)).sort_values("doubt").to_csv(sys.stdout)
    else:
        print(roc_curve(is_second, chances))
else:
    from sklearn.metrics import accuracy_score, log_loss

    chances = model.predict_proba(X)
    print(accuracy_score(y, model.classes_[chances.argmax(1)]), log_loss(y, chances))
"""
WITH_A_PEER = ("train", "predict", "evaluate", "learn", "crossval", "cutoff", "audit")


def seconds(*arguments):
    call = [sys.executable, *map(str, arguments)]
    return best_seconds(lambda: subprocess.run(call, capture_output=True, check=True), budget=1.0, most=2)


def times(kind, folder):
    """Our seconds and the peer's for each verb."""
    (data, label), model = FILES[kind], folder / f"{kind}.tally"
    lines = {
        "train": [data, "--label", label, "-o", model],
        "predict": [model, data],
        "evaluate": [model, data],
        "predict --reasons 3": [model, data, "-o", folder / "out.xlsx"],
        "crossval": [data, "--label", label],
        "audit": [model, data],
        "cutoff": [model, data, "--positive", {"text": 1, "table": "Yes"}[kind], "--recall", 0.8],
        "tune": [model, data],
        "explain": [model, data, "--row", 1],
        "describe": [model],
        "report": [model, data, "-o", folder / "report.html"],
        "merge": [model, model, "-o", folder / "merged"],
        "learn": [model, data],
        "forget": [model, data],
    } | ({"export": [model, "--sql", "sqlite", "--table", "rows"]} if kind == "table" else {"demo": []})
    return {
        verb: (
            seconds("-m", "tallybayes", *verb.split(), *arguments),
            seconds("-c", PEER, verb, kind, folder / "peer", data, label) if verb in WITH_A_PEER else None,
        )
        for verb, arguments in lines.items()
    }


def main():
    with tempfile.TemporaryDirectory() as folder:
        text, table = (times(kind, Path(folder)) for kind in FILES)
    header("command", "text: 11,987 reviews", "table: 7,043 customers")
    for verb in text | table:
        row(f"`{verb}`", cell(text.get(verb)), cell(table.get(verb)))


if __name__ == "__main__":
    main()
