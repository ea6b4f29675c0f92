"""`tallybayes.train`."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack, cast

from tallybayes.errors import InputError
from tallybayes.estimators.loading import estimator_class, load
from tallybayes.estimators.multilabel import MultiLabelNB
from tallybayes.estimators.table import TableNB
from tallybayes.estimators.text import TextNB
from tallybayes.pipeline.dataset import AnyPath, Dataset, Format, Kind, as_paths, for_workers, read
from tallybayes.pipeline.fitting import training
from tallybayes.schema.record import DateOrder, DecimalMark


class ReadKeywords(TypedDict, total=False):
    """The keywords of `read`."""

    classes: Mapping[str, AnyPath | Sequence[AnyPath]] | None
    label: str | int | None
    label_separator: str | None
    columns: Sequence[str | int] | None
    weights: str | int | None
    format: Format | None
    encoding: str | None
    separator: str | None
    quotes: bool | None
    header: bool | None
    skip_rows: int | None
    sheet: str | None
    decimal: DecimalMark | None
    dates: DateOrder | None
    missing: str | Sequence[str]
    kinds: Mapping[str, Kind] | None
    units: Mapping[str, str] | None


def train(
    data: AnyPath | Sequence[AnyPath] | Dataset = (),
    *,
    method: Literal["auto", "naive", "nbsvm", "multinomial", "bernoulli", "complement"] = "auto",
    fit_prior: bool = True,
    class_prior: Mapping[Any, float] | None = None,
    prior_alpha: float = 0.0,
    like: TableNB | AnyPath | None = None,
    min_count: int | None = None,
    max_features: int | None = None,
    scheduler: str | None = None,
    unlabelled: AnyPath | Sequence[AnyPath] | Dataset | None = None,
    **options: Unpack[ReadKeywords],
) -> TextNB | TableNB | MultiLabelNB:
    """Train a model on files, as `tallybayes train` does. What it assumes goes to the logger "tallybayes", as INFO.

    Parameters
    ----------
    data : path, list of paths, or a source from `read`
        The labelled rows, which are read one batch at a time.
    method : {"auto", "naive", "nbsvm", "multinomial", "bernoulli", "complement"}
        "naive" is for tables, and the last four are for text.
    fit_prior : bool
        If False, the classes have equal priors.
    class_prior : dict, optional
        Each class's share of the rows that are to be classified, where that differs from its share of these.
    prior_alpha : float
        Additive smoothing of the prior.
    like : TableNB or path, optional
        A table model whose columns, bins and tuning the new one takes, so that the two can merge.
    min_count, max_features : int, optional
        Shrink a text model afterwards, with `prune`.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then read the files.
    unlabelled : path, list of paths, or a source from `read`, optional
        Text without labels, on which a text model leans as far as that helps with the labelled rows.
    **options
        The keywords of `read`, such as `label`, `columns`, `weights` and `classes`.

    Returns
    -------
    TextNB, TableNB or MultiLabelNB
        A text model if every column but the label and identifiers is text, and otherwise a table model. Text
        whose rows have lists of labels makes a multi-label model.

    Examples
    --------
    >>> import pathlib, tallybayes
    >>> _ = pathlib.Path("reviews.csv").write_text("mood,review\\ngood,Quick and tasty\\nbad,Cold and slow\\n")
    >>> model = tallybayes.train("reviews.csv", label="mood")
    >>> model.predict(tallybayes.read("reviews.csv")).tolist()
    ['good', 'bad']
    """
    template = load(like) if isinstance(like, str | os.PathLike) else like
    if not (unlabelled is None or isinstance(unlabelled, Dataset)):
        unlabelled = read(*as_paths(unlabelled), encoding=options.get("encoding"))
    how = training.TrainOptions(
        method=method, fit_prior=fit_prior, class_prior=class_prior, prior_alpha=prior_alpha, like=template,
        min_count=min_count, max_features=max_features, scheduler=scheduler, unlabelled=unlabelled,
    )  # fmt: skip
    if not isinstance(data, Dataset):
        paths = [os.fspath(path) for path in as_paths(data)]
        data = read(*(paths if scheduler is None else for_workers(paths)), **options)
    elif "classes" in options:
        raise InputError("Give either a source or classes, not both.")
    else:
        data = data.reopened(**{name: value for name, value in options.items() if value is not None})
    return cast(TextNB | TableNB | MultiLabelNB, training.train(data, how, estimator_class))
