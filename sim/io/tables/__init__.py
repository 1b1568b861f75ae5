"""Reading users' tables and writing results."""
