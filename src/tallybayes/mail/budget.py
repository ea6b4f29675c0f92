"""How much of one message is read. Mail comes from strangers, so the limits hold for all of its parts together."""

from dataclasses import dataclass

MOST_MESSAGE_BYTES = 1 << 26
MOST_CHARACTERS = 1 << 20
"""Of plain text, and again of the text that HTML shows."""
MOST_HEADER_BYTES = 1 << 16
"""Of one header."""
MOST_DEPTH = 32
"""Of multiparts and attached messages within each other."""


@dataclass(slots=True)
class Budget:
    """What is left to spend on a message. Each step pays before it starts, and goes only as far as it has paid."""

    parts: int = 10_000
    header_bytes: int = 1 << 20
    multipart_bytes: int = 2 * MOST_MESSAGE_BYTES
    """Bytes are searched for a boundary once for each multipart that holds them."""
    encoded_message_bytes: int = 1 << 22
    """Of attached messages in base64 or quoted-printable, which must be decoded to be opened."""
    plain_bytes: int = 1 << 22
    html_bytes: int = 1 << 21
    """Apart from plain text, so that padding the part that nobody sees cannot hide the one that is shown."""
    base64_runs: int = 10_000
    """In damaged base64, where padding comes before the end."""
    guesses: int = 16
    """Calls to chardet."""
    broken: bool = False
    """Whether the message was damaged, or went over a limit."""

    def take(self, account: str, wanted: int) -> int:
        """Spend up to `wanted` from the field named `account`, and return how much there was."""
        left: int = getattr(self, account)
        if wanted > left:
            wanted, self.broken = left, True
        setattr(self, account, left - wanted)
        return wanted
