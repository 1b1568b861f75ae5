"""The `run` command: metrics, tables and report of a simulation."""
