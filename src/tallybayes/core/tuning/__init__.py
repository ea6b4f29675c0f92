"""Sampling rows, and fitting the weights of a model's evidence to them."""
