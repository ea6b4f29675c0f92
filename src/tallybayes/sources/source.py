"""Several inputs as one stream of batches, with one set of columns."""

import copy
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.errors import InputError, listed, quoted
from tallybayes.jit.threads import read_ahead
from tallybayes.schema import arrow
from tallybayes.schema.guessing import guess_spellings, shown_by
from tallybayes.schema.kinds import holds_values, parsed_kind, unparsed_kind
from tallybayes.schema.matching import Matcher, match_columns
from tallybayes.schema.spelling import Spelling
from tallybayes.schema.units import Units
from tallybayes.sources import decoding
from tallybayes.sources.formats.choice import open_part
from tallybayes.sources.formats.folders import expand
from tallybayes.sources.layout import LABEL_NAMES, find_column
from tallybayes.sources.log import ReadLog
from tallybayes.sources.options import ReadOptions
from tallybayes.sources.origin import Origin
from tallybayes.sources.part import LABEL, ORIGINAL, Part, peeked, text_batch

_BLOCKS_AHEAD = 5
_ORDERS = {"dmy": "dates with the day first", "mdy": "dates with the month first"}


class SeveralLabelsError(InputError):
    """A row has several labels, where each was to have one."""


class Batch(NamedTuple):
    cells: pa.RecordBatch
    """Every column, as written."""
    values: pa.RecordBatch
    """The columns that were asked for, each as its kind."""


class Source:
    """Rows from some inputs, each a path with the class of all its rows or with None. None is opened until needed."""

    def __init__(self, inputs: Sequence[tuple[str, str | None]], options: ReadOptions) -> None:
        if not inputs:
            raise InputError("There is nothing to read. Name a file, or - for standard input.")
        if sum(path == "-" for path, _ in inputs) > 1:
            raise InputError("Standard input can be read only once, but - is given twice.")
        log = ReadLog()
        self._start([pair for path, label in inputs for pair in expand(Origin(path), label, log)], options, log)

    def reopened(self, **options: Any) -> Self:
        """The same inputs from their start, with some other options."""
        twin = object.__new__(type(self))
        twin._start(self._inputs, replace(self.options, **options), copy.deepcopy(self._expanding))
        twin.once, twin.watch = self.once, self.watch
        return twin

    def _start(self, inputs: list[tuple[Origin, str | None]], options: ReadOptions, log: ReadLog) -> None:
        self._inputs, self.options, self._expanding, self._log = inputs, options, log, copy.deepcopy(log)
        self.origins = [origin for origin, _ in inputs]
        self.name = self.origins[0].name
        self.once = False  # Whether nobody will read it again, so that what comes from a pipe need not be kept.
        self.watch: Callable[[Iterator[Batch], Sequence[Origin], str], Iterator[Batch]] | None = None
        """Wraps each pass, given the inputs and what is being done. The commands show progress by it."""
        self.share = slice(None)  # The inputs that `batches` reads: a worker of a cluster takes only some.
        self.warn: Callable[..., None] = warnings.warn
        self.label_is_given = options.label is not None or inputs[0][1] is not None
        self.units = Units()
        self.lists = set[str]()  # The columns in which a cell has held several values.
        self._unread = True
        self._spellings: dict[str, Spelling] = {}
        self._sample_values: pa.RecordBatch | None = None

    def unread(self) -> Self:
        """The inputs from their start, for the caller to change as it likes: these very ones if they are read once."""
        return self if self.once and self._unread else self.reopened()

    @cached_property
    def _opened(self) -> tuple[Part, pa.RecordBatch]:
        return self._open(0, self.options, self._log)

    @property
    def first(self) -> Part:
        """The first input."""
        return self._opened[0]

    @property
    def sample(self) -> pa.RecordBatch:
        """Its first rows, as written."""
        return self._opened[1]

    @property
    def columns(self) -> list[str]:
        return self.first.columns

    def named(self, by_column: Mapping[Any, str]) -> dict[str, str]:
        """An option that is given by the columns' names or numbers, by their own names."""
        return {find_column(name, self.columns, self.name): value for name, value in by_column.items()}

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return (batch.values for batch in self.batches(self.kinds))

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return pa.RecordBatchReader.from_batches(self.schema, iter(self)).__arrow_c_stream__(requested_schema)

    def read_all(self) -> pa.Table:
        """All the rows as one table."""
        return pa.Table.from_batches(self, self.schema)

    @cached_property
    def schema(self) -> pa.Schema:
        return self.sample_values(self.kinds).schema

    @cached_property
    def label(self) -> str | None:
        """The column of labels: the one asked for, or else one with a name like `label` or `class`."""
        if self._inputs[0][1] is not None:
            return LABEL
        if self.options.label is not None:
            return find_column(self.options.label, self.columns, self.name)
        return next(filter(None, match_columns(LABEL_NAMES, self.columns).values()), None)

    @cached_property
    def weights(self) -> str | None:
        """The column that says how many rows each row counts as, if one was named."""
        return None if self.options.weights is None else find_column(self.options.weights, self.columns, self.name)

    @cached_property
    def kinds(self) -> dict[str, str]:
        chosen = (
            self.named(dict.fromkeys([*self.options.columns, *filter(None, [self.label, self.weights])], ""))
            if self.options.columns
            else None
        )
        return self.guess_kinds(list(chosen or self.columns), self.label)

    @property
    def assumptions(self) -> str:
        """In one line, what was assumed in reading the first input."""
        if not self._spellings:
            self.sample_values(self.kinds)
        assumed = [*self.first.assumptions]
        if self.shown[0]:
            assumed.append("decimal commas")
        elif self.first.decimal == "," and any(spelling.kind == "number" for spelling in self._spellings.values()):
            assumed.append("decimal points")
        assumed += sorted({_ORDERS[spelling.dates] for spelling in self._spellings.values() if spelling.dates})
        return f"{self.name}: " + ", ".join(assumed)

    @property
    def shown(self) -> tuple[str | None, str | None]:
        """The decimal mark and the order of dates that the first input passes on to others."""
        return shown_by(self._spellings.values())

    def guess_kinds(self, columns: Sequence[str], label: str | None) -> dict[str, str]:
        """The kind of each column, from the first batch in which it holds anything."""
        given = self.first.kinds | self.named(self.options.kinds)
        given |= {label: "label"} if label else {}
        kinds = {column: given.get(column, "text") for column in columns if given.get(column) != "ignore"}
        if self.first.typed or self.first.text:
            return kinds
        waiting = [column for column in columns if column not in given]
        for cells in self._samples():
            names = set(cells.schema.names)
            filled = dict.fromkeys(column for column in waiting if column in names and holds_values(cells[column]))
            for column in filled:
                kinds[column] = parsed_kind(cells[column], tuple(self.options.missing)) or unparsed_kind(cells[column])
                # Until it is known which column holds the labels, any `NA` may be one.
                if kinds[column] == "category" and label is None:
                    kinds[column] = "code"
            waiting = [column for column in waiting if column not in filled and not self.is_unnamed(column)]
            if not waiting:
                break
        return kinds

    def is_unnamed(self, column: str) -> bool:
        """Whether the header leaves this column without a name, while it names others."""
        return column in self._numbered and len(self._numbered) < len(self.columns)

    @cached_property
    def _numbered(self) -> set[str]:
        return {name for number, name in enumerate(self.columns, 1) if name == str(number)}

    @property
    def plain_numbers(self) -> set[str]:
        """The columns that are being read as numbers, and in which `1.234` is not a thousand and more."""
        return {name for name, how in self._spellings.items() if how.kind == "number" and how.decimal != ","}

    def sample_values(self, kinds: Mapping[str, str]) -> pa.RecordBatch:
        """The first batch, read as `kinds`."""
        known = [(column, spelling.kind) for column, spelling in self._spellings.items()]
        if self._sample_values is None or list(kinds.items()) != known:
            spellings = self._spell(self.name, self.first, self.sample, kinds, self.options)
            self._spellings, self._sample_values = spellings, _values(self.sample, spellings, self.name, 0, ReadLog())
        return self._sample_values

    def batches(self, kinds: Mapping[str, str], last: bool = False) -> Iterator[Batch]:
        """One pass over the rows. If it is the `last`, what comes from a pipe is not kept for another."""
        log = self._log if self._unread else ReadLog()
        first, labels = self.sample_values(kinds), [column for column, kind in kinds.items() if kind == "label"]
        (decimal, dates), given = self.shown, self.options
        options = replace(
            given, likely_decimal=decimal or given.likely_decimal, likely_dates=dates or given.likely_dates
        )
        for origin in self.origins:
            origin.position = 0 if not self._unread or origin is not self.origins[0] else origin.position
        for index, origin in list(enumerate(self.origins))[self.share]:
            is_open = self._unread and not index
            part, sample = (self.first, self.sample) if is_open else self._open(index, options, log)
            self._unread = False
            if last:
                origin.stop_keeping()
            names = self._names_in(part, kinds, origin.name, log)
            spellings = self._spellings
            if index:
                spellings = self._spell(origin.name, part, _aligned(sample, names), kinds, options)
            row = 0
            for cells in part.batches:
                self._check_labels([names[c] for c in labels], origin.name)
                if len(cells):
                    cells = _aligned(cells, names) if index else cells
                    values = _values(cells, spellings, origin.name, row, log)
                    yield Batch(cells, _like(first, values, kinds, origin.name))
                    row += len(cells)
            log.add(origin.name, not row and len(self.origins) > 1, "input", "holds no rows")
        log.warn(self.warn)

    def _spell(
        self, where: str, part: Part, sample: pa.RecordBatch, kinds: Mapping[str, str], options: ReadOptions
    ) -> dict[str, Spelling]:
        likely = None if part.has_numbers else options.likely_decimal
        options = replace(options, units=self.named(options.units), likely_decimal=likely)
        return guess_spellings(where, sample, kinds, options, self.units, part.decimal)

    def _open(self, index: int, options: ReadOptions, log: ReadLog) -> tuple[Part, pa.RecordBatch]:
        """An input and its first rows."""
        origin, label = self._inputs[index]
        if index and self.first.named:
            options = replace(options, expected=self.columns)
        if label is not None:
            options = replace(options, prose=True)
        part = open_part(origin, options, log)
        # A command parses on while it counts. A compressed file may hold many blocks in the size of one.
        if self.once and 16 * (origin.size or 0) > (block := decoding.BLOCK_BYTES):
            part.batches = read_ahead(part.batches, lambda cells: _BLOCKS_AHEAD * block // max(cells.nbytes, block))
        if label is not None:
            if LABEL in part.columns:
                raise InputError(f"{origin.name} has labels of its own. Name it without a class or a class's folder.")
            part.columns = [*part.columns, LABEL]
            part.batches = (
                cells.append_column(LABEL, pa.repeat(arrow.scalar(label), len(cells))) for cells in part.batches
            )
        empty, part.batches = peeked(self._without_lists(cells, part.typed) for cells in part.batches)
        sample, part.batches = peeked(filter(len, part.batches))
        return part, next(batch for batch in (sample, empty, text_batch(part.columns, [])) if batch is not None)

    def _without_lists(self, cells: pa.RecordBatch, typed: bool) -> pa.RecordBatch:
        """Note the columns of lists. Among cells of text, a list is blank, its one value, or else JSON."""
        for place, field in enumerate(cells.schema):
            if pa.types.is_nested(field.type):
                self.lists.add(field.name)
                if not typed:
                    from tallybayes.sources.writers.text import plain_text  # Which loads Numba.

                    lists = cells[place]
                    several = pc.list_value_length(pc.list_slice(lists, 1, 2)).cast(pa.bool_())
                    first = pc.list_slice(lists, 0, 1, return_fixed_size_list=True).values
                    first = pc.if_else(pc.list_value_length(lists).cast(pa.bool_()), first, arrow.scalar(""))
                    cells = cells.set_column(place, field.name, pc.if_else(several, plain_text(lists), first))
        return cells

    def _samples(self) -> Iterator[pa.RecordBatch]:
        yield self.sample
        for index in range(len(self._inputs)):
            yield from self._open(index, self.options, ReadLog())[0].batches

    def _names_in(self, part: Part, needed: Iterable[str], where: str, log: ReadLog) -> dict[str, str | None]:
        """What another input calls each of the first one's columns."""
        names = match_columns(self.columns, part.columns)
        if not (part.named and self.first.named):
            if len(part.columns) != len(self.columns):
                raise InputError(f"{where} has {len(part.columns)} columns, but {self.name} has {len(self.columns)}.")
            names = dict(zip(self.columns, part.columns, strict=True))
        if lacking := [column for column in needed if names[column] is None]:
            raise InputError(
                f"{where} has no column {listed(lacking)}, which {self.name} has. Its columns are: "
                f"{listed(part.columns)}. Files that are read together need the same columns."
            )
        used = set(names.values())
        if not part.text and (extra := [column for column in part.columns if column not in used]):
            log.add(where, len(extra), "column", f"left out, which {self.name} lacks: {listed(extra)}")
        return names

    def _check_labels(self, labels: Iterable[str | None], where: str) -> None:
        for column in labels:
            if column in self.lists and not self.options.several_labels:
                raise SeveralLabelsError(
                    f"{where}: the column {quoted(column)} holds lists of several labels, but this model gives each "
                    "row one class. To tag text, train with --label-separator , or use MultiLabelNB."
                )


def _aligned(cells: pa.RecordBatch, names: Mapping[str, str | None]) -> pa.RecordBatch:
    empty = pa.nulls(len(cells), pa.string())
    kept = {ORIGINAL: cells[ORIGINAL]} if ORIGINAL in cells.schema.names else {}
    return pa.record_batch({column: cells[name] if name else empty for column, name in names.items()} | kept)


def _values(
    cells: pa.RecordBatch, spellings: Mapping[str, Spelling], where: str, row: int, log: ReadLog
) -> pa.RecordBatch:
    values = {}
    for column, spelling in spellings.items():
        values[column], unread = spelling.read(cells[column])
        if unread is not None and unread.true_count:
            at = pc.indices_nonzero(unread)[0].as_py()
            what, first = spelling.unread(column, cells[column][at].as_py(), row + at)
            log.add(where, unread.true_count, "cell", what, f"{first} See --missing, --kind, --decimal and --dates.")
    return pa.record_batch(values)


def _like(first: pa.RecordBatch, values: pa.RecordBatch, kinds: Mapping[str, str], where: str) -> pa.RecordBatch:
    """Values in the first input's types. A label that becomes text is spelt as it is there: `True` or `1.0`."""
    if values.schema == first.schema:
        return values
    try:
        cast = values.cast(first.schema)
    except pa.ArrowException as error:
        raise InputError(f"{where} has a column of another type than the first file: {quoted(error, 200)}") from None
    for place, field in enumerate(first.schema):
        if kinds[field.name] == "label" and pa.types.is_string(field.type) and values[place].type != field.type:
            cast = cast.set_column(place, field, _respelt(cast[place], first[place]))
    return cast


def _respelt(labels: pa.Array, examples: pa.Array) -> pa.Array:
    known = Matcher(examples.unique().to_pylist())
    return arrow.map_distinct(labels, lambda some: arrow.strings(known.match(label, False) or label for label in some))
