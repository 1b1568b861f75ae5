"""What-if studies: `compare`, `optimize` and `sensitivity`."""
