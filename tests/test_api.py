"""The public API is documented in full, and a type checker can tell its right uses from its wrong ones."""

import dataclasses
import inspect
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).resolve().parents[1]
api = SimpleNamespace(**runpy.run_path(str(ROOT / "docs" / "make_api.py")))


def public_members():
    for name, thing in api.public_names().items():
        yield name, thing
        if inspect.isclass(thing) and not dataclasses.is_dataclass(thing):
            yield from ((f"{name}.{key}", member) for key, member in api.members(thing).items())


def test_the_reference_page_is_current():
    assert api.PAGE.read_text(encoding="utf-8") == api.page(), "Run: python docs/make_api.py"


def test_every_public_name_and_method_is_on_the_page():
    page = api.page()
    names = {name.rpartition(".")[2] for name, _ in public_members()}
    assert {"TextNB", "fit", "classes_", "theta_", "from_sklearn", "fit_parts", "write_report"} <= names
    assert [name for name in names if not re.search(rf"^(#+ \S+\.{name}$|\| `{name}` \|)", page, re.MULTILINE)] == []


def test_every_docstring_gives_its_parameters_and_what_it_returns():
    faults = []
    for name, thing in public_members():
        parts = api.sections(thing)
        if not parts[""]:
            faults.append(f"{name} has no docstring")
        function = thing.__init__ if inspect.isclass(thing) else thing
        if dataclasses.is_dataclass(thing):
            documented = ", ".join(api.entries(parts["Attributes"])).split(", ")
            faults += [
                f"{name} does not document {f.name}" for f in dataclasses.fields(thing) if f.name not in documented
            ]
        elif inspect.isfunction(function):
            signature = inspect.signature(function)
            parameters = signature.parameters.keys() - {"self", "cls"}
            documented = {key for keys in api.entries(parts.get("Parameters", "")) for key in keys.split(", ")}
            if lacking := parameters - documented:
                faults.append(f"{name} does not document {sorted(lacking)}")
            if signature.return_annotation is not None and not api.entries(parts.get("Returns", "")):
                faults.append(f"{name} does not say what it returns")
    assert faults == []


# mypy must refuse the lines that are marked, for the reason given, and no others.
PROGRAM = """
import numpy as np
import tallybayes as tb

texts: list[str] = ["good", "slow"]
text = tb.TextNB(method="multinomial", stop_words="english", class_prior={"up": 0.4, "down": 0.6})
text.fit(texts, ["up", "down"], sample_weight=[1, 2.5]).partial_fit(iter(texts), (0, 1)).prune(2).save("a.tally")
text.fit_batches(lambda: [(texts, [0, 1])]).tune(texts, np.arange(2)).explain("good").to_html()
text.set_params(alpha=0.5).predict(["good", None], min_confidence=0.9).tolist()
table = tb.TableNB("naive", columns={"age": "number"}).fit({"age": [1, 2]}, [True, False])
table.predict_proba([{"age": 3}]), table.predict({"age": 3}), table.explain({"age": 3}), table.to_sql("t", "duckdb")
table.fit(tb.read("a.csv", separator=";", label="y")).score(tb.read("b.csv"))
matrix = tb.MultinomialNB(alpha=[1, 2]).fit([[3, 1], [1, 3]], [0, 1]).forget(np.ones((1, 2)), [0])
tb.MultinomialNB.from_sklearn(matrix.to_sklearn()).feature_log_prob_.shape
tb.GaussianNB(var_smoothing="auto").fit(np.ones((2, 2)), ["a", "b"]).theta_.tolist()
tb.evaluate(tb.train("a.csv", label="y"), tb.read("b.csv")).to_dict(), table.explain(tb.read("row.csv"))
model = tb.load("a.tally", alpha=0.5)
model.merge(model).predict(texts), model.classes_.tolist(), model.describe().to_dict()
if isinstance(model, tb.TableNB):
    model.to_sql("t", "sqlite")

tb.TextNB(method="multinominal")  # arg-type
tb.TableNB(method="nbsvm")  # arg-type
tb.load("a.tally").predcit(texts)  # attr-defined
tb.TextNB().predcit(texts)  # attr-defined
text.predict("one string")  # arg-type
text.fit(texts, "up")  # arg-type
table.to_sql("t", "oracle")  # arg-type
tb.PoissonNB().to_sklearn()  # attr-defined
tb.read("a.csv", seperator=";")  # call-arg
tb.train("a.csv", lable="y")  # call-arg
"""


def test_mypy_refuses_mistakes_and_accepts_the_documented_uses(monkeypatch, tmp_path):
    mypy = pytest.importorskip("mypy.api")
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("MYPYPATH", "src")
    (tmp_path / "program.py").write_text(PROGRAM)
    report = "".join(mypy.run(["--follow-imports=silent", str(tmp_path / "program.py")])[:2])
    found = [
        (int(line), code) for line, code in re.findall(r"program.py:(\d+): error: .*\[(.*)\]$", report, re.MULTILINE)
    ]
    marked = [(at, line.split("# ")[1]) for at, line in enumerate(PROGRAM.split("\n"), 1) if "  # " in line]
    assert found == marked, report
