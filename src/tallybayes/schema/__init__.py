"""What a cell means, for files, Python values and SQL alike: missing marks, numbers, dates, categories and kinds."""
