import email

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallybayes.mail.stamp import stamped

VERDICT = b"X-Tallybayes: spam; probability=0.9900"


@given(st.lists(st.sampled_from([b"From a\n", b"A: b", b"\n", b"\r\n", b" ", b"\xff\0"])).map(b"".join))
def test_only_the_header_is_added(message):
    result = stamped(message, "spam", 0.99)
    assert message in (result.replace(VERDICT + b"\n", b""), result.replace(VERDICT + b"\r\n", b""))
    assert result.count(VERDICT) == 1


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_a_forged_verdict_goes_but_the_body_is_left_alone(end):
    lines = [b"From a", b"x-tallybayes : ham;", b"\tfolded", b"Subject: hi", b"X-Tallybayes: ham", b"", VERDICT, b""]
    assert stamped(end.join(lines), "spam", 0.99) == end.join([b"From a", VERDICT, b"Subject: hi", b"", VERDICT, b""])


def test_a_class_name_cannot_add_a_header():
    assert email.message_from_bytes(stamped(b"A: b\n\n", "垃圾\nBcc: x", 1)).keys() == ["X-Tallybayes", "A"]
