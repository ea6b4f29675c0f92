"""Data as a model takes it: the features and labels of each batch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.cli.columns import Wanted, needed_names, open_source, place_columns, wanted_columns
from tallybayes.cli.known import Known, KnownCategories
from tallybayes.cli.options import Data
from tallybayes.cli.progress import with_progress
from tallybayes.cli.terminal import say
from tallybayes.core.factorize import as_list
from tallybayes.core.model import Model
from tallybayes.errors import InputError, listed, quoted
from tallybayes.jit.threads import read_ahead
from tallybayes.printable import counted
from tallybayes.sources.log import ReadLog
from tallybayes.sources.source import Batch, Source
from tallybayes.table.inputs.cells import category


@dataclass
class Rows:
    source: Source
    model_kind: str
    columns: dict[str, str]
    """The source's column for each of the model's."""
    kinds: dict[str, str]
    """How to read each of those columns of the source."""
    label: str | None = None
    classes: Known | None = None
    """The model's classes, which the labels are matched to."""
    categories: dict[str, Known] = field(default_factory=dict)
    """The same for the cells of some of the model's columns."""
    as_array: bool = False
    """Whether the model was fitted on an array, and so knows its columns by position alone."""

    def announce(self) -> None:
        """Say in one line what was assumed."""
        self.source.sample_values(self._all_kinds)
        roles = [f"label {quoted(self.label)}"] if self.label and not self.source.first.text else []
        if roles and not self.classes and not self.source.label:
            roles[0] += " (a guess: see --label)"
        if self.model_kind == "text" and not self.source.first.text:
            roles.append(f"text {listed(self.columns.values())}")
        say(", ".join([self.source.assumptions, *roles]) + ".")

    def inputs(self, doing: str = "Reading") -> Iterator[tuple[pa.RecordBatch, Any]]:
        """The one pass over the rows: each batch's cells as written, and its features."""
        for batch in self._batches(doing, last=True):
            yield batch.cells, self.features(batch)

    def examples(self, doing: str = "Reading", last: bool = True) -> Iterator[tuple[Any, Any]]:
        """A pass over the labelled rows: each batch's features and labels. Unless `last`, another may follow."""
        log, rows = ReadLog(), 0
        for batch in self._batches(doing, last):
            labelled = pc.invert(pc.is_null(batch.values[self.label], nan_is_null=True))
            if labelled.false_count:
                where = self.source.name if len(self.source.origins) == 1 else "In all"
                log.add(where, labelled.false_count, "row", "with no label skipped")
                batch = Batch(batch.cells.filter(labelled), batch.values.filter(labelled))
            if len(batch.values):
                rows += len(batch.values)
                yield self.features(batch), self._labels(batch)
        log.warn(self.source.warn)
        if not rows and self.source.share == slice(None):
            raise InputError(f"{self.source.name} has no labelled rows.")

    def features(self, batch: Batch) -> Any:
        columns = [
            known.column(batch.cells[column], batch.values[column], self.as_array)
            if (known := self.categories.get(name))
            else batch.values[column]
            for name, column in self.columns.items()
        ]
        if self.as_array or any(isinstance(column, np.ndarray) for column in columns):
            return np.column_stack([np.asarray(column) for column in columns])
        if self.model_kind != "text":
            return pa.record_batch(columns, names=list(self.columns))
        texts = [column.cast(pa.string()).fill_null("") for column in columns]
        return texts[0] if len(texts) == 1 else pc.binary_join_element_wise(*texts, "\n")

    def _labels(self, batch: Batch) -> Any:
        cells, read = batch.cells[self.label], batch.values[self.label]
        if self.classes is None:
            return read
        if self.classes.are_text:
            return self.classes.column(cells, read, as_objects=False)
        labels, places = self.classes.match(cells, read)
        labels = [_like_classes(label, self.classes.values) for label in labels]
        return [labels[place] for place in places.tolist()]

    @property
    def _all_kinds(self) -> dict[str, str]:
        return self.kinds | ({self.label: "label"} if self.label else {})

    def _batches(self, doing: str, last: bool) -> Iterator[Batch]:
        return with_progress(read_ahead(self.source.batches(self._all_kinds, last)), self.source.origins, doing)


def rows_for(model: Model, data: Data, labelled: bool) -> Rows:
    """The data, read as the model's own columns and kinds. Says what was assumed."""
    wanted, trained = wanted_columns(model), model.notes.get("trained_on", {})
    names = needed_names(wanted)
    options = replace(
        data.options,
        expected=[*trained.get("layout", names)],
        likely_dates=trained.get("likely_dates"),
        likely_decimal=trained.get("likely_decimal"),
        likely_mail=trained.get("mail", False),
        missing=[*data.options.missing, *trained.get("missing", ())],
        prose=model.kind == "text" and not labelled and not data.columns,
    )
    source = open_source(replace(data, options=options))
    columns, label = place_columns(model, names, source, data.columns, labelled)
    if model.kind == "text":
        wanted = dict.fromkeys(columns, Wanted("text"))
    elif not names:
        columns = _by_place(list(columns), wanted, source)
    how = {str(name): way for name, way in wanted.items()}
    rows = Rows(
        source,
        model.kind,
        columns,
        {column: how[name].kind for name, column in columns.items()},
        label if labelled else None,
        Known(as_list(model.classes_)),
        {name: KnownCategories(way.categories, options.missing) for name, way in how.items() if way.categories},
        as_array=not names and model.kind not in ("text", "table"),
    )
    units = trained.get("units", {})
    source.units.meet("the training file", {column: units[name] for name, column in columns.items() if name in units})
    rows.announce()
    return rows


def _by_place(columns: list[str], wanted: dict[Any, Wanted], source: Source) -> dict[str, str]:
    if len(columns) != len(wanted):
        raise InputError(
            f"The model was fitted on an array of {counted(len(wanted), 'feature')}, but {source.name} has "
            f"{len(columns):,}: {listed(columns, 40)}. See --columns and --label."
        )
    return {str(place): column for place, column in enumerate(columns) if wanted[place].kind != "ignore"}


def _like_classes(label: Any, classes: Sequence[Any]) -> Any:
    """A new label in the type of the model's classes: a CSV file can only spell the number 1 as the text `1`."""
    if not isinstance(label, str) or label in classes:
        return label
    try:
        return pa.scalar(category(label)).cast(pa.array(classes).type).as_py()
    except pa.ArrowException:
        raise InputError(
            f"The label {quoted(label)} is not of the type of the model's classes: {listed(classes)}."
        ) from None
