"""Files, folders and mailboxes as Arrow batches. PyArrow loads on first use: one message needs none of it."""
