"""What runs the agents."""
