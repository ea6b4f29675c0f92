"""Parquet, whose columns keep their own types."""

import re
from collections.abc import Iterable, Iterator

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
_PROBED_ROWS, _MOST_STEP_ROWS = 16, 1 << 12
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


def read(origin: Origin, options: ReadOptions, log: ReadLog) -> Part:
    first, batches = peeked(_batches(origin, log))
    assert first is not None
    check_width(origin.name, first.num_columns)
    kinds = {name: "ignore" for name in first.schema.names if _PANDAS_INDEX.fullmatch(name)}
    return Part(first.schema.names, batches, ["Parquet"], typed=True, kinds=kinds)


def _batches(origin: Origin, log: ReadLog) -> Iterator[pa.RecordBatch]:
    """An empty batch that shows the columns, and then the rows."""
    import pyarrow.parquet

    with origin.open_seekable() as file:
        try:
            # In nanoseconds, Spark's timestamps wrap around outside the years 1678 to 2261.
            parquet = pyarrow.parquet.ParquetFile(
                file, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us"
            )
            names = unique_names(parquet.schema_arrow.names)
            schema = pa.schema(zip(names, map(_plain_type, parquet.schema_arrow.types), strict=True))
            spelt = {}
            for place, freq in enumerate(map(periods.frequency, parquet.schema_arrow)):
                if freq in periods.SPELLERS:
                    spelt[place], schema = freq, schema.set(place, pa.field(names[place], pa.string()))
                elif freq:
                    log.add(origin.name, 1, "column", "of periods read as counts from 1970", " Save it as text.")
            yield pa.record_batch([pa.nulls(0, kind) for kind in schema.types], schema=schema)

            def plain(batch: pa.RecordBatch) -> pa.RecordBatch:
                for place, freq in spelt.items():
                    batch = batch.set_column(place, names[place], periods.as_text(batch[place], freq))
                return batch if batch.schema == schema else batch.rename_columns(names).cast(schema)

            about, done = parquet.metadata, 0
            if not about.num_rows:
                return
            # The stored size says little of values that repeat, so the first rows are measured too.
            stored = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
            probe = plain(next(parquet.iter_batches(_PROBED_ROWS)))
            step = BLOCK_BYTES // max(1, stored // about.num_rows, probe.nbytes // len(probe))
            steps = parquet.iter_batches(max(1, min(_MOST_STEP_ROWS, step)), use_threads=False)
            for batch in _in_blocks(map(plain, steps)):
                done += len(batch)
                origin.position = (origin.size or 0) * done // about.num_rows
                yield batch
        except (pa.ArrowException, OSError, ValueError, KeyError) as error:
            raise InputError(f"{origin.name} cannot be read as Parquet: {quoted(error, 200)}") from None


def _in_blocks(steps: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The same rows in batches of the usual size."""
    held, size, rows = list[pa.RecordBatch](), 0, 0
    for step in steps:
        count = -(-len(step) * BLOCK_BYTES // max(step.nbytes, BLOCK_BYTES))
        for piece in (step[start : start + count] for start in range(0, len(step), count or 1)):
            if held and (size + piece.nbytes > BLOCK_BYTES or rows >= _MOST_BATCH_ROWS):
                yield pa.concat_batches(held)
                held, size, rows = [], 0, 0
            held, size, rows = [*held, piece], size + piece.nbytes, rows + len(piece)
    if held:
        yield pa.concat_batches(held)


def _plain_type(stored: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(stored):
        return _plain_type(stored.value_type)
    return pa.string() if stored in (pa.large_string(), pa.string_view(), pa.null()) else stored
