"""`tallybayes filter`. Whatever goes wrong, the message is still written out."""

import os
import pickle
import shutil
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from tallybayes.errors import TallyError
from tallybayes.mail.budget import MOST_MESSAGE_BYTES
from tallybayes.mail.stamp import stamped, unstamped

T = TypeVar("T")


def run(model: Path, min_confidence: float | None) -> None:
    message = sys.stdin.buffer.read(MOST_MESSAGE_BYTES)
    try:
        verdict, probability = _in_a_child(lambda: _classify(model, message, min_confidence))
        result = stamped(message, verdict, probability)
    except BaseException:
        _deliver(unstamped(message))
        raise
    _deliver(result)


def pass_through() -> None:
    """Deliver the message although the command's own arguments are wrong."""
    if not sys.stdin.isatty():
        _deliver(unstamped(sys.stdin.buffer.read(MOST_MESSAGE_BYTES)))


def _classify(path: Path, message: bytes, min_confidence: float | None) -> tuple[str, float]:
    # OpenBLAS reserves address space for each core as it loads, and exits if a mail server's limit refuses it.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Imported here, so that even a broken installation loses no mail.
    from tallybayes.cli.models import open_model
    from tallybayes.mail.message import read_message
    from tallybayes.pipeline.answers.decisions import decide_message

    verdict, probability = decide_message(open_model(path), read_message(message).text, min_confidence)
    return str(verdict), float(probability)


def _in_a_child(work: Callable[[], T]) -> T:
    """Return or raise as `work` does. A library that crashes or exits, or the kernel's killer, stops only the child."""
    if sys.platform == "win32":
        return work()
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.dup2(2, 1)  # Nothing that a library prints may land in the message.
            with os.fdopen(writing, "wb") as pipe:
                pickle.dump(_outcome(work), pipe)
        finally:
            os._exit(0)
    os.close(writing)
    try:
        with os.fdopen(reading, "rb") as pipe:
            reply = pipe.read()
    except BaseException:
        os.kill(child, signal.SIGKILL)
        raise
    finally:
        with suppress(ChildProcessError):  # Where the caller ignores SIGCHLD, the system has collected it.
            os.waitpid(child, 0)
    if not reply:
        raise TallyError("Classifying stopped without a verdict, perhaps for lack of memory. The message is unmarked.")
    outcome: T | BaseException = pickle.loads(reply)
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome


def _outcome(work: Callable[[], T]) -> T | BaseException:
    try:
        return work()
    except BaseException as error:
        import traceback

        error.add_note(traceback.format_exc())  # A pickle holds no traceback.
        return error


def _deliver(start: bytes) -> None:
    """Write the start of the message, and then whatever was too long to be read."""
    sys.stdout.buffer.write(start)
    if not sys.stdin.isatty():  # A terminal would wait for a second Ctrl-D.
        shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)
    sys.stdout.buffer.flush()
