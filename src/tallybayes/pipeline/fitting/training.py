"""Fitting a model on a source."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, cast

from tallybayes.arrays import Array
from tallybayes.core.model import Model
from tallybayes.errors import InputError, listed, quoted
from tallybayes.explain.description import spelt_unlabelled
from tallybayes.pipeline.fitting.planning import TEXT_METHODS, TrainingColumns
from tallybayes.pipeline.label_lists import has_several_labels
from tallybayes.pipeline.log import note
from tallybayes.pipeline.rows import ModelRows, rows_for
from tallybayes.printable import counted
from tallybayes.registry import plain_class
from tallybayes.sources.source import SeveralLabelsError, Source
from tallybayes.text.methods.unlabelled import weight_in

_MOST_KEPT_BYTES = 1 << 28
"""A table whose values fit in this is held for its second pass, and a larger one is read again."""
METHODS = ("auto", "naive", *TEXT_METHODS)


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """The options of `tallybayes.train`, which describes them, that are not about reading."""

    method: str = "auto"
    fit_prior: bool = True
    class_prior: Mapping[Any, float] | None = None
    prior_alpha: float = 0.0
    like: Model | None = None
    min_count: int | None = None
    max_features: int | None = None
    scheduler: str | None = None
    unlabelled: Any = None
    """A source of text without labels, or documents in memory."""

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"There is no method {quoted(self.method)}. Choose from: {listed(METHODS)}.")
        if self.unlabelled is not None and (self.like or self.method != "auto"):
            raise InputError("--unlabelled is for text with --method auto, which checks that those rows help.")
        if self.like and self.scheduler is not None:
            raise InputError("--like is for parts that are trained apart. With --scheduler, train on all the files.")
        if self.like and (self.settings != TrainOptions().settings or self.prunes):
            raise InputError(
                "--like takes every setting from its model: --method, priors and pruning do not go with it."
            )
        if self.like and self.like.kind != "table":
            raise InputError(f"--like is for table models. This is a {self.like.kind} model, which merges without it.")
        if self.prunes and self.method == "nbsvm":
            raise InputError("--min-count and --max-features drop counts, which --method nbsvm does not predict from.")

    @property
    def settings(self) -> dict[str, Any]:
        """Those that every kind of model has."""
        prior = None if self.class_prior is None else dict(self.class_prior)
        return {
            "method": self.method,
            "fit_prior": self.fit_prior,
            "class_prior": prior,
            "prior_alpha": self.prior_alpha,
        }

    @property
    def prunes(self) -> bool:
        return bool(self.min_count or self.max_features)


def train(source: Source, options: TrainOptions, class_for: Callable[[str], Any] = plain_class) -> Model:
    """A text model if every column but the label and identifiers is text, and otherwise a table model."""
    if options.like:
        return _train_like(options.like, source)
    columns = TrainingColumns.of(source.unread())
    try:
        return _train(columns, options, class_for, has_several_labels(columns.source, columns.label or ""))
    except SeveralLabelsError:
        if not all(origin.is_whole for origin in source.origins):
            raise
        note("A later row has several labels, so training starts again.")
        return _train(TrainingColumns.of(source.reopened()), options, class_for, True)


def _train(columns: TrainingColumns, options: TrainOptions, class_for: Callable[[str], Any], has_lists: bool) -> Model:
    rows = new_rows(columns, options, class_for, has_lists)
    model = rows.model
    if options.unlabelled is None:
        _fit_here_or_there(rows, options.scheduler)
    elif model.kind != "text":
        raise InputError(f"--unlabelled is for text with one label a row, but these rows make a {model.kind} model.")
    else:
        cast(Any, model)._fit_with_unlabelled(lambda: _fit_here_or_there(rows, options.scheduler), options.unlabelled)
        counts = model._fitted().counts.tally.unlabelled
        weight = weight_in(model._fitted().tuning)
        note(
            spelt_unlabelled(counts.rows, weight)
            if counts
            else "The unlabelled rows have no words in common, and add nothing."
        )
    if options.prunes:
        _prune(model, options)
    for caution in model._cautions():
        note(caution)
    return model


def _fit_here_or_there(rows: ModelRows, scheduler: str | None) -> None:
    if scheduler is None:
        fit(rows)
    else:
        from tallybayes.pipeline.fitting.cluster import fit_on_cluster

        fit_on_cluster(rows, scheduler)
        _record_input(rows)


def new_rows(
    columns: TrainingColumns,
    options: TrainOptions,
    class_for: Callable[[str], Any] = plain_class,
    has_lists: bool = False,
) -> ModelRows:
    """A new model of the kind that suits these columns, with its rows."""
    texts = columns.texts(options.method)
    if options.prunes and not texts:
        raise InputError("--min-count and --max-features shrink a text model, but these columns make a table model.")
    if has_lists:
        _check_can_tag(columns, texts, options)
        return columns.rows(class_for("multilabel")(), texts)
    settings = options.settings | ({} if texts else columns.table_settings())
    return columns.rows(class_for("text" if texts else "table")(**settings), texts)


def _check_can_tag(columns: TrainingColumns, texts: list[str], options: TrainOptions) -> None:
    problem = f"The rows of {columns.source.name} have several labels"
    if options.method != "auto":
        raise InputError(f"{problem}, and --method {options.method} gives each row one class. Leave --method out.")
    if options.settings != TrainOptions().settings:
        raise InputError(f"{problem}, and a prior is for rows of one class each. Leave the priors out.")
    if not texts:
        raise InputError(
            f"{problem}, which only a model of text can give, but its columns are {listed(columns.kinds, 40)}. "
            "Choose the text with --columns, or train a yes-or-no model for each label."
        )


def fit(rows: ModelRows, y: Any = None, sample_weight: Any = None, classes: Array | None = None) -> None:
    """Fit the model of these rows on them, one batch at a time."""
    model, passes = rows.model, count(1)
    kept = deque[tuple[Any, Any]]()

    def batches() -> Iterator[tuple[Any, Any]]:
        last = next(passes) == model._passes
        if kept:
            while kept:
                yield kept.popleft()
            return
        room = 0 if last else _MOST_KEPT_BYTES
        for example in rows.examples("Training" if last else "Surveying", y, sample_weight, last):
            X, labels = model._read_batch(*example)
            if room > 0 and (room := room - (held := X.compact()).nbytes - 12 * len(X)) > 0:
                kept.append((held, labels))
            else:
                kept.clear()
            yield X, labels

    model._check_settings()
    model._fit(batches, classes)
    _record_input(rows)


def _record_input(rows: ModelRows) -> None:
    """Add to a model's schema what only its source knows."""
    source, state = rows.source, rows.model._fitted()
    (decimal, dates), schema = source.shown, state.schema
    state.schema = replace(
        schema,
        columns=schema.columns or rows.kinds,
        label=rows.label,
        label_separator=source.options.label_separator,
        weights=rows.weights,
        layout=tuple(source.columns),
        header=source.first.named,
        mail=source.first.mail,
        decimal=decimal or schema.decimal,
        dates=dates or schema.dates,
        missing=tuple(source.options.missing),
        units={**schema.units, **{c: unit for c, unit in source.units.by_column.items() if c in rows.columns}},
    )


def _train_like(template: Any, source: Source) -> Model:
    model: Model = template.blank()
    for X, y, weights in rows_for(template, source, labelled=True, weighted=True).examples("Training"):
        # The blank model has forgotten how its categories and classes are spelt.
        rows, labels = template._read_batch(X, y, None, template._fitted(), loosely=False)
        model.partial_fit(rows, labels.values[labels.codes], sample_weight=weights)
    return model


def _prune(model: Any, options: TrainOptions) -> None:
    before = model.vocabulary_size_
    kept = model.prune(options.min_count, options.max_features).vocabulary_size_
    if not kept:
        raise InputError(f"Pruning would leave none of {counted(before, 'feature')}. Lower --min-count.")
    note(f"Pruning removed {before - kept:,} of {counted(before, 'feature')}, and kept {kept:,}.")
