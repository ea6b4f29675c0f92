"""Columns separated by runs of spaces, as statistics packages and terminals print them."""

import numpy as np

_SPACE, _TAB, _QUOTE, _LINE_FEED = b' \t"\n'


def with_tabs(block: bytes, fewest: int, quotes: bool) -> bytes:
    """Whole lines with a tab for each gap between cells: a run of at least `fewest` spaces, or any with a tab."""
    data = np.frombuffer(block, np.uint8).copy()
    blank = (data == _SPACE) | (data == _TAB)
    if quotes and b'"' in block:
        inside = np.logical_xor.accumulate(data == _QUOTE)
        if not inside[data == _LINE_FEED].any():  # Otherwise some quote is a stray one.
            blank &= ~inside
    starts, ends = np.flatnonzero(np.diff(blank, prepend=False)).reshape(-1, 2).T
    # The block ends in a line feed, which also stands before its first byte, at index -1.
    inner = (data[starts - 1] != _LINE_FEED) & (data[ends] != _LINE_FEED)
    data[starts[inner & (ends - starts >= fewest)]] = _TAB
    blank[starts[inner]] = False
    return bytes(data[~blank])
