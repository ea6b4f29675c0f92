"""Tables as they come: numbers, categories, dates, text and gaps in one model."""
