"""SpamAssassin's spamd protocol, version 1.5: one request and one reply on each connection."""

import asyncio
import re
import time
import zlib
from functools import partial
from typing import NamedTuple, cast

from tallybayes import __version__
from tallybayes.core.model import Model
from tallybayes.errors import InputError, TallyError
from tallybayes.mail.message import read_message
from tallybayes.pipeline.answers import spam
from tallybayes.serve import limits
from tallybayes.serve.access import Access
from tallybayes.serve.service import BUSY, Service, log_failure

_FIRST_LINE = re.compile(rb"(CHECK|SYMBOLS|REPORT|REPORT_IFSPAM|PROCESS|HEADERS|TELL|PING|SKIP) SPAMC/(\d\.\d)\r?\n")
_LONGEST_FIRST_LINE = 40
_BLANK_LINE = re.compile(rb"\n\r?\n")
_OK = b"SPAMD/1.1 0 EX_OK\r\n"
# The codes of sysexits.h.
_DATAERR, _UNAVAILABLE, _SOFTWARE, _TEMPFAIL, _PROTOCOL, _NOPERM, _TIMEOUT = 65, 69, 70, 75, 76, 77, 79


class _Refusal(Exception):
    """A code and a reason."""


class _Request(NamedTuple):
    command: str
    version: float
    headers: dict[str, str]
    length: int | None
    """Of the message. Without one, it ends where the client shuts its side of the connection."""


class Spamd:
    """What the connections share."""

    def __init__(self, service: Service, access: Access, spam_class: str | None) -> None:
        self.service, self.access, self.spam_class = service, access, spam_class
        self.connections: set[SpamdConnection] = set()

    async def reply(self, request: _Request, body: bytes) -> bytes:
        is_small = len(body) <= limits.QUICK_BYTES and "compress" not in request.headers
        if request.command == "TELL":
            return await self._tell(request, body)
        return await self.service.ask(lambda model: self._check(model, request, _inflated(request, body)), is_small)

    def _check(self, model: Model, request: _Request, message: bytes) -> bytes:
        text = read_message(message).text
        verdict = spam.verdict(model, text, self.spam_class)
        status = f"Spam: {verdict.is_spam} ; {verdict.score:.1f} / {spam.THRESHOLD:.1f}\r\n".encode()
        content = b""
        if request.command == "CHECK":
            return _OK + status + b"\r\n"
        if request.command in ("PROCESS", "HEADERS"):
            content = spam.with_verdict(message, verdict, __version__)
            if request.command == "HEADERS" and (blank := _BLANK_LINE.search(content)):
                content = content[: blank.end()]
            status *= request.version >= 1.3
        elif request.command == "SYMBOLS":
            content = verdict.symbol.encode() + b"\r\n" * (request.version < 1.3)
        elif request.command == "REPORT" or verdict.is_spam:
            content = spam.report(model, text, verdict).encode()
        # Before version 1.3 a reply has one header. Exim, which speaks 1.2, cannot read one with two.
        length = b"Content-length: %d\r\n" % len(content) if request.version >= 1.3 or not status else b""
        return b"".join([_OK, length, status, b"\r\n", content])

    async def _tell(self, request: _Request, body: bytes) -> bytes:
        live, told = self.service.live, request.headers.get("message-class")
        sets, removes = ("local" in request.headers.get(name, "") for name in ("set", "remove"))
        if not live.learns:
            raise _Refusal(_UNAVAILABLE, "This server does not learn. Start it with --allow-learn.")
        if sets and (removes or told not in ("spam", "ham")):
            raise _Refusal(_PROTOCOL, "Set: local needs Message-class: spam or ham, and no Remove: local.")
        text = await self.service.aside(lambda: read_message(_inflated(request, body)).text)
        did = b""
        if sets:
            label = await self.service.ask(lambda model: spam.label(model, told == "spam", self.spam_class), True)
            did = b"DidSet: local\r\n" * await self.service.write(partial(live.change, "learn", [text], [label]))
        elif removes:
            did = b"DidRemove: local\r\n" * await self.service.write(partial(live.forget_message, text))
        return _OK + did + b"\r\n\r\n"  # spamc wants two lines after the first, even where nothing was done.


class SpamdConnection(asyncio.Protocol):
    def __init__(self, spamd: Spamd) -> None:
        self._spamd, self._data, self._held = spamd, bytearray(), 0
        self._request: _Request | None = None
        self._task: asyncio.Task[None] | None = None
        self._is_answered = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport, self._began = cast(asyncio.Transport, transport), time.monotonic()
        self._spamd.connections.add(self)
        peer = transport.get_extra_info("peername")
        is_local = not isinstance(transport.get_extra_info("sockname"), tuple)
        if not (is_local or (peer and self._spamd.access.allows_peer(peer[0]))):
            self._refuse(_Refusal(_NOPERM, "This address is not among those of --allow-peer."), at_once=True)
        elif len(self._spamd.connections) > limits.MOST_CONNECTIONS:
            self._refuse(TimeoutError(), at_once=True)

    def connection_lost(self, exc: Exception | None) -> None:
        self._spamd.connections.discard(self)
        self._spamd.service.bytes_held -= self._held

    def data_received(self, data: bytes) -> None:
        if self._task or self._is_answered:
            return
        self._data += data
        self._held += len(data)
        self._spamd.service.bytes_held += len(data)
        try:
            if not (request := self._request or self._read_head()):
                return
            if max(request.length or 0, len(self._data)) > limits.MOST_MESSAGE_BYTES:
                raise _too_large()
            if request.length is not None and len(self._data) >= request.length:
                self._begin(request)
            elif self._spamd.service.bytes_held > limits.MOST_BYTES_HELD:
                raise TimeoutError
        except (_Refusal, TimeoutError) as error:
            self._refuse(error)

    def eof_received(self) -> bool:
        if self._is_answered:
            return False
        if not self._task:
            if self._request and self._request.length is None:
                self._begin(self._request)
            else:
                self._refuse(_Refusal(_PROTOCOL, "The request is cut short."), at_once=True)
        return True

    def check_time(self, now: float) -> None:
        """Close the connection if its request has taken too long."""
        if now - self._began > limits.SECONDS_IN_ALL:
            self._transport.abort()
        elif not self._task and now - self._began > limits.SECONDS_TO_SEND:
            self._refuse(_Refusal(_TIMEOUT, "The request took too long to arrive."), at_once=True)

    def _read_head(self) -> _Request | None:
        data = self._data
        if not (first := _FIRST_LINE.match(data)):
            if b"\n" in data or len(data) > _LONGEST_FIRST_LINE:
                raise _Refusal(_PROTOCOL, "Bad header line: expected a command such as CHECK SPAMC/1.5.")
            return None
        command, version = first[1].decode(), float(first[2])
        blank = _BLANK_LINE.search(data, 0, limits.MOST_HEADER_BYTES)
        if command in ("PING", "SKIP") and (blank or version < 1.5):
            self._finish(b"SPAMD/1.5 0 PONG\r\n" * (command == "PING"))
            return None
        if not blank:
            if len(data) >= limits.MOST_HEADER_BYTES:
                raise _Refusal(_PROTOCOL, f"The headers are over the limit of {limits.MOST_HEADER_BYTES:,} bytes.")
            return None
        lines = data[first.end() : blank.start()].decode("latin-1").lower().split("\n")
        headers = {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
        if (length := headers.get("content-length")) is not None and not re.fullmatch("[0-9]{1,18}", length):
            raise _Refusal(_PROTOCOL, "Bad header line: Content-length is not a number.")
        self._data = data[blank.end() :]
        self._request = _Request(command, version, headers, None if length is None else int(length))
        return self._request

    def _begin(self, request: _Request) -> None:
        body, self._data = bytes(self._data[: request.length]), bytearray()
        self._task = asyncio.get_running_loop().create_task(self._answer(request, body))

    async def _answer(self, request: _Request, body: bytes) -> None:
        try:
            self._finish(await self._spamd.reply(request, body))
        except Exception as error:
            self._refuse(error, at_once=True)

    def _refuse(self, error: Exception, at_once: bool = False) -> None:
        if isinstance(error, _Refusal):
            code, why = error.args
        elif isinstance(error, TimeoutError):
            code, why = _TEMPFAIL, BUSY
        elif isinstance(error, TallyError):
            code, why = _DATAERR if isinstance(error, InputError) else _UNAVAILABLE, str(error)
        else:
            log_failure(error)
            code, why = _SOFTWARE, "The server failed."
        # spamc reads a line of at most a few hundred bytes.
        line = f"SPAMD/1.0 {code} {' '.join(why.split())}".encode("ascii", "replace")[:200] + b"\r\n"
        self._finish(line, at_once)

    def _finish(self, reply: bytes, at_once: bool = True) -> None:
        """Closing while the client still sends would reset the connection, and it would never see the reply."""
        if self._transport.is_closing():
            return
        if not self._is_answered:
            self._is_answered, self._data = True, bytearray()
            self._transport.write(reply)
        self._transport.close() if at_once else self._transport.write_eof()


def _inflated(request: _Request, body: bytes) -> bytes:
    if "compress" not in request.headers:
        return body
    try:
        message = (inflater := zlib.decompressobj()).decompress(body, limits.MOST_MESSAGE_BYTES + 1)
    except zlib.error:
        raise _Refusal(_PROTOCOL, "The message is not compressed with zlib.") from None
    if len(message) > limits.MOST_MESSAGE_BYTES:
        raise _too_large()
    if not inflater.eof:
        raise _Refusal(_PROTOCOL, "The compressed message is cut short.")
    return message


def _too_large() -> _Refusal:
    return _Refusal(_DATAERR, f"The message is over the limit of {limits.MOST_MESSAGE_BYTES:,} bytes.")
