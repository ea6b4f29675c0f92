"""A source's column of labels as a list for each row, for a multi-label model."""

from collections.abc import Collection
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.errors import InputError, quoted
from tallybayes.schema import arrow
from tallybayes.schema.label_lists import WRITTEN_LIST, labels_in
from tallybayes.sources.part import ORIGINAL
from tallybayes.sources.source import Source


def has_several_labels(source: Source, label: str) -> bool:
    """Whether the first rows show that a row may have several: by lists, as such or as JSON or Python write them."""
    cells = source.sample[label]
    if source.options.label_separator or label in source.lists:
        return True
    if not pa.types.is_string(cells.type):
        return False
    written = pc.match_substring_regex(cells, WRITTEN_LIST).true_count
    return bool(written) and written == pc.match_substring_regex(cells, r"\S").true_count


def label_lists(cells: pa.RecordBatch, label: str, separator: str | None, missing: Collection[str]) -> pa.Array:
    """Each row's labels. A blank cell has none. Only a null of JSON or in a column of lists is a row not labelled."""
    column = cells[label]
    if pa.types.is_nested(column.type):
        if not hasattr(column.type, "value_type") or pa.types.is_nested(column.type.value_type):
            raise InputError(f"The column {quoted(label)} holds {column.type}, and not lists of labels.")
        return column if pa.types.is_list(column.type) else column.cast(pa.list_(column.type.value_type))
    column = column.cast(pa.string())
    distinct = (column if ORIGINAL in cells.schema.names else column.fill_null(arrow.scalar(""))).dictionary_encode()
    lists = [
        [name for name in map(str, labels_in(cell, separator)) if name not in missing]
        for cell in distinct.dictionary.to_pylist()
    ]
    offsets = arrow.from_numpy(np.cumsum([0, *map(len, lists)], dtype=np.int32))
    return pa.ListArray.from_arrays(offsets, arrow.strings([*chain.from_iterable(lists)])).take(distinct.indices)
