"""The method section of a generated module, for the default solver."""

from ritzdsl.codegen.section import Section
from ritzdsl.plan.model import Plan
from ritzdsl.problem.model import Problem

IMPORTS = [
    "import jax",
    "from ritzdsl.runtime.outcome import Outcome, Run",
    "from ritzdsl.runtime.patches.driver import Trainer",
    "from ritzdsl.runtime.patches.network import PatchNetwork",
    "from ritzdsl.runtime.verdict import conclude",
]

TRAIN = '''
def train(run: Run) -> Outcome:
    """Grow an Equinox PatchNetwork until an independent check puts its error within the tolerance."""
    trainer = Trainer(SYSTEM, run, "{objective}")
    while not trainer.exhausted:
        trainer.fit()
        evidence = trainer.verify()
        if evidence.shows(trainer.tolerance):
            break
        trainer.tighten()
    return conclude(SYSTEM, run, *trainer.best)
'''


def section(problem: Problem, forms: object, plan: Plan) -> Section:
    return Section(IMPORTS, TRAIN.format(objective=plan.objective).strip())
