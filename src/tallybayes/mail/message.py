"""A message as one text, in which the tokens of headers, links and attachments are marked as such."""

import re
from collections.abc import Mapping
from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from tallybayes.mail.parts import Parts, read_parts
from tallybayes.text.tokenize.fields import SECTION_BREAK, marked, plain

_FORMS: dict[str, Mapping[int, int | None]] = {
    # The tokenizer splits at punctuation, so an address or a host is one token only without it.
    "-whole": str.maketrans("", "", ".@-_:/"),
    # The pattern of digits and letters shows which program wrote a header.
    "-shape": str.maketrans(digits + ascii_lowercase + ascii_uppercase, "9" * 10 + "a" * 26 + "b" * 26),
}
_WORDS, _WHOLE, _SHAPE = "", *_FORMS
_SECTIONS = (
    {"received": [_WORDS]},
    {"from": [_WORDS, _WHOLE, _SHAPE], "reply-to": [_WORDS, _WHOLE], "return-path": [_WORDS, _WHOLE]},
    {"to": [_WORDS, _WHOLE, _SHAPE], "cc": [_WORDS, _WHOLE]},
    {
        "date": [_WORDS, _SHAPE],
        "message-id": [_WORDS, _WHOLE, _SHAPE],
        "content-type": [_WORDS, _SHAPE],
        "x-mailer": [_WORDS],
        "user-agent": [_WORDS],
        "subject": [_SHAPE],
    },
    {"subject": [_WORDS]},
)
"""The forms in which headers count: for the route, the sender, the recipients, the program and the topic."""

HEADERS = frozenset(name for section in _SECTIONS for name in section)
"""As no other header counts, no filter's verdict can be a feature."""

MOST_CHARACTERS = 1 << 20
MOST_TAGS = 20_000
"""Parsing deeply nested HTML takes time that grows with the square of its tags."""

_SUBJECT_VERDICT = re.compile(r"(?i)^\s*(?:[\[{(]|\*{1,9}) ?(?:spam|junk|unsure)\b[^\]})*]{0,12}(?:[\]})]|\*+) *")
_LINK = re.compile(r"https?://([\w.-]{1,200})([^\s<>\"']{0,200})")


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
            headers[name] = " ".join([headers[name], *values] if name in headers else values)[:MOST_CHARACTERS]
    sender, subject = headers.get("from", ""), headers.get("subject", "")
    headers["subject"] = _SUBJECT_VERDICT.sub("", subject)
    sections = [
        "".join([_field(name, headers[name], form) for name in section if name in headers for form in section[name]])
        for section in _SECTIONS
    ]
    return Message(SECTION_BREAK.join([*sections, _content(parts)]), sender, subject, parts.broken)


def _content(parts: Parts) -> str:
    """The links, the attachments' names and the bodies."""
    pages = [_read_html(html) for html in parts.html]
    body = "\n".join(parts.plain + [text for text, _ in pages])[:MOST_CHARACTERS]
    links = _LINK.findall(" ".join([*(targets for _, targets in pages), body]))
    addresses, hosts = " ".join(map("".join, links)), " ".join([host for host, _ in links])
    return (
        _field("link", addresses)
        + _field("link", hosts, _WHOLE)
        + _field("file", " ".join(parts.attachments))
        + plain(body)
    )


def _field(name: str, text: str, form: str = _WORDS) -> str:
    return text and marked(name + form, text.translate(_FORMS[form]) if form else text)


def _read_html(html: str) -> tuple[str, str]:
    """What a page shows, and where its links and images point."""
    html = html[:MOST_CHARACTERS]
    if len(html) > MOST_TAGS and html.count("<") > MOST_TAGS:
        html = "<".join(html.split("<", MOST_TAGS)[:-1])
    page = LexborHTMLParser(html)
    page.strip_tags(["style", "script"])
    links = [node.attrs.get("href") for node in page.tags("a")] + [node.attrs.get("src") for node in page.tags("img")]
    return page.text(separator=" "), " ".join(filter(None, links))
