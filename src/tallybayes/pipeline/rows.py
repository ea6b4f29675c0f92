"""A source's rows as a model takes them: the features and labels of each batch."""

from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.arrays import Floats, Ints
from tallybayes.core.inputs.factorize import as_list
from tallybayes.core.inputs.labels import as_column, read_weights
from tallybayes.core.model import Model
from tallybayes.errors import InputError, listed, quoted
from tallybayes.jit.threads import read_ahead
from tallybayes.pipeline.columns import needed_names, place_columns
from tallybayes.pipeline.label_lists import label_lists
from tallybayes.pipeline.log import note
from tallybayes.printable import counted
from tallybayes.schema.arrow import scalar, to_numpy
from tallybayes.schema.kinds import READ_AS
from tallybayes.schema.matching import match_column, match_labels
from tallybayes.schema.record import Schema
from tallybayes.sources.layout import find_column
from tallybayes.sources.log import ReadLog
from tallybayes.sources.source import Batch, Source
from tallybayes.sources.writers.text import plain_text

_ROWS_NAMED = 5
_MOST_SCORES = 1 << 22  # In one batch, so that thousands of classes still fit in memory.


@dataclass
class ModelRows:
    """A source whose columns have been matched to a model's."""

    source: Source
    model: Model
    columns: dict[Any, str]
    """The source's column for each of the model's."""
    kinds: dict[str, str]
    """How to read each of those columns of the source."""
    label: str | None = None
    classes: Sequence[Any] = ()
    """Those of a model that is already fitted."""
    weights: str | None = None
    """The source's column of sample weights."""
    extra: dict[str, str] = field(default_factory=dict)
    """The kinds of any other columns that are to be read."""

    def __post_init__(self) -> None:
        options = self.source.options
        if options.label_separator and not self._has_lists:
            raise InputError(f"A label separator is for a multi-label model, and this is a {self.model.kind} model.")
        self.source.options = replace(options, several_labels=self._has_lists)

    def announce(self) -> None:
        """Say in one line what was assumed."""
        self.source.sample_values(self.all_kinds)
        roles = [f"label {quoted(self.label)}"] if self.label and not self.source.first.text else []
        if roles and not self.classes and not self.source.label:
            roles[0] += " (a guess: see --label)"
        if self.model._reads_text and not self.source.first.text:
            roles.append(f"text {listed(self.columns.values())}")
        if self.weights:
            roles.append(f"weights {quoted(self.weights)}")
        note(", ".join([self.source.assumptions, *roles]) + ".")

    def inputs(self, doing: str = "Reading") -> Iterator[tuple[pa.RecordBatch, Any]]:
        """One pass over the rows: each batch's cells as written, and its `X`."""
        drift = self.model._drift()
        for batch in self._batches(doing, last=True):
            X = self.features(batch.values)
            if drift:
                drift.add(X)
            yield batch.cells, X
        if drift:
            drift.warn()

    def examples(
        self, doing: str = "Reading", y: Any = None, sample_weight: Any = None, last: bool = True
    ) -> Iterator[tuple[Any, Any, Any]]:
        """A pass over the labelled rows, as batches of `(X, y, sample_weight)`. Unless `last`, another may follow.

        `y` and `sample_weight`, where they are given, have an entry for each row of the source.
        """
        for values, labels, weights in self._labelled(doing, y, sample_weight, last):
            yield self.features(values), labels, weights

    def joined(self, doing: str, y: Any, sample_weight: Any, most_bytes: float) -> Iterator[tuple[Any, Any, Any]]:
        """The labelled rows as `(values, y, sample_weight)`, in batches that are each closed by `most_bytes`."""
        parts, size = [], 0
        for part in self._labelled(doing, y, sample_weight, True):
            parts.append(part)
            if (size := size + part[0].nbytes + 8 * len(self.classes) * len(part[0])) >= most_bytes:
                yield _joined(parts)
                parts, size = [], 0
        if parts:
            yield _joined(parts)

    def _labelled(self, doing: str, y: Any, sample_weight: Any, last: bool) -> Iterator[tuple[Any, Any, Any]]:
        for batch, labels, weights, _ in self.numbered(doing, y, sample_weight, last):
            yield batch.values, labels, weights

    def numbered(
        self, doing: str, y: Any = None, sample_weight: Any = None, last: bool = True
    ) -> Iterator[tuple[Batch, Any, Any, Ints]]:
        """Batches of the labelled rows, with their labels, their weights and their places among all the rows."""
        log, end, found, given = ReadLog(), 0, False, None if y is None else as_column(y)
        for batch in self._batches(doing, last):
            start, end = end, end + len(batch.values)
            numbers = np.arange(start, end)
            labels = self._labels(batch) if given is None else given[start:end]
            weights = read_weights(_span(sample_weight, start, end), end - start)
            if weights is None and self.weights:
                weights = self._weights(batch, start)
            cells = None if given is not None else labels if self._has_lists else batch.values[self.label]
            if cells is not None and (lacking := pc.is_null(cells, nan_is_null=True)).true_count:
                where = self.source.name if len(self.source.origins) == 1 else "In all"
                log.add(where, lacking.true_count, "row", "with no label skipped")
                kept = pc.indices_nonzero(pc.invert(lacking))
                batch, labels = Batch(batch.cells.take(kept), batch.values.take(kept)), labels.take(kept)
                numbers = numbers[kept.to_pylist()]
                weights = None if weights is None else weights[kept.to_pylist()]
            if len(batch.values):
                found = True
                yield batch, labels, weights, numbers
        log.warn(self.source.warn)
        for name, column in ("labels", given), ("weights", sample_weight):
            if isinstance(column, Sized) and len(column) != end:
                raise InputError(f"{self.source.name} has {counted(end, 'row')}, but there are {len(column):,} {name}.")
        if not found and self.source.share == slice(None):
            raise InputError(f"{self.source.name} has no labelled rows.")

    def row(self, number: int | None) -> Any:
        """The row with this number, from 1, as a batch of one. A source with a single row needs no number."""
        seen, first = 0, None
        for _, X in self.inputs():
            if number and seen + len(X) >= number:
                return X[number - seen - 1 : number - seen]
            seen, first = seen + len(X), X
            if not number and seen > 1:
                raise InputError(f"{self.source.name} has several rows. Choose one with --row N, from 1.")
        if number or not seen:
            raise InputError(f"There is no row {number or 1:,}: {self.source.name} has {counted(seen, 'row')}.")
        return first

    def row_where(self, name: str, value: str) -> Any:
        """The one row that has this value in a column, as a batch of one."""
        column, numbers, seen, found = find_column(name, self.source.columns, self.source.name), [], 0, None
        for cells, X in self.inputs():
            same = pc.equal(pc.utf8_trim_whitespace(plain_text(cells[column])), scalar(value.strip()))
            for at in pc.indices_nonzero(same)[:_ROWS_NAMED].to_pylist():
                found = X[at : at + 1]
                numbers.append(seen + at + 1)
            seen += len(X)
        cell = f"{quoted(value)} in column {quoted(column)}"
        if not numbers:
            raise InputError(f"No row of {self.source.name} has {cell}.")
        if numbers[1:]:
            some = ", ".join(map(str, numbers[:_ROWS_NAMED]))
            raise InputError(
                f"Several rows of {self.source.name} have {cell}, such as {some}. Choose one with --row N."
            )
        return found

    def features(self, values: Any) -> Any:
        """`X`, from a batch's values."""
        X = self.model._from_columns({name: values[column] for name, column in self.columns.items()})
        if self.model.kind == "table":
            (decimal, dates), found = self.source.shown, self.source.units.by_column
            units = {name: found[column] for name, column in self.columns.items() if column in found}
            X.shown = Schema(decimal=decimal, dates=dates, units=units)
        return X

    def _weights(self, batch: Batch, start: int) -> Floats:
        cells = batch.values[self.weights]
        if not any(
            is_number(cells.type) for is_number in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
        ):
            raise InputError(f"The weights in column {quoted(self.weights)} must be numbers, not {cells.type}.")
        weights = to_numpy(cells.cast(pa.float64(), safe=False), np.float64)
        is_wrong = ~((weights >= 0) & (weights < np.inf))
        if self.label:
            is_wrong &= to_numpy(pc.is_valid(batch.values[self.label]).cast(pa.uint8()), np.uint8) > 0
        for at in np.flatnonzero(is_wrong)[:1].tolist():
            cell = quoted(batch.cells[self.weights][at].as_py() or "")
            raise InputError(
                f"{self.source.name}: row {start + at + 1:,} has the weight {cell} "
                f"in column {quoted(self.weights)}. Each row needs a number of 0 or more."
            )
        return weights

    @property
    def _has_lists(self) -> bool:
        return self.model.kind == "multilabel"

    def _labels(self, batch: Batch) -> pa.Array:
        if self._has_lists and self.label:
            options = self.source.options
            return label_lists(batch.cells, self.label, options.label_separator, options.missing)
        # Spaces around a label do not count, unless they do in a class that was learnt in Python.
        is_padded = any(isinstance(label, str) and label != label.strip() for label in self.classes)
        labels = (batch.cells if is_padded else batch.values)[self.label]
        if self.classes and not any(isinstance(label, str) for label in self.classes):
            matched = match_labels(batch.values[self.label].drop_null().unique().to_pylist(), self.classes, True)
            for label in (label for label in matched if isinstance(label, str)):
                raise InputError(
                    f"The label {quoted(label)} is not of the type of the model's classes: {listed(self.classes)}."
                )
        return labels

    @property
    def all_kinds(self) -> dict[str, str]:
        roles = {self.weights: "number", self.label: "label"}
        return self.kinds | self.extra | {column: kind for column, kind in roles.items() if column}

    def _batches(self, doing: str, last: bool) -> Iterator[Batch]:
        source = self.source
        batches = read_ahead(source.batches(self.all_kinds, last and source.once))
        for batch in source.watch(batches, source.origins, doing) if source.watch else batches:
            step = max(1, _MOST_SCORES // len(self.classes)) if self.classes else len(batch.values)
            for top in range(0, len(batch.values), step):
                yield Batch(batch.cells[top : top + step], batch.values[top : top + step])


def rows_for(model: Model, source: Source, labelled: bool, weighted: bool = False) -> ModelRows:
    """A source, read as a fitted model's own columns and kinds. Says what was assumed.

    If `weighted`, the rows have weights from the column that the model was trained with, unless another is named.
    """
    schema, given, is_text = model.schema_, source.options, model._reads_text
    source = source.reopened(
        expected=[*(schema.layout or needed_names(schema))],
        label_separator=given.label_separator or schema.label_separator,
        likely_dates=schema.dates,
        likely_decimal=schema.decimal,
        likely_mail=schema.mail,
        missing=[*given.missing, *schema.missing],
        prose=is_text and not labelled and not given.columns,
    )
    columns, label = place_columns(schema, is_text, source, labelled)
    kinds = {column: READ_AS.get(schema.columns.get(name, ""), "text") for name, column in columns.items()}
    declared = {columns[name]: unit for name, unit in (model.settings.get("units") or {}).items() if name in columns}
    source.options = replace(source.options, units=declared | source.named(given.units))
    source.units = model._units(model._fitted()).renamed(columns)
    rows = ModelRows(source, model, columns, kinds, label if labelled else None, as_list(model.classes_))
    if weighted:
        rows.weights = source.weights or _weights_column(schema, source)
    rows.announce()
    return rows


def _weights_column(schema: Schema, source: Source) -> str | None:
    if schema.weights is None:
        return None
    if not source.first.named and len(source.columns) == len(schema.layout) and schema.weights in schema.layout:
        return source.columns[schema.layout.index(schema.weights)]
    column: str | None = match_column(str(schema.weights), source.columns)
    if column is None:
        source.warn(
            f"{source.name} lacks the model's column of weights, {quoted(schema.weights)}: each row counts once."
        )
    return column


def _joined(parts: list[tuple[Any, Any, Any]]) -> tuple[Any, Any, Any]:
    if len(parts) == 1:
        return parts[0]
    batches, labels, weights = zip(*parts, strict=True)
    try:
        values = pa.concat_batches(batches)
    except pa.ArrowException:
        raise InputError("These rows must be in memory together, and a column is limited to 2 GB. Use fewer.") from None
    every = [label for some in labels for label in (some.to_pylist() if hasattr(some, "to_pylist") else some)]
    return values, every, None if weights[0] is None else np.concatenate(weights)


def _span(column: Any, start: int, stop: int) -> Any:
    return as_column(column)[start:stop] if isinstance(column, Sized) else column
