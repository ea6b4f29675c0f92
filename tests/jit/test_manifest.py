import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name, walk_packages

import tallybayes
from tallybayes.jit import manifest
from tests.jit.ordinary_use import kernel_names, spelt


def test_compile_builds_every_kernel_that_ordinary_use_reaches(run, tmp_path):
    assert "ready" in run("compile").err
    reached = tmp_path / "reached.jsonl"
    subprocess.run([sys.executable, "-m", "tests.jit.ordinary_use", reached], cwd=Path(__file__).parents[2], check=True)
    needed = {tuple(map(json.dumps, json.loads(line)[1:])) for line in reached.read_text().splitlines()}
    listed = {tuple(map(json.dumps, entry[1:])) for entry in manifest.entries()}
    assert needed == listed, "Run: python -m tests.jit.ordinary_use"
    for _, name, arguments in manifest.entries():
        assert arguments is None or arguments in [list(map(spelt, types)) for types in resolve_name(name).signatures]


def test_ordinary_use_reaches_every_kernel():
    for module in walk_packages(tallybayes.__path__, "tallybayes."):
        if "kernel\n" in Path(module.module_finder.find_spec(module.name).origin).read_text(encoding="utf-8"):
            import_module(module.name)
    assert set(kernel_names().values()) == {name for _, name, arguments in manifest.entries() if arguments}


def test_compile_needs_a_folder_to_write_to(run, monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("TALLYBAYES_CACHE", "file/cache")
    assert "TALLYBAYES_CACHE" in run("compile", status=2).err
