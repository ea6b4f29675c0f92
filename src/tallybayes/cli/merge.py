"""`tallybayes merge`."""

from pathlib import Path

from tallybayes.cli.models import check_model_output, open_model, save, say_classes
from tallybayes.core.errors import InputError


def run(models: list[Path], output: Path) -> None:
    check_model_output(output, models)
    merged = open_model(models[0])
    for path in models[1:]:
        other = open_model(path)
        try:
            merged = merged.merge(other)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    say_classes(merged)
    save(merged, output)
