"""Fits human models to trial tables.

A table goes down once: `steps` prepares its rows, `parameters` and `specification` state the model,
`posterior` samples it, and `draws.Fit` holds the result. `effects`, `prediction` and `cross_validation`
compute from a `Fit`. `posterior.fit_people` is the entry from Python.
"""
