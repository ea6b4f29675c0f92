"""The HTTP routes. `openapi` describes them."""

import base64
import codecs
import hashlib
import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from tallybayes.core.model import Model
from tallybayes.errors import InputError, TallyError, did_you_mean, listed, quoted
from tallybayes.pipeline.answers import records
from tallybayes.pipeline.answers.decisions import Wanted
from tallybayes.serve import limits, openapi
from tallybayes.serve.access import Access
from tallybayes.serve.service import BUSY, Service, log_failure, remarks

_STEP = 100
_PLAIN = Wanted()
_PUBLIC = ("/", "/health")  # They tell nothing of the model.
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False, default=str).encode


def application(service: Service, access: Access) -> ASGIApp:
    """Starlette's router with no middleware, which would cost a small request as much as the model does."""
    routes = _Routes(service, access)
    posted = {"/predict": routes.predict, "/explain": routes.explain}
    posted |= {f"/{verb}": partial(routes.change, verb) for verb in ("learn", "forget")}
    got = {"/health": routes.health, "/model": routes.model, "/openapi.json": routes.description, "/": routes.page}
    router = Router(
        [
            *(Route(path, _Endpoint(routes.posted(handle, path)), methods=["POST"]) for path, handle in posted.items()),
            *(Route(path, _Endpoint(handle), methods=["GET"]) for path, handle in got.items()),
        ]
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers, scope["app"] = dict(scope["headers"]), router  # With an app, the router raises its refusals.
        try:
            if objection := access.objection(headers):
                raise HTTPException(403, objection)
            if not (access.has_token(headers) or scope["path"] in _PUBLIC):
                problem = 'Send the server\'s token, as the header "Authorization: Bearer TOKEN".'
                raise HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})
            await router(scope, receive, send)
        except Exception as error:
            await _refusal(error)(scope, receive, send)

    return guarded


@dataclass(frozen=True, slots=True)
class _Endpoint:
    """A handler as an ASGI application."""

    handle: Callable[[Receive], Awaitable[Response]]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (await self.handle(receive))(scope, receive, send)


class _Routes:
    def __init__(self, service: Service, access: Access) -> None:
        self.service, self.access = service, access

    async def health(self, _: Receive) -> Response:
        return _reply({"status": "ready"})

    async def model(self, _: Receive) -> Response:
        return _reply(await self.service.ask(records.summary, True) | {"learns": self.service.live.learns})

    async def description(self, _: Receive) -> Response:
        summary = await self.service.ask(records.summary, True)
        return _reply(openapi.description(summary, self.access.token is not None))

    async def page(self, _: Receive) -> Response:
        page = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
        [script] = re.findall(r"<script>(.*)</script>", page, re.DOTALL)
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        policy = (
            f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; connect-src 'self'; "
            "img-src data:; form-action 'none'; frame-ancestors 'none'"
        )
        return HTMLResponse(page, headers={"Content-Security-Policy": policy})

    async def predict(self, asked: dict[str, Any], size: int) -> Response:
        rows = asked.pop("rows")
        wanted, is_small = _PLAIN, size <= limits.QUICK_BYTES and len(rows) <= limits.QUICK_ROWS
        if asked:
            wanted, classes = Wanted(**asked), len(self.service.live.model.classes_)
            values = len(rows) * (2 * min(wanted.top or 1, classes) + wanted.probabilities * classes + wanted.reasons)
            if values > limits.MOST_VALUES:
                raise HTTPException(
                    413, f"The reply would have {values:,} values. The limit is {limits.MOST_VALUES:,}."
                )
            if wanted.reasons and size > limits.MOST_EXPLAINED_BYTES:
                raise HTTPException(413, f"With reasons, the limit of a body is {limits.MOST_EXPLAINED_BYTES:,} bytes.")
            is_small &= values <= limits.QUICK_VALUES
        elif is_small and (found := await self.service.predict_with_others(rows)):
            return _reply({"predictions": found})

        def question(model: Model) -> Response:
            return _answer("predictions", records.predictions(model, rows, wanted))

        return await (self.service.explain(question, size) if wanted.reasons else self.service.ask(question, is_small))

    async def explain(self, asked: dict[str, Any], size: int) -> Response:
        return await self.service.explain(lambda m: _answer("explanations", records.explanations(m, **asked)), size)

    async def change(self, verb: str, asked: dict[str, Any], size: int) -> Response:
        if not self.service.live.learns:
            raise HTTPException(403, "This server does not learn. Start it with --allow-learn.")
        changed = await self.service.write(partial(self.service.live.change, verb, asked["rows"], asked["labels"]))
        return _answer("changed", changed)

    def posted(
        self, handle: Callable[[dict[str, Any], int], Awaitable[Response]], path: str
    ) -> Callable[[Receive], Awaitable[Response]]:
        """An endpoint that gives `handle` the checked JSON of a request, and its size."""
        service, operation = self.service, openapi.OPERATIONS[path]

        async def endpoint(receive: Receive) -> Response:
            chunks, size, more = [], 0, True
            remarks.set([])
            try:
                while more:
                    if (message := await receive())["type"] != "http.request":
                        raise ClientDisconnect
                    chunks.append(chunk := message.get("body", b""))
                    size, more = size + len(chunk), message.get("more_body", False)
                    service.bytes_held += len(chunk)
                    if size > operation.most_bytes:
                        raise HTTPException(413, f"The body is over the limit of {operation.most_bytes:,} bytes.")
                    if more and service.bytes_held > limits.MOST_BYTES_HELD:
                        raise TimeoutError
                if size <= limits.QUICK_BYTES:
                    return await handle(_parsed(chunks, operation), size)
                return await handle(await service.aside(lambda: _parsed(chunks, operation)), size)
            finally:
                service.bytes_held -= size

        return endpoint


def _parsed(chunks: list[bytes], operation: openapi.Operation) -> dict[str, Any]:
    try:
        asked = json.loads(b"".join(chunks).removeprefix(codecs.BOM_UTF8).decode())
    except ValueError as error:
        raise HTTPException(400, f"The body is not JSON in UTF-8: {error}.") from None
    except RecursionError:
        raise HTTPException(400, "The JSON is nested too deeply.") from None
    if type(asked) is not dict or not asked.keys() >= operation.required:
        wanted = ", ".join(f'"{key}": [...]' for key in sorted(operation.required, reverse=True))
        raise InputError(f"The body must be an object such as {{{wanted}}}.")
    for key, value in asked.items():
        if (field := operation.fields.get(key)) is None:
            known = operation.fields
            raise InputError(f"There is no key {quoted(key)}.{did_you_mean(key, known)} The keys are: {listed(known)}.")
        if not field.allows(value):
            raise InputError(f"{quoted(key)} must be {field.wanted}.")
    if len(asked["rows"]) > operation.most_rows:
        raise HTTPException(413, f"There are {len(asked['rows']):,} rows. The limit is {operation.most_rows:,}.")
    return asked


def _answer(key: str, value: Any) -> Response:
    if isinstance(value, list):  # The encoder keeps every other thread waiting, so it is given a little at a time.
        text = f"[{','.join(_encode(value[top : top + _STEP])[1:-1] for top in range(0, len(value), _STEP))}]"
    else:
        text = _encode(value)
    said = f',"warnings":{_encode(remarks.get())}' if remarks.get() else ""
    return Response(f'{{"{key}":{text}{said}}}', media_type="application/json")


def _reply(content: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(_encode(content), status, headers, "application/json")


def _refusal(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _reply({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, records.RowError):
        return _reply({"error": str(error), "row": error.row}, 422)
    if isinstance(error, InputError | ClientDisconnect):
        return _reply({"error": str(error)}, 422)
    if isinstance(error, TimeoutError):
        return _reply({"error": BUSY}, 503, {"Retry-After": "1"})
    if isinstance(error, TallyError):
        return _reply({"error": str(error)}, 503)
    log_failure(error)
    cause = error.strerror if isinstance(error, OSError) else None
    return _reply({"error": f"The server failed: {cause or type(error).__name__}."}, 500)
