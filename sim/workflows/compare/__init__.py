"""`compare`: conditions against a baseline, on the same people and random numbers."""
