"""Mail: an mbox file, one message, or the files of a Maildir."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from tallybayes.mail.mbox import split_messages
from tallybayes.mail.stores import is_trashed
from tallybayes.sources.decoding import BLOCK_BYTES
from tallybayes.sources.log import ReadLog
from tallybayes.sources.options import ReadOptions
from tallybayes.sources.origin import Origin
from tallybayes.sources.part import TEXT, Part, text_batch

COLUMNS = ["file", "message", "from", "subject", TEXT]


def read(origin: Origin, options: ReadOptions, log: ReadLog) -> Part:
    return Part(COLUMNS, batches([origin], log, origin.name), ["mail"], text=TEXT, mail=True)


def batches(origins: Iterable[Origin], log: ReadLog, where: str) -> Iterator[pa.RecordBatch]:
    from tallybayes.mail.message import read_message

    rows, size = [], 0
    for origin in origins:
        trashed = is_trashed(origin.path)
        with origin.open() as stream:
            for number, stored in enumerate(split_messages(stream), 1):
                if stored.deleted or trashed:
                    log.add(where, 1, "message", "marked as deleted or moved skipped")
                    continue
                message = read_message(stored.raw)
                log.add(where, message.broken, "broken message", "read as far as possible")
                rows.append((origin.name, str(number), message.sender, message.subject, message.text))
                size += len(message.text)
                if size > BLOCK_BYTES:
                    yield text_batch(COLUMNS, rows)
                    rows, size = [], 0
    yield text_batch(COLUMNS, rows)
