"""A message as one text, in which the tokens of headers, links and attachments are marked as such."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from tallybayes.sources.mail.parts import read_parts
from tallybayes.text import fields

# A list of what counts, so that no filter's verdict, present or future, can be a feature.
HEADERS = frozenset(
    [
        "from",
        "to",
        "cc",
        "reply-to",
        "subject",
        "return-path",
        "message-id",
        "content-type",
        "x-mailer",
        "user-agent",
        "received",
    ]
)
MOST_CHARACTERS = 1 << 20
MOST_TAGS = 20_000
"""Parsing deeply nested HTML takes time that grows with the square of its tags."""

_SUBJECT_VERDICT = re.compile(
    r"^\s*(?:[\[{(]|\*+) *(?:spam|junk|unsure)\b[^\]})*]{0,12}(?:[\]})]|\*+) *", re.IGNORECASE
)
_LINK = re.compile(r"https?://([^\s<>\"']{1,200})")


class Message(NamedTuple):
    text: str
    sender: str
    subject: str
    broken: bool


def read_message(raw: bytes) -> Message:
    parts = read_parts(raw)
    headers: dict[str, str] = {}
    for name, values in parts.headers.items():
        if (name := name.lower()) in HEADERS:
            headers[name] = " ".join([headers[name], *values] if name in headers else values)
    subject = headers.get("subject", "")
    headers["subject"] = _SUBJECT_VERDICT.sub("", subject)
    bodies, links = parts.plain, []
    for html in parts.html:
        text, targets = _read_html(html)
        bodies.append(text)
        links += targets
    body = "\n".join(bodies)[:MOST_CHARACTERS]
    marked = {**headers, "link": " ".join(_LINK.findall(" ".join([*links, body]))), "file": " ".join(parts.attachments)}
    lines = [fields.marked(name, text[:MOST_CHARACTERS]) for name, text in marked.items() if text]
    return Message("".join([*lines, fields.plain(body)]), headers.get("from", ""), subject, parts.broken)


def _read_html(html: str) -> tuple[str, list[str]]:
    """What a page shows, and where its links and images point."""
    html = html[:MOST_CHARACTERS]
    if html.count("<") > MOST_TAGS:
        html = "<".join(html.split("<", MOST_TAGS)[:-1])
    page = LexborHTMLParser(html)
    page.strip_tags(["style", "script"])
    targets = [node.attrs.get("href") or node.attrs.get("src") or "" for node in page.css("a, img")]
    return page.text(separator=" "), targets
