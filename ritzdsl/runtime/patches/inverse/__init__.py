"""Unknown numbers and functions from data."""
