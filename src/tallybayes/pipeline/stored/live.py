"""A model that stays open: it follows its file, and what it learns is on disk before that is acknowledged."""

import copy
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tallybayes.core.inputs.factorize import as_list
from tallybayes.core.model import Model
from tallybayes.errors import ForgetError, TallyError
from tallybayes.pipeline.answers import records
from tallybayes.pipeline.answers.decisions import Wanted
from tallybayes.pipeline.log import warn
from tallybayes.pipeline.stored.journal import Change, Journal, drop_journal, journal_path
from tallybayes.pipeline.stored.outputs import check_writable
from tallybayes.pipeline.stored.updates import locked
from tallybayes.registry import open_model

T = TypeVar("T")

# Every program that opens the model replays its journal, so that is folded in once it is long: past the size at
# once, and past the count at most once a minute, however large the model is to write.
_MOST_BYTES, _MOST_CHANGES, _SECONDS_BETWEEN_SAVES = 1 << 24, 1000, 60
_EXAMPLES: dict[str, list[Any]] = {"number": [1.5, "2"], "date": ["2024-01-31"] * 2, "boolean": [True, "no"]}
_TEXTS = [
    "Warm up, naïve 热身 İ",
    "From: a@b.example\nContent-Type: text/html\nSubject: =?utf-8?Q?a?=\n\n<p>the &amp; b",
]


class _Version(NamedTuple):
    """What tells one file from another that has taken its name, or from itself once it has grown."""

    inode: int
    size: int
    modified: int

    @classmethod
    def of(cls, path: Path) -> "_Version | None":
        try:
            status = os.stat(path)  # noqa: PTH116
        except FileNotFoundError:
            return None
        return cls(status.st_ino, status.st_size, status.st_mtime_ns)


class LiveModel:
    """Any number of threads may use `model` or `ask`. The other methods are for one thread at a time."""

    model: Model
    _journal: Journal | None
    _version: _Version | None
    _journal_version: _Version | None

    def __init__(self, path: Path, learns: bool) -> None:
        self.path, self.learns = path, learns
        if learns:
            check_writable(path)
        self._saved_at = time.monotonic()
        self._refused: object = None
        self._open(thoroughly=True)

    def ask(self, question: Callable[[Model], T]) -> T:
        """`question(model)`, asked again should a class come or go meanwhile."""
        while True:
            model = self.model
            classes = model.classes_
            try:
                answer = question(model)
            except Exception:
                if model.classes_ is classes:
                    raise
            else:
                if model.classes_ is classes:
                    return answer

    def refresh(self) -> None:
        """Take up whatever others have written, and save if it is time. If that fails, go on as before."""
        versions = _Version.of(self.path), _Version.of(journal_path(self.path))
        if versions == self._refused:
            return
        try:
            self._catch_up()
            if self._is_due():
                with suppress(TimeoutError):
                    self.save(0)
        except (TallyError, OSError) as error:
            self._refused = versions
            warn(f"{error} The model in memory is still being served.")

    def change(self, verb: str, rows: list[Any], labels: list[Any], seconds: float) -> bool:
        """Learn or forget rows. Returns whether that changed the model, which a message that it knows does not.

        Raises TimeoutError, with nothing changed, if a command holds the file for more than so many seconds.
        """
        with locked(self.path, seconds):
            self._catch_up()
            return self._change(Change(verb, records.checked(self.model, rows), labels))

    def forget_message(self, text: str, seconds: float) -> bool:
        """Forget a message whose class is not given. Returns whether it had been learnt."""
        with locked(self.path, seconds):
            self._catch_up()
            for label in records.classes_holding(self.model, text):
                with suppress(records.RowError, ForgetError):
                    return self._change(Change("forget", [text], [label]))
        return False

    def save(self, seconds: float) -> None:
        """Fold the journal into the model's file."""
        if self.learns and self._journal:
            with locked(self.path, seconds):
                self._catch_up()
                self._fold()

    def _change(self, change: Change) -> bool:
        if self._journal and self._journal.has_misfits:
            self._fold()
        model = self.model
        before = model._state
        records.apply(model, *change)
        if model._state is before:
            return False
        try:
            self._journal = self._journal or Journal.begin(self.path, model)
            self._journal.append(model, change)
        except BaseException:
            self._version = None  # What is in memory is now ahead of the disk, so it is read again.
            self.refresh()
            raise
        self._journal_version = _Version.of(self._journal.path)
        return True

    def _is_due(self) -> bool:
        if not (self.learns and (journal := self._journal)):
            return False
        is_rested = time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES
        return journal.size > _MOST_BYTES or (journal.changes >= _MOST_CHANGES and is_rested)

    def _fold(self) -> None:
        if self._journal:
            settled = copy.copy(self.model)  # Saving holds a model's lock, and this one has requests to answer.
            settled.save(self.path)
            drop_journal(self.path, settled)
            self._saved_at = time.monotonic()
            # A model in memory tunes itself on rows that its file does not hold, so it goes on from the file.
            self._open()

    def _catch_up(self) -> None:
        if _Version.of(self.path) != self._version or self._version is None:
            self._open()
        elif (version := _Version.of(journal_path(self.path))) != self._journal_version:
            if self._journal and (changes := self._journal.more()) is not None:
                self._journal.replay(self.model, changes)
                self._journal_version = version
            else:
                self._open()

    def _open(self, thoroughly: bool = False) -> None:
        # Each version is noted before its file is read, so that a change in between is seen the next time.
        version, journal_version = _Version.of(self.path), _Version.of(journal_path(self.path))
        journal, changes = Journal.read(self.path, needed=self.learns)
        model = open_model(self.path)
        if journal:
            journal.replay(model, changes)
        _warm_up(model, thoroughly or model.kind != self.model.kind, self.learns)
        self.model = model
        self._version, self._journal, self._journal_version = version, journal, journal_version


def _warm_up(model: Model, thoroughly: bool, learns: bool) -> None:
    """Build what the model derives for scoring. `thoroughly`, also compile and import what any request will need."""
    if records.takes_text(model):
        rows: list[Any] = _TEXTS
    else:
        columns = records.needed_columns(model)
        rows = [{str(name): _EXAMPLES.get(kind, _TEXTS)[at] for name, kind in columns.items()} for at in (0, 1)]
        rows = rows if model.kind == "table" else [[at] * len(columns) for at in (0, 1)]
    many = rows * max(20, min(500, 20_000 // len(rows[0])))
    with suppress(TallyError):
        for some in [rows[:1], rows, many, many, rows[:1]]:
            records.predictions(model, some)
        if thoroughly:
            records.explanations(model, rows, html=True)
            records.predictions(model, rows, Wanted(top=2, reasons=2))
        if thoroughly and learns:
            twin, label = copy.copy(model), as_list(model.classes_)[0]
            for verb, some in ("learn", rows[:1]), ("forget", rows[:1]), ("learn", many), ("forget", many):
                records.apply(twin, verb, some, [label] * len(some))
                records.predictions(twin, rows)
                copy.copy(twin)
