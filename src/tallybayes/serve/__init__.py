"""`tallybayes serve`: one model over HTTP and SpamAssassin's spamd protocol. This needs the `serve` extra."""

from tallybayes.errors import MissingExtraError

try:
    import httptools  # noqa: F401
    import starlette  # noqa: F401
    import uvicorn  # noqa: F401
except ModuleNotFoundError:
    raise MissingExtraError("Serving", "serve") from None
