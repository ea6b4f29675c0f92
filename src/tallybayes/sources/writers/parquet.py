"""Parquet. The input's columns keep their types, which for most formats is text."""

from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from tallybayes.errors import InputError, quoted
from tallybayes.schema.arrow import from_numpy
from tallybayes.sources.writers.batch import Choices, Column, OutputBatch, write_each
from tallybayes.sources.writers.text import plain_text


def write(file: BinaryIO, batches: Iterator[OutputBatch]) -> None:
    first = next(batches)
    schema = pa.schema((name, _typed(column).type) for name, column in first.columns().items())
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:

        def write_group(batch: OutputBatch) -> None:
            columns = map(_typed, batch.columns().values())
            writer.write_batch(pa.record_batch([*map(_as_field, columns, schema)], schema=schema))

        write_each(file, chain([first], batches), write_group)


def _typed(column: Column) -> pa.Array:
    """A column has one type, so values of several, such as the classes 0 and 1 beside `unsure`, are all text."""
    if not isinstance(column, Choices):
        return column
    if {*map(type, column.values)} in ({int}, {float}, {bool}) and (values := np.array(column.values)).dtype != object:
        return from_numpy(values[column.codes])
    return column.spelt(lambda value: None if value is None else str(value))


def _as_field(column: pa.Array, field: pa.Field) -> pa.Array:
    try:
        return plain_text(column) if pa.types.is_string(field.type) else column.cast(field.type)
    except pa.ArrowException:
        raise InputError(
            f"The column {quoted(field.name)} is {field.type} in the first file and {column.type} in another, but in "
            "Parquet a column has one type. Write one file for each, or write CSV."
        ) from None
