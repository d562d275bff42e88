"""Shapes, parts of their boundaries, sample points and quadrature, in NumPy."""

from ritzdsl.geometry.domain import Domain, Piece
from ritzdsl.geometry.features import Corner, Polyline
from ritzdsl.geometry.measure import Measure
from ritzdsl.geometry.parts import Along, And, Boundary, Group, Not, On, Or, Part, Within
from ritzdsl.geometry.polytopes import Mesh, Polygon
from ritzdsl.geometry.shapes import Ball, Box, Cylinder, Ellipse, HalfSpace, Shape
from ritzdsl.geometry.surfaces import Implicit, Plane, Quadric, Surface

__all__ = [
    "Along", "And", "Ball", "Boundary", "Box", "Corner", "Cylinder", "Domain", "Ellipse", "Group",
    "HalfSpace", "Implicit", "Measure", "Mesh", "Not", "On", "Or", "Part", "Piece", "Plane", "Polygon",
    "Polyline", "Quadric", "Shape", "Surface", "Within",
]  # fmt: skip
