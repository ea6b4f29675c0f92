import pytest

REVIEWS = [
    ("good", "tasty food and quick delivery"),
    ("good", "quick, friendly and tasty"),
    ("good", "很好吃，送餐很快"),
    ("bad", "cold food and slow delivery"),
    ("bad", "slow, rude and cold"),
    ("bad", "送餐太慢了，菜都凉了"),
]


@pytest.fixture
def reviews(run, write_csv):
    """A text model, trained on `reviews.csv`."""
    run("train", write_csv("reviews.csv", [("mood", "review"), *REVIEWS]), "--label", "mood", "-o", "reviews.tally")
    return "reviews.tally"


@pytest.fixture
def order_rows():
    """A small table with its header, in which dear orders are returned."""
    rows = [
        (f"{i:05}", 1000 + 12.5 * i, ["red", "blue", ""][i % 3], f"2024-01-{i % 28 + 1:02}", "yes" if i >= 30 else "no")
        for i in range(60)
    ]
    return [("id", "price", "colour", "day", "returned"), *rows]


@pytest.fixture
def orders(run, write_csv, order_rows):
    """A table model, trained on `orders.csv`."""
    run("train", write_csv("orders.csv", order_rows), "--label", "returned", "-o", "orders.tally")
    return "orders.tally"
