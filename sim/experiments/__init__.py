"""What several commands do with a simulation: measure it, record it as a lab would, and refit it."""
