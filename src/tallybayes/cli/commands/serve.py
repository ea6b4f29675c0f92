"""`tallybayes serve`."""

from pathlib import Path

import tallybayes.cli.models  # noqa: F401 (it announces a first compile)
from tallybayes.errors import InputError
from tallybayes.serve.access import Access, Port, spamd_address
from tallybayes.serve.server import serve

DEFAULT_PORT = "127.0.0.1:8000"


def run(
    model: Path, http: str | None, spamd: str | None, allow_learn: bool, token_file: Path | None,
    allow_peer: list[str], spam_class: str | None,
) -> None:  # fmt: skip
    if spamd is None and (allow_peer or spam_class):
        raise InputError("--allow-peer and --spam-class are for --spamd. HTTP is guarded by --token-file.")
    if spamd is not None and http is None and token_file:
        raise InputError("--token-file is for --http. The spamd protocol has no token: see --allow-peer.")
    web = Port.parse(DEFAULT_PORT if http is None else http) if http is not None or spamd is None else None
    mail = None if spamd is None else spamd_address(spamd)
    serve(model, web, mail, Access.of(token_file, allow_peer), allow_learn, spam_class)
