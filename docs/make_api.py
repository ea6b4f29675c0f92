"""Write docs/api.md from the package's signatures and docstrings: `python docs/make_api.py`."""

import ast
import dataclasses
import inspect
import re
import textwrap
from importlib import import_module
from pathlib import Path

import tallybayes
from tallybayes.core.decisions.metrics import Evaluation
from tallybayes.core.inputs import types
from tallybayes.core.model import Model
from tallybayes.explain.derivation import Derivation
from tallybayes.explain.description import ColumnSummary, Description
from tallybayes.explain.explanation import Explanation
from tallybayes.explain.page import Page
from tallybayes.explain.ranking import TopFeatures
from tallybayes.pipeline.dataset import Dataset

PAGE = Path(__file__).with_name("api.md")
MODULES = [tallybayes, import_module("tallybayes.dask"), import_module("tallybayes.report")]
RESULTS = [Dataset, Evaluation, Page, Explanation, Derivation, TopFeatures, Description, ColumnSummary]
INTRODUCTION = """# API reference

`python docs/make_api.py` makes this page from the docstrings. `help()` shows the same text, with an example.
Every model is also a scikit-learn estimator, with `get_params` and `set_params`.
"""


def sections(thing):
    """A numpydoc docstring's sections by title. The text before the first has the title ""."""
    text = re.split(r"\n\n(?:Examples\n-+\n)?>>>", inspect.getdoc(thing) or "")[0]
    parts = re.split(r"\n\n(\w+)\n-{3,}\n", text)
    return dict(zip(["", *parts[1::2]], parts[::2], strict=True))


def entries(section):
    """The names in a section, each with its indented text."""
    found = re.findall(r"^(\S.*?)(?: : .*)?\n((?: +.*\n?)+)", section, re.MULTILINE)
    return {name.lstrip("*"): " ".join(text.split()) for name, text in found}


def signature(name, function):
    """From the function's source, where its types have their short names."""
    node = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    node.args.args = [argument for argument in node.args.args if argument.arg not in ("self", "cls")]
    spelt = ast.unparse(node.args).replace("=", " = ").replace("'", '"')
    returns = "" if node.name == "__init__" else " -> " + ast.unparse(node.returns).strip("'")
    if len(line := f"{name}({spelt}){returns}") <= 110:
        return line
    return "\n    ".join([f"{name}(", *re.split(r"(?<=,) (?=\*|\w+: )", spelt)]) + f"\n){returns}"


def members(cls):
    """A class's public methods and attributes that the package defines, as they stand in their classes."""
    found = {}
    for base in cls.__mro__:
        if base.__module__.startswith("tallybayes"):
            found = {name: member for name, member in vars(base).items() if name[0] != "_"} | found
    found = {name: getattr(member, "__func__", member) for name, member in found.items()}
    return {name: member for name, member in found.items() if _is_ours(member)}


def _is_ours(member):
    if inspect.isfunction(member):
        return member.__module__.startswith("tallybayes")
    return isinstance(member, property) or type(member).__module__.startswith("tallybayes")


def table(heading, rows):
    lines = [f"| `{name}` | {text.replace('|', chr(92) + '|')} |" for name, text in rows.items()]
    return ["\n".join([f"| {heading} | meaning |", "|---|---|", *lines])] if rows else []


def described(title, thing, function=None):
    parts = sections(thing)
    call = [f"```text\n{signature(title.split()[-1].split('.')[-1], function)}\n```"] if function else []
    returns = [f"**Returns** `{kind}`. {text}" for kind, text in entries(parts.get("Returns", "")).items()]
    return [title, *call, parts[""], *table("parameter", entries(parts.get("Parameters", ""))), *returns]


def described_members(owner, found, attributes=()):
    methods = {name: member for name, member in found.items() if inspect.isfunction(member)}
    others = {name: " ".join(sections(member)[""].split()) for name, member in found.items() if name not in methods}
    blocks = table("attribute", dict(attributes) | others)
    return blocks + [line for name, m in methods.items() for line in described(f"#### {owner}.{name}", m, m)]


def described_result(name, cls):
    """A class that users get and do not make. Its methods for the package's own use have no Returns section."""
    own = {key: member for key, member in members(cls).items() if key in vars(cls) and member.__doc__}
    own = {key: member for key, member in own.items() if isinstance(member, property) or "Returns" in sections(member)}
    attributes = entries(sections(cls).get("Attributes", ""))
    return described(f"### {name}", cls) + described_members(cls.__name__, own, attributes)


def _links(titles):
    return " and ".join(f"[`{name}`](#{title.lower().replace('.', '')})" for name, title in titles.items())


def public_names():
    """Each public name, in full, with what it names."""
    return {f"{module.__name__}.{name}": getattr(module, name) for module in MODULES for name in module.__all__}


def page():
    source = ast.parse(inspect.getsource(types))
    aliases = {
        node.target.id: f"`{ast.unparse(node.value)}`" for node in source.body if isinstance(node, ast.AnnAssign)
    }
    protocols = {node.name: ast.get_docstring(node) for node in source.body if isinstance(node, ast.ClassDef)}
    protocols["Readable"] = "The `Dataset` that `tallybayes.read` returns."
    shared, first_seen = members(Model), {}
    blocks = [INTRODUCTION.strip(), "## Types of input", *table("type", aliases | protocols)]
    blocks += ["## What every model has", *described_members("model", shared), "## Classes and functions"]
    for name, thing in public_names().items():
        if inspect.isfunction(thing):
            blocks += described(f"### {name}", thing, thing)
        elif issubclass(thing, Exception) or dataclasses.is_dataclass(thing):
            blocks += described_result(name, thing)
        else:
            own = {key: member for key, member in members(thing).items() if shared.get(key) is not member}
            titles = {key: f"{thing.__name__}.{key}" for key, member in own.items() if inspect.isfunction(member)}
            firsts = {key: first_seen.setdefault(own[key], title) for key, title in titles.items()}
            again = {key: first for key, first in firsts.items() if first != titles[key]}
            blocks += described(f"### {name}", thing, thing.__init__)
            blocks += [f"It also has {_links(again)}."] if again else []
            blocks += described_members(thing.__name__, {key: own[key] for key in own if key not in again})
    blocks.append("## What the methods return")
    blocks += [block for cls in RESULTS for block in described_result(cls.__name__, cls)]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
