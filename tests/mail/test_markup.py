import re
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tallybayes.mail.markup import WORD_BREAKS, read_html

MARKUP = re.compile(
    r"""<(?:
        (/?[a-z][^\s/>]*) (?: =\s*(?:"[^"]*"?|'[^']*'?|[^\s>]*) | [^>] )*
        | !--(?:-?(?=>)|.*?(?:--!?(?=>)|\Z))
        | [!?/][^>]*
    )>?""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
PIECES = [*"<>/=\"' !?xé", "<p", "<B", "</td", "<!--", "-->", "&amp;", "<h1>"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_the_text_is_that_of_a_plain_reference(html):
    text = MARKUP.sub(lambda tag: " " * ((tag[1] or "").lstrip("/").lower() in WORD_BREAKS), html)
    assert read_html(html)[0] == unescape(text)


@pytest.mark.parametrize(
    ("html", "words"),
    [
        ("pr<!-- b -->ize <b>F</b>ree wi<xyz>n <a href=x>N</a>ow caf<i>&eacute;</i>", "prize Free win Now café"),
        ("<td>a</td><td>b<BR/>c<img src=x>d<p>e", "a b c d e"),
        ("a <SCRIPT>if (x<y) '</b>'</SCRIPT >b <style>p {}</style>c <style>never closed", "a b c"),
        ('<span title="a > b">c</span> 1 < 2 &lt;p&gt;', "c 1 < 2 <p>"),
        ("<a href=x>http://example.org</a>.", "http://example.org ."),
        ("&#" + "0" * 5000 + "65; &#" + "9" * 5000 + "; pr\0ize", "A \ufffd prize"),
    ],
    ids=["inline", "blocks", "unseen", "brackets", "link", "numbers"],
)
def test_words_are_as_the_reader_sees_them(html, words):
    assert read_html(html)[0].split() == words.split()


def test_addresses():
    html = (
        """<img alt="src=no" SRC='b'><A title=href href = "a?x=1&copy=2&amp;y" href=no><!-- <a href=no> --><a href=c>"""
    )
    assert read_html(html)[1].split() == ["a?x=1&copy=2&y", "c", "b"]
