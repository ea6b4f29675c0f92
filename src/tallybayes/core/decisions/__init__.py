"""From probabilities to decisions: the rule, rankings and their curves, cutoffs, and rows that are held out."""
