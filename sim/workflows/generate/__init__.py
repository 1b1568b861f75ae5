"""The `generate` command: what an experiment on simulated people would record."""
