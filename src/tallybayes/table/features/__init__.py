"""The tally of one column, and of columns in pairs and threes."""
