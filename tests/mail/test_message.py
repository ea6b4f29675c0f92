import base64

import pytest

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
        b"".join(b"Content-Type: multipart/mixed; boundary=%dx\n\n--%dx\n" % (i, i) for i in range(3000))
        + b"\nreadable",
        b"Content-Type: text/html\n\nreadable" + b"<div>" * 200_000,
        b"readable words with no headers",
    ],
    ids=["base64", "boundary", "parameter", "charset", "deep MIME", "deep HTML", "no headers"],
)
def test_a_broken_message_is_read_as_far_as_possible(raw):
    assert "readable" in read_message(raw).text
