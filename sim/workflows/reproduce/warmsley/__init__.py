"""Warmsley, Choudhary, Rego, Viani and Pilly: a classifier that knows when it is wrong."""
