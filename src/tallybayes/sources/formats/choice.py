"""Telling an input's format from its first bytes and its name."""

import re
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module

import pyarrow as pa

from tallybayes.errors import InputError
from tallybayes.mail.mbox import is_mail
from tallybayes.schema.arrow import scalar
from tallybayes.sources.decoding import detect_encoding, is_ascii
from tallybayes.sources.formats import arff, fasttext, folders
from tallybayes.sources.formats.delimited import reader as delimited
from tallybayes.sources.log import ReadLog
from tallybayes.sources.options import ReadOptions
from tallybayes.sources.origin import Origin
from tallybayes.sources.part import Part

_MODULES = {"csv": "delimited.reader", "mail": "mailboxes"}
"""Any other format is read by the module of its own name. Each is imported when needed, as some load Numba."""
_HEAD_BYTES = 1 << 16


def open_part(origin: Origin, options: ReadOptions, log: ReadLog) -> Part:
    if origin.is_folder:
        return folders.read(origin, options, log)
    format = options.format or _guess_format(origin, options)
    if origin.is_live and format != "jsonl" and not (format == "lines" and (options.prose or options.format)):
        origin.is_live = False  # In other formats, what the first lines mean depends on those that follow.
        return open_part(origin, options, log)
    part: Part = import_module(f"{__package__}.{_MODULES.get(format, format)}").read(origin, options, log)
    return _with_constants(part, origin.partition) if origin.partition else part


def _with_constants(part: Part, constants: Mapping[str, str | int | None]) -> Part:
    """More columns, each of one value. They come first, as the last column is the likeliest to hold the labels."""
    added = {
        name: scalar(value if part.typed or value is None else str(value))
        for name, value in constants.items()
        if name not in part.columns
    }
    batches = (
        pa.record_batch([*(pa.repeat(v, len(c)) for v in added.values()), *c.columns], names=[*added, *c.schema.names])
        for c in part.batches
    )
    return replace(part, columns=[*added, *part.columns], batches=batches)


def _guess_format(origin: Origin, options: ReadOptions) -> str:
    with origin.open() as stream:
        head, _ = origin.read_arrived(stream, _HEAD_BYTES)
    if head.startswith(b"PAR1\x15") or origin.suffix == ".parquet":
        return "parquet"
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or (not head and origin.suffix in (".xlsx", ".xls")):
        return "excel"
    if origin.suffix in (".eml", ".mbox") or (
        origin.suffix not in delimited.SUFFIXES and is_mail(head, options.likely_mail)
    ):
        return "mail"
    encoding = options.encoding or ("ascii" if is_ascii(head) else detect_encoding(head))
    text = head.decode(encoding or "ascii", "replace").lstrip("\ufeff \t\r\n")
    if encoding is None or re.match(r"%PDF-|\{\\rtf|<\?xml|(?i:<!doctype html|<html)", text):
        raise InputError(
            f"{origin.name} is in no format that tallybayes reads: CSV, TSV, Excel, Parquet, JSON Lines, ARFF, "
            "fastText, plain lines or mail, each of which may be gzipped. If it is one, name it with --input-format."
        )
    if origin.suffix == ".arff" or arff.is_arff(text):
        return "arff"
    if origin.suffix in (".jsonl", ".ndjson", ".json") or re.match(r'(\[\s*)?\{\s*"', text):
        return "jsonl"
    if fasttext.is_fasttext(text):
        return "fasttext"
    return "csv" if delimited.is_table(text, origin.suffix, options) else "lines"
