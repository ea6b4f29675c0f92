"""An account of what reading skipped or mended, so that nothing goes silently."""

import warnings
from collections import Counter
from collections.abc import Callable

from tallybayes.errors import ReadingWarning
from tallybayes.printable import counted


class ReadLog:
    """Counts what a pass over the input skipped or mended, to say it once at the end."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str, str]] = Counter()
        self._details: dict[tuple[str, str, str], str] = {}

    def add(self, where: str, count: int, noun: str, what: str, detail: str = "") -> None:
        """Count things for a sentence such as `a.csv: 2 rows with no label skipped`. The first detail is kept."""
        if count:
            self._counts[where, noun, what] += count
            self._details.setdefault((where, noun, what), detail)

    def warn(self, through: Callable[..., None] = warnings.warn) -> None:
        for key, count in self._counts.items():
            where, noun, what = key
            through(f"{where}: {counted(count, noun)} {what}.{self._details[key]}", ReadingWarning, stacklevel=3)
