"""The keys that each route takes, by which requests are checked, and the OpenAPI description that is made of them."""

import math
from dataclasses import dataclass
from typing import Any

from tallybayes import __version__
from tallybayes.serve import limits

_TYPES: dict[str, list[type]] = {
    "array": [list],
    "boolean": [bool],
    "integer": [int],
    "number": [int, float],
    "string": [str],
}
_LABEL = ("string", "number", "boolean")
_LABELS = {"type": [*_LABEL, "array"], "description": "For a multi-label model, a list."}


class Field:
    """One key of a request. `wanted` says in words what its JSON `types` and bounds allow."""

    def __init__(self, wanted: str, about: str, *types: str, **schema: Any) -> None:
        self.wanted, self.schema = wanted, {"description": about, "type": types if types[1:] else types[0], **schema}
        self._types = {python for name in types for python in _TYPES[name]}

    def allows(self, value: Any) -> bool:
        least, most = self.schema.get("minimum"), self.schema.get("maximum", math.inf)
        return type(value) in self._types and (least is None or least <= value <= most)


@dataclass(frozen=True)
class Operation:
    summary: str
    fields: dict[str, Field]
    reply: dict[str, Any]
    required: frozenset[str] = frozenset(["rows"])
    most_rows: int = limits.MOST_ROWS
    most_bytes: int = limits.MOST_BODY_BYTES


def _object(properties: dict[str, Any], *required: str, **more: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required, **more}


def _list(items: Any) -> dict[str, Any]:
    return {"type": "array", "items": items}


def _change(summary: str) -> Operation:
    labels = Field("a list", "One label for each row.", "array", items=_LABELS)
    changed = {"type": "boolean", "description": "False if every row was a message that the model had already learnt."}
    return Operation(summary, {"rows": _ROWS, "labels": labels}, {"changed": changed}, frozenset(["rows", "labels"]))


_ROWS = Field("a list", "The rows, in the order of the answers.", "array", items={"$ref": "#/components/schemas/Row"})
_NUMBERS = _list({"type": "number"})
_PREDICTION = _object(
    {"prediction": _LABELS, "probability": _LABELS | {"type": ["number", "array"]}}, "prediction", "probability"
)
_EXPLANATION = _object(
    {
        "classes": _list({"type": _LABEL}),
        "prediction": _LABELS,
        "probabilities": _NUMBERS,
        "base": _NUMBERS,
        "terms": _list(_object({"feature": {}, "value": {}, "times": {"type": "number"}, "scores": _NUMBERS})),
        "left_out": {"type": "object"},
        "html": {"type": "string"},
    }
)

OPERATIONS = {
    "/predict": Operation(
        "Classify rows, as `tallybayes predict` does.",
        {
            "rows": _ROWS,
            "min_confidence": Field("from 0 to 1", 'Answer "unsure" below this.', "number", minimum=0, maximum=1),
            "top": Field("1 or more", "Add `prediction_2`, `probability_2` and so on.", "integer", minimum=1),
            "probabilities": Field("true or false", "Add `probability_CLASS` for each class.", "boolean"),
            "reasons": Field("from 0 to 100", "Add `reason_1` and so on.", "integer", minimum=0, maximum=100),
        },
        {"predictions": _list(_PREDICTION)},
    ),
    "/explain": Operation(
        "Show why each row gets its class, as `tallybayes explain --json` does.",
        {
            "rows": _ROWS,
            "against": Field("a class", "The class to compare. By default, the runner-up.", *_LABEL),
            "html": Field("true or false", "Add each explanation as a fragment of HTML.", "boolean"),
        },
        {"explanations": _list(_EXPLANATION)},
        most_rows=limits.MOST_EXPLAINED_ROWS,
        most_bytes=limits.MOST_EXPLAINED_BYTES,
    ),
    "/learn": _change("Learn all of the rows, or none. The change is on disk before the reply."),
    "/forget": _change("Forget all of the rows, or none. The change is on disk before the reply."),
}
_GETS: dict[str, tuple[str, dict[str, Any]]] = {
    "/health": ("Answer once the model is ready.", {"status": {"const": "ready"}}),
    "/model": (
        "The model's kind, classes and columns, and whether this server learns.",
        {
            "kind": {"type": "string"},
            "takes": {"enum": ["text", "mail", "columns"]},
            "classes": _list(_object({"label": {"type": _LABEL}, "rows": {"type": "number"}})),
            "columns": _list(_object({"name": {"type": "string"}, "kind": {"type": "string"}})),
            "learns": {"type": "boolean"},
        },
    ),
}
_REFUSALS = {
    "400": "The body is not JSON.",
    "401": "The token is missing or wrong.",
    "403": "The request is from another origin, or the server does not learn.",
    "413": "The request is over a limit.",
    "422": "A key, a row or a label cannot be used. Nothing was changed.",
    "503": "The server is busy, or the model cannot be used now. Nothing was changed.",
}


def description(model: dict[str, Any], needs_token: bool) -> dict[str, Any]:
    """The OpenAPI document for a model, given by its `records.summary`."""
    error = _object({"error": {"type": "string"}, "row": {"type": "integer", "description": "From 0."}}, "error")
    refusals = {code: _json({"$ref": "#/components/schemas/Error"}, about) for code, about in _REFUSALS.items()}
    paths: dict[str, Any] = {}
    for path, operation in OPERATIONS.items():
        fields = {key: field.schema for key, field in operation.fields.items()}
        fields["rows"] = fields["rows"] | {"maxItems": operation.most_rows}
        body = _object(fields, *sorted(operation.required), additionalProperties=False)
        reply = _object(operation.reply | {"warnings": _list({"type": "string"})}, *operation.reply)
        paths[path] = {
            "post": {
                "operationId": path[1:],
                "summary": operation.summary,
                "requestBody": _json(body, f"At most {operation.most_bytes:,} bytes.") | {"required": True},
                "responses": {"200": _json(reply, "Done."), **refusals},
            }
        }
    for path, (summary, reply) in _GETS.items():
        responses = {"200": _json(_object(reply, *reply), "Done.")}
        paths[path] = {"get": {"operationId": path[1:], "summary": summary, "responses": responses}}
    paths["/health"]["get"]["security"] = []
    return {
        "openapi": "3.1.0",
        "info": {"title": "tallybayes", "version": __version__},
        "paths": paths,
        "security": [{"token": []}] if needs_token else [],
        "components": {
            "schemas": {"Row": _row(model), "Error": error},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _row(model: dict[str, Any]) -> dict[str, Any]:
    cell = {"type": [*_LABEL, "null"]}
    cells = {column["name"]: cell | {"description": column["kind"]} for column in model["columns"]}
    if model["takes"] == "columns":
        return {"anyOf": [_object(cells, *cells), _list(cell)]}
    return {"anyOf": [{"type": "string", "description": model["takes"]}, _object(cells or {"text": cell})]}


def _json(schema: dict[str, Any], about: str) -> dict[str, Any]:
    return {"description": about, "content": {"application/json": {"schema": schema}}}
