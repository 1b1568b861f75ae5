"""The trial loop. People are lanes of one flat array, and each stage of a trial sweeps across them."""
