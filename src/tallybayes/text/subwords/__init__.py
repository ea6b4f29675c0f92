"""The pieces of words and their other spellings: a second tally, derived from the vocabulary's counts."""
