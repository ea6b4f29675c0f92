"""The loops that count and score a matrix."""
