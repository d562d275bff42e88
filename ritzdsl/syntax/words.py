"""The language's reserved words, and the form of each statement as messages show it."""

STATEMENT_FORMS = {
    "domain": "domain x in [0, 1], y in [0, 2]",
    "time": "time t in [0, 1]",
    "parameter": "parameter k in [1, 10]",
    "axisymmetric": "axisymmetric r",
    "periodic": "periodic x",
    "field": "field u, v[2]",
    "unknown": "unknown k = 1",
    "eigenvalue": "eigenvalue lambda[4]",
    "let": "let k = 2",
    "equation": "equation -lap(u) = 1",
    "minimize": "minimize integral(u_x^2 / 2 - u)",
    "on": "on x = 0: u = 1",
    "constraint": "constraint integral(u) = 0",
    "data": 'data "readings.csv"',
    "guess": "guess u = 1",
    "exact": "exact u = sin(x)",
    "report": "report total = integral(u)",
    "tolerance": "tolerance 1e-8",
    "objective": "objective ritz",
    "network": "network pnn(subnets = 16)",
    "sample": "sample sobol(interior = 4096)",
    "train": "train newton(steps = 50)",
}
OPERATOR_WORDS = ("in", "if", "then", "else", "and", "or", "not", "for")
METHOD_WORDS = ("objective", "network", "sample", "train")

# For highlighting, which must not wait for SymPy to load. A test keeps them equal to what is built in.
BUILTIN_VALUES = ("pi", "π", "normal", "boundary", "rest")
BUILTIN_FUNCTIONS = (
    "abs", "acos", "arg", "asin", "atan", "atan2", "ball", "box", "conj", "cos", "cosh", "cross",
    "curl", "cylinder", "delta", "det", "diff", "disk", "div", "dn", "dot", "ellipse", "erf", "erfc",
    "exp", "eye", "grad", "hess", "im", "inner", "inside", "integral", "inv", "lap", "log", "log10",
    "max", "maximum", "mean", "mesh", "min", "minimum", "norm", "outer", "polygon", "prod", "re",
    "sech", "sign", "sin", "sinh", "sqrt", "sum", "sym", "table", "tan", "tanh", "tr", "transpose",
    "zeros",
)  # fmt: skip
