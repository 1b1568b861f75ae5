"""Users' tables, and result folders."""
