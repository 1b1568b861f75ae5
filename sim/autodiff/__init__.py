"""Exact gradients of plain Python, by reverse-mode automatic differentiation.

`tracing` runs a function on symbols, which gives a `graph` of its arithmetic. `adjoints` adds the graph of
its gradient, `programs` arranges both for a loop over trials, and `machine_code` compiles them. Nothing here
knows of people or trials.
"""
