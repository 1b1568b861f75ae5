"""Takes a command from its settings and its table to what is fitted, and words what was assumed."""
