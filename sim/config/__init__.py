"""From what users type to validated setups. Hydra stays in here, and numba and pandas stay out."""
