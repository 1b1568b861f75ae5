"""Learned self-assessment for a real classifier."""
