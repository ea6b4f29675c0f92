"""The journal beside a model file: the changes that a server has made since the model was last written.

It is a line of JSON that names the journal, and then a line for each change. A model records how many changes of
which journals it holds, so none is applied twice, whoever saves the model and wherever a crash falls.
"""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from tallybayes.atomic import replacing
from tallybayes.core.inputs.factorize import as_list
from tallybayes.core.model import Model
from tallybayes.errors import ModelFileError, TallyError
from tallybayes.pipeline.log import warn
from tallybayes.printable import counted
from tallybayes.registry import open_model as open_file

_JOURNALS_REMEMBERED = 16


class Change(NamedTuple):
    """Rows and labels as they came, to "learn" or "forget"."""

    verb: str
    rows: list[Any]
    labels: list[Any]


def journal_path(model: str | os.PathLike[str]) -> Path:
    target = Path(model).resolve()
    name = os.fsencode(target.name)  # The longest names leave no room for a suffix.
    return target.parent / f"{target.name if len(name) < 240 else sha256(name).hexdigest()}.journal"


def open_model(path: str | os.PathLike[str], *arguments: Any, **settings: Any) -> Model:
    """The model in a file, with the changes in its journal. Takes the arguments of `registry.open_model`."""
    # The journal is read first: if it is folded into the model in between, the model then holds all of it.
    journal, changes = Journal.read(Path(path))
    model = open_file(path, *arguments, **settings)
    if journal:
        journal.replay(model, changes)
    return model


@dataclass
class Journal:
    """A journal, as far as it has been read or written."""

    path: Path
    name: str
    classes: list[str]
    """Those of the model when it began."""
    changes: int
    size: int
    """In bytes, to the end of the last whole line. A crash may leave part of another, which was not acknowledged."""
    has_misfits: bool = False
    """Whether the model has refused a change, as one that was trained anew may."""

    @classmethod
    def read(cls, model: Path, needed: bool = False) -> tuple["Journal | None", list[Change]]:
        """A model's journal, if it has one, and every change in it. Unless it is `needed`, it may be private."""
        path = journal_path(model)
        try:
            content = path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None, []
        except PermissionError:
            if needed:
                raise
            if os.path.lexists(path):
                warn(f"This user cannot read {path}, so what a server has lately learnt is left out.")
            return None, []
        header, newline, rest = content.partition(b"\n")
        try:
            opening = json.loads(header)
            journal = cls(path, str(opening["journal"]), [*map(str, opening["classes"])], 0, len(header + newline))
        except (ValueError, LookupError, TypeError, RecursionError):
            raise _damaged(path, 1) from None
        return journal, journal._parsed(rest)

    @classmethod
    def begin(cls, path: Path, model: Model) -> "Journal":
        """A new journal for the model of this file. It holds users' text, so only those who may write that may read."""
        name, classes = os.urandom(8).hex(), [*map(str, as_list(model.classes_))]
        header, status = json.dumps({"journal": name, "classes": classes}).encode() + b"\n", path.stat()
        with replacing(journal_path(path)) as file:
            if os.name == "posix":
                for owner, group in (-1, status.st_gid), (status.st_uid, -1):
                    with suppress(OSError):
                        os.fchown(file.fileno(), owner, group)
                os.fchmod(file.fileno(), 0o600 | (status.st_mode & 0o022) * 3)
            file.write(header)
        _sync_folder(path)
        return cls(journal_path(path), name, classes, 0, len(header))

    def more(self) -> list[Change] | None:
        """The changes that others have added since. None if the journal is gone, or another has taken its place."""
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            if self.name.encode() in file.read(64):
                file.seek(self.size)
                return self._parsed(file.read())
        return None

    def append(self, model: Model, change: Change) -> None:
        """Put on disk a change that the model has just had. Call it under the file's lock, after `more`."""
        line = json.dumps(change, separators=(",", ":")).encode() + b"\n"
        written = 0
        with self.path.open("r+b", buffering=0) as file:
            file.truncate(self.size)
            try:
                while written < len(line):
                    file.seek(self.size + written)
                    written += file.write(line[written:])
                os.fsync(file.fileno())
            except OSError:
                file.truncate(self.size)
                raise
        self.changes, self.size = self.changes + 1, self.size + len(line)
        self._mark(model)

    def fits(self, model: Model) -> bool:
        """False for a model of something else that has been given the same file name."""
        return self.name in model._journals or not {*self.classes}.isdisjoint(map(str, as_list(model.classes_)))

    def replay(self, model: Model, changes: list[Change]) -> None:
        """Apply those of the journal's last `changes` that the model lacks."""
        lacking = changes[max(0, len(changes) - self.changes + model._journals.get(self.name, 0)) :]
        if not lacking:
            return
        from tallybayes.pipeline.answers.records import apply

        refused = 0 if self.fits(model) else len(lacking)
        for change in lacking[refused:]:
            try:
                apply(model, *change)
            except TallyError:
                refused += 1
        if refused:
            self.has_misfits = True
            warn(f"Left out {counted(refused, 'change')} in {self.path} that the present model cannot take.")
        self._mark(model)

    def _mark(self, model: Model) -> None:
        others = [pair for pair in model._journals.items() if pair[0] != self.name]
        model._journals = dict([*others[1 - _JOURNALS_REMEMBERED :], (self.name, self.changes)])

    def _parsed(self, content: bytes) -> list[Change]:
        *lines, unfinished = content.split(b"\n")
        changes: list[Change] = []
        try:
            for line in lines:
                changes.append(change := Change(*json.loads(line)))
                if change.verb not in ("learn", "forget") or {type(change.rows), type(change.labels)} != {list}:
                    raise ValueError(changes.pop())
        except (ValueError, TypeError, RecursionError):
            raise _damaged(self.path, self.changes + len(changes) + 2) from None
        self.changes, self.size = self.changes + len(lines), self.size + len(content) - len(unfinished)
        return changes


def drop_journal(path: Path, saved: Model) -> None:
    """Remove a file's journal if the model just saved there holds all of it. Call it under the file's lock."""
    journal, _ = Journal.read(path)
    if journal and saved._journals.get(journal.name, 0) >= journal.changes:
        _sync_folder(path)  # After a power cut, the journal must not be gone while the old model is back.
        journal.path.unlink()


def _sync_folder(path: Path) -> None:
    """Put on disk the names of the files beside this one."""
    with suppress(OSError):  # Windows and some file systems cannot.
        descriptor = os.open(path.resolve().parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _damaged(path: Path, line: int) -> ModelFileError:
    return ModelFileError(
        f"The journal {path} is damaged at line {line:,}. Remove the file to do without what a server has learnt "
        "since the model was last written."
    )
