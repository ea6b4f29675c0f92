import pytest

import tallybayes
from tallybayes.sources import decoding


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def save(content, name="data.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


@pytest.fixture
def table(saved):
    """The columns that some content is read as."""

    def read(content, name="data.csv", **options):
        return tallybayes.read(saved(content, name), **options).read_all().to_pydict()

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a few hundred bytes a file of many blocks."""
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 200)
