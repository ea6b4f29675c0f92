"""Tables as lines of text: CSV, TSV, and columns separated by spaces."""
