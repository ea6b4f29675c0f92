"""Messages of any structure, charset and transfer encoding, written by the standard library."""

import base64
import quopri
from email.header import Header
from email.message import Message

from hypothesis import given, settings
from hypothesis import strategies as st

from tallybayes.mail.message import read_message

WORDS = {
    "us-ascii": ["lunch", "a=b", "From"],
    "utf-8": ["Grüße", "免费", "👍", "काम"],
    "utf-16": ["Grüße", "免费"],
    "utf-7": ["Grüße", "免费"],
    "iso-8859-1": ["café", "niño"],
    "iso-8859-2": ["żółć", "příliš"],
    "windows-1251": ["привет", "деньги"],
    "koi8-r": ["привет", "деньги"],
    "windows-1256": ["ممتاز"],
    "tis-620": ["สวัสดี"],
    "gbk": ["免费", "镕"],
    "cp936": ["领取"],
    "big5": ["免費", "許功蓋"],
    "shift_jis": ["無料", "表示"],
    "cp932": ["髙橋"],
    "euc-jp": ["無料"],
    "iso-2022-jp": ["無料", "こんにちは"],
    "euc-kr": ["무료"],
    "cp949": ["똠방"],
}
ENCODINGS = {"base64": base64.encodebytes, "quoted-printable": quopri.encodestring, "8bit": bytes}

texts = st.sampled_from(list(WORDS)).flatmap(
    lambda charset: st.tuples(st.just(charset), st.lists(st.sampled_from(WORDS[charset]), min_size=1, max_size=20))
)


def leaf(text, is_html, encoding):
    charset, words = text
    encoding = "base64" if charset == "utf-16" else encoding
    content = "".join(f"<p><b>{word[0]}</b>{word[1:]}" for word in words) if is_html else " ".join(words)
    head = f'Content-Type: text/{"html" if is_html else "plain"};\n charset="{charset}"\n'
    head += f"Content-Transfer-Encoding: {encoding}\n\n"
    return head.encode() + ENCODINGS[encoding](content.encode(charset)), words


def multipart(children, subtype):
    # An outer boundary is longer than the inner ones, or else it is a prefix of them.
    depth = max(raw.count(b"boundary=") for raw, _ in children) + 1
    boundary = b"=_" + b"x" * (depth if subtype == "mixed" else 70 - depth)
    head = b'Content-Type: multipart/%b; boundary="%b"\n\npreamble' % (subtype.encode(), boundary)
    body = b"".join(b"\n--%b\n%b" % (boundary, raw) for raw, _ in children)
    return head + body + b"\n--%b--\nepilogue\n" % boundary, [word for _, words in children for word in words]


def attached(child, encoding):
    head = f"Content-Type: message/rfc822\nContent-Transfer-Encoding: {encoding}\n\n"
    return head.encode() + ENCODINGS[encoding](b"Subject: inner\n" + child[0]), child[1]


encodings = st.sampled_from(list(ENCODINGS))
messages = st.recursive(
    st.builds(leaf, texts, st.booleans(), encodings) | st.just((b"Content-Type: image/png\n\nunseen", [])),
    lambda inner: (
        st.builds(multipart, st.lists(inner, min_size=1, max_size=4), st.sampled_from(["mixed", "alternative"]))
        | st.builds(attached, inner, encodings)
    ),
    max_leaves=8,
)


@settings(max_examples=100)
@given(messages, texts, st.sampled_from([b"\n", b"\r\n"]))
def test_a_message_gives_its_words_back(message, subject, line_end):
    (raw, words), (charset, title) = message, subject
    head = Message()
    head["Subject"] = Header(" ".join(title), charset if charset not in ("utf-16", "utf-7", "cp949") else "utf-8", 40)
    read = read_message((head.as_bytes()[:-1] + raw).replace(b"\n", line_end))
    body = [line for line in read.text.split("\n") if not line.startswith("\ufdd0")]
    assert sorted(" ".join(body).split()) == sorted(words)
    assert (read.subject.split(), read.broken) == (title, False)


@settings(max_examples=50)
@given(messages, st.lists(st.tuples(st.floats(0, 1), st.integers(0, 20), st.binary(max_size=4)), max_size=5))
def test_a_damaged_message_still_has_six_sections_of_valid_text(message, damage):
    raw = message[0]
    for share, cut, junk in damage:
        at = int(share * len(raw))
        raw = raw[:at] + junk + raw[at + cut :]
    assert read_message(raw).text.encode().count("\ufdd0\n".encode()) == 5
