"""The default solver for four or more axes, and its verifier."""
