import io

import pytest

from tallybayes import read
from tallybayes.mail import mbox

SEPARATOR = b"From someone@example.org Thu Jan  1 00:00:00 1970\n"
MESSAGE = b"From: a@example.org\nSubject: %d\n\nbody\n"


@pytest.mark.parametrize("chunk", [64, 1 << 20])
def test_messages_are_split_and_unquoted(monkeypatch, chunk):
    monkeypatch.setattr(mbox, "_CHUNK_BYTES", chunk)
    stored = b"Subject: a\n\n>From me\n>>From you\n\nFrom here on, unquoted\n"
    messages = list(mbox.split_messages(io.BytesIO((SEPARATOR + stored + b"\n") * 9 + SEPARATOR + b"no headers")))
    assert messages == [b"Subject: a\n\nFrom me\n>From you\n\nFrom here on, unquoted\n"] * 9 + [b"no headers"]


def test_mbox_maildir_and_eml_give_the_same_texts(saved, tmp_path):
    for number, folder in enumerate(["cur", "new"]):
        saved(MESSAGE % number, f"maildir/{folder}/{number}")
        saved(MESSAGE % number, f"folder/{number}.eml")
    saved(MESSAGE % 7, "maildir/tmp/unfinished")
    saved(b"".join(SEPARATOR + MESSAGE % number + b"\n" for number in (0, 1)), "inbox")
    tables = [read(tmp_path / name).read_all().select(["subject", "text"]) for name in ("maildir", "folder", "inbox")]
    assert tables[0] == tables[1] == tables[2]
    assert tables[0]["subject"].to_pylist() == ["0", "1"]
