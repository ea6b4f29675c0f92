"""How each method turns counts into weights, and the scorer that they share."""
