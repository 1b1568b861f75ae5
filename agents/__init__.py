"""Who acts: simulated humans, AIs and policies, as small functions with no I/O."""
