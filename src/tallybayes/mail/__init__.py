"""Mail: splitting mailboxes, turning a message into one marked text, and stamping it with a verdict."""
