"""The problem's part of a module: its constants, its functions, and the `SYSTEM` that lists them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import sympy as sp

from ritzdsl.codegen.assets import Assets
from ritzdsl.codegen.functions import FunctionWriter, Nested
from ritzdsl.codegen.layout import INDENT, sequence, string, wrap
from ritzdsl.codegen.names import Names, column_name
from ritzdsl.codegen.printer import number
from ritzdsl.codegen.vocabulary import Vocabulary
from ritzdsl.errors import Span
from ritzdsl.forms import Forms
from ritzdsl.forms.jets import columns, divergence, highest_space_order
from ritzdsl.forms.jumps import has_moving_kink
from ritzdsl.forms.model import Condition, Row
from ritzdsl.forms.probe import HIGH_DIMENSION
from ritzdsl.geometry import Domain, Part
from ritzdsl.problem.model import Field, Functional, Problem


class Declarations:
    """`blocks` are the top-level pieces of source, in order; `files` are those that they read."""

    def __init__(self, problem: Problem, forms: Forms, names: Names, stem: str) -> None:
        self._problem, self._forms, self._names = problem, forms, names
        self._vocabulary = Vocabulary(problem, forms, names)
        self._assets = Assets(stem, names, self._level)
        self._writer = FunctionWriter(self._vocabulary, self._assets.held)
        self._columns = [column_name(column) for column in columns(problem)]
        self._functions: list[str] = []
        constants = [
            wrap(f"{self._vocabulary.name(symbol)} = {self._writer.constant(value)}")
            for symbol, value in problem.constants.items()
        ]
        listed = self._system()
        domain = [wrap(f"DOMAIN = {self._domain(problem.domain)}")] if problem.domain else []
        self.files = self._assets.files
        folder = ["FOLDER = Path(__file__).parent"] if self.files else []
        self.blocks = [
            "\n".join(constants),
            *folder,
            *self._assets.definitions,
            *domain,
            *self._functions,
            listed,
        ]

    def _system(self) -> str:
        problem, forms = self._problem, self._forms
        ranges = {role: [c for c in problem.coordinates if c.role == role] for role in ("time", "parameter")}
        time, parameters = ([_numbers([c.low, c.high]) for c in found] for found in ranges.values())
        unknowns = [f"Unknown({string(u.name)}, {number(u.guess)})" for u in forms.unknowns]
        unknowns += [f"Unknown({string(u.name)}, 0.0, shown=False)" for u in forms.multipliers]
        settings: dict[str, str | list[str] | dict[str, str]] = {
            "coordinates": self._coordinates(),
            "fields": [self._field(field) for field in problem.fields],
            "domain": "DOMAIN" if problem.domain else "",
            "time": "".join(time),
            "time_breaks": [number(time) for time in problem.time_breaks],
            "parameters": parameters,
            "unknowns": unknowns,
            "modes": str(problem.modes or ""),
            "equations": [
                self._equation(list(rows)) for _, rows in groupby(forms.rows, lambda row: row.span)
            ],
            "loads": self._loads(),
            "conditions": [self._condition(count, c) for count, c in enumerate(forms.conditions, 1)],
            "energy": self._energy(),
            "constraints": [
                self._function(f"constraint_{count}", _rows(constraint.rows), constraint.span)
                for count, constraint in enumerate(forms.constraints, 1)
            ],
            "functionals": [self._functional(functional) for functional in forms.functionals],
            "data": [self._assets.measurements(data) for data in problem.data],
            "guesses": self._by_component("guess", problem.guesses),
            "exact": self._by_component("exact", problem.exact),
            "reports": {
                string(report.name): self._function(
                    f"report_{column_name(report.name)}", report.expression, report.span
                )
                for report in problem.reports
            },
        }
        settings["arguments"] = {string(name): meaning for name, meaning in self._vocabulary.meanings.items()}
        lines = [wrap(f"{INDENT}{key}={_setting(value)},") for key, value in settings.items() if value]
        return "\n".join(["SYSTEM = System(", *lines, ")"])

    def _function(self, wish: str, body: Nested, span: Span | None, note: str = "") -> str:
        name = self._names.fresh(wish)
        self._functions.append(self._writer.function(name, body, span, note))
        return name

    def _level(self, name: str, expression: sp.Expr) -> str:
        return self._writer.level(name, expression)

    def _domain(self, domain: Domain) -> str:
        """A point value in an energy is a load, so the solution has a kink there too."""
        places = {place for row in self._forms.rows for load in row.loads for place in load.at}
        inner = {(k, at) for k, at in places if k < domain.dimension and domain.low[k] < at < domain.high[k]}
        if not inner <= {*domain.breaks}:
            domain = replace(domain, breaks=(*domain.breaks, *inner))
        return self._assets.domain(domain)

    def _coordinates(self) -> str:
        names, count = (
            [coordinate.name for coordinate in self._problem.coordinates],
            self._vocabulary.dimension,
        )
        stem = names[0].partition("[")[0]
        if count < HIGH_DIMENSION or stem == names[0]:
            return sequence([string(name) for name in names])
        vector = f"f{string(stem + '[{i + 1}]')} for i in range({count})"
        return sequence([f"*({vector})", *map(string, names[count:])])

    def _field(self, field: Field) -> str:
        details = [
            string(field.name),
            sequence([string(column) for column in field.columns]),
            str(field.components),
        ]
        if len(field.axes) < len(self._problem.coordinates):
            details.append(f"axes={field.axes}")
        return f"Field({', '.join(details)})"

    def _equation(self, rows: Sequence[Row]) -> str:
        owners = [f for f in self._problem.fields if any(row.test in f.components for row in rows)]
        whole = len(owners) == 1 and len(owners[0].components) == len(rows)
        name = owners[0].name if whole else "_".join(self._columns[row.test] for row in rows)
        name, span = f"_{name}" if len(rows) < len(self._forms.rows) else "", rows[0].span
        note = "The energy's Euler-Lagrange equation." if self._problem.energy else ""
        details = [self._function(f"residual{name}", _rows([row.residual for row in rows]), span, note)]
        details.append(f"tests={tuple(row.test for row in rows)}")
        count = self._vocabulary.dimension
        if count < HIGH_DIMENSION and any(entry != 0 for row in rows for entry in row.flux):
            note = "The residual is -div(flux) plus terms of lower order."
            details.append(
                f"flux={self._function(f'flux{name}', _rows([row.flux for row in rows]), None, note)}"
            )
        if count < HIGH_DIMENSION and any(row.moment for row in rows):
            moments = _rows([row.moment or [[sp.S.Zero] * count] * count for row in rows])
            note = "The flux is -div(moment) plus terms of lower order."
            details.append(f"moment={self._function(f'moment{name}', moments, None, note)}")
        if count < HIGH_DIMENSION and self._is_taken_by_parts(rows):
            sources = _rows([row.residual + divergence(row.flux, self._problem) for row in rows])
            note = "The residual is -div(flux) plus this."
            details.append(f"source={self._function(f'source{name}', sources, None, note)}")
        return f"Equation({', '.join(details)})"

    def _is_taken_by_parts(self, rows: Sequence[Row]) -> bool:
        order = highest_space_order(self._problem, *(row.residual for row in rows))
        return order == 2 and has_moving_kink(*(entry for row in rows for entry in row.flux))

    def _loads(self) -> list[str]:
        listed: list[str] = []
        for row in self._forms.rows:
            for load in row.loads:
                name = self._function(f"load_{len(listed) + 1}", load.strength, row.span)
                listed.append(f"Load({name}, component={row.test}, at={load.at})")
        return listed

    def _condition(self, count: int, condition: Condition) -> str:
        where = condition.where
        kind = "boundary" if isinstance(where, Part) else {"first": "initial", "last": "final"}[where]
        note = "The natural condition, where no other is stated." if condition.implied else ""
        details = [
            self._function(f"{kind}_{count}", _rows(condition.rows), condition.span, note),
            self._assets.geometry(where) if isinstance(where, Part) else string(where),
            *(["natural=True"] if condition.natural else []),
        ]
        return f"Condition({', '.join(details)})"

    def _energy(self) -> list[str]:
        listed = []
        for count, term in enumerate(self._forms.energy):
            name = self._function(
                f"boundary_energy_{count}" if term.on else "energy_density", term.density, term.span
            )
            listed.append(f"EnergyTerm({name}{f', on={self._assets.geometry(term.on)}' if term.on else ''})")
        return listed

    def _functional(self, functional: Functional) -> str:
        wish = f"{self._vocabulary.name(functional.symbol)}_of"
        details = [string(functional.kind), self._function(wish, functional.integrand, functional.span)]
        places = {"on": functional.on, "within": functional.within}
        details += [f"{key}={self._assets.geometry(place)}" for key, place in places.items() if place]
        details += [f"at={_numbers(functional.at)}"] if functional.at else []
        details += [f"mode={functional.mode}"] if functional.mode else []
        return f"Functional({', '.join(details)})"

    def _by_component(self, kind: str, values: Mapping[int, sp.Expr]) -> dict[str, str]:
        return {str(c): self._function(f"{kind}_{self._columns[c]}", values[c], None) for c in sorted(values)}


def _rows(rows: Sequence[Nested]) -> Nested:
    return rows[0] if len(rows) == 1 else rows


def _numbers(values: Sequence[float]) -> str:
    if len(values) >= HIGH_DIMENSION and len(set(values)) == 1:
        return f"({number(values[0])},) * {len(values)}"
    return sequence([number(value) for value in values])


def _setting(value: str | list[str] | dict[str, str]) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {entry}' for key, entry in value.items())}}}"
    return value if isinstance(value, str) else sequence(value)
