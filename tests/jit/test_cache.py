import os
import subprocess
import sys

import pytest

from tallybayes.jit import cache

KERNEL = """
from tallybayes.jit import decorators, on_compile
from tallybayes_helper import factor

@decorators.kernel
def scaled(x):
    return factor() * x

on_compile.append(lambda _: print("compiling", end=" "))
print(scaled(2), end="")
"""


@pytest.fixture
def start(tmp_path):
    """Starts a process that calls a kernel, whose helper in another file returns `factor`."""
    (tmp_path / "tallybayes_kernel.py").write_text(KERNEL)

    def start(folder, factor=None):
        if factor:
            helper = f"from tallybayes.jit.decorators import inline\n@inline\ndef factor():\n    return {factor}\n"
            (tmp_path / "tallybayes_helper.py").write_text(helper)
        command = [sys.executable, "-B", "-c", "import tallybayes_kernel"]
        environment = os.environ | {"TALLYBAYES_CACHE": str(folder)}
        return subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True)

    return start


def said(process):
    return process.communicate(timeout=300)[0]


def test_kernels_are_kept_until_a_helper_changes_or_the_entry_is_damaged(start, tmp_path):
    folder = tmp_path / "cache"
    racing = [start(folder, 3), start(folder), start(folder)]
    assert [said(process)[-1] for process in racing] == ["6"] * 3
    assert said(start(folder)) == "6"
    assert said(start(folder, 4)) == "compiling 8"
    for entry in folder.iterdir():
        entry.write_bytes(b"")
    assert said(start(folder)) == "compiling 8"


def test_kernels_run_where_no_folder_is_writable(start, tmp_path):
    assert said(start(tmp_path / "tallybayes_kernel.py" / "cache", 3)) == "compiling 6"


def test_a_table_is_built_once_for_each_thing_it_depends_on(tmp_path, monkeypatch):
    monkeypatch.setenv("TALLYBAYES_CACHE", str(tmp_path))
    built = iter(range(1, 9))

    def build():
        return next(built)

    assert [cache.cached(build, version) for version in ("a", "a", "b", "a")] == [1, 1, 2, 1]
