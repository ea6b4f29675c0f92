"""Undoing base64 and quoted-printable, as far as they can be undone."""

import binascii
import re
import string

from tallybayes.mail.budget import Budget

_NOT_BASE64 = bytes(set(range(256)).difference(f"{string.ascii_letters}{string.digits}+/=".encode()))
_FOOTER = re.compile(rb"\n(?:--|__)")
_PADDED_LINE_END = re.compile(rb"=[ \t]{1,80}(?=\r?\n)")


def from_base64(data: bytes, budget: Budget) -> bytes:
    """Stray characters, missing padding, several padded runs and a mailing list's footer are all read past."""
    try:
        return binascii.a2b_base64(data.translate(None, b" \t\r\n"), strict_mode=True)
    except binascii.Error:
        budget.broken = True
    runs = _FOOTER.split(data, 1)[0].translate(None, _NOT_BASE64).replace(b"=", b" ").split(None, budget.base64_runs)
    del runs[budget.take("base64_runs", len(runs)) :]
    # One character left over holds less than a byte.
    return b"".join([binascii.a2b_base64((run[:-1] if len(run) % 4 == 1 else run) + b"==") for run in runs])


def from_quoted_printable(data: bytes) -> bytes:
    """Spaces after a soft line break are dropped, and `==` stays as it is, where `binascii` would halve it."""
    return binascii.a2b_qp(_PADDED_LINE_END.sub(b"=", data).replace(b"===", b"=3D" * 3).replace(b"==", b"=3D" * 2))
