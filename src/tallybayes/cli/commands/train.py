"""`tallybayes train`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tallybayes.cli.models import open_model, say_classes, say_columns, say_tuning
from tallybayes.cli.options import Data
from tallybayes.cli.terminal import say
from tallybayes.pipeline.dataset import for_workers
from tallybayes.pipeline.training import TrainOptions, train
from tallybayes.pipeline.updates import check_model_output, save


def run(data: Data, output: Path, like: Path | None, **options: Any) -> None:
    how = TrainOptions(like=open_model(like) if like else None, **options)
    if how.scheduler is not None:
        data = replace(data, inputs=[(found, label) for path, label in data.inputs for found in for_workers([path])])
    check_model_output(output, [*data.paths, *([like] if like else [])])
    model = train(data.open(), how)
    say_columns(model)
    say_classes(model)
    if not like:
        say_tuning(model)
    save(model, output)
    say(f"Saved {output}.")
