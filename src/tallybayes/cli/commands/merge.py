"""`tallybayes merge`."""

from pathlib import Path

from tallybayes.cli.models import check_model_output, open_model, save, say_classes
from tallybayes.core.model import Model
from tallybayes.errors import InputError
from tallybayes.sources.units import Units


def run(models: list[Path], output: Path) -> None:
    check_model_output(output, models)
    units = Units()
    merged = _open_among(units, models[0])
    for path in models[1:]:
        other = _open_among(units, path)
        try:
            merged = merged.merge(other)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    say_classes(merged)
    save(merged, output)


def _open_among(units: Units, path: Path) -> Model:
    """A model whose training files agree with the units met so far."""
    model = open_model(path)
    units.meet(str(path), model.notes.get("trained_on", {}).get("units", {}))
    return model
