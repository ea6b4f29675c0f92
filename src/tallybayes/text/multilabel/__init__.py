"""Text with any number of labels to a row."""
