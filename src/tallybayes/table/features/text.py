"""The tally of a column of free text, which the text model counts."""

from dataclasses import replace

from tallybayes.core.inputs.labels import Labels
from tallybayes.table.inputs.columns import Column, texts
from tallybayes.text.counts.kernels import in_fixed_point
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.tokenize.documents import Documents, read_documents


def documents(column: Column) -> Documents:
    return read_documents(texts(column))


def tally_of(column: Column, labels: Labels, like: TextTally) -> TextTally:
    if labels.weights is not None:
        labels = replace(labels, weights=in_fixed_point(labels.weights))
    return TextTally.of(documents(column), labels, like.features, 1)
