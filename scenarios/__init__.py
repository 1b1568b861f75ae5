"""What the agents face: block protocols, payoffs and populations."""
