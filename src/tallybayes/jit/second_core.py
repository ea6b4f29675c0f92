"""A second process that compiles what a command is about to need. Numba compiles one kernel at a time in a process.

The command goes through the manifest's kernels as it reaches them, and the other process goes backwards from the last.
They share the cache. The command waits, briefly, only for a kernel that the other is in the middle of, so if that
process fails it has merely not helped.
"""

import gc
import os
import sys
import time
from contextlib import suppress
from threading import Thread
from typing import TYPE_CHECKING

from tallybayes.jit import on_compile

if TYPE_CHECKING:
    from subprocess import Popen

_IDLE_SECONDS, _MOST_SECONDS_WAITED = 5, 10


class SecondCore:
    """While this is entered, a compile starts the other process. Leaving ends it.

    With a warm cache it does nothing, and so it imports what it needs late. Unless `everything` is
    wanted, it helps only with the kernels of a first `train` and `predict`.
    """

    def __init__(self, everything: bool = False) -> None:
        self._groups = {"both", "text", "table", "mail"} | ({"later"} if everything else set())
        self._told = set[str]()
        self._process: Popen[bytes] | None = None
        self._in_hand = ""  # What the other process is building.

    def __enter__(self) -> None:
        on_compile.append(self._tell)

    def __exit__(self, *_: object) -> None:
        on_compile.remove(self._tell)
        if self._process:
            self._process.kill()
            self._process.wait()

    def _tell(self, kernel: str) -> None:
        """Name a kernel that this process is about to compile."""
        from tallybayes.jit.manifest import entries

        # A kernel that a function made is listed under another name, so it is in no group, but it can be waited for.
        group = next((entry.group for entry in entries() if entry.name == kernel), "-" if self._process else None)
        if group in {*self._groups, "-"} and kernel not in self._told:
            is_first, self._told = not self._told, self._told | {kernel}
            with suppress(OSError, ValueError):  # The other process may have ended, and its pipe been closed.
                if is_first and (process := _start()):
                    self._process = process
                    Thread(target=self._watch, args=[process], daemon=True).start()
                if self._process and self._process.stdin:  # Every name at once would not fill the pipe.
                    self._process.stdin.write(f"{group} {kernel}\n".encode())
            deadline = time.monotonic() + _MOST_SECONDS_WAITED
            while self._in_hand == kernel and time.monotonic() < deadline:
                time.sleep(0.01)

    def _watch(self, process: "Popen[bytes]") -> None:
        with process:
            for line in process.stdout or ():
                self._in_hand = line.decode(errors="replace").strip()
            self._in_hand = ""


def _start() -> "Popen[bytes] | None":
    from subprocess import DEVNULL, PIPE, Popen

    from tallybayes.jit.cache import is_writable
    from tallybayes.jit.threads import thread_count

    if not (sys.executable and is_writable() and thread_count(None, nanoseconds=1e6) > 1):
        return None
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-P", "-m", __name__]
    return Popen(command, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment)


def _help() -> None:
    """Build the group of each kernel that standard input names, but for those kernels, until the input ends."""
    from queue import Empty, SimpleQueue

    wanted, taken = SimpleQueue[str](), set[str]()

    def listen() -> None:
        for group, kernel in map(str.split, sys.stdin):
            taken.add(kernel)
            for each in ("both", "mail", "text") if group == "mail" else (group,):  # A message that is read is text.
                wanted.put(each)
        os._exit(0)  # The command has gone, even if it was killed.

    Thread(target=listen, daemon=True).start()
    from tallybayes.jit.cache import skip_extensions
    from tallybayes.jit.manifest import entries
    from tallybayes.jit.threads import thread_count

    if thread_count(None, nanoseconds=1e10) < 2:  # Reading a container's quota takes time, so it is done here.
        return
    skip_extensions()
    with suppress(Empty):  # A server lives on, and this memory should not.
        while group := wanted.get(timeout=_IDLE_SECONDS):
            for entry in reversed(entries()):
                if entry.group == group and (name := entry.announced) not in taken:
                    print(name, flush=True)
                    entry.build()
                    print(flush=True)


if __name__ == "__main__":
    gc.disable()
    try:
        _help()
    finally:
        os._exit(0)
