"""`tallybayes describe`."""

from pathlib import Path

from tallybayes.cli.models import open_model
from tallybayes.cli.pages import print_page
from tallybayes.cli.terminal import print_json


def run(model: Path, top: int, whole: bool, format: str, as_json: bool) -> None:
    classifier = open_model(model)
    description, telling = classifier.describe(), classifier.top_features(top)
    if as_json:
        by_class = [[feature._asdict() for feature in features] for features in telling.values()]
        print_json(description.to_dict() | {"top_features": by_class})
    else:
        print_page(description, format, whole)
        print()
        print_page(telling, format, whole)
