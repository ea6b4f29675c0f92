"""`tallybayes train`: picks the text or the table model from the columns."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from tallybayes.cli.columns import guess_label, open_source, usable_columns
from tallybayes.cli.models import check_model_output, open_model, save, say_classes, say_lookalikes, say_tuning
from tallybayes.cli.options import Data
from tallybayes.cli.rows import Rows, rows_for
from tallybayes.cli.terminal import say
from tallybayes.core.model import Model
from tallybayes.errors import InputError, listed, quoted
from tallybayes.printable import counted
from tallybayes.registry import plain_class
from tallybayes.sources.layout import find_column

_TEXT_METHODS = ("nbsvm", "multinomial", "bernoulli", "complement")
_ROWS_JUDGED = 20_000
_FEW_CATEGORIES = 100


def run(
    data: Data,
    output: Path,
    method: str,
    like: Path | None,
    min_count: int | None,
    max_features: int | None,
    scheduler: str | None,
) -> None:
    if scheduler is not None:
        if like:
            raise InputError("--like is for parts that are trained apart. With --scheduler, train on all the files.")
        from tallybayes.cli.cluster import shared_files

        data = shared_files(data)
    check_model_output(output, [*data.paths, *([like] if like else [])])
    if like and (method != "auto" or min_count or max_features):
        raise InputError("--like takes every setting from its model, so --method and pruning do not go with it.")
    pruning = {name: value for name, value in [("min_count", min_count), ("max_features", max_features)] if value}
    if pruning and method == "nbsvm":
        raise InputError("--min-count and --max-features drop counts, which --method nbsvm does not predict from.")
    model = _train_like(like, data) if like else _train(data, method, bool(pruning), scheduler)
    _say_columns(model)
    say_classes(model)
    pruned = bool(pruning) and _prune(model, pruning)
    if not like:
        say_tuning(model, pruned)
    save(model, output)


def _train(data: Data, method: str, will_prune: bool, scheduler: str | None) -> Model:
    model, rows = prepare(data, method)
    if will_prune and model.kind != "text":
        raise InputError("--min-count and --max-features shrink a text model, but these columns make a table model.")
    passes = count(1)

    def examples() -> Iterator[tuple[Any, Any]]:
        last = next(passes) == model._passes
        return rows.examples("Training" if last else "Surveying", last)

    if scheduler is None:
        model.fit_batches(examples)
    else:
        from tallybayes.cli.cluster import fit_on_cluster

        fit_on_cluster(model, rows, data, scheduler)
    return model


def _prune(model: Any, pruning: dict[str, int]) -> bool:
    """Prune a text model and say what went. Whether anything did."""
    before = model.vocabulary_size_
    kept = model.prune(**pruning).vocabulary_size_
    if not kept:
        raise InputError(f"Pruning would leave none of {counted(before, 'feature')}. Lower --min-count.")
    say(f"Pruning removed {before - kept:,} of {counted(before, 'feature')}, and kept {kept:,}.")
    return bool(kept < before)


def _train_like(path: Path, data: Data) -> Model:
    template = open_model(path)
    if not hasattr(template, "blank"):
        raise InputError(f"--like is for table models. {path} is a {template.kind} model, which merges without it.")
    model: Model = template.blank()
    for X, y in rows_for(template, data, labelled=True).examples("Training"):
        model.partial_fit(X, y)
    return model


def prepare(data: Data, method: str) -> tuple[Model, Rows]:
    """A new model that suits the data, with notes of how to read more like it, and the rows to train it on."""
    if method not in (methods := ("auto", "naive", *_TEXT_METHODS)):
        raise InputError(f"There is no method {quoted(method)}. Choose from: {listed(methods)}.")
    source = open_source(data)
    label = guess_label(source)
    columns = [find_column(name, source.columns, source.name) for name in data.columns or ()]
    if label in columns:
        raise InputError(f"The column {quoted(label)} is the label, so it cannot be among --columns.")
    kinds = source.guess_kinds(columns or usable_columns(source, label), label)
    columns = list(kinds)
    if not columns:
        raise InputError(f"{source.name} has only the column {quoted(label)}. If it has more, see --separator.")
    given = {find_column(name, source.columns, source.name): kind for name, kind in data.options.kinds.items()}
    rows = Rows(source, "table", {column: column for column in columns}, kinds, label)
    if texts := _text_columns(rows, given, method):
        rows = Rows(source, "text", {column: column for column in texts}, dict.fromkeys(texts, "text"), label)
    rows.announce()
    left_out = [column for column in source.columns if column not in (label, *rows.columns, *given)]
    if left_out and not (data.columns or source.first.text):
        say(f"Left out, as identifiers or all but empty: {listed(left_out)}.")
    if not texts:
        _say_lookalike_categories(rows)
    elif method == "auto":
        _say_repeated_texts(rows)
    settings = {} if texts else {"columns": {column: given[column] for column in columns if column in given} or None}
    model = plain_class(rows.model_kind)(method=method, **settings)  # type: ignore[call-arg]
    model.notes["trained_on"] = {
        "label": label,
        "kinds": rows.kinds,
        "units": source.units.by_column,  # It grows as later files are read.
        "layout": source.columns,
        "named": source.first.named,
        "mail": source.first.mail,
        **source.shown,
        "missing": list(data.options.missing),
    }
    return model, rows


def _text_columns(rows: Rows, given: dict[str, str], method: str) -> list[str]:
    """The columns for a text model, or none if the data is a table."""
    if method == "naive":
        return []
    sample = rows.source.sample_values(rows.kinds)
    strings = [
        column for column in rows.kinds if sample[column].type == "string" and given.get(column, "text") == "text"
    ]
    if len(strings) == len(rows.kinds) == 1:
        return strings
    kinds = {}
    if strings:
        from tallybayes.table.inputs.kinds import infer_kinds

        kinds = infer_kinds(sample[:_ROWS_JUDGED]) | given
    texts = [column for column in strings if kinds[column] == "text"]
    others = [column for column in rows.kinds if column not in texts and kinds.get(column) not in ("ignore", "empty")]
    if not texts and len(others) == 1 and others[0] in strings:
        return others
    if others and method in _TEXT_METHODS:
        if len(strings) == len(rows.kinds) and not texts:
            return strings
        raise InputError(
            f"--method {method} is for text, but these columns are not text: {listed(others)}. Choose columns with "
            "--columns, or use --method auto or naive."
        )
    return [] if others else texts


def _say_repeated_texts(rows: Rows) -> None:
    (column, *others), sample = rows.columns, rows.source.sample[:_ROWS_JUDGED]
    if others or rows.source.first.text or sample[column].type != "string":
        return
    if (different := len(sample[column].unique())) <= min(_FEW_CATEGORIES, len(sample) / 10):
        say(
            f"{quoted(column)} repeats only {counted(different, 'text')}. Leave-one-out accuracy is for texts that are "
            f"new. If these are categories, add --kind {quoted(f'{column}=category')}."
        )


def _say_lookalike_categories(rows: Rows) -> None:
    sample = rows.source.sample_values(rows.kinds)[:_ROWS_JUDGED]
    for column, kind in rows.kinds.items():
        if kind in ("category", "code") and len(values := sample[column].drop_null().unique()) <= _FEW_CATEGORIES:
            say_lookalikes(values.to_pylist(), f"{quoted(column)} values")


def _say_columns(model: Model) -> None:
    by_kind: dict[str, list[str]] = {}
    for column, kind in getattr(model, "columns_", {}).items():
        by_kind.setdefault(kind, []).append(column)
    for kind, columns in by_kind.items():
        say(f"  {kind + ':':<10}{listed(columns, 60)}")
