import os
import signal
import subprocess
import sys

import pytest

from tallybayes.atomic import lock_path, replacing

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and owners")

KILLED = """
import os, sys
from tallybayes.atomic import replacing
with replacing(sys.argv[1]) as file:
    file.write(b"half")
    os.kill(os.getpid(), 9)
"""


def save(path, content):
    with replacing(path) as file:
        file.write(content)


def access(path):
    status = path.stat()
    return status.st_uid, status.st_gid, status.st_mode & 0o777


def test_the_next_save_removes_the_draft_of_a_killed_one(tmp_path):
    path, other = tmp_path / "model", tmp_path / ".model.notes.part"
    save(path, b"old")
    other.touch()
    assert subprocess.run([sys.executable, "-c", KILLED, path], check=False).returncode == -signal.SIGKILL
    assert (len(list(tmp_path.iterdir())), path.read_bytes()) == (3, b"old")
    save(path, b"new")
    assert (set(tmp_path.iterdir()), path.read_bytes()) == ({path, other}, b"new")


def test_the_draft_of_a_running_save_stays(tmp_path):
    with replacing(tmp_path / "model") as file:
        file.write(b"slow")
        save(tmp_path / "model", b"quick")
    assert (tmp_path / "model").read_bytes() == b"slow"


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can give a file away")
def test_root_leaves_a_file_and_its_lock_to_their_owner(tmp_path):
    path = tmp_path / "model"
    save(path, b"old")
    os.chown(path, 1234, 5678)
    path.chmod(0o640)
    save(path, b"new")
    assert access(path) == access(lock_path(path)) == (1234, 5678, 0o640)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_in_place_of_the_lock_changes_no_other_file(tmp_path, link):
    path, other = tmp_path / "model", tmp_path / "other"
    path.touch(0o644)
    other.touch(0o600)
    link(other, tmp_path / ".model.lock")
    lock_path(path)
    assert access(other)[2] == 0o600
