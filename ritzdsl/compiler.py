"""The compiler's stages, in order. None of them imports JAX."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ritzdsl.codegen.module import Module, method_section, write_module
from ritzdsl.errors import Diagnostic, RitzError
from ritzdsl.forms import Forms, derive_forms
from ritzdsl.plan.choose import make_plan
from ritzdsl.plan.model import Plan
from ritzdsl.problem import read_problem
from ritzdsl.problem.limits import deep_recursion
from ritzdsl.problem.model import Problem


@dataclass(frozen=True, eq=False)
class Analysis:
    problem: Problem
    forms: Forms
    plan: Plan

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        return (*self.problem.warnings, *self.forms.warnings)

    @cached_property
    def module(self) -> Module:
        with deep_recursion():
            return write_module(self.problem, self.forms, self.plan)

    @property
    def files(self) -> Mapping[str, bytes]:
        """What the generated module reads from its own folder, by name."""
        return self.module.files


def analyse(
    text: str,
    file: str = "problem.ritz",
    folder: Path = Path(),
    overrides: Mapping[str, str] | None = None,
    tolerance: float | None = None,
    inputs: Mapping[str, Path] | None = None,
) -> Analysis:
    """Everything that can be found out without solving. Raises `RitzError` for bad input."""
    problem = read_problem(text, file, folder, overrides or {}, inputs)
    try:
        with deep_recursion():
            forms = derive_forms(problem)
            plan = make_plan(problem, forms, tolerance)
            method_section(problem, forms, plan)  # a method refuses here what it cannot do
    except RitzError as error:
        raise RitzError(*error.diagnostics, file=file, text=problem.text) from None
    return Analysis(problem, forms, plan)


def generate(analysis: Analysis) -> str:
    """The source of the module that solves the problem."""
    return analysis.module.source
