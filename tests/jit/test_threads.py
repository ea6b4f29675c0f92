import pytest

from tallybayes.jit.threads import read_ahead, run_behind


def failing_after(count):
    yield from range(count)
    raise ValueError("unreadable")


@pytest.mark.parametrize("more", [0, 1, 9])
def test_reading_ahead_keeps_the_order_of_batches_and_errors(more):
    assert list(read_ahead(iter(range(5)), lambda _: more)) == [0, 1, 2, 3, 4]
    seen = []
    with pytest.raises(ValueError, match="unreadable"):
        seen.extend(read_ahead(failing_after(3), lambda _: more))
    assert seen == [0, 1, 2]


def test_work_behind_is_finished_before_an_error_is_raised_and_raises_its_own():
    done = []
    with pytest.raises(ValueError, match="unreadable"):
        run_behind(done.append, failing_after(3))
    assert done == [0, 1, 2]
    with pytest.raises(ZeroDivisionError):
        run_behind(lambda number: 1 / number, [2, 1, 0])
