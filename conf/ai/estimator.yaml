# Estimates a number, in scenario=estimation.
model: estimator
