import sqlite3
from contextlib import closing


def test_the_query_gives_what_predict_gives(run, orders, order_rows):
    query = run("export", orders, "--sql", "sqlite", "--table", "orders").out
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE orders ({', '.join(order_rows[0])})")
        database.executemany("INSERT INTO orders VALUES (?, ?, ?, ?, ?)", order_rows[1:])
        predictions = [row[-2] for row in database.execute(query)]
    assert predictions == [row["prediction"] for row in run("predict", orders, "orders.csv").rows]


def test_a_text_model_is_refused(run, reviews):
    assert "only a table model" in run("export", reviews, "--sql", "sqlite", "--table", "reviews", status=2).err


def test_a_column_that_had_a_unit_is_pointed_out(run, write_csv):
    write_csv("rows.csv", [("share", "label"), *((f"{share}%", share > 30) for share in range(0, 300, 5))])
    run("train", "rows.csv", "-o", "m.tally")
    assert 'bare numbers as: "share" in "%"' in run("export", "m.tally", "--sql", "sqlite", "--table", "t").err
