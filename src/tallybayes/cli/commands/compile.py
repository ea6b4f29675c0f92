"""`tallybayes compile`."""

from tallybayes.cli import models  # noqa: F401 (importing it makes a first compile announce itself)
from tallybayes.cli.terminal import say
from tallybayes.errors import TallyError
from tallybayes.jit import cache
from tallybayes.jit.manifest import entries


def run() -> None:
    if not cache.is_writable():
        raise TallyError(f"{cache.folder()} cannot be written to. Set TALLYBAYES_CACHE to a folder that can.")
    for entry in entries():
        entry.build()
    say(f"The kernels are ready in {cache.folder()}.")
