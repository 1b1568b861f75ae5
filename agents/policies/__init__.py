"""What the AI tells the person: one file per policy."""
