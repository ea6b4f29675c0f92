"""From probabilities to decisions: the rule, cutoffs, and rows that are held out."""
