"""How the spellings of the training data, and of later batches, bear on a row that could be read in two ways."""

import pytest

import tallybayes
from tallybayes import InputError, TableNB


@pytest.fixture
def commas():
    amounts = [cell for n in range(60) for cell in (f"{900 + n},50", f"{1 + n % 9}.{200 + n}")]
    return TableNB().fit({"amount": amounts, "k": ["k"] * 120}, ["low", "high"] * 60)


def test_a_lone_point_after_decimal_commas(commas, tmp_path):
    def answer(name, content):
        (tmp_path / name).write_text(content)
        return commas.predict(tallybayes.read(tmp_path / name)).tolist()

    assert commas.predict([{"amount": "5.204", "k": "k"}]).tolist() == ["high"]
    assert answer("a.csv", "amount;k\n5.204;k\n") == ["high"]
    assert commas.predict([{"amount": 5.204, "k": "k"}]).tolist() == ["low"]
    assert answer("a.jsonl", '{"amount": 5.204, "k": "k"}\n') == answer("a.csv", "amount,k\n5.2,k\n") == ["low"]
    with pytest.raises(InputError, match="decimals or thousands"):
        answer("a.csv", "amount,k\n5.204,k\n")
    with pytest.raises(InputError, match="decimals or thousands"):
        commas.predict({"amount": [5.204, "N/A"], "k": ["k", "k"]})


@pytest.mark.parametrize("from_a_file", [False, True])
def test_spellings_that_a_later_batch_shows_are_kept(tmp_path, from_a_file):
    model = TableNB().fit({"day": [None], "amount": [3]}, ["a"])
    (tmp_path / "later.csv").write_text("day;amount\n03/02/2024;2,5\n25/02/2024;1,25\n")
    later = {"day": ["03/02/2024", "25/02/2024"], "amount": ["2,5", "1,25"]}
    model.partial_fit(tallybayes.read(tmp_path / "later.csv") if from_a_file else later, ["a", "b"])
    assert (model.schema_.dates, model.schema_.decimal) == ("dmy", ",")
    assert model.forget([{"day": "03/02/2024", "amount": "2,5"}], ["a"]).class_count_.tolist() == [1, 1]
