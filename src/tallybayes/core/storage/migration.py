"""Records of earlier format versions, rewritten as the current version holds them."""

from itertools import product
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Record
from tallybayes.schema.matching import canonical
from tallybayes.schema.missing import NO_CATEGORY, NO_CODE

_TEXT_CHANNELS = [
    ", ".join(words)
    for words in product(("tokens", "pairs"), ("multinomial", "complement"), ("plain", "by rarity", "by purity"))
]
_TEXT_DEFAULTS = (  # For two classes, and for many.
    np.array([0, 0, 0, 0, 1.15, 0.05, 0, 0, 0, 0.2, 0.65, 0.3]),
    np.array([0.05, 0.6, 1.6, 0.85, 0.7, 0.65, 0.05, 0, 0.75, 0.25, 0.15, 0.15]),
)


def migrated(record: Record, version: int) -> Record:
    """The record of a file with this format version, in the current one."""
    return _from_version_1(record) if version == 1 else record


def _from_version_1(record: Record) -> Record:
    record["schema"] = _schema_from_notes(record["notes"])
    if record["kind"] == "table":
        _mark_categories(record["tally"], record["schema"]["columns"])
        _keep_text_defaults(record)
    record["tuning"] = record["tuning"] and _tuning_with_memory(record)
    for text in [record["tally"]] if record["kind"] == "text" else record["tally"].get("texts", {}).values():
        text["documents"] = _estimated_documents(text) if text["features"]["scaled"] else None
    record["cutoff"] = record["cutoff_estimate"] = None
    record["notes"] = {key: note for key, note in record["notes"].items() if key not in ("trained_on", "not_features")}
    return record


def _schema_from_notes(notes: Record) -> Record:
    """Version 1 kept what the commands and Dask knew of the input among the caller's notes."""
    trained, targets = notes.get("trained_on", {}), [*notes.get("not_features", ()), None, None]
    return {
        "columns": trained.get("kinds", {}),
        "label": trained.get("label", targets[0]),
        "weights": targets[1],
        "layout": trained.get("layout", ()),
        "header": trained.get("named", True),
        "mail": trained.get("mail", False),
        "decimal": trained.get("likely_decimal"),
        "dates": trained.get("likely_dates"),
        "missing": trained.get("missing", ()),
        "units": trained.get("units", {}),
    }


def _mark_categories(tally: Record, read_as: dict[Any, str]) -> None:
    """Version 1 learnt the marks for missing as categories where it was given them, and counted fewer forms as one."""
    for feature in tally["features"]:
        if feature["type"] == "categories":
            known = set(feature["values"])
            feature["missing"] = sorted((NO_CODE if read_as.get(feature["column"]) == "code" else NO_CATEGORY) - known)
            for place, value in enumerate(feature["values"]):
                if (form := canonical(value)) and form not in known:
                    feature["values"][place] = form
                    known.add(form)
            feature["verbatim"] = [value for value in feature["values"] if value != canonical(value)]


def _keep_text_defaults(record: Record) -> None:
    """Version 1 gave default weights to a table that had outgrown a small tuning, and had other defaults for text."""
    old, rows, tally = record["tuning"], record["classes"]["rows"], record["tally"]
    if old and old["rows"] < 200 and rows.sum() >= max(10 * old["rows"], 100):
        old = record["tuning"] = None
    if tally["method"] == "auto" and tally["texts"]:
        nothing = {"features": [], "feature_weights": np.zeros((0, 4)), "group_weights": np.zeros(0), "texts": {}}
        figures = dict.fromkeys(("accuracy", "log_loss", "baseline"))
        old = record["tuning"] = old or {"weights": np.zeros(0), "biases": {}, "rows": 0, "choices": nothing, **figures}
        many = 1 - 2 / max(int(np.count_nonzero(rows)), 2)
        default = {"channels": (1 - many) * _TEXT_DEFAULTS[0] + many * _TEXT_DEFAULTS[1], "weight": 0.8}
        old["choices"]["texts"] = dict.fromkeys(tally["texts"], default) | old["choices"]["texts"]


def _tuning_with_memory(record: Record) -> Record:
    """Version 1 kept only the weights. Its figures came from the rows that those were fitted to, and never changed."""
    old, rows = record["tuning"], record["classes"]["rows"]
    is_table, tuned_on = record["kind"] == "table", int(old["rows"])
    weights = _table_weights(old["choices"]) if is_table else dict(zip(_TEXT_CHANNELS, old["weights"], strict=False))
    values = record["classes"]["values"]
    labels = list(values) if values.dtype.kind in "mM" else values.tolist()
    biases = {label: old["biases"][label] for label in labels if label in old["biases"]}
    point = np.array([*weights.values(), *(biases.get(label, 0.0) for label in labels if len(labels) <= 300)], float)
    then = _rows_when_tuned(rows, tuned_on, old["baseline"])
    if not is_table and len(point) > len(weights):  # Version 2 adds a default bias, by the size of each class.
        sizes = np.log(then / max(then.mean(), 1e-9) + 0.05)
        point[len(weights) :] -= 0.6 * (sizes.mean() - sizes) * tuned_on / (tuned_on + 50)
    # How sure the weights were is not known. This holds them about as well as their rows would in most directions.
    mass = float(min(tuned_on, 2000))
    memory: Record = {"channels": list(weights), "labels": labels, "point": point, "slope": 0 * point, "mass": mass}
    memory |= {"curvature": np.eye(len(point)) * mass / 100, "rows": then}
    memory |= {"surplus": np.zeros(len(labels)), "scores": np.zeros((len(labels), 3))}
    memory |= {"past_rows": then[:, None].copy(), "past_points": point[:, None].copy()}
    figures = {name: old[name] for name in ("accuracy", "log_loss", "baseline")} | {"margin": None, "rare": None}
    return {
        "weights": old["weights"],
        "biases": biases,
        "rows": tuned_on,
        "choices": old["choices"],
        "estimate": figures if tuned_on == rows.sum() else None,
        "memory": memory,
    }


def _rows_when_tuned(rows: Any, tuned_on: int, baseline: float | None) -> Any:
    """A guess at each class's rows then. `baseline` was the largest class's share, and shows if the mix moved."""
    if tuned_on == rows.sum() or baseline is None or np.count_nonzero(rows) < 2:
        return rows * (tuned_on / max(rows.sum(), 1))
    shares = rows * (1 - baseline) / (rows.sum() - rows.max())
    shares[rows.argmax()] = baseline
    return shares * tuned_on


def _table_weights(choices: Record) -> dict[Any, float]:
    """The weights by the names of version 2's channels."""
    weights: dict[Any, float] = {("curves",): 0.0, ("lines",): 0.0}
    for key, (_, _, curve, line) in zip(choices["features"], choices["feature_weights"].tolist(), strict=True):
        weights |= {("curve", *key): curve, ("line", *key): line}
    for name, text in choices["texts"].items():
        for channel, weight in zip(_TEXT_CHANNELS, text["channels"].tolist(), strict=True):
            weights["text", name, channel] = weight * text["weight"]
    heaviest = sorted(weights, key=lambda name: -abs(weights[name]))[:200]  # The memory is square in their number.
    groups = {("group", group): weight for group, weight in enumerate(choices["group_weights"].tolist()) if weight}
    return {name: weights[name] for name in heaviest} | groups


def _estimated_documents(text: Record) -> Array:
    """How many documents have each feature, which version 1 did not count. One of length n added 1/√n to each."""
    counts, sizes = text["units"] / 2.0**28, text["sizes"][text["sizes"] > 0]
    is_one = abs(counts - np.maximum(np.rint(counts**-2), 1) ** -0.5) < 2.0**-28
    usual = np.median(counts[is_one]) if is_one.any() else 1.0
    documents = np.where(is_one, 1, np.clip(np.rint(counts / usual), 2, 1e9))
    return np.bincount(np.repeat(np.arange(len(sizes)), sizes), documents, len(sizes)).clip(1, 2e9).astype(np.int32)
