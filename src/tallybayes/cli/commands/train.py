"""`tallybayes train`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tallybayes.cli.models import open_model, say_classes, say_columns, say_tuning
from tallybayes.cli.options import Data
from tallybayes.cli.terminal import say
from tallybayes.errors import InputError
from tallybayes.pipeline.dataset import for_workers
from tallybayes.pipeline.fitting.training import TrainOptions, train
from tallybayes.pipeline.stored.updates import check_model_output, save
from tallybayes.sources.options import ReadOptions


def run(data: Data, output: Path, like: Path | None, unlabelled: Sequence[str] = (), **options: Any) -> None:
    more = Data([(path, None) for path in unlabelled], ReadOptions(encoding=data.options.encoding))
    if "-" in more.paths and "-" in data.paths:
        raise InputError("Standard input can be read only once, but - is given twice.")
    how = TrainOptions(like=open_model(like) if like else None, unlabelled=more.open() if more else None, **options)
    if how.scheduler is not None:
        data = replace(data, inputs=[(found, label) for path, label in data.inputs for found in for_workers([path])])
    check_model_output(output, [*data.paths, *more.paths, *([like] if like else [])])
    model = train(data.open(), how)
    say_columns(model)
    say_classes(model)
    if not like:
        say_tuning(model)
    save(model, output)
    say(f"Saved {output}.")
