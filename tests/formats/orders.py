"""The file on which the `train` command of format version 1 made the models in `version-1-more/`."""

import csv
from pathlib import Path

HEADER = ["id", "rate", "price", "day", "region", "colour", "subject", "body", "label"]


def write_orders(path="orders.csv"):
    rows = [
        [
            f"A-{row}",
            f"{20 + row % 2 * 40 + row % 17}%",
            "-999" if row % 11 == 0 else f"{row * 7 % 90},5",
            f"{row % 28 + 1:02}/{row % 12 + 1:02}/2023",
            ["EU", "NA", "US"][row % 3],
            ["red", "NA", "blue", "?", "grün"][row % 5],
            f"{['late again', 'all good'][row % 2]} for order {row}",
            f"the box was {['wet', 'fine'][row % 4 > 0]} on day {row % 30}",
            row % 2 ^ (row % 7 == 0),
        ]
        for row in range(120)
    ]
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=";").writerows([HEADER, *rows])
