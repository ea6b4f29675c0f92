"""The types of what users pass to a model. Other libraries' objects are known by their methods, and not imported."""

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

from tallybayes.core.inputs.readable import Readable

_Item = TypeVar("_Item", covariant=True)


class ArrayLike(Protocol):
    """A NumPy array, or a frame or column of pandas, Polars or Arrow."""

    def __array__(self) -> Any: ...


class ArrowStream(Protocol):
    """Anything else that Arrow can read as a table, such as a DuckDB relation."""

    def __arrow_c_stream__(self) -> Any: ...


class ScipySparse(Protocol):
    """A SciPy sparse matrix or array."""

    def tocsr(self) -> Any: ...


class Several(Protocol[_Item]):
    """A list, a tuple or another collection, but not one string, whose `__contains__` takes only strings."""

    def __contains__(self, item: object, /) -> bool: ...
    def __iter__(self) -> Iterator[_Item]: ...


ArrowTable: TypeAlias = Any  # A `pyarrow.Table`. PyArrow ships no types.
Label: TypeAlias = Hashable
Row: TypeAlias = str | Sequence[object] | Mapping[Any, object] | ArrayLike | ScipySparse | Readable | None
Rows: TypeAlias = Several[Row] | Iterator[Row] | Mapping[Any, object] | ArrayLike | ArrowStream | ScipySparse | Readable
LabelLists: TypeAlias = Several[Several[Label]] | Iterator[Several[Label]] | ScipySparse  # For `MultiLabelNB`.
Targets: TypeAlias = Several[Label] | Iterator[Label] | ArrayLike | LabelLists
Weights: TypeAlias = float | Sequence[float] | ArrayLike
Batches: TypeAlias = Callable[[], Iterable[tuple[Rows, Targets] | tuple[Rows, Targets | None, Weights | None]]]
Alpha: TypeAlias = float | Sequence[float] | ArrayLike
ClassPrior: TypeAlias = Mapping[Any, float] | Sequence[float] | ArrayLike
FilePath: TypeAlias = str | os.PathLike[str]
