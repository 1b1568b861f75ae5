"""The built-in tasks, which declare EXTENDS, and the layers that their LAYERS add on occasion."""
