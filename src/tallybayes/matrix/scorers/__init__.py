"""The tables by which each model scores rows."""
