"""The spam filter beside bogofilter, on the SpamAssassin corpus: `python -m benchmarks.mail [--cross-validate]`.

In each mailbox every fourth message is a test message. `--cross-validate` uses only the others, and is how the
features and the filter's cutoff were chosen.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

import tallybayes
from benchmarks.timing import DATA, best_seconds, duration, header, row
from tallybayes.pipeline.answers.decisions import MAIL_CONFIDENCE
from tallybayes.registry import open_model
from tallybayes.text.model import TextModel

CLASSES = ("ham", "spam")


def split_mailboxes(folder):
    """Write `train-ham`, `train-spam`, `test-ham`, `test-spam` and `test`, which is the last two joined."""
    boxes = {f"{split}-{label}": [] for split in ("train", "test") for label in CLASSES}
    for path in sorted((DATA / "mail").glob("*.mbox")):
        label = "ham" if "_ham" in path.name else "spam"
        for index, message in enumerate(re.split(rb"(?m)^From .*\n", path.read_bytes())[1:]):
            # The corpus's own separators give the class away.
            separator = b"From nobody Thu Jan  1 00:00:00 1970\n"
            boxes[f"{'test' if index % 4 == 3 else 'train'}-{label}"].append(separator + message)
    boxes["test"] = boxes["test-ham"] + boxes["test-spam"]
    for name, messages in boxes.items():
        (folder / name).write_bytes(b"".join(messages))
    (folder / "one.eml").write_bytes(boxes["test"][0])
    return np.arange(len(boxes["test"])) >= len(boxes["test-ham"])


def command(*arguments, stdin=None):
    with Path(stdin or "/dev/null").open("rb") as file:
        done = subprocess.run(list(map(str, arguments)), stdin=file, capture_output=True, check=False)
    # bogofilter's status is its verdict, up to 2.
    if done.returncode > (2 if arguments[0] == "bogofilter" else 0):
        sys.exit(done.stderr.decode())
    return done.stdout.decode()


def outcomes(is_spam, spamminess, called_spam, unsure):
    """Errors at 0.5; then, with the cutoff, ham called spam, spam called ham, and unsure."""
    missed = is_spam & ~called_spam & ~unsure
    return ((spamminess > 0.5) != is_spam).sum(), (called_spam & ~is_spam).sum(), missed.sum(), unsure.sum()


def with_cutoff(is_spam, spamminess, cutoff):
    return outcomes(is_spam, spamminess, spamminess >= cutoff, np.maximum(spamminess, 1 - spamminess) < cutoff)


def ours(folder, is_spam):
    program, path = [sys.executable, "-m", "tallybayes"], folder / "mail.tally"
    classes = [f"--class={label}={folder}/train-{label}" for label in CLASSES]
    training = best_seconds(lambda: command(*program, "train", *classes, "-o", path))
    model = open_model(path)

    def classify():
        return np.concatenate([model.predict_proba(batch["text"]) for batch in tallybayes.read(folder / "test")])

    times = [
        best_seconds(classify),
        best_seconds(lambda: command(*program, "predict", path, folder / "test")),
        training,
        best_seconds(lambda: command(*program, "filter", path, stdin=folder / "one.eml")),
    ]
    row("tallybayes", *with_cutoff(is_spam, classify()[:, 1], MAIL_CONFIDENCE), *map(duration, times))


def bogofilter(folder, is_spam):
    program = ["bogofilter", "-C", "-d", folder / "words"]

    def train():
        shutil.rmtree(folder / "words", ignore_errors=True)
        command(*program, "-M", "-n", stdin=folder / "train-ham")
        command(*program, "-M", "-s", stdin=folder / "train-spam")

    def classify():
        return np.array(command(*program, "-M", "-T", stdin=folder / "test").split()).reshape(-1, 2).T

    training = best_seconds(train)
    # The terse form rounds scores, and many lie within a millionth of 0.5.
    verdicts, scores = classify()[0], np.array(command(*program, "-M", "-TT", stdin=folder / "test").split())
    mailbox, one = best_seconds(classify), best_seconds(lambda: command(*program, "-pe", stdin=folder / "one.eml"))
    counts = outcomes(is_spam, scores.astype(float), verdicts == "S", verdicts == "U")
    row("bogofilter", *counts, *map(duration, [mailbox, mailbox, training, one]))


def cross_validate(folder, folds=10):
    ham, spam = (tallybayes.read(folder / f"train-{label}").read_all()["text"].to_pylist() for label in CLASSES)
    texts, is_spam = np.array(ham + spam, object), np.arange(len(ham + spam)) >= len(ham)
    spamminess = np.empty(len(texts))
    for fold in range(folds):
        held = np.arange(len(texts)) % folds == fold
        spamminess[held] = TextModel().fit(texts[~held], is_spam[~held]).predict_proba(texts[held])[:, 1]
    header("cutoff", f"errors in {len(texts):,}", "ham called spam", "spam called ham", "unsure")
    for cutoff in (0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999):
        row(cutoff, *with_cutoff(is_spam, spamminess, cutoff))


def main():
    warnings.filterwarnings("ignore", ".*broken message")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        is_spam = split_mailboxes(folder)
        if "--cross-validate" in sys.argv:
            cross_validate(folder)
            return
        counts = f"errors in {len(is_spam):,}", "ham called spam", "spam called ham", "unsure"
        header("", *counts, "mailbox, warm", "mailbox, process", "train, process", "filter one")
        ours(folder, is_spam)
        if shutil.which("bogofilter"):
            bogofilter(folder, is_spam)


if __name__ == "__main__":
    main()
