"""Blocks in each format. Whatever came from a user is escaped here, and nowhere else."""
