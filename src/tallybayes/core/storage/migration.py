"""Records of earlier format versions, rewritten as the current version holds them."""

from tallybayes.arrays import Record


def migrated(record: Record, version: int) -> Record:
    """The record of a file with this format version, in the current one."""
    return _from_version_1(record) if version == 1 else record


def _from_version_1(record: Record) -> Record:
    return record
