from threadpoolctl import threadpool_info, threadpool_limits

from tallybayes.jit.blas import _libraries, one_blas_thread


def test_the_limit_returns_when_the_last_caller_leaves(monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    paths = {library["filepath"] for library in _libraries().info()}

    def threads():
        return {library["num_threads"] for library in threadpool_info() if library["filepath"] in paths}

    with threadpool_limits(2, "blas"):
        before, first, second = threads(), one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert threads() <= {1}
        second.__exit__(None, None, None)
        assert threads() == before
