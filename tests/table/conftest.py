from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def customers():
    """A function that makes rows of every kind but text, with gaps, and labels that depend on most columns."""

    def make(rows=1500, seed=0):
        random = np.random.default_rng(seed)
        age, visits = random.normal(40, 12, rows).round(1), random.poisson(3, rows)
        plan, member = random.choice(["basic", "plus", "pro"], rows), random.random(rows) < 0.5
        hours = random.integers(0, 24 * 900, rows)
        odds = (age - 40) / 8 + 2.5 * ((plan == "plus") ^ member) - 1.2 + (hours % 24 < 8) + (visits - 3) / 3
        frame = pd.DataFrame(
            {
                "age": np.where(random.random(rows) < 0.1, np.nan, age),
                "visits": visits,
                "plan": pd.Series(plan).mask(random.random(rows) < 0.05),
                "member": member,
                "joined": [datetime(2022, 1, 1) + timedelta(hours=int(hour)) for hour in hours],
            }
        )
        return frame, np.where(random.logistic(size=rows) < odds, "left", "stayed")

    return make


@pytest.fixture(scope="session")
def public_table(shared_data):
    """A function that gives a public set's training rows and labels, and its test rows and labels."""

    def read(name):
        frame = pd.read_parquet(shared_data / "tables" / f"{name}.parquet")
        parts = [frame[frame.split == split].reset_index(drop=True) for split in ("train", "test")]
        return [item for part in parts for item in (part.drop(columns=["label", "split"]), part.label)]

    return read
