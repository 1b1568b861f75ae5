"""The command line."""

from .main import main, program

__all__ = ["main", "program"]
