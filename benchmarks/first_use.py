"""The first `train` and `predict`, with an empty kernel cache, beside those of another version.

    python -m benchmarks.first_use [text] [table] [mail] [compile] [--against FOLDER|COMMIT]

FOLDER is a checkout. Processor time includes that of the second process, which a command starts to share the compiling.
Version 0.1.0 reads mail with `fast-mail-parser`: install that, or put it on `PYTHONPATH`.
"""

import argparse
import compileall
import io
import os
import subprocess
import tarfile
import tempfile
from pathlib import Path

from benchmarks.command_line import PROGRAM, measured
from benchmarks.timing import DATA, duration, header, row

HERE = Path(__file__).resolve().parents[1]
LIBRARIES = os.environ.get("PYTHONPATH")
REVIEWS, CUSTOMERS = DATA / "raw" / "waimai_10k.csv", DATA / "raw" / "telco_churn.csv"
HAM, SPAM = DATA / "mail" / "spamassassin_hard_ham.mbox", DATA / "mail" / "spamassassin_spam.mbox"
USES = {
    "text": [["train", REVIEWS, "--label", "label", "-o", "model"], ["predict", "model", "--text", "送餐太慢了"]],
    "table": [["train", CUSTOMERS, "--label", "Churn", "-o", "model"], ["predict", "model", CUSTOMERS]],
    "mail": [["train", "--class", f"ham={HAM}", "--class", f"spam={SPAM}", "-o", "model"], ["predict", "model", SPAM]],
}


def checkout(version, folder):
    """The folder of a version, which is a folder already or a commit of this repository."""
    if Path(version, "src").is_dir():
        return Path(version).resolve()
    archive = subprocess.run(["git", "archive", version, "src"], cwd=HERE, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    compileall.compile_dir(folder, quiet=1)  # As installing does.
    return Path(folder)


def cold(tree, commands):
    """Each command's seconds, and the processor seconds of them all, starting from an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        path = os.pathsep.join([str(tree / "src"), *filter(None, [LIBRARIES])])
        os.environ.update(PYTHONPATH=path, TALLYBAYES_CACHE=str(Path(folder, "cache")))
        in_folder = [[Path(folder, word) if word == "model" else word for word in command] for command in commands]
        seconds, processor, _ = zip(*(measured(*PROGRAM, *command) for command in in_folder), strict=True)
    return seconds, sum(processor)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(USES))
    parser.add_argument("--against", metavar="FOLDER|COMMIT")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        other = options.against and checkout(options.against, folder)
        header("first use", "`train`", "`predict`", "both", "processor time", *["before", "share"] * bool(other))
        for name in filter(USES.get, options.parts):
            seconds, processor = cold(HERE, USES[name])
            cells = list(map(duration, [*seconds, sum(seconds), processor]))
            if other:
                before = sum(cold(other, USES[name])[0])
                cells += [duration(before), f"{sum(seconds) / before:.0%}"]
            row(name, *cells)
    if "compile" in options.parts:
        (seconds,), processor = cold(HERE, [["compile"]])
        print(f"\n`compile` takes {duration(seconds)}, and {duration(processor)} of processor time.")


if __name__ == "__main__":
    main()
