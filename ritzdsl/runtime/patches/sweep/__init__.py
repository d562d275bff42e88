"""Parameters that are too many to be axes of the patches: solve at some values, and interpolate."""
