"""The checks that every model must pass, ours and a user's alike."""
