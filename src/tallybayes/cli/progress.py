"""A progress bar on standard error, for work that turns out to be long."""

import sys
import time
from collections.abc import Iterator, Sequence

from tallybayes.sources.origin import Origin
from tallybayes.sources.source import Batch

_PATIENCE_SECONDS = 0.7


def with_progress(batches: Iterator[Batch], origins: Sequence[Origin], doing: str) -> Iterator[Batch]:
    if not sys.stderr.isatty():
        yield from batches
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    sizes = [origin.size for origin in origins]
    columns = "{task.description}", BarColumn(), TaskProgressColumn(), "{task.fields[rows]:,} rows"
    bar = Progress(*columns, TimeRemainingColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(doing, total=None if None in sizes else sum(filter(None, sizes)), rows=0)
    started, rows = time.monotonic(), 0
    try:
        for batch in batches:
            rows += len(batch.cells)
            bar.update(task, completed=sum(origin.position for origin in origins), rows=rows)
            if time.monotonic() - started > _PATIENCE_SECONDS:
                bar.start()
            yield batch
    finally:
        bar.stop()
