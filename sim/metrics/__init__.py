"""What a simulation measures: each metric with its standard error, and the tables of a run."""
