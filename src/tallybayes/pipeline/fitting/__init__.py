"""Choosing a model for a source, and fitting or cross-validating it."""
