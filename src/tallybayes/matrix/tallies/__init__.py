"""The tallies of a matrix: sums, moments and counts of categories."""
