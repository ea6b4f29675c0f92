"""Documents from lists, generators, arrays and data frame columns, as spans of one UTF-8 buffer."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias

import numpy as np

from tallybayes.arrays import Bytes, Ints
from tallybayes.core.inputs.frames import PlainColumn, is_column, open_frame, plain_column
from tallybayes.errors import InputError, listed, quoted
from tallybayes.jit.decorators import kernel
from tallybayes.jit.intrinsics import byte_at, load_word, scramble
from tallybayes.schema.missing import is_missing
from tallybayes.text.tokenize.tokenizer import RAW, SPLIT, TOKEN_END

Tokenizer: TypeAlias = Callable[[str], Iterable[str]]

LARGEST_DOCUMENT = 1 << 30
_BATCH = 20_000
_BYTES_A_SLICE = 500
_END = bytes([TOKEN_END])
_NUL = b"\xc0\x80"  # A key is padded with zeros, so a token's own zero byte is spelt as Java spells it.


@dataclass(slots=True)
class Documents:
    """Document `i` is `data[starts[i]:stops[i]]`. A missing one is empty. `data` is read-only, as Arrow's is."""

    data: Bytes
    starts: Ints
    stops: Ints
    form: int = RAW

    @classmethod
    def of(cls, encoded: list[bytes], form: int = RAW) -> "Documents":
        if len(encoded) == 1:
            offsets = np.array((0, len(encoded[0])))
        else:
            offsets = np.zeros(len(encoded) + 1, np.int64)
            np.cumsum(np.fromiter(map(len, encoded), np.int64, len(encoded)), out=offsets[1:])
        return cls(np.frombuffer(b"".join(encoded), np.uint8), offsets[:-1], offsets[1:], form)

    @classmethod
    def of_tokens(cls, documents: Iterable[Iterable[str]]) -> "Documents":
        return cls.of([b"".join([token_bytes(token) + _END for token in tokens]) for tokens in documents], SPLIT)

    @classmethod
    def joined(cls, parts: list["Documents"]) -> "Documents":
        """The documents of all the parts, which have one form."""
        if len(parts) == 1:
            return parts[0]
        return cls.of([document for part in parts for document in part._encoded()], parts[0].form)

    def __len__(self) -> int:
        return len(self.starts)

    def __reduce__(self) -> tuple[Any, ...]:
        return Documents.of, (self._encoded(), self.form)

    @property
    def sizes(self) -> Ints:
        return self.stops - self.starts

    def view(self, places: Ints | slice) -> "Documents":
        """Some of the documents, in the same buffer."""
        return Documents(self.data, self.starts[places], self.stops[places], self.form)

    def take(self, places: Ints) -> "Documents":
        """Some of the documents, in a buffer of their own."""
        return Documents.of(self.view(places)._encoded(), self.form)

    def followed_by(self, other: "Documents") -> "Documents":
        data = np.concatenate([self.data, other.data])
        data.flags.writeable = False
        starts = np.concatenate([self.starts, other.starts + len(self.data)])
        return Documents(data, starts, np.concatenate([self.stops, other.stops + len(self.data)]), self.form)

    def text(self, place: int) -> str:
        """A document that is not yet split, as a string."""
        return as_text(self.data[self.starts[place] : self.stops[place]].tobytes())

    def hashes(self) -> Ints:
        out = np.empty(len(self), np.int64)
        _hash(self.data, self.starts, self.stops, out)
        return out

    def _encoded(self) -> list[bytes]:
        # Slices of bytes are made several times faster than those of a view, so a small buffer is copied first.
        spans = map(slice, self.starts.tolist(), self.stops.tolist())
        if len(self.data) < _BYTES_A_SLICE * len(self):
            return list(map(self.data.tobytes().__getitem__, spans))
        return list(map(bytes, map(self.data.data.__getitem__, spans)))


def token_bytes(token: str) -> bytes:
    return token.encode(errors="surrogatepass").replace(b"\0", _NUL)


def as_text(encoded: bytes) -> str:
    try:
        return encoded.replace(_NUL, b"\0").decode(errors="surrogatepass")
    except UnicodeDecodeError:  # Arrow does not check the buffers that it is handed.
        return encoded.decode(errors="replace")


def read_documents(X: Any, tokenizer: Tokenizer | None = None) -> Documents:
    documents = _from_list(X) if type(X) is list else _from_column(X)
    if len(documents.data) > LARGEST_DOCUMENT and documents.sizes.max() > LARGEST_DOCUMENT:
        raise InputError(f"Document {documents.sizes.argmax()} is over the limit of 1 GiB. Split it into parts.")
    if tokenizer is None or documents.form == SPLIT:
        return documents
    return Documents.of_tokens(_split(documents.text(place), tokenizer) for place in range(len(documents)))


def _split(text: str, tokenizer: Tokenizer) -> list[str]:
    result = tokenizer(text) if text else []
    tokens = [result] if isinstance(result, str) or not isinstance(result, Iterable) else list(result)
    if isinstance(result, str) or not all(isinstance(token, str) for token in tokens):
        raise InputError(f"The tokenizer must return a list of strings, but for {quoted(text)} gave {listed(tokens)}.")
    return [token for token in tokens if token.strip()]


def _from_column(X: Any) -> Documents:
    if isinstance(X, Documents):
        return X
    if isinstance(X, str | bytes):
        raise InputError(f"Pass a list of documents, not one string. For a single document, pass [{quoted(X, 30)}].")
    if isinstance(X, Mapping | set) or not (isinstance(X, Iterable) or hasattr(X, "__array__")):
        raise InputError(f"Pass the documents as a list or a column of strings, not as {type(X).__name__}.")
    if is_column(X):
        return _from_plain(plain_column(X))
    if (frame := open_frame(X)) is not None:
        if len(frame.names) != 1:
            raise _not_one_column(f"the columns {listed(frame.names)}")
        return _from_plain(frame.column(0))
    if len(shape := getattr(X, "shape", ())) > 1:
        if shape[1:] != (1,) or hasattr(X, "nnz"):
            raise _not_one_column(f"the shape {shape}")
        return _from_column(np.asarray(X)[:, 0])
    rows = iter(X if isinstance(X, Iterable) else np.asarray(X))
    encoded: list[bytes] = []
    while batch := list(islice(rows, _BATCH)):
        encoded += _encode(batch, len(encoded))
    return Documents.of(encoded)


def _not_one_column(found: str) -> InputError:
    return InputError(
        "Pass one column of text as the documents, as in frame[name]. "
        f"This has {found}. For several columns use TableNB, and for counts use MultinomialNB."
    )


def _from_plain(column: PlainColumn) -> Documents:
    if isinstance(column, np.ndarray):
        return _from_list(column.tolist())
    return _from_list(column) if isinstance(column, list) else _from_arrow(column)


def _from_list(texts: list[Any]) -> Documents:
    return Documents.of(_encode(texts, 0))


def _encode(texts: list[Any], first: int) -> list[bytes]:
    try:
        return list(map(str.encode, texts))
    except (TypeError, UnicodeEncodeError):
        return [_encode_odd(text, place) for place, text in enumerate(texts, first)]


def _encode_odd(text: Any, place: int) -> bytes:
    if isinstance(text, str):
        return text.encode(errors="surrogatepass")
    if is_missing(text):
        return b""
    advice = "Decode it first." if isinstance(text, bytes) else "Each document must be a string, or None."
    raise InputError(f"Document {place} is {quoted(text)}, of type {type(text).__name__}. {advice}")


def _from_arrow(chunks: Any) -> Documents:
    import pyarrow as pa

    strings = pa.string(), pa.large_string(), pa.string_view()
    if pa.types.is_dictionary(chunks.type) and chunks.type.value_type in strings:
        chunks = pa.chunked_array(
            [chunk.dictionary.cast(pa.large_string()).take(chunk.indices) for chunk in chunks.chunks]
        )
    if chunks.type not in strings or not len(chunks):
        return _from_list(chunks.to_pylist())
    if chunks.num_chunks > 1 or chunks.type == pa.string_view():
        chunks = chunks.cast(pa.large_string())
    array = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
    valid, offsets, data = array.buffers()
    first, last = array.offset, array.offset + len(array)
    bounds = np.frombuffer(offsets, np.int32 if array.type == pa.string() else np.int64)[first : last + 1]
    bounds = bounds.astype(np.int64)
    starts, stops = bounds[:-1], bounds[1:]
    content = np.frombuffer(data or b"", np.uint8)
    content.flags.writeable = False
    if bounds[0] < 0 or bounds[-1] > len(content) or (stops < starts).any():
        raise InputError("The Arrow column is corrupt: its offsets do not lie in order inside its data.")
    if array.null_count:
        present = np.unpackbits(np.frombuffer(valid, np.uint8), count=last, bitorder="little")[first:]
        stops = np.where(present, stops, starts)
    return Documents(content, starts, stops)


@kernel
def _hash(data: Bytes, starts: Ints, stops: Ints, out: Ints) -> None:
    for place in range(len(out)):
        at, stop = starts[place], stops[place]
        mixed = scramble(stop - at + 1)
        while at + 8 <= stop:
            mixed = scramble(mixed ^ load_word(data, at))
            at += 8
        tail = 0
        for position in range(at, stop):
            tail = tail << 8 | byte_at(data, position)
        out[place] = scramble(scramble(mixed ^ tail))
