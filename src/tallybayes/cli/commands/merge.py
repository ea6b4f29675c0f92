"""`tallybayes merge`."""

from pathlib import Path

from tallybayes.cli.models import say_classes
from tallybayes.cli.terminal import say
from tallybayes.pipeline.stored.updates import check_model_output, merge_files, save


def run(models: list[Path], output: Path) -> None:
    check_model_output(output, models)
    merged = merge_files(models)
    say_classes(merged)
    save(merged, output)
    say(f"Saved {output}.")
