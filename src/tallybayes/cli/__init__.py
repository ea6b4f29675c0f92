"""The command line. `grammar` lists the verbs; each has a module whose `run` is imported only when it is called."""

import gc
import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from importlib import import_module
from typing import Any, NoReturn

from tallybayes.cli import grammar
from tallybayes.cli.terminal import say
from tallybayes.errors import TallyError
from tallybayes.jit.second_core import SecondCore

BAD_INPUT = 2


def main() -> NoReturn:
    """Run as a process of its own."""
    gc.disable()  # Until the command is imported: searching for garbage takes a tenth of that time.
    # OpenBLAS gets only small matrices, and its threads would spin while they wait: on a busy machine, for seconds.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.setswitchinterval(2e-4)  # The threads that read need the GIL often, each time for a moment.
    arguments = sys.argv[1:]
    if arguments[:1] != ["serve"]:  # Or Arrow gives back each batch's memory, and the system clears it for the next.
        os.environ.setdefault("MIMALLOC_PURGE_DELAY", "5000")
    _fill_closed_streams()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # Unwinding removes a half-written draft.
    sys.unraisablehook = _repeat_lost_signal
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # A mail server limits the memory of `filter`, and runs many at once.
    with nullcontext() if arguments[:1] == ["filter"] else SecondCore(everything=arguments[:1] == ["compile"]):
        status = run(arguments)
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    # Tearing Numba down takes a tenth of a second, and a thread that waits on a pipe would keep the process alive.
    os._exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    try:
        verb, values = grammar.parse(arguments)
    except SystemExit as stop:
        if stop.code and list(arguments[:1]) == ["filter"]:
            import_module("tallybayes.cli.commands.filter").pass_through()
        return int(stop.code or 0)
    try:
        with warnings.catch_warnings(), _saying_notes():
            _say_warnings_once()
            if verb == "train" and not values["like"] and values["scheduler"] is None:
                values["data"].start_reading()
            command = import_module(f"tallybayes.cli.commands.{verb}")
            if not gc.isenabled() and verb != "filter":  # That one imports as it runs, and is soon over.
                gc.freeze()
                gc.enable()
            command.run(**values)
        sys.stdout.flush()
    except BrokenPipeError:
        return 0 if verb != "filter" else BAD_INPUT
    except TallyError as error:
        say(str(error))
        return BAD_INPUT
    except OSError as error:
        say(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
        return BAD_INPUT
    except MemoryError:
        say("The machine ran out of memory. Nothing was written.")
        return 1
    except KeyboardInterrupt:
        say("Interrupted.")
        return 128 + signal.SIGINT
    return 0


def _fill_closed_streams() -> None:
    """Python prints to standard output when standard error is closed, and the next file opened would take its number.

    A closed standard output is filled with a file that refuses writes, so that lost results are still an error.
    """
    for name, mode, access in [("stdin", "r", os.O_RDONLY), ("stdout", "w", os.O_RDONLY), ("stderr", "w", os.O_WRONLY)]:
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode, errors="backslashreplace"))


def _repeat_lost_signal(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an interruption that arrives inside a finaliser, of which loading a kernel runs many."""
    if lost.exc_type in (KeyboardInterrupt, SystemExit):
        from threading import Timer

        Timer(0.05, os.kill, [os.getpid(), signal.SIGTERM if lost.exc_type is SystemExit else signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(lost)


@contextmanager
def _saying_notes() -> Iterator[None]:
    import logging

    logger, handler = logging.getLogger("tallybayes"), logging.Handler()
    handler.emit = lambda record: say(record.getMessage())  # type: ignore[method-assign]
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def _say_warnings_once() -> None:
    said = set[str]()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            say(str(message))

    warnings.simplefilter("always", UserWarning)
    warnings.showwarning = show
