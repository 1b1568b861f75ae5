"""The `recover` command: fits people whose parameters and model are known."""
