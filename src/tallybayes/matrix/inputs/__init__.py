"""Arrays, sparse matrices and frames as rows that kernels can read."""
