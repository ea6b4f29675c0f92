"""The report as headless Chromium shows it."""

import html
import re
import shutil
import subprocess
import sys
from datetime import date, timedelta

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from tallybayes import GaussianNB, InputError, TableNB, TextNB, read
from tallybayes.report import write_report

ODD = ["<b>bold</b>", "$a_{$ & $x^2$", "\x1b[31m</svg>红", "_{{ 7 * 7 }}"]

# A character that no font has is drawn as the same box as one that Unicode has not assigned.
MISSING_GLYPHS = """() => {
    const context = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
    context.font = "24px " + getComputedStyle(document.body).fontFamily;
    const drawn = character => {
        context.clearRect(0, 0, 40, 40);
        context.fillText(character, 4, 30);
        return context.getImageData(0, 0, 40, 40).data.join();
    };
    const box = drawn("\\u0378");
    return [...new Set(document.querySelector("main").textContent)].filter(c => c.trim() && drawn(c) === box);
}"""
CLIPPED_LABELS = """() => [...document.querySelectorAll("svg text")].filter(text => {
    const inner = text.getBoundingClientRect(), outer = text.closest("svg").getBoundingClientRect();
    return inner.left < outer.left - 1 || inner.right > outer.right + 1 || inner.bottom > outer.bottom + 1;
}).map(text => text.textContent)"""


def chinese():
    texts = ["很好吃，送餐很快", "味道不错，分量足", "送餐太慢了，菜都凉了", "难吃，再也不点了"]
    model = TextNB().fit(texts, ["好评", "好评", "差评", "差评"])
    return model, [*texts, "不好吃，也不快"], ["好评", "好评", "差评", "好评", "差评"], ["好评", "差评", "难吃"]


def table():
    random = np.random.default_rng(0)
    labels = random.choice(ODD, 200)
    X = {
        ODD[0]: random.normal(size=200) + (labels == ODD[0]),
        ODD[1]: random.choice(ODD, 200).tolist(),
        ODD[2]: [date(2024, 1, 1) + timedelta(int(days)) for days in random.integers(0, 300, 200)],
        "备注": [f"{label} said in note {at}" for at, label in enumerate(random.choice(ODD, 200))],
        "id": list(range(200)),
    }
    return TableNB().fit(X, labels), X, labels, [ODD[0], ODD[1], r"\x1b[31m</svg>红", ODD[3]]


def many_classes():
    labels = [f"a_rather_long_name_of_intent_{at:02}" for at in range(77)] * 3
    texts = [f"help with topic{at % 77} or topic{at * at % 77}" for at in range(len(labels))]
    return TextNB().fit(texts, labels), texts, labels[:-10] + labels[:10], labels[:77]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is absent")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.mark.parametrize("example", [chinese, table, many_classes])
def test_the_page_works_offline_and_shows_every_character(example, browser, tmp_path):
    model, X, y, names = example()
    write_report(model, path := tmp_path / "report.html", X, y, title=ODD[0])
    page, problems, requests = browser.new_page(viewport={"width": 1200, "height": 900}), [], []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri(), wait_until="load")
    assert (problems, requests) == ([], [path.as_uri()])
    assert page.evaluate(MISSING_GLYPHS) == []
    assert page.evaluate(CLIPPED_LABELS) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 1200
    assert page.inner_text("h1") == ODD[0]
    shown, drawn = page.inner_text("main"), page.locator("svg text").all_text_contents()
    for section in "Confusion matrix", "Reliability", "Coverage", "Top features", "How good it is", "Labelled", *names:
        assert section in shown
    assert all(name in drawn for name in names if name in model.classes_)
    page.evaluate("document.querySelector('h1').append('\\u0379')")
    assert page.evaluate(MISSING_GLYPHS) == ["\u0379"]


def test_rows_need_their_labels(tmp_path):
    with pytest.raises(InputError, match="both"):
        write_report(GaussianNB().fit([[0], [1]], [0, 1]), tmp_path / "report.html", [[0]])
    assert not list(tmp_path.iterdir())


def test_without_the_extra_the_error_says_what_to_install():
    code = "import sys; sys.modules['matplotlib'] = None; from tallybayes import cli; cli.main()"
    result = subprocess.run([sys.executable, "-c", code, "report", "m.tally", "-o", "r.html"], capture_output=True)
    assert result.returncode == 2
    assert b"[plot]" in result.stderr


def test_a_source_brings_its_own_labels(tmp_path):
    (tmp_path / "reviews.csv").write_text("label,review\nup,good food\ndown,slow service\n")
    source = read(tmp_path / "reviews.csv")
    write_report(TextNB().fit(source), tmp_path / "report.html", source)
    assert "Confusion matrix" in (tmp_path / "report.html").read_text(encoding="utf-8")


def text_of(model, tmp_path, *labelled):
    write_report(model, tmp_path / "report.html", *labelled)
    return html.unescape((tmp_path / "report.html").read_text(encoding="utf-8"))


def orders(seed, signal=1):
    random = np.random.default_rng(seed)
    abroad = random.random(2000) < 0.2
    is_fraud = random.random(2000) < 0.03 + 0.25 * abroad * signal
    X = {"amount": random.normal(size=2000), "place": np.where(abroad, "abroad", "home")}
    return X, np.where(is_fraud, "fraud", "ok")


def test_the_report_leads_with_the_rare_class_at_its_cutoff(tmp_path):
    (X, y), (new, truth) = orders(0), orders(1)
    model = TableNB().fit(X, y).tune_cutoff(positive="fraud", at=0.1)
    page = text_of(model, tmp_path, new, truth)
    caught = np.count_nonzero((new["place"] == "abroad") & (truth == "fraud"))
    assert f'it caught {caught} of the {np.count_nonzero(truth == "fraud")} that are "fraud"' in page
    assert f"Where place is abroad, {np.mean(y[X['place'] == 'abroad'] == 'fraud'):.1%} of" in page
    assert page.count("cutoff 0.1<") == 3
    assert page.index("<h3>place") < page.index("<h3>amount")
    assert "var_smoothing" not in page
    assert re.search(r"ok ←.*?→ fraud", page)
    assert "→ ok" not in page


def test_a_model_of_noise_is_said_to_be_no_better_than_chance(tmp_path):
    page = text_of(TableNB().fit(*orders(0, signal=0)), tmp_path, *orders(1, signal=0))
    assert "any better than chance" in page
    assert "What drives it" not in page


def test_the_report_needs_neither_rows_nor_rows_of_both_classes(tmp_path):
    model = GaussianNB().fit([[0], [1], [4], [5]], [0, 0, 1, 1])
    assert "no labelled rows" in text_of(model, tmp_path)
    assert "ROC" not in text_of(model, tmp_path, [[0], [5]], [0, 0]).split("<main>")[1].split("<svg")[0]
