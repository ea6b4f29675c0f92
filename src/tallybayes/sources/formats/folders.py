"""A folder of documents or messages, a Maildir, or a folder that holds one of those for each class."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from tallybayes.errors import InputError, quoted
from tallybayes.mail.mbox import is_mail
from tallybayes.mail.stores import is_apple_mailbox, is_maildir, subfolders, without_bookkeeping
from tallybayes.sources.decoding import BLOCK_BYTES, MOST_ROW_BYTES, detect_encoding, is_ascii
from tallybayes.sources.formats import mailboxes
from tallybayes.sources.log import ReadLog
from tallybayes.sources.options import ReadOptions
from tallybayes.sources.origin import Origin
from tallybayes.sources.part import TEXT, Part, text_batch

_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson", ".xlsx", ".xls", ".arff")
_SYSTEM_FILES = ("Thumbs.db", "desktop.ini", "__MACOSX", "_SUCCESS", "_metadata", "_common_metadata")
_SUBFOLDERS_SHOWN = 8
_PARTITION = re.compile(r"([^=]+)=(.*)")
_NO_PARTITION = ("", "__HIVE_DEFAULT_PARTITION__", "NULL")
_COLUMNS = ["file", TEXT]


def expand(origin: Origin, label: str | None, log: ReadLog) -> list[tuple[Origin, str | None]]:
    """The inputs that a path stands for, each with its class if a folder's name gives it one."""
    if not origin.is_folder or is_maildir(origin.path) or is_apple_mailbox(origin.path):
        return [(origin, label)]
    if tables := _partitioned(origin.path, log):
        return [(table, label) for table in tables]
    entries = _entries(origin.path)
    folders = [Origin(str(entry)) for entry in entries if entry.is_dir()]
    # Thunderbird keeps the subfolders of the mailbox `X` in `X.sbd`, which is no class.
    if label is None and any(folder.path.suffix != ".sbd" for folder in folders):
        log.add(origin.name, len(entries) - len(folders), "file", "outside the classes' folders skipped")
        return [pair for folder in folders for pair in expand(folder, _class_name(folder.path), log)]
    if entries and all(entry.is_file() and Origin(str(entry)).suffix in _TABLE_SUFFIXES for entry in entries):
        return [(Origin(str(entry)), label) for entry in entries]
    return [(origin, label)]


def read(origin: Origin, options: ReadOptions, log: ReadLog) -> Part:
    maildir, paths = is_maildir(origin.path), list(_files(origin.path, log))
    if not paths and not maildir:
        raise InputError(f"The folder {origin.name} holds no files.")
    origins = (Origin(str(path)) for path in paths)
    if options.format == "mail" or (
        options.format is None and (maildir or is_apple_mailbox(origin.path) or _mostly_mail(paths))
    ):
        batches = mailboxes.batches(origins, log, origin.name)
        return Part(mailboxes.COLUMNS, batches, ["a Maildir" if maildir else "a folder of mail"], text=TEXT, mail=True)
    return Part(_COLUMNS, _documents(origins, options, log, origin.name), ["one text in each file"], text=TEXT)


def _partitioned(folder: Path, log: ReadLog) -> list[Origin]:
    """The files of a table that Spark, Hive or Arrow split into folders such as `year=2023`, if this is one."""
    below = [entry.name for entry in _entries(folder) if entry.is_dir()]
    if not below or not all(map(_PARTITION.fullmatch, below)):
        return []
    tables = [Origin(str(path)) for name in below for path in _files(folder / name, log) if path.name[0] != "_"]
    for table in tables:
        pairs = [_PARTITION.fullmatch(_class_name(Path(name))) for name in table.path.parent.relative_to(folder).parts]
        if None in pairs or table.suffix not in (*_TABLE_SUFFIXES, ".json"):
            return []
        table.partition = {unquote(p[1]): None if p[2] in _NO_PARTITION else unquote(p[2]) for p in pairs if p}
    for key in {key for table in tables for key in table.partition}:
        values = [table.partition.get(key) for table in tables]
        if all(re.fullmatch("0|-?[1-9][0-9]{0,14}", str(value)) for value in values):
            for table, value in zip(tables, values, strict=True):
                table.partition[key] = int(str(value))
    return tables


def _documents(origins: Iterable[Origin], options: ReadOptions, log: ReadLog, at: str) -> Iterator[pa.RecordBatch]:
    rows, size = [], 0
    for origin in origins:
        with origin.open() as stream:
            data = stream.read(BLOCK_BYTES)
            data += stream.read(MOST_ROW_BYTES) if len(data) == BLOCK_BYTES else b""
        if len(data) > MOST_ROW_BYTES:
            raise InputError(f"{origin.name} is longer than the limit of {MOST_ROW_BYTES >> 20} MB for a document.")
        encoding = options.encoding or ("ascii" if is_ascii(data) else detect_encoding(data))
        if encoding is None:
            log.add(at, 1, "file", "skipped for not being text", f" The first is {origin.name}.")
            continue
        rows.append((origin.name, data.decode(encoding, "replace")))
        size += len(data)
        if size > BLOCK_BYTES:
            yield text_batch(_COLUMNS, rows)
            rows, size = [], 0
    yield text_batch(_COLUMNS, rows)


def _class_name(folder: Path) -> str:
    return os.fsencode(folder.name).decode(errors="replace")


def _entries(folder: Path) -> list[Path]:
    paths = sorted(
        path for path in folder.iterdir() if not path.name.startswith(".") and path.name not in _SYSTEM_FILES
    )
    return without_bookkeeping(paths)


def _files(folder: Path, log: ReadLog, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if folder.resolve() in above:
        raise InputError(f"The link {quoted(str(folder), 200)} leads to a folder that holds it.")
    maildir = is_maildir(folder)
    if maildir and (skipped := subfolders(folder)):
        names = ", ".join(quoted(path.name) for path in skipped[:_SUBFOLDERS_SHOWN])
        detail = f" Give each its own path to read it: {names}{', …' if len(skipped) > _SUBFOLDERS_SHOWN else '.'}"
        log.add(Origin(str(folder)).name, len(skipped), "subfolder", "of the Maildir skipped", detail)
    for entry in [folder / "cur", folder / "new"] if maildir else _entries(folder):
        if entry.is_dir():
            yield from _files(entry, log, (*above, folder.resolve()))
        elif entry.is_file():
            yield entry


def _mostly_mail(paths: list[Path]) -> bool:
    votes = []
    for path in paths[:: max(1, len(paths) // 20)]:
        with Origin(str(path)).open() as stream:
            head = stream.read(1 << 16)
        if path.suffix.lower() in (".eml", ".emlx", ".mbox") or is_mail(head):
            votes.append(True)
        elif head:  # An empty file may be an empty mailbox.
            votes.append(False)
    return 2 * sum(votes) > len(votes)
