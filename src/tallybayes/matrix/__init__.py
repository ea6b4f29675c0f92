"""Models of arrays, sparse matrices and frames: the plain forms of scikit-learn's five, and the Poisson model."""
