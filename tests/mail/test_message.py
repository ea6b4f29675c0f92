import base64

import pytest

from benchmarks.hostile_mail import MESSAGES, nested
from tallybayes.mail.message import read_message
from tallybayes.text.tokenize import fields

HTML = b'<style>p {color: red}</style><p>caf&eacute;</p><p>open</p><a href="https://example.org/offer">here</a>'
MULTIPART = b"""Subject: =?gb2312?b?xOO6ww==?=
Content-Type: multipart/mixed; boundary=cut

--cut
Content-Type: text/plain; charset=gbk
Content-Transfer-Encoding: base64

%s
--cut
Content-Type: text/html

%s
--cut
Content-Type: message/rfc822

Subject: inner

forwarded words
--cut--
""" % (base64.b64encode("免费领取".encode("gbk")), HTML)


def test_mime_charsets_and_html_are_decoded():
    message = read_message(MULTIPART)
    assert (message.subject, message.broken) == ("你好", False)
    assert fields.marked("subject", "你好") in message.text
    assert {"免费领取", "café", "open", "here", "forwarded"} <= set(message.text.split())
    assert fields.marked("link", "example.org/offer") in message.text
    assert "color" not in message.text


def test_verdicts_are_no_features():
    verdicts = b"X-Spam-Status: Yes\nX-Bogosity: Spam\nX-Tallybayes: spam\nSubject: ***SPAM*** hello\n\nbody"
    assert read_message(verdicts).text == read_message(b"Subject: hello\n\nbody").text


def test_a_body_cannot_pose_as_a_header():
    forged = fields.marked("from", "boss")
    assert forged not in read_message(b"Content-Type: text/plain; charset=utf-8\n\n" + forged.encode()).text


@pytest.mark.parametrize(
    "raw",
    [
        b"Content-Transfer-Encoding: base64\n\n" + base64.b64encode(b"readable words ") + b"\n-- \nfooter!",
        b"Content-Type: multipart/mixed; boundary=never\n\nreadable words",
        b"Content-Type: multipart/mixed; boundary=never; name*0*=a; name*=b\n\nreadable words",
        b"Content-Type: text/plain; charset=no-such\n\nreadable \xff words",
        nested(3000) + b"\nreadable",
        b"Subject: a\nreadable words with no blank line",
        b"readable words with no headers",
    ],
    ids=["base64", "boundary", "parameter", "charset", "deep", "no blank line", "no headers"],
)
def test_a_broken_message_is_read_as_far_as_possible(raw):
    assert "readable" in read_message(raw).text


@pytest.mark.parametrize("kind", MESSAGES)
def test_a_hostile_message_is_read(kind):
    count, build = MESSAGES[kind]
    assert "readable" in read_message(build(min(count, 40_000) if kind != "all at once" else 10)).text


def test_going_over_a_limit_is_noted_and_hides_no_html():
    padding = b"Content-Type: multipart/alternative; boundary=b\n\n--b\n\n" + b"x " * (3 << 20)
    message = read_message(padding + b"\n--b\nContent-Type: text/html\n\nreadable\n--b--\n")
    assert message.broken
    assert "readable" in message.text


CHINESE, JAPANESE = "恭喜您获得免费领取大奖的机会，请尽快与我们联系", "本日の会議は午後三時からです"


@pytest.mark.parametrize(
    ("head", "text", "codec"),
    [
        ("To: a\n\n", "Grüße", "utf-8"),
        ("To: a\n\n", JAPANESE, "iso-2022-jp"),
        ("To: a\n\n" + "filler " * 50_000, CHINESE, "gbk"),
        ("Content-Type: text/plain; charset=us-ascii\n\n", "Grüße", "utf-8"),
        ("Content-Type: text/plain; charset=punycode\n\n", CHINESE, "gbk"),
        ("Content-Type: text/plain; charset=gb2312\n\n", "镕", "gbk"),
        ("Content-Type: text/plain; charset=ks_c_5601-1987\n\n", "똠", "cp949"),
        ("Content-Type: text/plain; charset=ISO-8859-1\n\n", "it’s", "cp1252"),
        ("Content-Type: text/plain; charset*=us-ascii''koi8-r\n\n", "да", "koi8-r"),
        ("Content-Type: text/html\n\n<meta charset='koi8-r'>", "да", "koi8-r"),
        ('Content-Type: text/html\n\n<META http-equiv=Content-Type content="text/html; charset=big5">', "費", "big5"),
    ],
    ids=range(11),
)
def test_charsets(head, text, codec):
    assert read_message((head + text).encode(codec)).text.endswith(text)


@pytest.mark.parametrize(
    ("raw", "subject"),
    [
        (b"=?utf-8?Q?Gr=C3?= =?utf-8?Q?=BC=C3=9Fe?=\n\n", "Grüße"),
        (b"Re:=?utf-8?B?R3LDvMOfZQ==?=!\n\n", "Re:Grüße!"),
        (b"=?UTF8*de?b?R3LDvMOfZQ?=\r\n =?latin1?q?_=E0?= toi\r\n\r\n", "Grüße à toi"),
        (b"=?utf-8?B?R3LDvMOfZQ==?=\nContent-Transfer-Encoding: base64\n\nYWJj!Z", "Grüße"),
        (b"=?utf-7?q?+2AA-?=\n\n", "\ufffd"),
        (f"{CHINESE}\n\nplain".encode("gbk"), CHINESE),
        ("你好\nContent-Type: text/plain; charset=gbk\n\n".encode("gbk"), "你好"),
        ("Grüße\nContent-Type: text/plain; charset=latin1\n\n".encode(), "Grüße"),
        (f"{JAPANESE}\n\n".encode("iso-2022-jp"), JAPANESE),
    ],
    ids=range(9),
)
def test_subjects(raw, subject):
    assert read_message(b"Subject: " + raw).subject == subject


@pytest.mark.parametrize(
    ("body", "host"),
    [
        (b"HTTP://Other.example/a", "Otherexample"),
        (b"http://bank.example@other.example", "otherexample"),
        (b"https://bank.example:443@x@other.example/", "otherexample"),
        (b"http://other.example/?to=a@bank.example", "otherexample"),
    ],
)
def test_a_link_counts_for_the_host_that_it_opens(body, host):
    assert fields.marked("link-whole", host) in read_message(b"\n" + body).text


@pytest.mark.parametrize(
    "header",
    [
        b"Content-Disposition: attachment; filename*0*=utf-8''%C3%A9; filename*1=\".pdf\"\nContent-Type: a/b; name=x",
        b'Content-Type: a/b; x="; name=no"; NAME="=?utf-8?q?=C3=A9?=.pdf"',
    ],
)
def test_an_attachment_counts_by_its_type_and_name(header):
    assert read_message(header + b"\n\nunseen").text.endswith(fields.marked("file", "a/b é.pdf").rstrip())


@pytest.mark.parametrize("charset", [b"", b"iso-2022-jp-2"])
def test_escapes_that_break_a_codec(charset):
    assert (
        "readable" in read_message(b"Content-Type: text/plain; charset=%b\n\nreadable\x1b.J\x1bN+\x1b$B" % charset).text
    )
