"""Plain text with one document on each line."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.schema.arrow import from_offsets
from tallybayes.sources.decoding import Lines
from tallybayes.sources.log import ReadLog
from tallybayes.sources.options import ReadOptions
from tallybayes.sources.origin import Origin
from tallybayes.sources.part import TEXT, Part, peeked


def read(origin: Origin, options: ReadOptions, log: ReadLog) -> Part:
    text = Lines(origin, options.encoding)
    _, batches = peeked(_batches(text))
    return Part([TEXT], batches, [text.encoding or "ascii", "one text on each line"], text=TEXT)


def split_lines(block: bytes) -> pa.Array:
    return pc.split_pattern(from_offsets(block, np.array([0, len(block) - 1])), "\n").flatten()


def _batches(text: Lines) -> Iterator[pa.RecordBatch]:
    """Empty lines are rows too, so that row n is line n, unless nothing follows them."""
    held = b""
    for _, block in text:
        end = len(block) - 1 if text.is_waiting else len(block.rstrip(b"\n"))
        if is_due := end or text.is_waiting:
            yield pa.record_batch([split_lines(held + block[: end + 1])], names=[TEXT])
        held = block[end + 1 :] if is_due else held + block
