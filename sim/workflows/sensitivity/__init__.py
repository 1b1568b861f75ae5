"""`sensitivity`: Sobol indices of settings over their ranges."""
