"""Choosing the smoothing and the weights of a table's columns."""
