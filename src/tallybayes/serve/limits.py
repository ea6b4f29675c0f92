"""What one request, and all of them together, may take. docs/serving.md lists these."""

MOST_HEADER_BYTES = 1 << 16
MOST_BODY_BYTES = 10 << 20
MOST_MESSAGE_BYTES = 64 << 20
MOST_ROWS = 10_000
MOST_VALUES = 1_000_000  # In a reply.
MOST_EXPLAINED_ROWS = 100
MOST_EXPLAINED_BYTES = 1 << 19

MOST_CONNECTIONS = 400  # For each protocol, so that both fit in the usual 1,024 file descriptors.
MOST_BYTES_HELD = 256 << 20

SECONDS_TO_SEND = 30.0
SECONDS_TO_WAIT = 20.0  # For a thread, or for a command that is changing the model's file.
SECONDS_IN_ALL = 90.0

# Within these, answering takes little longer than handing the request to a thread.
QUICK_BYTES, QUICK_ROWS, QUICK_VALUES = 1 << 15, 32, 500
