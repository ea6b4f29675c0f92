"""The tally of text, and its kernels."""
