"""Agent-based simulation of human-AI trust. The commands are functions in `trustsim.sim`."""

__version__ = "0.7.0"
