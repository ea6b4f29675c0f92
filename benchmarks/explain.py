"""The time to explain a message of 20 Newsgroups, and to report on that set: `python -m benchmarks.explain`."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import DATA, best_seconds, duration, header, row, timed
from tallybayes import TextNB

MESSAGES = 1000


def each(work, messages):
    """The median, the mean and the 95th percentile over the messages, once every kernel and table is ready."""
    for message in messages[:200]:
        work(message)
    seconds = [timed(lambda message=message: work(message))[0] for message in messages]
    return " / ".join(map(duration, [np.median(seconds), np.mean(seconds), np.quantile(seconds, 0.95)]))


def report_seconds(model, test):
    """The whole command, as a process of its own."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "news.tally"))
        test[["text", "label"]].to_parquet(Path(folder, "test.parquet"))
        arguments = "report", "news.tally", "test.parquet", "--label", "label", "-o", "report.html"
        command = [sys.executable, "-m", "tallybayes", *arguments]
        return best_seconds(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True), most=1)


def main(methods):
    news = pd.read_parquet(DATA / "text" / "20newsgroups.parquet")
    train, test = news[news.split == "train"], news[news.split == "test"]
    messages = test.text.sample(MESSAGES, random_state=0).tolist()
    header("method", "`explain`", "`explain`, printed", "`top_features`", "`tallybayes report`")
    for method in methods:
        model = TextNB(method).fit(train.text, train.label)
        row(
            f"`{method}`",
            each(model.explain, messages),
            each(lambda message, model=model: str(model.explain(message)), messages),
            duration(best_seconds(model.top_features, most=2)),
            duration(report_seconds(model, test)),
        )


if __name__ == "__main__":
    main(sys.argv[1:] or ["auto", "multinomial", "bernoulli"])
