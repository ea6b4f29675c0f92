"""fastText's lines, such as `__label__spam win a prize`."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.schema.arrow import from_numpy, to_numpy
from tallybayes.sources.decoding import Lines
from tallybayes.sources.formats.lines import split_lines
from tallybayes.sources.log import ReadLog
from tallybayes.sources.options import ReadOptions
from tallybayes.sources.origin import Origin
from tallybayes.sources.part import LABEL, TEXT, Part, peeked

_PREFIX = "__label__"
_MARK = rf"(?:^|\s){_PREFIX}"
_WIDE_SPACE = re.compile(f"({_PREFIX}\\S{{0,200}}?)(?:\xa0|\u3000)".encode())
"""A label ends at a no-break or an ideographic space too."""


def is_fasttext(head: str) -> bool:
    lines = [line for line in head.splitlines()[:20] if line.strip()]
    return 2 * sum(bool(re.search(_MARK, line)) for line in lines) > len(lines)


def read(origin: Origin, options: ReadOptions, log: ReadLog) -> Part:
    text = Lines(origin, options.encoding)
    _, batches = peeked(_batches(text))
    return Part([LABEL, TEXT], batches, [text.encoding or "ascii", "fastText lines"], text=TEXT)


def _batches(text: Lines) -> Iterator[pa.RecordBatch]:
    for _, block in text:
        lines = split_lines(block if block.isascii() else _WIDE_SPACE.sub(rb"\1 ", block))
        lines = lines.filter(pc.match_substring_regex(lines, r"\S"))
        if (pc.max(pc.count_substring_regex(lines, _PREFIX)).as_py() or 0) > 1:
            lines = pc.replace_substring_regex(lines, rf"[,;|]\s*{_PREFIX}", f" {_PREFIX}")
            labels = _several_labels(lines)
        else:
            labels = pc.struct_field(pc.extract_regex(lines, _MARK + r"(?P<label>\S*)"), 0)
        texts = pc.replace_substring_regex(lines, rf"(^|\s)(?:{_PREFIX}\S*\s?)+", r"\1")
        yield pa.record_batch([labels, texts], names=[LABEL, TEXT])


def _several_labels(lines: pa.Array) -> pa.Array:
    """A list for each line, unless after all none has more than one."""
    words = pc.ascii_split_whitespace(lines)
    marked = pc.starts_with(words.flatten(), _PREFIX)
    labels = pc.utf8_slice_codeunits(words.flatten().filter(marked), len(_PREFIX))
    counts = np.bincount(to_numpy(words.value_parent_indices().filter(marked), np.int64), minlength=len(lines))
    offsets = np.append(0, counts.cumsum()).astype(np.int32)
    if counts.max() > 1:
        return pa.ListArray.from_arrays(from_numpy(offsets), labels)
    return labels.take(from_numpy(offsets[:-1], counts == 0))
