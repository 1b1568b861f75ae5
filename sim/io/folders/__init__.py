"""Result folders, and the tables in them."""
