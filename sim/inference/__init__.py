"""Fits simulated-human models to trial tables. `posterior.fit_people` is the entry."""
