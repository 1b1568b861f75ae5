"""Ways in: the command line, Mesa, the closed loop with a real person, and the checks on a model."""
