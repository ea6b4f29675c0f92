"""Choosing, from the start of a source, its label, its features and the kind of model that suits them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from tallybayes.core.model import Model
from tallybayes.errors import InputError, listed, quoted
from tallybayes.pipeline.columns import guess_label, usable_columns
from tallybayes.pipeline.log import note, note_lookalikes
from tallybayes.pipeline.rows import ModelRows
from tallybayes.printable import counted
from tallybayes.schema.kinds import READ_AS, are_bare_identifiers
from tallybayes.sources.source import Source

TEXT_METHODS = ("nbsvm", "multinomial", "bernoulli", "complement")

_ROWS_JUDGED = 20_000
_FEW_CATEGORIES = 100


@dataclass
class TrainingColumns:
    """The columns of a source that a new model could learn from."""

    source: Source
    label: str | None
    kinds: dict[str, str]
    """What each possible feature seems to be."""
    given: dict[str, str]
    """The kinds that the caller or the file declares."""
    apart: Collection[str] = ()

    @classmethod
    def of(cls, source: Source, labelled: bool = True, apart: Collection[str] = ()) -> "TrainingColumns":
        """The columns `apart` have another use, and are features only if the caller chooses them."""
        label = guess_label(source) if labelled else source.label
        chosen = list(source.named(dict.fromkeys(source.options.columns or (), "")))
        if label in chosen:
            raise InputError(f"The column {quoted(label)} is the label, so it cannot be among --columns.")
        if source.weights and source.weights in (label, *chosen):
            raise InputError(f"The column {quoted(source.weights)} holds the weights, so it can have no other use.")
        kinds = source.guess_kinds(chosen or [c for c in usable_columns(source, label) if c not in apart], label)
        if not kinds:
            raise InputError(f"{source.name} has only the column {quoted(label)}. If it has more, see --separator.")
        given = source.first.kinds | source.named(source.options.kinds)
        return cls(source, label if labelled else None, kinds, given, apart)

    def texts(self, method: str) -> list[str]:
        """The columns for a text model of this method, or none if the data is a table."""
        if method == "naive":
            return []
        sample = self.source.sample_values(self.kinds)
        strings = [c for c in self.kinds if sample[c].type == "string" and self.given.get(c, "text") == "text"]
        if len(strings) == len(self.kinds) == 1:
            return strings
        kinds = {}
        if strings:
            from tallybayes.table.inputs.kinds import infer_kinds

            kinds = infer_kinds(sample[:_ROWS_JUDGED]) | self.given
        texts = [column for column in strings if kinds[column] == "text"]
        apart = {*texts, *(column for column, kind in kinds.items() if kind in ("ignore", "empty"))}
        others = [column for column in self.kinds if column not in apart]
        if not texts and len(others) == 1 and others[0] in strings:
            # Beside strings that never repeat, such as URLs, a few categories are no text. A table weighs them both.
            unique = {c: sample[c].drop_null()[:_ROWS_JUDGED].to_pylist() for c in strings if kinds[c] == "ignore"}
            has_names = not all(are_bare_identifiers(column, values) for column, values in unique.items())
            is_few = len(sample[others[0]].unique()) <= len(sample) / 10
            return [] if has_names and is_few and method == "auto" else others
        if others and method in TEXT_METHODS:
            if len(strings) == len(self.kinds) and not texts:
                return strings
            raise InputError(
                f"--method {method} is for text, but these columns are not text: {listed(others)}. Choose columns "
                "with --columns, or use --method auto or naive."
            )
        return [] if others else texts

    def table_settings(self) -> dict[str, Any]:
        """What was declared of the columns, as the settings of a table model."""
        declared = {"columns": self.given, "units": self.source.named(self.source.options.units)}
        return {
            name: {c: by_column[c] for c in self.kinds if c in by_column} or None
            for name, by_column in declared.items()
        }

    def rows(self, model: Model, texts: list[str] | None = None) -> ModelRows:
        """The rows to fit a model on. A text model takes the columns `texts`. Says what was assumed."""
        if model._reads_text:
            kinds = dict.fromkeys(texts or self._only_texts(), "text")
        elif model.kind in ("table", "categorical"):
            # The model itself knows the marks for a missing category.
            wanted = self.kinds | {
                c: kind for c, kind in (model.settings.get("columns") or {}).items() if c in self.kinds
            }
            kinds = {c: READ_AS.get(kind, "boolean" if kind == "boolean" else "text") for c, kind in wanted.items()}
            declared = {**(model.settings.get("units") or {}), **self.source.options.units}
            self.source.options = replace(self.source.options, units=declared)
        else:
            kinds = dict.fromkeys(self.kinds, "number")
        rows = ModelRows(
            self.source, model, {column: column for column in kinds}, kinds, self.label, weights=self.source.weights
        )
        rows.announce()
        self._note_doubts(rows)
        return rows

    def _only_texts(self) -> list[str]:
        if texts := self.texts("auto") or (list(self.kinds) if self.source.options.columns else []):
            return texts
        raise InputError(
            f"{self.source.name} is a table, with the columns {listed(self.kinds, 40)}. Use TableNB, or choose the "
            "text with read(..., columns=[...])."
        )

    def _note_doubts(self, rows: ModelRows) -> None:
        source, used = self.source, {self.label, rows.weights, *self.apart, *rows.columns, *self.given}
        left_out = [column for column in source.columns if column not in used]
        if left_out and not (source.options.columns or source.first.text):
            note(f"Left out, as identifiers or all but empty: {listed(left_out)}.")
        sample = source.sample_values(rows.all_kinds)[:_ROWS_JUDGED]
        for column in (column for column in rows.columns if sample[column].type == "string"):
            if self.kinds[column] == "text" or len(values := sample[column].drop_null().unique()) > _FEW_CATEGORIES:
                continue
            if not rows.model._reads_text:
                note_lookalikes(values.to_pylist(), f"{quoted(column)} values")
            elif (
                rows.model.settings.get("method") == "auto"
                and len(rows.columns) == 1
                and len(values) <= len(sample) / 10
            ):
                note(
                    f"{quoted(column)} repeats only {counted(len(values), 'text')}. The accuracy shown is for texts "
                    f"that are new. If these are categories, add --kind {quoted(f'{column}=category')}."
                )
