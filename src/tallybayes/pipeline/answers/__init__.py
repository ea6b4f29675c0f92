"""A model's answers, as the commands and the server give them."""
