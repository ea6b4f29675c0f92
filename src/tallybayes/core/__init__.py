"""What every model stands on: labels, tallies, priors, the posterior, tuning and the model file."""
