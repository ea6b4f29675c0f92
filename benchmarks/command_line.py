"""The commands as whole processes: `python -m benchmarks.command_line [start] [csv] [stream]`.

`start` times start-up, `csv` trains on 200 MB of text beside a pandas and scikit-learn script, and `stream` trains on a
5 GB text file and a 50-million-row table, and on a tenth of each. The files are made in the temporary folder.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import DATA, best_seconds, duration, header, row, versus

PROGRAM = [sys.executable, "-m", "tallybayes"]

PEER = r"""
import pickle, sys
import pandas
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

frame, pairs = pandas.read_csv(sys.argv[1], keep_default_na=False), sys.argv[3] == "auto"
tokens = CountVectorizer(token_pattern=r"[^\W_]+|[^\w\s]|_", ngram_range=(1, 1 + pairs), binary=pairs)
with open(sys.argv[2], "wb") as file:
    pickle.dump(make_pipeline(tokens, MultinomialNB()).fit(frame["text"], frame["label"]), file)
"""

# In a process of its own, as a child starts with the memory that its parent has.
REPEAT = """
import io, sys
import pyarrow.csv, pyarrow.parquet

table, size = pyarrow.parquet.read_table(sys.argv[1]).drop_columns("split"), int(sys.argv[3])
pyarrow.csv.write_csv(table, written := io.BytesIO())
names, _, rows = written.getvalue().partition(b"\\n")
with open(sys.argv[2], "wb") as file:
    file.write(names + b"\\n")
    for _ in range(-(-size // (len(table) if sys.argv[4] == "rows" else len(rows)))):
        file.write(rows)
"""


def measured(*arguments):
    """The seconds that a process takes, its processor seconds, and its peak memory in MB."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(list(map(str, arguments)), stdout=subprocess.DEVNULL, stderr=errors)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            errors.seek(0)
            sys.exit(errors.read().decode())
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def repeated(name, folder, size, unit):
    """A CSV file of a shared data set's rows, repeated until there are at least `size` rows or bytes."""
    measured(sys.executable, "-c", REPEAT, DATA / f"{name}.parquet", folder / "data.csv", int(size), unit)
    return folder / "data.csv"


def start(folder):
    model = folder / "reviews.tally"
    commands = {
        "`train` on `waimai_10k.csv`": ["train", DATA / "raw" / "waimai_10k.csv", "--label", "label", "-o", model],
        "`predict --text`": ["predict", model, "--text", "送餐太慢了，菜都凉了"],
        "`--help`": ["--help"],
    }
    header("command", "seconds")
    for name, arguments in commands.items():
        row(name, f"{best_seconds(lambda arguments=arguments: measured(*PROGRAM, *arguments), budget=3):.2f}")


def csv(folder):
    data, model = repeated("text/20newsgroups", folder, 200e6, "bytes"), folder / "model"
    header(f"`train` on {data.stat().st_size / 1e6:.0f} MB", "tallybayes", "pandas and scikit-learn", "ratio")
    for method in ("multinomial", "auto"):
        ours = best_seconds(lambda method=method: measured(*PROGRAM, "train", data, "--method", method, "-o", model))
        row(f"`--method {method}`", *versus(ours, measured(sys.executable, "-c", PEER, data, model, method)[0]))


def stream(folder):
    header("data", "size", "train", "processor time", "peak memory")
    for name, size, unit in [("text/20newsgroups", 5e9, "bytes"), ("tables/adult", 50e6, "rows")]:
        for share in (0.1, 1):
            data = repeated(name, folder, size * share, unit)
            *times, memory = measured(*PROGRAM, "train", data, "-o", folder / "model")
            rows = f", {size * share / 1e6:.0f} million rows" if unit == "rows" else ""
            row(
                f"`{Path(name).name}`",
                f"{data.stat().st_size / 1e9:.1f} GB{rows}",
                *map(duration, times),
                f"{memory:.0f} MB",
            )


def main():
    parts = {"start": start, "csv": csv, "stream": stream}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
        print()


if __name__ == "__main__":
    main()
