"""`tallybayes merge`."""

from pathlib import Path
from typing import Any

from tallybayes.cli.models import check_model_output, open_model, save, say_classes
from tallybayes.core.errors import InputError
from tallybayes.core.model import Model


def run(models: list[Path], output: Path) -> None:
    check_model_output(output, models)
    merged = open_model(models[0])
    for path in models[1:]:
        other = open_model(path)
        _check_units({models[0]: merged, path: other})
        try:
            merged = merged.merge(other)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    say_classes(merged)
    save(merged, output)


def _check_units(models: dict[Path, Model[Any]]) -> None:
    noted = {path: model.notes.get("trained_on", {}).get("units") for path, model in models.items()}
    if all(noted.values()):  # Text models need not load PyArrow.
        from tallybayes.sources.units import Units

        units = Units()
        for path, some in noted.items():
            units.meet(str(path), some)
