"""Forms and a plan -> the source of a Python module."""
