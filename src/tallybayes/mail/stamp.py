"""Adding the verdict header to a message, and changing nothing else."""

import re
from collections.abc import Sequence
from email.header import Header

_HEADERS_END = re.compile(rb"\A\r?\n|\n\r?\n")
# These repeat single characters and never groups, for which the engine would keep a record of each line.
_TO_UNFOLDED_LINE = rb"(?s:.*?)(?:\n(?![ \t])|\Z)"
_OLD_VERDICT, _ANY_OLD_VERDICT = (
    re.compile(rb"^(?:%b)[ \t]*+:" % names + _TO_UNFOLDED_LINE, re.IGNORECASE | re.MULTILINE)
    for names in (b"X-Tallybayes", b"X-Tallybayes|X-Spam-[!-9;-~]*+")
)
# The mbox separator stays first. So do lines that start with a space, which would otherwise continue the verdict.
_BEFORE_VERDICT = re.compile(rb"(?:From (?![ \t]*:).*\n)?(?:[ \t](?s:.*?)\n(?![ \t].*\n))?")


def unstamped(message: bytes, verdicts: re.Pattern[bytes] = _OLD_VERDICT) -> bytes:
    """The message without any verdict that came with it: a sender could forge one."""
    first_line = message[: message.find(b"\n") + 1]
    # Where lines end in a bare line feed, delivery agents read on past a line that holds only a carriage return.
    ending = _HEADERS_END if first_line.endswith(b"\r\n") else re.compile(rb"\A\n|\n\n")
    blank = ending.search(message)
    end = blank.end() if blank else len(message)
    return verdicts.sub(b"", message[:end]) + message[end:]


def stamped(message: bytes, verdict: str, probability: float, x_spam: Sequence[str] = ()) -> bytes:
    """The message with one `X-Tallybayes` header, as its first. Any `x_spam` lines replace its `X-Spam-` headers."""
    message = unstamped(message, _ANY_OLD_VERDICT if x_spam else _OLD_VERDICT)
    before = _BEFORE_VERDICT.match(message)
    at = before.end() if before else 0
    ending = "\r\n" if message[at : message.find(b"\n", at) + 1].endswith(b"\r\n") else "\n"
    if not (verdict.isascii() and verdict.isprintable()):
        verdict = Header("".join(c if c.isprintable() else " " for c in verdict), "utf-8").encode(linesep=ending)
    lines = [f"X-Tallybayes: {verdict}; probability={probability:.4f}", *x_spam, ""]
    return message[:at] + ending.join(lines).encode() + message[at:]
