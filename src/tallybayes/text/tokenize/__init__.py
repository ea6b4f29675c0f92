"""From documents to the ids of their tokens and sequences."""
