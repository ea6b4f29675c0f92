"""`tallybayes.read`, and the source that it returns, which every model takes as `X`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from glob import glob
from pathlib import Path
from typing import Any, Literal, TypeAlias

from tallybayes.core.inputs.readable import Readable
from tallybayes.errors import InputError
from tallybayes.schema.record import DateOrder, DecimalMark
from tallybayes.sources.options import ReadOptions
from tallybayes.sources.source import Source

AnyPath: TypeAlias = str | os.PathLike[str]
Format: TypeAlias = Literal["csv", "excel", "parquet", "jsonl", "arff", "fasttext", "lines", "mail"]
Kind: TypeAlias = Literal["number", "date", "boolean", "category", "text", "ignore"]

_LARGE_BYTES = 1 << 27


class Dataset(Source, Readable):
    """Files, folders or mailboxes as one stream of rows. Every model reads it as its own columns.

    Iterate over it, as often as you like, for one Arrow record batch at a time, or call `read_all()` for a table. Its
    `assumptions` say in one line what was guessed.
    """

    # Reading alone needs no model, and so none of the seconds that their code takes to load.

    def _fit(self, model: Any, y: Any, sample_weight: Any, classes: Any) -> None:
        from tallybayes.pipeline.fitting.planning import TrainingColumns
        from tallybayes.pipeline.fitting.training import fit

        fit(TrainingColumns.of(self.reopened(), labelled=y is None).rows(model), y, sample_weight, classes)

    def _batches_for(self, model: Any) -> Iterator[Any]:
        return (X for _, X in self._rows_for(model, labelled=False).inputs("Predicting"))

    def _examples(self, model: Any, y: Any, sample_weight: Any, doing: str) -> Iterator[tuple[Any, Any, Any]]:
        # A model's own column of weights is for changing it. In measuring it, each row counts once.
        weighted = doing != "Evaluating" and (doing != "Scoring" or self.options.weights is not None)
        yield from self._rows_for(model, y is None, weighted).examples(doing, y, sample_weight)

    def _large_examples(self, model: Any, y: Any, sample_weight: Any) -> Iterator[tuple[Any, Any, Any]]:
        rows = self._rows_for(model, labelled=y is None, weighted=True)
        for values, labels, weights in rows.joined("Scoring", y, sample_weight, _LARGE_BYTES):
            yield rows.features(values), labels, weights

    def _numbered_examples(self, model: Any, y: Any, sample_weight: Any) -> Iterator[tuple[Any, Any, Any, Any]]:
        rows = self._rows_for(model, labelled=y is None, weighted=True)
        for batch, *others in rows.numbered("Auditing", y, sample_weight):
            yield rows.features(batch.values), *others

    def _row(self, model: Any, number: int | None = None) -> Any:
        return self._rows_for(model, labelled=False).row(number)

    def _rows_for(self, model: Any, labelled: bool, weighted: bool = False) -> Any:
        from tallybayes.pipeline.rows import rows_for

        return rows_for(model, self, labelled, weighted)


def read(
    *paths: AnyPath,
    classes: Mapping[str, AnyPath | Sequence[AnyPath]] | None = None,
    label: str | int | None = None,
    label_separator: str | None = None,
    columns: Sequence[str | int] | None = None,
    weights: str | int | None = None,
    format: Format | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    quotes: bool | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    sheet: str | None = None,
    decimal: DecimalMark | None = None,
    dates: DateOrder | None = None,
    missing: str | Sequence[str] = (),
    kinds: Mapping[str, Kind] | None = None,
    units: Mapping[str, str] | None = None,
) -> Dataset:
    """Open files, folders, mailboxes or standard input as one stream of rows. What is not given is guessed.

    Rows that are skipped and cells that cannot be read are counted in a warning.

    Parameters
    ----------
    *paths : str or path
        The inputs, which need the same columns. "-" is standard input.
    classes : dict, optional
        In place of `paths`: for each class, one path or several whose rows are all of that class.
    label : str or int, optional
        The column of labels, by name or by number from 1. By default, one with a name such as "label".
    label_separator : str, optional
        What stands between several labels in one cell, such as ",". With it, `train` makes a multi-label model.
    columns : list of str or int, optional
        The only columns to use, beside the label.
    weights : str or int, optional
        The column that says how many rows each row counts as in learning.
    format : {"csv", "excel", "parquet", "jsonl", "arff", "fasttext", "lines", "mail"}, optional
        The format of the files.
    encoding : str, optional
        Their encoding, such as "gbk".
    separator : str, optional
        The character between cells.
    quotes : bool, optional
        Whether double quotes enclose cells.
    header : bool, optional
        Whether the first row names the columns.
    skip_rows : int, optional
        How many rows stand above the header, blank ones included.
    sheet : str, optional
        The sheet of a workbook.
    decimal : {".", ","}, optional
        The decimal mark.
    dates : {"dmy", "mdy"}, optional
        Whether the day or the month comes first.
    missing : str or list of str
        More marks for a missing cell.
    kinds : dict, optional
        By column: "number", "date", "boolean", "category", "text" or "ignore".
    units : dict, optional
        By column, what a bare number is in, such as "kg". A "fraction" (0.95) and a "%" (95) convert.

    Returns
    -------
    Dataset
        A source that every model takes as `X`, and that Polars, DuckDB and `pyarrow.table` take too.

    Examples
    --------
    >>> import pathlib, tallybayes
    >>> _ = pathlib.Path("orders.csv").write_text("id;price;returned\\n00037;12,5;yes\\n00038;?;NA\\n")
    >>> tallybayes.read("orders.csv", label="returned").read_all().to_pydict()
    {'id': ['00037', '00038'], 'price': [12.5, None], 'returned': ['yes', 'NA']}
    """
    options = ReadOptions(
        label=label, columns=columns, format=format, encoding=encoding, separator=separator, quotes=quotes,
        header=header, skip_rows=skip_rows, sheet=sheet, decimal=decimal, dates=dates, missing=missing,
        label_separator=label_separator, weights=weights, kinds=kinds or {}, units=units or {},
    )  # fmt: skip
    inputs = [(path, None) for path in paths]
    labelled = [(path, str(name)) for name, some in (classes or {}).items() for path in as_paths(some)]
    return open_dataset([(os.fspath(path), name) for path, name in [*inputs, *labelled]], options)


def as_paths(paths: AnyPath | Sequence[AnyPath]) -> list[AnyPath]:
    """One path or several, as a list."""
    several: list[Any] = list(paths) if isinstance(paths, list | tuple) else [paths]
    for path in (path for path in several if not isinstance(path, str | os.PathLike)):
        raise InputError(f"Expected a path, not a {type(path).__name__}. For data in memory, call a model's fit.")
    return several


def for_workers(paths: Sequence[str]) -> list[str]:
    """Paths with their patterns expanded, which mean the same in the folder of a cluster's worker."""
    found = []
    for pattern in paths:
        path = Path(pattern)
        if pattern == "-" or (path.exists() and not (path.is_file() or path.is_dir())):
            raise InputError("With --scheduler the workers read the data, so it must be in files, not in a pipe.")
        matches = [] if path.exists() else sorted(glob(pattern, recursive=True))  # noqa: PTH207
        found += [str(Path(match).absolute()) for match in matches or [pattern]]
    return found


def open_dataset(inputs: Sequence[tuple[str, str | None]], options: ReadOptions) -> Dataset:
    """The dataset of some paths, each with the class of all its rows or with None."""
    if len({label is None for _, label in inputs}) > 1:
        raise InputError("Give either DATA or --class, not both. For several paths of one class, repeat --class.")
    return Dataset(inputs, options)
