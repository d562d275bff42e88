"""A whole module: its docstring, its imports, the problem, the method, and the script's entry."""

import ast
import importlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePath

from ritzdsl import geometry
from ritzdsl.codegen.declarations import Declarations
from ritzdsl.codegen.layout import INDENT, WIDTH
from ritzdsl.codegen.names import Names, global_names
from ritzdsl.codegen.section import Section
from ritzdsl.forms import Forms
from ritzdsl.plan.model import Plan
from ritzdsl.problem.model import Problem

DOCSTRING = '''"""The solver that ritzc generated from {file}.

Run it with `python` to solve the problem, or import it and call `train` inside `jax.enable_x64(True)`.

It is yours to edit. Each function works at one point. The names of its parameters say which coordinates
and derivatives it is given, as `SYSTEM.arguments` lists them. If you change the highest derivatives in a
residual, change its flux to match; if there is an energy, keep that in step too.
"""'''

_SYSTEM_NAMES = """
    Condition Coordinate EnergyTerm Equation Field Functional Gradient Jet Laplacian Load Normal Scalar System
    Unknown
"""
# The statement that brings in each name which the problem's part may use.
IMPORTS = {
    "math": "import math",
    "jax": "import jax",
    "jnp": "import jax.numpy as jnp",
    "np": "import numpy as np",
    "Path": "from pathlib import Path",
    "run_script": "from ritzdsl.cli.script import run_script",
    **{name: f"from ritzdsl.geometry import {name}" for name in geometry.__all__},
    **{name: f"from ritzdsl.runtime.system import {name}" for name in _SYSTEM_NAMES.split()},
    **{
        name: f"from ritzdsl.runtime.library import {name}"
        for name in ("Table", "primitive", "read_measurements")
    },
}


@dataclass(frozen=True)
class Module:
    source: str
    files: Mapping[str, bytes]  # what it reads from its own folder


def method_section(problem: Problem, forms: Forms, plan: Plan) -> Section:
    return importlib.import_module(f"ritzdsl.codegen.{plan.solver}").section(problem, forms, plan)


def write_module(problem: Problem, forms: Forms, plan: Plan) -> Module:
    section = method_section(problem, forms, plan)
    names = Names({*IMPORTS, *global_names("\n".join([*section.imports, section.body]))})
    file = PurePath(problem.file or "problem.ritz")
    declarations = Declarations(problem, forms, names, file.stem)
    entry = f'if __name__ == "__main__":\n{INDENT}run_script(train, tolerance={plan.tolerance})'
    blocks = [block for block in declarations.blocks if block]
    used = global_names("\n".join([*blocks, section.body, entry]))
    own = global_names("\n".join([*blocks, entry]))
    imports = _merged([*section.imports, *(line for name, line in IMPORTS.items() if name in own)], used)
    source = DOCSTRING.format(file=re.sub(r"[^\w.-]", "_", file.name)[:60]) + "\n\n" + imports
    after_function = False
    for block in (*blocks, section.body.strip("\n"), entry):
        is_function = block.startswith(("def ", "class ", "@")) or "\ndef " in block
        source += ("\n\n\n" if is_function or after_function else "\n\n") + block
        after_function = is_function
    return Module(source + "\n", declarations.files)


def _merged(statements: Iterable[str], used: set[str]) -> str:
    """Import statements for the names that are used, each once, in isort's order."""
    members: dict[tuple[bool, str], set[str]] = defaultdict(set)
    for node in ast.parse("\n".join(statements)).body:
        assert isinstance(node, ast.Import | ast.ImportFrom)
        for alias in (a for a in node.names if (a.asname or a.name).partition(".")[0] in used):
            if isinstance(node, ast.ImportFrom):
                members[True, node.module or ""].add(ast.unparse(alias))
            else:
                members[False, ast.unparse(alias)] = set()
    groups: dict[int, list[str]] = defaultdict(list)
    for (is_from, module), found in sorted(members.items()):
        package = re.split(r"[. ]", module)[0]
        listed = sorted(
            found, key=lambda name: (not (name.isupper() and len(name) > 1), name[0].islower(), name.lower())
        )
        line = f"from {module} import {', '.join(listed)}" if is_from else f"import {module}"
        if len(line) > WIDTH:
            line = "\n".join([f"from {module} import (", *(f"{INDENT}{name}," for name in listed), ")"])
        groups[0 if package in sys.stdlib_module_names else 2 if package == "ritzdsl" else 1].append(line)
    return "\n\n".join("\n".join(groups[place]) for place in sorted(groups))
