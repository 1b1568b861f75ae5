# For scenario=recorded: the signals that the study itself showed.
model: transparent
