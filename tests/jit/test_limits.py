import joblib
import pytest

from tallybayes.jit import memory, threads


def test_threads_keep_to_the_containers_quota(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 3)
    monkeypatch.setattr(threads, "_shared", threads._ProcessState())
    assert [threads.thread_count(n_jobs, 1e8) for n_jobs in (None, -1, -2, -9, 5)] == [3, 3, 2, 1, 5]


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": 7}),
        ("0::/system.slice/mail", {"system.slice/memory.max": 7, "system.slice/mail/memory.max": "max"}),
        ("5:cpu,cpuacct:/docker/a\n4:memory:/docker/a", {"memory/memory.limit_in_bytes": 7}),
    ],
    ids=["container", "service", "v1"],
)
def test_the_memory_limit_of_a_control_group(tmp_path, groups, files):
    for name, content in {"../../../proc/self/cgroup": groups, **files}.items():
        path = (tmp_path / "sys/fs/cgroup" / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{content}\n")
    assert list(memory._cgroup_limits(tmp_path)) == [7]
