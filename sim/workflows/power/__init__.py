"""The `power` command: how often simulated studies detect a contrast."""
