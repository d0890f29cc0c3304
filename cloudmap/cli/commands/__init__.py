"""One module a command. Each has a function of its own name, whose docstring is its help."""
