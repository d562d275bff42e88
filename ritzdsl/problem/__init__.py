"""Syntax tree to checked problem: names, shapes, parts and refusals."""

from ritzdsl.problem.model import Problem
from ritzdsl.problem.reader import read_expression, read_problem

__all__ = ["Problem", "read_expression", "read_problem"]
