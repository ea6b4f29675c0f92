"""Opening and saving model files for the verbs."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from tallybayes.cli.output import check_output, check_writable
from tallybayes.cli.terminal import say
from tallybayes.core.factorize import as_list
from tallybayes.core.model import Model
from tallybayes.errors import InputError, quoted
from tallybayes.jit import decorators
from tallybayes.printable import counted, percent
from tallybayes.registry import open_model
from tallybayes.table.inputs.cells import loosest

__all__ = ["changing", "check_model_output", "open_model", "save", "say_classes", "say_lookalikes", "say_tuning"]

_DATA_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".json", ".jsonl", ".mbox", ".eml", ".gz")
_CLASSES_SHOWN = 8


@decorators.on_compile.append
@cache
def _say_compiling() -> None:
    say("Compiling for this machine, which takes a few seconds. The result is kept for later runs.")


def check_model_output(path: Path, inputs: Iterable[str | Path]) -> None:
    check_output(path, inputs)
    if path.suffix.lower() in _DATA_SUFFIXES and path.is_file():
        raise InputError(f"The output {path} looks like data, which a model would replace. Choose another name.")


def save(model: Model, path: Path) -> None:
    with _lock(path):
        model.save(path)
    say(f"Saved {path}.")


@contextmanager
def changing(path: Path) -> Iterator[Model]:
    """The model in a file, saved again if the block ends without an error. Other commands that change it wait."""
    with _lock(path):
        model = open_model(path)
        yield model
        model.save(path)


def say_classes(model: Model) -> None:
    """Say how many rows each class has."""
    if not model.class_count_.any():
        say("No rows.")
        return
    classes = sorted(zip(as_list(model.classes_), model.class_count_.tolist(), strict=True), key=lambda pair: -pair[1])
    shown = [f"{quoted(label, 30)} {rows:,.0f}" for label, rows in classes[:_CLASSES_SHOWN]]
    more = ", …" if len(classes) > _CLASSES_SHOWN else "."
    total = counted(round(model.class_count_.sum()), "row")
    say(f"{total} in {counted(len(classes), 'class')}: {', '.join(shown)}{more}")
    if len(classes) > max(20, model.class_count_.sum() / 2):
        say("Most rows are a class of their own. Check that the labels come from the right column (--label).")
    say_lookalikes([label for label, _ in classes], "labels")


def say_lookalikes(values: Iterable[Any], what: str) -> None:
    """Point out the first two values that look like spellings of one."""
    spellings: dict[str, Any] = {}
    for value in values:
        if (first := spellings.setdefault(loosest(str(value)), value)) != value:
            say(f"The {what} {quoted(first)} and {quoted(value)} count apart. If they are one, spell them alike.")
            return


def say_tuning(model: Model, pruned: bool = False) -> None:
    if tuning := getattr(model, "tuning_", None):
        accuracy, baseline = percent(tuning.accuracy), percent(tuning.baseline)
        when = " before pruning" if pruned else ""
        how = "Held-out" if model.settings["method"] == "nbsvm" else "Leave-one-out"
        say(f"{how} accuracy{when}: {accuracy}. Always guessing the largest class: {baseline}.")
        if pruned:
            say("The pruned model may do worse. Measure it with evaluate, on rows that it has not learnt.")


@contextmanager
def _lock(path: Path) -> Iterator[None]:
    if not path.is_file():
        yield
        return
    check_writable(path)
    from filelock import FileLock, Timeout

    # The model file itself cannot hold the lock, as saving replaces it.
    lock = FileLock(path.resolve().with_name(f".{path.resolve().name[:200]}.lock"))
    try:
        lock.acquire(timeout=5)
    except Timeout:
        say(f"Waiting for another command to finish with {path}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
