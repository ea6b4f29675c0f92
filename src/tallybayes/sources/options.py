"""What a caller can say about files, in place of a guess."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tallybayes.errors import InputError, listed, quoted
from tallybayes.schema.record import Conventions

FORMATS = ("csv", "excel", "parquet", "jsonl", "arff", "fasttext", "lines", "mail")
KINDS = ("number", "date", "boolean", "category", "text", "ignore")
DECIMALS = (".", ",")
DATE_ORDERS = ("dmy", "mdy")


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Conventions):
    """`None` leaves a choice to be guessed from the start of the file."""

    label: str | int | None = None
    label_separator: str | None = None
    weights: str | int | None = None
    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    quotes: bool | None = None
    header: bool | None = None
    skip_rows: int | None = None
    sheet: str | None = None
    columns: Sequence[str | int] | None = None
    kinds: Mapping[str, str] = field(default_factory=dict)
    expected: Sequence[str] = ()
    """Column names that are likely, such as a model's. A row that holds one is the header."""
    likely_mail: bool = False
    """Whether a file that starts with any header at all is a message."""
    several_labels: bool = False
    """Whether a row may have a list of labels."""
    prose: bool = False
    """Whether a file that nothing marks as a table is one text on each line, whatever commas it holds."""

    def __post_init__(self) -> None:
        choices = [("format", self.format, FORMATS), ("decimal", self.decimal, DECIMALS)]
        choices += [("dates", self.dates, DATE_ORDERS), *(("kind", kind, KINDS) for kind in self.kinds.values())]
        for name, value, allowed in choices:
            if value is not None and value not in allowed:
                raise InputError(f"The {name} cannot be {quoted(value)}. Choose from: {listed(allowed)}.")
        if self.separator is not None and (len(self.separator.encode()) != 1 or self.separator in '"\r\n\0'):
            raise InputError(f'The separator cannot be {quoted(self.separator)}. Give one character, such as ";".')
        if self.label_separator is not None and not (isinstance(self.label_separator, str) and self.label_separator):
            raise InputError(f'The label separator cannot be {quoted(self.label_separator)}. Give one such as ",".')
        if self.skip_rows is not None and self.skip_rows < 0:
            raise InputError(f"Cannot skip {self.skip_rows} rows. Give 0 or more.")
        for name in ("missing", "columns"):
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, (value,))
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"There is no encoding {quoted(self.encoding)}. Try utf-8, cp1252 or gbk.") from None
