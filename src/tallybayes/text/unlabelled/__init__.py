"""Learning from documents that have no labels."""
