model: dynamic
