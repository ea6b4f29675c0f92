import io

import pytest

from tallybayes.mail import mbox

SEPARATOR = b"From someone@example.org Thu Jan  1 00:00:00 1970\n"
MESSAGE = b"From: a@example.org\nSubject: %d\n\nbody\n"


def split(data):
    return [message.raw for message in mbox.split_messages(io.BytesIO(data))]


def mailbox(*numbers):
    return b"".join(SEPARATOR + MESSAGE % number + b"\n" for number in numbers)


@pytest.mark.parametrize("chunk", [64, 1 << 20])
def test_messages_are_split_and_unquoted(monkeypatch, chunk):
    monkeypatch.setattr(mbox, "_CHUNK_BYTES", chunk)
    stored = b"Subject: a\n\n>From me\n>>From you\n\nFrom here on, unquoted\n"
    messages = split((SEPARATOR + stored + b"\n") * 9 + SEPARATOR + b"no headers")
    assert messages == [b"Subject: a\n\nFrom me\n>From you\n\nFrom here on, unquoted\n"] * 9 + [b"no headers"]


@pytest.mark.parametrize("chunk", [64, 1 << 20])
@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_content_length_is_believed_only_where_a_message_ends(monkeypatch, chunk, end):
    monkeypatch.setattr(mbox, "_CHUNK_BYTES", chunk)
    body = (b"\nFrom our site\nNote: this\n\n" + mailbox(7)).replace(b"\n", end)
    right = b"Content-Length: %d%b%b" % (len(body), end * 2, body)
    wrong = [b"Content-Length: %d%bbody%b" % (length, end * 2, end) for length in (2, 30, 10**11)]
    messages = [right, *wrong, right]
    found = split(b"".join(SEPARATOR.replace(b"\n", end) + message + end for message in messages))
    assert [message.strip() for message in found] == [message.strip() for message in messages]


def test_a_message_over_the_limit_is_cut_and_the_next_is_whole(monkeypatch):
    monkeypatch.setattr(mbox, "_CHUNK_BYTES", 64)
    monkeypatch.setattr(mbox, "MOST_MESSAGE_BYTES", 100)
    first, second = split(SEPARATOR + b"x" * 50_000 + b"\n" + mailbox(1))
    assert (len(first) < 2000, second) == (True, MESSAGE % 1 + b"\n")


def test_lines_may_end_in_a_carriage_return(monkeypatch):
    monkeypatch.setattr(mbox, "_CHUNK_BYTES", 64)
    stored = mailbox(1, 2, 3)
    assert mbox.is_mail(stored.replace(b"\n", b"\r"))
    assert split(stored.replace(b"\n", b"\r")) == split(stored)
