"""Files, folders and mailboxes as Arrow batches. PyArrow loads on first use: one message needs none of it."""

import os
from typing import TYPE_CHECKING, Any

from tallybayes.sources.options import ReadOptions

if TYPE_CHECKING:
    from tallybayes.sources.source import Source

__all__ = ["read"]


def read(*paths: str | os.PathLike[str], **options: Any) -> "Source":
    """Open files, folders, mailboxes or standard input (`"-"`) as one stream of typed Arrow record batches.

    Iterate over the result, as often as you like, for one batch at a time, or call `read_all()` for a table. Its
    `assumptions` say in one line what was guessed. Each guess has an option: `label`, `format`, `encoding`,
    `separator`, `quotes`, `header`, `skip_rows`, `sheet`, `decimal`, `dates`, `missing` and `kinds`. Rows that are
    skipped and cells that cannot be read are counted in a warning.

    >>> import pathlib, tempfile, tallybayes
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "orders.csv")
    ...     _ = path.write_text("id;price;returned\\n00037;12,5;yes\\n00038;?;NA\\n")
    ...     tallybayes.read(path, label="returned").read_all().to_pydict()
    {'id': ['00037', '00038'], 'price': [12.5, None], 'returned': ['yes', 'NA']}
    """
    from tallybayes.sources.source import Source

    return Source([(os.fspath(path), None) for path in paths], ReadOptions(**options))
