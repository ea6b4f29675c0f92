"""Where a document's tokens stand in it as it was written.

The tokenizer's kernel alone says what the tokens are. They are then looked for, in order, in the folded text.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from tallybayes.text.tokenize.characters import MARK, MAY_JOIN, SINGLE, TABLED, WORD, character_table, fold, role_of
from tallybayes.text.tokenize.fields import FIELD_MARK, LONGEST_NAME

_NAME = f"[!-9;-~]{{0,{LONGEST_NAME}}}:"
_FIELD, _PREFIX = re.compile(FIELD_MARK + _NAME), re.compile(_NAME + "(?=.)")
_FARTHEST = 200  # How many characters a tokenizer of the user's own may drop between two tokens.


def spans_of(tokens: Sequence[str], text: str) -> list[tuple[int, int]]:
    """The start and stop of each token. One that is not there, such as a stem that was respelt, gets an empty span."""
    has_fields = FIELD_MARK in text
    if has_fields:
        text = _FIELD.sub(lambda found: " " * len(found[0]), text)
    cuts = _cluster_bounds(text)
    clusters = text if len(cuts) > len(text) else [text[start:stop] for start, stop in pairwise(cuts)]
    pieces = list(map(_letters, clusters))
    cluster_of = np.repeat(np.arange(len(pieces)), np.fromiter(map(len, pieces), int, len(pieces))).tolist()
    stream, at, spans = "".join(pieces), 0, [(0, 0)]
    for token in tokens:
        letters = token if stream.startswith(token, at) else _letters(token[: 2 * len(stream) + 1])
        if has_fields and not stream.startswith(letters, at) and (prefix := _PREFIX.match(token)):
            letters = token[prefix.end() :]
        start = stream.find(letters, at, at + len(letters) + _FARTHEST) if letters else -1
        if start < 0:
            spans.append((spans[-1][1], spans[-1][1]))
        else:
            at = start + len(letters)
            spans.append((cuts[cluster_of[start]], cuts[cluster_of[at - 1] + 1]))
    return spans[1:]


def readable(tokens: Sequence[str]) -> str:
    """Tokens with spaces between them, except in a script that is written without."""
    name = tokens[0]
    for before, token in pairwise(tokens):
        name += token if _is_unspaced(before) or _is_unspaced(token) else " " + token
    return name


def _cluster_bounds(text: str) -> list[int]:
    """The offsets at which text can be cut without changing how either side is normalised."""
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    is_start = character_table()[np.minimum(points, TABLED)] & MAY_JOIN == 0
    is_start[:1] = True
    return [*np.flatnonzero(is_start).tolist(), len(text)]


@lru_cache(maxsize=1 << 14)
def _letters(text: str) -> str:
    """The characters of some text that survive in its tokens, after folding."""
    return "".join(character for character in fold(text) if role_of(character) in (WORD, SINGLE, MARK))


@lru_cache(maxsize=1 << 14)
def _is_unspaced(token: str) -> bool:
    roles = [*map(role_of, token)] if token[0].isalpha() and not token.isascii() else []
    return roles[:1] == [SINGLE] and set(roles[1:]) <= {MARK}
