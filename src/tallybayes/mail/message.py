"""A message as one text, in which the tokens of headers, links and attachments are marked as such."""

import re
from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple

from tallybayes.mail.budget import MOST_CHARACTERS, Budget
from tallybayes.mail.headers import header_pattern
from tallybayes.mail.markup import read_html
from tallybayes.mail.parts import MIME_HEADERS, Parts, read_parts
from tallybayes.text.tokenize.fields import SECTION_BREAK, marked, plain

_WORDS, _WHOLE, _SHAPE = "", "-whole", "-shape"
# The tokenizer splits at punctuation, so an address or a host is one token only without it.
_NOT_IN_WHOLE = b".@-_:/"
# The pattern of digits and letters shows which program wrote a header.
_TO_SHAPE = bytes.maketrans((digits + ascii_lowercase + ascii_uppercase).encode(), b"9" * 10 + b"a" * 26 + b"b" * 26)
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

HEADERS = tuple(dict.fromkeys(name for section in _SECTIONS for name in section))
"""As no other header counts, no filter's verdict can be a feature."""

_WANTED = header_pattern(MIME_HEADERS.union(HEADERS))
_FIELDS = [
    [
        (marked(name + form, "").removesuffix("\n"), form, HEADERS.index(name))
        for name in section
        for form in section[name]
    ]
    for section in _SECTIONS
]
"""For each field of each section: how its line opens, its form, and its header's place in `HEADERS`."""
_SUBJECT_VERDICT = re.compile(r"(?i)^\s*(?:[\[{(]|\*{1,9}) ?(?:spam|junk|unsure)\b[^\]})*]{0,12}(?:[\]})]|\*+) *")
# What comes before an @ is a user's name, however much it looks like a host. The search is fastest from a fixed "://".
_LINK = re.compile(r"://(?i:(?<=http://)|(?<=https://))(?:[^\s<>\"'/?#\\]{0,500}@)?([\w.-]{1,200})([^\s<>\"']{0,200})")


class Message(NamedTuple):
    text: str
    sender: str
    subject: str
    broken: bool


def read_message(raw: bytes) -> Message:
    """Read any bytes as a message, in time and memory that the limits of `Budget` bound."""
    budget = Budget()
    parts = read_parts(raw, _WANTED, budget)
    headers, content = parts.headers, _content(parts)
    sender, subject = headers.get("from", ""), headers.get("subject", "")
    headers["subject"] = _SUBJECT_VERDICT.sub("", subject)
    # A file's cells are trimmed, and a message must count the same whether it came from one or not.
    text = SECTION_BREAK.join([*_header_sections(headers), content]).rstrip()
    return Message(text, sender, subject, budget.broken)


def _header_sections(headers: dict[str, str]) -> list[str]:
    # Putting all headers in each form at once takes a third of the time of doing so one by one.
    words = plain("\n".join([headers.get(name, "").replace("\n", " ") for name in HEADERS]))
    forms = {_WORDS: words, _WHOLE: _whole(words), _SHAPE: words.encode().translate(_TO_SHAPE).decode()}
    lines = {form: text.split("\n") for form, text in forms.items()}
    return [
        "".join([f"{opening}{lines[form][at]}\n" for opening, form, at in section if lines[_WORDS][at]])
        for section in _FIELDS
    ]


def _content(parts: Parts) -> str:
    """The links, the attachments' names and the bodies."""
    pages = [read_html(html) for html in parts.html]
    bodies = [parts.plain, [text for text, _ in pages]]
    body = "\n".join(["\n".join(texts)[:MOST_CHARACTERS] for texts in bodies if texts])
    links = _LINK.findall(" ".join([targets for _, targets in pages])[:MOST_CHARACTERS] + " " + body)
    addresses, hosts = " ".join(map("".join, links)), " ".join([host for host, _ in links])
    fields = {"link": addresses, "link" + _WHOLE: _whole(hosts), "file": " ".join(parts.attachments)}
    return "".join([marked(name, text) for name, text in fields.items() if text]) + plain(body)


def _whole(text: str) -> str:
    return text.encode().translate(None, _NOT_IN_WHOLE).decode()
