"""One module for each command. Its `run` takes the arguments that `grammar` lists."""
