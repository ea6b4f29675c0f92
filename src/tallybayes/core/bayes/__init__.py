"""Bayes' rule: priors, likelihoods, and from joint log scores to the posterior."""
