"""Changing a model's file under a lock, so that two changes at once both count."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tallybayes.atomic import lock_path
from tallybayes.core.model import Model
from tallybayes.errors import InputError, quoted
from tallybayes.pipeline.log import note
from tallybayes.pipeline.stored.journal import drop_journal, journal_path, open_model
from tallybayes.pipeline.stored.outputs import check_output, check_writable
from tallybayes.printable import probability_text

_DATA_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".json", ".jsonl", ".mbox", ".eml", ".gz", ".arff")


def check_model_output(path: Path, inputs: Iterable[str | Path]) -> None:
    """Refuse, before any work is done, to write a model over data."""
    check_output(path, inputs)
    if path.suffix.lower() in _DATA_SUFFIXES and path.is_file():
        raise InputError(f"The output {path} looks like data, which a model would replace. Choose another name.")


def save(model: Model, path: Path) -> None:
    """Save a model once no other command is changing its file."""
    with locked(path):
        if not path.exists():  # The journal of a model that was deleted goes with it.
            journal_path(path).unlink(missing_ok=True)
        model.save(path)
        if journal_path(path).exists():
            note(f"What a server has lately learnt, in {journal_path(path)}, is added to the new model.")


@contextmanager
def changing(path: Path) -> Iterator[Model]:
    """The model in a file, saved again if the block ends without an error. Other commands that change it wait."""
    with locked(path):
        model = open_model(path)
        cutoff, estimate = model.cutoff_, model.cutoff_estimate_
        yield model
        model.save(path)
        if cutoff and cutoff.positive not in model._fitted().counts.classes.places:
            note(f"The model no longer has the class {quoted(cutoff.positive)}, and so has no cutoff.")
        elif estimate and model.cutoff_ is cutoff and not model.cutoff_estimate_:
            _note_unmeasured(model)
        drop_journal(path, model)


@contextmanager
def locked(path: Path, seconds: float | None = None) -> Iterator[None]:
    """Keep others from changing a model's file or its journal. Raises TimeoutError if they take more `seconds`."""
    if not path.is_file():
        yield
        return
    check_writable(path)
    from filelock import FileLock, Timeout

    # The model file itself cannot hold the lock, as saving replaces it.
    lock = FileLock(lock_path(path))
    try:
        lock.acquire(timeout=5 if seconds is None else seconds, poll_interval=0.005)
    except Timeout:
        if seconds is not None:
            raise
        note(f"Waiting for another command to finish with {path}.")
        lock.acquire(poll_interval=0.005)
    try:
        yield
    finally:
        lock.release()


def merge_files(paths: list[Path]) -> Model:
    """The sum of the models in these files."""
    merged = open_model(paths[0])
    for path in paths[1:]:
        try:
            merged = merged.merge(open_model(path))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    _note_unmeasured(merged)
    return merged


def _note_unmeasured(model: Model) -> None:
    if cutoff := model.cutoff_:
        note(
            f"The cutoff for {quoted(cutoff.positive)} stays at {probability_text(cutoff.probability)}, but the model "
            "has changed and may no longer meet its target. Check with evaluate, or run cutoff again."
        )
