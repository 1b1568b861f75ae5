"""Posterior prediction: fitted people repeat a study, and their statistics are set beside the real ones."""
