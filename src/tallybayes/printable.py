"""A user's text in a form that can only be displayed."""

import json
import re
from typing import Any

# Control characters drive a terminal, and those that set the direction of text can make a line lie.
UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    """A value as one line that a terminal only displays."""
    return UNSAFE.sub(lambda found: " " if found[0] in "\n\t" else ascii(found[0])[1:-1], str(text))


def json_text(value: Any, indent: int | None = None) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=indent, default=str)
    return UNSAFE.sub(lambda found: found[0] if found[0] == "\n" else f"\\u{ord(found[0]):04x}", text)


def shortened(text: object, most: int = 40) -> str:
    """`plain`, cut to about `most` characters. The middle goes, since long names often differ only at their ends."""
    whole = str(text)
    return plain(whole if len(whole) <= most else f"{whole[: most - most // 3 - 1]}…{whole[-(most // 3) :]}")


def counted(number: float, noun: str) -> str:
    """`1 row`, `1,200 rows` or `2 classes`."""
    return f"{number:,.12g} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def percent(share: float | None) -> str:
    """A share that is neither none nor all is never rounded to look so."""
    if share is None:
        return "-"
    return ">99.9%" if 0.9995 <= share < 1 else "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def probability_text(probability: float) -> str:
    """A probability with all its digits, which for a cutoff are few."""
    return repr(probability).removesuffix(".0")
