"""How a simulated person turns confidence into a choice: one file per rule."""
