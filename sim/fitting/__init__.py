"""Prepares a fit from a command's settings, for a real table or a simulated one."""
