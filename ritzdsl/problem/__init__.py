"""Syntax tree to checked problem."""
