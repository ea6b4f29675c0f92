"""A message's bytes as text."""

import re
from encodings.aliases import aliases
from functools import cache

from tallybayes.mail.budget import Budget

# Mail programs give these names to the larger sets that grew from them.
_SUPERSETS = {
    "latin_1": "cp1252",
    "iso8859_9": "cp1254",
    "iso8859_11": "cp874",
    "tis_620": "cp874",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
    "euc_jp": "euc_jis_2004",
    "iso2022_jp": "iso2022_jp_ext",
    "iso2022_jp_2": "iso2022_jp_ext",  # No superset, but Python's own raises RuntimeError on some escapes.
}
_MORE_ALIASES = {"windows874": "cp874", "windows31j": "cp932", "iso88598i": "iso8859_8", "koi8u": "koi8_u"}
_NOT_IN_A_NAME = re.compile(r"^x-|[^a-z0-9]")
_META_CHARSET = re.compile(rb"""<meta\s[^<>]{0,200}?charset\s*=[\s"']*([\w.:-]+)""", re.IGNORECASE)
_NOT_ASCII = re.compile(rb"[\x1b\x80-\xff]")
_SAMPLE_BYTES = 2048
"""chardet's time grows with what it reads, and on real mail its answer no longer changes after this much."""
_SURROGATE = re.compile("[\ud800-\udfff]")


def codec_for(charset: str) -> str | None:
    """Python's codec for a declared charset. None if it is unknown, or is ASCII, which says nothing of other bytes."""
    return _codecs().get(_NOT_IN_A_NAME.sub("", charset[:40].lower())) if charset else None


def meta_codec(html: bytes) -> str | None:
    """The codec that a page declares near its start. One that could be read this way is not in UTF-16 or UTF-32."""
    found = _META_CHARSET.search(html, 0, 1 << 13)
    codec = codec_for(found[1].decode()) if found else None
    return None if codec and codec.startswith(("utf_16", "utf_32")) else codec


def is_ascii(data: bytes) -> bool:
    """Whether bytes need no charset. ISO-2022 has seven bits too, but shifts with an escape."""
    return data.isascii() and b"\x1b" not in data


def guess_codec(data: bytes, budget: Budget) -> str:
    """The codec for bytes that have no usable charset."""
    if not budget.take("guesses", 1):
        return "utf-8"
    import chardet

    telling = _NOT_ASCII.search(data)
    start = max(0, telling.start() // 4 * 4 - _SAMPLE_BYTES // 4) if telling else 0  # UTF-16 and UTF-32 stay in step.
    # With the DOS and Mac code pages as candidates, English with one pound sign is often taken for one of them.
    era = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
    sample = data[start : start + 2 * _SAMPLE_BYTES].replace(b"\x1bN", b"  ")  # The escape that breaks iso2022_jp_2.
    found = chardet.detect(sample, encoding_era=era, max_bytes=_SAMPLE_BYTES, prefer_superset=True, compat_names=False)
    return _SUPERSETS.get(codec := found["encoding"] or "cp1252", codec)


def decode(data: bytes, codec: str | None, budget: Budget) -> str:
    """The text, with U+FFFD for bytes that the codec lacks."""
    text = data.decode(codec or ("ascii" if is_ascii(data) else guess_codec(data, budget)), "replace")
    return _SURROGATE.sub("\ufffd", text) if codec == "utf_7" else text


@cache
def _codecs() -> dict[str, str]:
    """A closed list, as `codecs.lookup` would let a sender choose `punycode` or `zlib`, and remembers every miss."""
    names = aliases | {codec: codec for codec in aliases.values()} | _SUPERSETS | _MORE_ALIASES | {"cp874": "cp874"}
    return {
        _NOT_IN_A_NAME.sub("", name.lower()): _SUPERSETS.get(codec, codec)
        for name, codec in names.items()
        if not codec.endswith("_codec") and codec not in ("ascii", "mbcs", "rot_13")
    }
