"""Independent versions of trustsim's work in other tools, to benchmark against."""
