"""Turns what a user types into a `Plan`: the checked cells that a command will simulate.

`overrides` reads each `key=value`, and `request` gathers them, with the command's options, into a
`Request`. `design` lists the cells that its sweeps ask for. For each batch of cells that differ only in
numbers, `groups` composes the chosen YAML files into a tree of settings, the typed values are laid over
that tree, and `setups` builds from it the scenario and agents that the engine runs. Meanwhile `usage`
records which settings mattered, so that one typed in vain is refused. `plan` drives these steps and
returns the `Plan`.

A user's Python file is loaded by `plugins`, and checked by `model_checks` or `task_checks`.

Hydra stays inside this package, and numba and pandas stay out of it.
"""
