"""Simulates any sweep of settings."""
