"""The built-in tasks. `scenario.task` picks one, or names a file that extends one."""
