"""Whatever is in a document, a label or a column's name stays text."""

import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len
from selectolax.lexbor import LexborHTMLParser

from tallybayes import CategoricalNB, TableNB, TextNB

ODD = ["<b>x</b>", "$a_1^2$ & 5% #1", "\x1b[31mred\u202e", r"\foo{ } ~", "[a](b) *c* `d` | e", "1. x\n# y", "%s {0}"]
OUR_TAGS = {"html", "head", "body", "style", "div", "p", "h3", "h4", "table", "thead", "tbody", "tr", "th", "td", "i"}
OUR_TAGS |= {"span", "details", "summary", "code"}


@pytest.fixture(scope="module")
def pages():
    table = dict.fromkeys(ODD, ODD)
    rows = [
        (TextNB("bernoulli", tokenizer=lambda text: [text]).fit(ODD, ODD), ODD[0]),
        (TextNB("complement").fit(ODD, ODD), " ".join(ODD)),
        (TextNB().fit(ODD, ODD), " ".join(ODD)),
        (TableNB("naive", columns=dict.fromkeys(ODD, "category")).fit(table, ODD), dict(zip(ODD, ODD, strict=True))),
        (CategoricalNB().fit([[value] * 2 for value in ODD], ODD), [ODD[3], ODD[0] + "new"]),
    ]
    return [
        page
        for model, x in rows
        for page in (model.explain(x), model.show_work(x, None, None), model.describe(), model.top_features())
    ]


def tags(html):
    return {node.tag for node in LexborHTMLParser(html).css("*")}


def test_no_format_holds_a_control_character(pages):
    for page in pages:
        for written in page.to_text(None), page.to_markdown(None), page.to_latex(None), page.to_html(None):
            assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", written)


def test_html_has_only_our_own_tags(pages):
    for page in pages:
        assert tags(page._repr_html_()) <= OUR_TAGS
    assert "<b>x</b>" in LexborHTMLParser(pages[4].to_html()).css_first(".passage").text()


def test_markdown_has_only_our_own_markup(pages):
    reader = MarkdownIt().enable("table")
    for page in pages:
        prose = re.sub(r"(?ms)^\$\$$.*?^\$\$$", "", page.to_markdown(None))
        assert tags(reader.render(prose)) <= OUR_TAGS
        assert not re.search(r"(?<!\\)\$", prose)
        assert not tags(reader.render(page.to_markdown(None))) & {"a", "b", "img", "h1"}
    cells = LexborHTMLParser(reader.render(pages[-1].to_markdown())).css("td")
    assert {ODD[0], ODD[1], ODD[3], ODD[4]} <= {cell.text() for cell in cells}


def test_latex_spells_out_its_special_characters(pages):
    written = pages[-2].to_latex()
    assert r"\$a\_1\textasciicircum{}2\$ \& 5\% \#1" in written
    assert r"\textbackslash{}foo\{ \} \textasciitilde{}" in written


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is absent")
def test_latex_compiles(pages, tmp_path):
    body = "\n".join(page.to_latex() for page in pages)
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    )
    result = subprocess.run(["pdflatex", "-halt-on-error", "-draftmode", "a.tex"], cwd=tmp_path, capture_output=True)
    assert result.returncode == 0, result.stdout[-800:]


def test_columns_line_up_beside_chinese():
    lines = str(TextNB().fit(["电影难看 bad", "好看"], ["差", "好"]).explain("难看 bad")).splitlines()
    assert len({cell_len(line.split("│")[0]) for line in lines if "│" in line}) == 1
