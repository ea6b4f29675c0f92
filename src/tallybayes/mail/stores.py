"""How mail programs lay their mailboxes out in folders, and which of the files there are not mail."""

import re
from pathlib import Path

_MAILDIR_FOLDERS = {"cur", "new", "tmp"}
_TRASHED = re.compile(r"[:;!]2,[A-Z]*T[A-Za-z]*$")  # Windows allows no colon in a name.
_THUNDERBIRD_FILES = re.compile(r".*\.(msf|mozmsgs)|msgFilterRules\.dat|popstate\.dat|(filter|junk)log\.html")
_APPLE_FILES = ("table_of_contents", "Info.plist", "Attachments")


def is_maildir(folder: Path) -> bool:
    """Thunderbird makes no `new`, and copying often drops empty folders. But a lone `cur` among others is a class."""
    present = {name for name in _MAILDIR_FOLDERS if (folder / name).is_dir()}
    if "cur" in present and len(present) > 1:
        return True
    return present in ({"cur"}, {"new", "tmp"}) and all(
        path.name in present or path.name.startswith(".") or not path.is_dir() for path in folder.iterdir()
    )


def subfolders(maildir: Path) -> list[Path]:
    """The mailboxes within a Maildir, such as `.Junk`, which hold other mail than its own."""
    return sorted(path for path in maildir.iterdir() if path.name not in _MAILDIR_FOLDERS and is_maildir(path))


def is_trashed(path: Path) -> bool:
    """Whether the name of a Maildir's file marks it as deleted."""
    return bool(_TRASHED.search(path.name))


def is_apple_mailbox(folder: Path) -> bool:
    """Whether this is a mailbox that Apple Mail exported, or one of its own."""
    return folder.suffix == ".mbox" and ((folder / "mbox").is_file() or (folder / "Info.plist").is_file())


def without_bookkeeping(entries: list[Path]) -> list[Path]:
    """The entries of one folder, less the indexes, logs and detached attachments that mail programs keep there."""
    if any(path.suffix == ".msf" for path in entries):
        return [path for path in entries if not _THUNDERBIRD_FILES.fullmatch(path.name)]
    if any(path.name in _APPLE_FILES and _is_apple_file(path) for path in entries):
        return [path for path in entries if path.name not in _APPLE_FILES]
    return entries


def _is_apple_file(path: Path) -> bool:
    return path.with_name("mbox").is_file() or any(map(is_apple_mailbox, path.absolute().parents))
