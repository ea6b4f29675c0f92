"""Giving a document a structure, such as a mail's: named fields, and sections.

The tokens of a field are counted apart from the same words elsewhere. Under `method="auto"` each section is scaled by
its own length, so that a long one does not drown the others.
"""

import re

FIELD_MARK = "\ufdd0"  # A noncharacter: Unicode keeps these for a program's own use.
SECTION_BREAK = FIELD_MARK + "\n"  # A mark with no name.
LONGEST_NAME = 24
MOST_SECTIONS = 16  # Later breaks are only spaces.

_NOT_IN_A_NAME = re.compile(r"[^!-9;-~]")


def marked(name: str, text: str) -> str:
    """One line whose tokens are spelt `name:token`."""
    name = _NOT_IN_A_NAME.sub("-", name.lower())[:LONGEST_NAME]
    return FIELD_MARK + name + ":" + plain(text).replace("\n", " ") + "\n"


def plain(text: str) -> str:
    """Text that cannot pose as a field or start a section."""
    return text.replace(FIELD_MARK, " ")
