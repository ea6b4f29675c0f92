"""A table model as one SQL query."""
