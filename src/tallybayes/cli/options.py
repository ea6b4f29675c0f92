"""The arguments that name data and say how to read it, which most verbs share."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property
from os.path import expanduser
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tallybayes.errors import InputError, TallyError
from tallybayes.sources.options import DATE_ORDERS, DECIMALS, FORMATS, KINDS, ReadOptions

if TYPE_CHECKING:
    from tallybayes.pipeline.dataset import Dataset


@dataclass(frozen=True)
class Data:
    """What was said about the data. False if none was named."""

    inputs: list[tuple[str, str | None]] = field(default_factory=list)
    """Each path, with its class if it came through `--class`."""
    options: ReadOptions = field(default_factory=ReadOptions)

    def __bool__(self) -> bool:
        return bool(self.inputs)

    @property
    def paths(self) -> list[str]:
        return [path for path, _ in self.inputs]

    def open(self, live: bool = False) -> "Dataset":
        """The data, to be read once, with a progress bar. If `live`, lines from a pipe are taken as they arrive."""
        if live and len(self._dataset.origins) == 1:
            self._dataset.origins[0].go_live()
        return self._dataset

    def start_reading(self) -> None:
        """Have another core parse the start of a file while the models load. Not of JSON, whose reader loads Numba."""
        if self and Path(self.paths[0]).suffix in (".csv", ".tsv", ".parquet") and Path(self.paths[0]).is_file():
            with suppress(TallyError, OSError):  # It is raised again, in its turn among the command's checks.
                _ = self._dataset.sample

    @cached_property
    def _dataset(self) -> "Dataset":
        from tallybayes.cli.progress import with_progress
        from tallybayes.pipeline.dataset import open_dataset

        if not self:
            raise InputError("Name some data: a file, a folder, - for standard input, or --class NAME=PATH.")
        dataset = open_dataset(self.inputs, self.options)
        dataset.once, dataset.watch = True, with_progress
        return dataset


def add_data_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="*", metavar="DATA", help="files, folders or mailboxes; - for standard input")
    add("--class", dest="classes", action="append", type=_pair, metavar="NAME=PATH", help="data all of one class")
    add("--label", metavar="COL", help="the column of labels, by name or by number from 1")
    add("--label-separator", type=_separator, metavar="SEP", help="what stands between several labels in one cell")
    add("--columns", metavar="A,B", help="the columns to use")
    add = parser.add_argument_group("reading files (guessed unless given)").add_argument
    add("--input-format", choices=FORMATS, metavar="FORMAT", help=", ".join(FORMATS))
    add("--encoding", metavar="NAME", help="such as utf-8, cp1252, gbk, big5 or utf-16")
    add("--separator", type=_separator, metavar="CHAR", help="the character between cells, or tab")
    add("--quotes", action=BooleanOptionalAction, help="whether double quotes enclose cells")
    add("--header", action=BooleanOptionalAction, help="whether the first row names the columns")
    add("--skip-rows", type=int, metavar="N", help="rows above the header, blank ones included")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--decimal", choices=DECIMALS, metavar="MARK", help="the decimal mark: . or ,")
    add("--dates", choices=DATE_ORDERS, help="whether the day or the month comes first")
    add("--missing", action="append", default=[], metavar="MARK", help="another mark for a missing value")
    add("--kind", dest="kinds", action="append", type=_kind, metavar="COL=KIND", help=", ".join(KINDS))
    add_unit_argument(add)


def add_unit_argument(add: Callable[..., object]) -> None:
    about = "what bare numbers are in, such as rate=fraction where 0.95 means 95%%"
    add("--unit", dest="units", action="append", default=[], type=_unit, metavar="COL=UNIT", help=about)


def take_data(values: dict[str, Any]) -> Data:
    """Remove the arguments of `add_data_arguments` from parsed values, and return them as one."""
    inputs: list[tuple[str, str | None]] = [(path, None) for path in values.pop("data")]
    inputs += [(path, name) for name, path in values.pop("classes") or ()]
    columns = values.pop("columns")
    given = {
        "format": values.pop("input_format"),
        "kinds": dict(values.pop("kinds") or ()),
        "units": dict(values.pop("units")),
        "columns": columns and [name.strip() for name in columns.split(",")],
    }
    given |= {name: values.pop(name) for name in {*values} & {f.name for f in fields(ReadOptions)} - {"format"}}
    return Data(inputs, ReadOptions(**given))


def _unit(text: str) -> tuple[str, str]:
    column, _, unit = typed_text(text).rpartition("=")
    if not (column and unit):
        raise ArgumentTypeError(f"{text!r} is not of the form COL=UNIT, such as rate=fraction or weight=kg")
    return column, unit


def _pair(text: str) -> tuple[str, str]:
    name, _, path = text.partition("=")
    if not (name.strip() and path):
        raise ArgumentTypeError(f"{text!r} is not of the form NAME=PATH, such as spam=junk.mbox")
    # The shell leaves a ~ alone in the middle of an argument.
    return typed_text(name), expanduser(path)  # noqa: PTH111


def _kind(text: str) -> tuple[str, str]:
    column, _, kind = text.rpartition("=")
    if not column or kind not in KINDS:
        raise ArgumentTypeError(f"{text!r} is not of the form COL=KIND, where KIND is one of {', '.join(KINDS)}")
    return column, kind


def _separator(text: str) -> str:
    return "\t" if text in ("tab", "\\t") else text


def typed_text(text: str) -> str:
    """An argument as text, even where the locale could not decode its bytes."""
    return text.encode(errors="surrogateescape").decode(errors="replace")
