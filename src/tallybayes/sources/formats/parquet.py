"""Parquet, whose columns keep their own types."""

from collections.abc import Iterator

import pyarrow as pa

from tallybayes.errors import InputError, quoted
from tallybayes.sources.decoding import BLOCK_BYTES
from tallybayes.sources.formats import periods
from tallybayes.sources.layout import unique_names
from tallybayes.sources.log import ReadLog
from tallybayes.sources.options import ReadOptions
from tallybayes.sources.origin import Origin
from tallybayes.sources.part import Part, check_width, peeked

_MOST_BATCH_ROWS = 1 << 17


def read(origin: Origin, options: ReadOptions, log: ReadLog) -> Part:
    first, batches = peeked(_batches(origin, log))
    assert first is not None
    check_width(origin.name, first.num_columns)
    lists = {column.name for column in first.schema if pa.types.is_nested(column.type)}
    return Part(first.schema.names, batches, ["Parquet"], typed=True, lists=lists)


def _batches(origin: Origin, log: ReadLog) -> Iterator[pa.RecordBatch]:
    """An empty batch that shows the columns, and then the rows."""
    import pyarrow.parquet

    with origin.open_seekable() as file:
        try:
            parquet = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            names = unique_names(parquet.schema_arrow.names)
            schema = pa.schema(zip(names, map(_plain_type, parquet.schema_arrow.types), strict=True))
            spelt = {}
            for place, freq in enumerate(map(periods.frequency, parquet.schema_arrow)):
                if freq in periods.SPELLERS:
                    spelt[place], schema = freq, schema.set(place, pa.field(names[place], pa.string()))
                elif freq:
                    log.add(origin.name, 1, "column", "of periods read as counts from 1970", " Save it as text.")
            yield pa.RecordBatch.from_pylist([], schema)
            about, done = parquet.metadata, 0
            size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
            rows = max(1, min(_MOST_BATCH_ROWS, BLOCK_BYTES * about.num_rows // max(size, 1)))
            for batch in parquet.iter_batches(rows):
                done += len(batch)
                origin.position = (origin.size or 0) * done // about.num_rows
                for place, freq in spelt.items():
                    batch = batch.set_column(place, names[place], periods.as_text(batch[place], freq))
                yield batch.rename_columns(names).cast(schema)
        except (pa.ArrowException, OSError, ValueError, KeyError) as error:
            raise InputError(f"{origin.name} cannot be read as Parquet: {quoted(error, 200)}") from None


def _plain_type(stored: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(stored):
        return _plain_type(stored.value_type)
    return pa.string() if stored in (pa.large_string(), pa.string_view(), pa.null()) else stored
