"""A message's headers, bodies and attachments, decoded."""

import email
import email.parser
import re
from typing import NamedTuple

from fast_mail_parser import ParseError, parse_email

MOST_FORWARDS = 3
"""How deep to read into messages attached to messages."""

_BAD_PARAMETER = LookupError, TypeError, ValueError  # What the standard library raises for a charset or a boundary.


class Parts(NamedTuple):
    headers: dict[str, list[str]]
    plain: list[str]
    html: list[str]
    attachments: list[str]
    """The type and file name of each."""
    broken: bool = False


def read_parts(raw: bytes, depth: int = 0) -> Parts:
    try:
        mail = parse_email(raw, mode="lazy")
        parts = Parts(mail.headers, mail.text_plain, mail.text_html, [])
        for attachment in mail.attachments:
            parts.attachments.append(f"{attachment.mimetype} {attachment.filename}")
            if attachment.mimetype == "message/rfc822" and depth < MOST_FORWARDS:
                inner = read_parts(attachment.content, depth + 1)
                parts = parts._replace(plain=parts.plain + inner.plain, html=parts.html + inner.html)
    except ParseError:
        return _read_broken(raw)
    return parts if parts.plain or parts.html or parts.attachments else _read_broken(raw)


def _read_broken(raw: bytes) -> Parts:
    """The standard library is ten times slower, but reads on past bad base64 and missing boundaries."""
    try:
        message = email.message_from_bytes(raw)
        leaves = [part for part in message.walk() if not part.is_multipart()]
    except (RecursionError, *_BAD_PARAMETER):
        message = email.parser.BytesHeaderParser().parsebytes(raw)
        leaves = [message]
    parts = Parts({}, [], [], [], broken=True)
    for name, value in message.raw_items():
        text = value.encode(errors="surrogateescape").decode(errors="replace")
        parts.headers.setdefault(name, []).append(re.sub(r"\s+", " ", text))
    for leaf in leaves:
        if leaf.get_content_maintype() not in ("text", "multipart", "message"):
            parts.attachments.append(leaf.get_content_type().encode(errors="replace").decode())
            continue
        content = leaf.get_payload(decode=True)
        assert isinstance(content, bytes)
        try:
            text = content.decode(leaf.get_content_charset() or "utf-8", "replace")
        except _BAD_PARAMETER:
            text = content.decode(errors="replace")
        (parts.html if leaf.get_content_subtype() == "html" else parts.plain).append(
            text.encode(errors="replace").decode()
        )
    return parts
