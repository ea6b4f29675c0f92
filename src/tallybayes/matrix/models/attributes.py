"""Fitted attributes, which are derived from the tally when they are first read."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from tallybayes.jit.threads import lock_for

T = TypeVar("T")


class fitted_attribute(Generic[T]):
    """A property that is kept until the model changes, so that reading it in a loop is cheap.

    Its arrays are read-only, since writing to them would not change the model.
    """

    def __init__(self, derive: Callable[[Any], T]) -> None:
        self._derive, self.__doc__ = derive, derive.__doc__

    def __get__(self, model: Any, _: type | None = None) -> T:
        if model is None:
            return self  # type: ignore[return-value]
        with lock_for(model):
            kept: dict[Any, T] = model._fitted().attributes
            if self not in kept:
                value: Any = self._derive(model)
                for array in value if isinstance(value, list) else [value]:
                    array.setflags(write=False)
                kept[self] = value
            return kept[self]

    def __set__(self, model: Any, _: Any) -> None:
        raise AttributeError(
            f"{self._derive.__name__} follows from the model's counts and settings, and cannot be set. "
            "Change a setting, or use from_counts or from_sklearn."
        )
