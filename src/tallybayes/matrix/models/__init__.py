"""The six models, one to a module, and what they share."""
