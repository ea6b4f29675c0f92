"""Which thread does a request's work, so that a large one never keeps the small ones waiting."""

import asyncio
import copy
import time
import traceback
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from itertools import islice
from typing import Any, TypeVar

from tallybayes.core.model import Model
from tallybayes.jit.threads import lock_for
from tallybayes.pipeline.answers import records
from tallybayes.pipeline.log import warn
from tallybayes.pipeline.stored.live import LiveModel
from tallybayes.serve import limits

T = TypeVar("T")

BUSY = "The server is busy, or a command is changing the model. Nothing was done: try again."
_SECONDS_BETWEEN_LOOKS = 0.1
_PATIENCE = 16

remarks: ContextVar[list[str]] = ContextVar("remarks")
"""The warnings of the request in hand. They may quote its text, so they go to its sender and never to the log."""


def keep_warnings_from_the_log() -> None:
    def keep(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        if (kept := remarks.get(None)) is not None and str(message) not in kept:
            kept.append(str(message))

    warnings.simplefilter("ignore")
    warnings.simplefilter("always", UserWarning)
    warnings.showwarning = keep


def log_failure(error: BaseException) -> None:
    """Say where an error that nobody expected came from. Its message is left out, as it may quote a user's text."""
    cause = f": {error.strerror}" if isinstance(error, OSError) and error.strerror else ""
    frames = "" if cause else "".join(traceback.format_tb(error.__traceback__))
    warn(f"{frames}A request failed with {type(error).__name__}{cause}.")


class Service:
    """A live model, for the event loop. Its methods raise TimeoutError where the work could not begin in time."""

    def __init__(self, live: LiveModel) -> None:
        self.live = live
        self.bytes_held = 0
        """Of the requests that are being read or answered."""
        self._gathered: list[tuple[list[Any], list[Any]]] = []
        self._requests_alone = 0
        self._small, self._large, self._writer = ThreadPoolExecutor(2), ThreadPoolExecutor(2), ThreadPoolExecutor(1)

    async def ask(self, question: Callable[[Model], T], is_small: bool) -> T:
        """The answer to a question that leaves the model as it is."""
        if is_small and (lock := lock_for(model := self.live.model)).acquire(blocking=False):
            try:
                return question(model)
            finally:
                lock.release()
        return await _on(self._small if is_small else self._large, lambda _: self.live.ask(question))

    async def explain(self, question: Callable[[Model], T], size: int) -> T:
        """`ask`, for a question that holds a model's lock throughout. About a long request, a copy is asked."""
        return await self.ask(question if size <= limits.QUICK_BYTES else lambda m: question(copy.copy(m)), False)

    async def predict_with_others(self, rows: list[Any]) -> list[Any]:
        """The plain answers for a few texts, from one call with those of all requests that arrived at the same time.

        A call costs ten times what one more text does. Empty if the rows must be asked about by themselves.
        """
        answers: list[Any] = []
        if records.takes_text(self.live.model):  # How a table's cells are read may depend on the rows beside them.
            self._gathered.append((rows, answers))
            self._requests_alone += len(self._gathered) == 1
            # Waiting a turn of the loop has its cost, so a server that finds no others only seldom looks for them.
            if self._requests_alone < _PATIENCE or not self._requests_alone % _PATIENCE or self._gathered[1:]:
                await asyncio.sleep(0)
            if self._gathered:
                self._answer_gathered()
        return answers

    def _answer_gathered(self) -> None:
        gathered, self._gathered, said = self._gathered, [], remarks.get()
        self._requests_alone *= len(gathered) == 1
        if (lock := lock_for(model := self.live.model)).acquire(blocking=False):
            try:
                found = iter(records.predictions(model, [row for rows, _ in gathered for row in rows]))
                # An error or a warning may be about any of the requests, so then each is asked about again.
                for rows, answers in () if said else gathered:
                    answers += islice(found, len(rows))
            except Exception:
                pass
            finally:
                said.clear()
                lock.release()

    async def aside(self, work: Callable[[], T]) -> T:
        """Do long work that needs no model."""
        return await _on(self._large, lambda _: work())

    async def write(self, change: Callable[[float], T]) -> T:
        """Make one change at a time. It is given the seconds that it may still wait."""
        return await _on(self._writer, change)

    async def follow_file(self) -> None:
        """Take up changes to the model's file, until cancelled."""
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            try:
                await asyncio.get_running_loop().run_in_executor(self._writer, self.live.refresh)
            except Exception as error:
                log_failure(error)

    def close(self) -> None:
        for pool in self._small, self._large, self._writer:
            pool.shutdown(cancel_futures=True)


async def _on(pool: ThreadPoolExecutor, work: Callable[[float], T]) -> T:
    deadline = time.monotonic() + limits.SECONDS_TO_WAIT
    job = pool.submit(copy_context().run, lambda: work(max(0.0, deadline - time.monotonic())))
    result = asyncio.wrap_future(job)
    await asyncio.wait([result], timeout=limits.SECONDS_TO_WAIT)
    if job.cancel():  # Work that has begun is seen through, so that the reply says truly whether it was done.
        raise TimeoutError
    return await result
