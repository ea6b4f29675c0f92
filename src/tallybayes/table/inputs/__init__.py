"""Frames, dicts and arrays as columns."""
