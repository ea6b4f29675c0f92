"""Files that outlive a process: outputs, locked updates of a model, and the server's journal."""
