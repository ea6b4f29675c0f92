"""Rows of an input, with columns added, as CSV, JSON Lines, Parquet or xlsx. PyArrow loads on first use."""

import codecs
from collections.abc import Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from tallybayes.errors import InputError
from tallybayes.printable import json_text
from tallybayes.sources.writers.csv_cells import csv_line

if TYPE_CHECKING:
    from tallybayes.sources.writers.batch import OutputBatch

OUTPUT_FORMATS = ("csv", "jsonl", "parquet", "xlsx")
"""Each has a module here with a function `write(file, batches)`."""
TEXT_FORMATS = ("csv", "jsonl")
_OTHER_SUFFIXES = {"ndjson": "jsonl", "pq": "parquet"}
_NOT_WRITTEN = ("xls", "xlsb", "xlsm", "ods", "tsv", "json", "arff", "gz", "bz2", "xz", "zip", "tally")


def output_format(path: Path | None) -> str:
    """The format that a file's name asks for, which is CSV if it asks for none."""
    suffix = path.suffix.lower()[1:] if path else ""
    if suffix in _NOT_WRITTEN:
        raise InputError(f"Rows are written as .csv, .jsonl, .parquet or .xlsx, not .{suffix}. See --format.")
    return suffix if suffix in OUTPUT_FORMATS else _OTHER_SUFFIXES.get(suffix, "csv")


def write_batches(file: BinaryIO, format: str, batches: Iterable["OutputBatch"], bom: bool = False) -> None:
    """Write batches as they come. There must be at least one, which may be empty, to show the columns.

    With `bom`, CSV starts with the byte order mark that Excel needs to take it for UTF-8.
    """
    if bom and format == "csv":
        file.write(codecs.BOM_UTF8)
    import_module(f"{__name__}.{format}").write(file, iter(batches))


def write_row(file: BinaryIO, format: str, row: Mapping[str, Any], bom: bool = False) -> None:
    """Write a table of one row. In the `TEXT_FORMATS`, that needs no PyArrow."""
    if format == "csv":
        file.write(codecs.BOM_UTF8 * bom + csv_line([*row]) + csv_line([*row.values()]))
    elif format == "jsonl":
        file.write(json_text(row).encode() + b"\n")
    else:
        from tallybayes.sources.writers.batch import OutputBatch

        write_batches(file, format, [OutputBatch.of_row(row)])
