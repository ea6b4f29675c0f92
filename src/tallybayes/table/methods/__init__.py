"""How each method turns a table's counts into scores."""
