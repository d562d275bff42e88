"""The lowest eigenvalues and their modes."""
