"""Records of earlier format versions, rewritten as the current version holds them."""

from typing import Any

from tallybayes.arrays import Record
from tallybayes.schema.matching import canonical
from tallybayes.schema.missing import NO_CATEGORY, NO_CODE


def migrated(record: Record, version: int) -> Record:
    """The record of a file with this format version, in the current one."""
    return _from_version_1(record) if version == 1 else record


def _from_version_1(record: Record) -> Record:
    record["schema"] = _schema_from_notes(record["notes"])
    if record["kind"] == "table":
        _mark_categories(record["tally"], record["schema"]["columns"])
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
