"""fastText's lines, such as `__label__spam win a prize`."""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.errors import InputError, quoted
from tallybayes.sources.decoding import Lines
from tallybayes.sources.formats.lines import split_lines
from tallybayes.sources.log import ReadLog
from tallybayes.sources.options import ReadOptions
from tallybayes.sources.origin import Origin
from tallybayes.sources.part import LABEL, TEXT, Part, peeked

_MARK = r"(?:^|\s)__label__"


def is_fasttext(head: str) -> bool:
    lines = [line for line in head.splitlines()[:20] if line.strip()]
    return 2 * sum(bool(re.search(_MARK, line)) for line in lines) > len(lines)


def read(origin: Origin, options: ReadOptions, log: ReadLog) -> Part:
    text = Lines(origin, options.encoding)
    _, batches = peeked(_batches(text, origin.name))
    return Part([LABEL, TEXT], batches, [text.encoding or "ascii", "fastText lines"], text=TEXT)


def _batches(text: Lines, name: str) -> Iterator[pa.RecordBatch]:
    for first_line, block in text:
        lines = split_lines(block)
        labels = pc.struct_field(pc.extract_regex(lines, _MARK + r"(?P<label>\S*)"), 0)
        texts = pc.replace_substring_regex(lines, _MARK + r"\S*\s?", "", max_replacements=1)
        several = pc.match_substring_regex(texts, _MARK)
        if several.true_count:
            at = pc.index(several, True).as_py()
            raise InputError(
                f"{name}, line {first_line + at:,} has several labels: {quoted(lines[at].as_py())}. A model gives "
                "each row one class. Keep one label on each line, or train a yes-or-no model for each label."
            )
        filled = pc.match_substring_regex(lines, r"\S")
        yield pa.record_batch([labels, texts], names=[LABEL, TEXT]).filter(filled)
