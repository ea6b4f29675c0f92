"""What users pass to a model, read into arrays: labels, weights, frames and sources."""
