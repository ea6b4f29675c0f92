"""A message as one text, in which the tokens of headers, links and attachments are marked as such."""

import re
from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from tallybayes.sources.mail.parts import read_parts
from tallybayes.text.fields import marked, plain

_ADDRESSES = ("from", "to", "cc", "reply-to", "return-path", "message-id")
_SHAPED = ("from", "to", "subject", "date", "message-id", "content-type")
HEADERS = frozenset({*_ADDRESSES, *_SHAPED, "received", "x-mailer", "user-agent"})
"""The headers that count. As no others do, no filter's verdict can be a feature."""

MOST_CHARACTERS = 1 << 20
MOST_TAGS = 20_000
"""Parsing deeply nested HTML takes time that grows with the square of its tags."""

# The tokenizer splits at punctuation, so an address or a host is one token only without it.
_WHOLE = str.maketrans("", "", ".@-_:/")
# The pattern of digits and letters shows which program wrote a header.
_SHAPE = str.maketrans(digits + ascii_lowercase + ascii_uppercase, "9" * 10 + "a" * 26 + "b" * 26)
_SUBJECT_VERDICT = re.compile(r"(?i)^\s*(?:[\[{(]|\*{1,9}) ?(?:spam|junk|unsure)\b[^\]})*]{0,12}(?:[\]})]|\*+) *")
_LINK = re.compile(r"https?://([\w.-]{1,200})([^\s<>\"']{0,200})")


class Message(NamedTuple):
    text: str
    sender: str
    subject: str
    broken: bool


def read_message(raw: bytes) -> Message:
    parts = read_parts(raw)
    fields: dict[str, str] = {}
    for name, values in parts.headers.items():
        if (name := name.lower()) in HEADERS:
            fields[name] = " ".join([fields[name], *values] if name in fields else values)[:MOST_CHARACTERS]
    sender, subject = fields.get("from", ""), fields.get("subject", "")
    fields["subject"] = _SUBJECT_VERDICT.sub("", subject)
    fields |= {f"{name}-whole": fields[name].translate(_WHOLE) for name in _ADDRESSES if name in fields}
    fields |= {f"{name}-shape": fields[name].translate(_SHAPE) for name in _SHAPED if name in fields}
    pages = [_read_html(html) for html in parts.html]
    body = "\n".join(parts.plain + [text for text, _ in pages])[:MOST_CHARACTERS]
    links = _LINK.findall(" ".join([*(targets for _, targets in pages), body]))
    fields["link"] = " ".join(map("".join, links))
    fields["link-whole"] = " ".join([host for host, _ in links]).translate(_WHOLE)
    fields["file"] = " ".join(parts.attachments)
    lines = [marked(name, text) for name, text in fields.items() if text]
    return Message("".join([*lines, plain(body)]), sender, subject, parts.broken)


def _read_html(html: str) -> tuple[str, str]:
    """What a page shows, and where its links and images point."""
    html = html[:MOST_CHARACTERS]
    if len(html) > MOST_TAGS and html.count("<") > MOST_TAGS:
        html = "<".join(html.split("<", MOST_TAGS)[:-1])
    page = LexborHTMLParser(html)
    page.strip_tags(["style", "script"])
    links = [node.attrs.get("href") for node in page.tags("a")] + [node.attrs.get("src") for node in page.tags("img")]
    return page.text(separator=" "), " ".join(filter(None, links))
