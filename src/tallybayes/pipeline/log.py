"""Where the pipeline says what it assumed and did. The commands print it, and Python has it as a logger."""

import logging
from collections.abc import Iterable
from typing import Any

from tallybayes.errors import quoted
from tallybayes.schema.matching import loosest

note = logging.getLogger("tallybayes").info
warn = logging.getLogger("tallybayes").warning


def note_lookalikes(values: Iterable[Any], what: str) -> None:
    """Point out the first two values that look like spellings of one."""
    spellings: dict[str, Any] = {}
    for value in values:
        if (first := spellings.setdefault(loosest(str(value)), value)) != value:
            note(f"The {what} {quoted(first)} and {quoted(value)} count apart. If they are one, spell them alike.")
            return
