"""One module for each format. Each has `read(origin, options, remarks) -> Part`; `choice` picks among them."""
