"""Data as a model takes it: the features and labels of each batch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.cli.columns import model_columns, open_source, place_columns
from tallybayes.cli.options import Data
from tallybayes.cli.progress import read_ahead, with_progress
from tallybayes.cli.terminal import say
from tallybayes.core.errors import InputError, listed, quoted
from tallybayes.core.labels import as_list
from tallybayes.core.model import Model
from tallybayes.sources.remarks import Remarks
from tallybayes.sources.source import Batch, Source


@dataclass
class Rows:
    source: Source
    model_kind: str
    columns: dict[str, str]
    """The source's column for each of the model's."""
    kinds: dict[str, str]
    """How to read each of those columns of the source."""
    label: str | None = None
    classes: Sequence[Any] = field(default_factory=list)
    """The model's classes, whose type the labels take."""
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
            yield batch.cells, self.features(batch.values)

    def examples(self, doing: str = "Reading", last: bool = True) -> Iterator[tuple[Any, Any]]:
        """A pass over the labelled rows: each batch's features and labels. Unless `last`, another may follow."""
        remarks, rows = Remarks(), 0
        for batch in self._batches(doing, last):
            values = batch.values
            labelled = pc.invert(pc.is_null(values[self.label], nan_is_null=True))
            if labelled.false_count:
                where = self.source.name if len(self.source.origins) == 1 else "In all"
                remarks.add(where, labelled.false_count, "row", "with no label skipped")
                values = values.filter(labelled)
            if len(values):
                rows += len(values)
                yield self.features(values), _like_classes(values[self.label], self.classes)
        remarks.warn(self.source.warn)
        if not rows and self.source.share == slice(None):
            raise InputError(f"{self.source.name} has no labelled rows.")

    def features(self, values: pa.RecordBatch) -> Any:
        columns = [values[column] for column in self.columns.values()]
        if self.as_array:
            return np.column_stack([column.to_numpy(zero_copy_only=False) for column in columns])
        if self.model_kind != "text":
            return pa.record_batch(columns, names=list(self.columns))
        texts = [column.cast(pa.string()).fill_null("") for column in columns]
        return texts[0] if len(texts) == 1 else pc.binary_join_element_wise(*texts, "\n")

    @property
    def _all_kinds(self) -> dict[str, str]:
        return self.kinds | ({self.label: "label"} if self.label else {})

    def _batches(self, doing: str, last: bool) -> Iterator[Batch]:
        return with_progress(read_ahead(self.source.batches(self._all_kinds, last)), self.source.origins, doing)


def rows_for(model: Model[Any], data: Data, labelled: bool) -> Rows:
    """The data, read as the model's own columns and kinds. Says what was assumed."""
    kinds, trained = model_columns(model), model.notes.get("trained_on", {})
    options = replace(
        data.options,
        expected=[*trained.get("layout", kinds)],
        likely_dates=trained.get("likely_dates"),
        likely_decimal=trained.get("likely_decimal"),
        likely_mail=trained.get("mail", False),
        missing=[*data.options.missing, *trained.get("missing", ())],
        prose=model.kind == "text" and not labelled and not data.columns,
    )
    source = open_source(replace(data, options=options))
    columns, label = place_columns(model, source, data.columns, labelled)
    guessed = source.guess_kinds([column for name, column in columns.items() if not kinds.get(name)], label or "")
    how = {column: kinds.get(name) or guessed.get(column, "text") for name, column in columns.items()}
    if model.kind == "text":
        how = dict.fromkeys(how, "text")
    as_array = model.kind != "text" and not kinds
    rows = Rows(source, model.kind, columns, how, label if labelled else None, as_list(model.classes_), as_array)
    rows.announce()
    return rows


def _like_classes(labels: pa.Array, classes: Sequence[Any]) -> Any:
    """Labels in the type of the model's classes: a CSV file can only spell the number 1 as the text `1`."""
    if all(isinstance(label, str) for label in classes):
        return labels.cast(pa.string()) if classes else labels
    if not pa.types.is_string(labels.type):
        return labels
    by_text, distinct = {str(label): label for label in classes}, labels.dictionary_encode()
    typed = [
        by_text[text] if text in by_text else _new_label(text, classes) for text in distinct.dictionary.to_pylist()
    ]
    return [typed[code] for code in distinct.indices.to_pylist()]


def _new_label(text: str, classes: Sequence[Any]) -> Any:
    try:
        return pa.scalar(text).cast(pa.array(classes).type).as_py()
    except pa.ArrowException:
        raise InputError(
            f"The label {quoted(text)} is not of the type of the model's classes: {listed(classes)}."
        ) from None
