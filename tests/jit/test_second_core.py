import subprocess
import sys
import time

import pytest

from tallybayes.jit import on_compile, second_core, threads

MAIL_KERNEL, LATER_KERNEL = "tallybayes.mail.markup:_scan", "tallybayes.text.methods.svm:_descend"


@pytest.fixture
def started(tmp_path, monkeypatch):
    """The processes that are started, on a machine with two cores and an empty cache."""
    processes, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: processes.append(start(*a, **k)) or processes[-1])
    monkeypatch.setattr(threads, "thread_count", lambda *_, **__: 2)
    monkeypatch.setenv("TALLYBAYES_CACHE", str(tmp_path / "cache"))
    return processes


def about_to_compile(kernel):
    on_compile[-1](kernel)


def test_it_compiles_the_other_kernels_of_the_group_and_ends_with_the_command(started, tmp_path):
    with second_core.SecondCore():
        about_to_compile("tallybayes.text.tokenize.documents:_hash")
        while started[0].poll() is None and not list(tmp_path.glob("cache/_distinct-*")):
            time.sleep(0.05)
    assert list(tmp_path.glob("cache/_distinct-*"))
    assert not list(tmp_path.glob("cache/_hash-*"))
    assert [process.returncode is not None for process in started] == [True]


def test_it_ends_when_the_command_is_killed(started):
    with second_core.SecondCore():
        about_to_compile("tallybayes.text.tokenize.encoder:_encode")
        started[0].stdin.close()
        assert started[0].wait(timeout=60) == 0


def test_its_death_does_not_disturb_the_command(started):
    with second_core.SecondCore():
        about_to_compile(MAIL_KERNEL)
        started[0].kill()
        started[0].wait()
        about_to_compile("tallybayes.text.tokenize.encoder:_encode")
    assert len(started) == 1


@pytest.mark.parametrize("lacking", ["core", "folder", "python", "work"])
def test_it_does_not_start_where_it_cannot_help(started, tmp_path, monkeypatch, lacking):
    if lacking == "core":
        monkeypatch.setattr(threads, "thread_count", lambda *_, **__: 1)
    elif lacking == "folder":
        (tmp_path / "cache").touch()
    elif lacking == "python":
        monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    with second_core.SecondCore():
        about_to_compile(LATER_KERNEL if lacking == "work" else MAIL_KERNEL)
    assert not started


@pytest.mark.parametrize(
    ("then", "least", "most"), [("print(flush=True)", 0.3, 30), ("exit()", 0.3, 30), ("", 0.5, 0.6)]
)
def test_a_kernel_in_hand_is_waited_for_but_not_for_ever(monkeypatch, then, least, most):
    script = (
        f"import time\nprint({MAIL_KERNEL!r}, flush=True)\ninput()\ninput()\ntime.sleep(0.3)\n{then}\ntime.sleep(99)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    monkeypatch.setattr(second_core, "_start", lambda: subprocess.Popen([sys.executable, "-c", script], **pipes))
    monkeypatch.setattr(second_core, "_MOST_SECONDS_WAITED", most)
    with (core := second_core.SecondCore()):
        about_to_compile("tallybayes.text.tokenize.encoder:_encode")
        while not core._in_hand:
            time.sleep(0.01)
        start = time.monotonic()
        about_to_compile(MAIL_KERNEL)
        assert least <= time.monotonic() - start < 25
