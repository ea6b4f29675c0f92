"""Marking a line of a document as a named field, such as a mail's subject, so that its tokens are counted apart."""

import re

FIELD_MARK = "\ufdd0"  # A noncharacter: Unicode keeps these for a program's own use.
LONGEST_NAME = 24

_NOT_IN_A_NAME = re.compile(r"[^!-9;-~]")


def marked(name: str, text: str) -> str:
    """One line whose tokens are spelt `name:token`."""
    name = _NOT_IN_A_NAME.sub("-", name.lower())[:LONGEST_NAME]
    return FIELD_MARK + name + ":" + plain(text).replace("\n", " ") + "\n"


def plain(text: str) -> str:
    """Text that cannot pose as a field."""
    return text.replace(FIELD_MARK, " ")
