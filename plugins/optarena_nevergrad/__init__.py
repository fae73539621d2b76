"""Every optimizer in Nevergrad's registry, and its configurable families."""

from pathlib import Path

from optarena import Needs, OptimizerSpec, hookimpl
from optarena.specs import install_command

OPTARENA_API = 1

FAMILIES = (
    *("BayesOptim", "Chaining", "ConfPSO", "ConfPortfolio", "ConfSplitOptimizer"),
    *("DifferentialEvolution", "EMNA", "EvolutionStrategy", "MultipleSingleRuns", "NoisySplit"),
    *("NonObjectOptimizer", "ParametrizedBO", "ParametrizedCMA", "ParametrizedMetaModel"),
    *("ParametrizedOnePlusOne", "ParametrizedTBPSA", "RandomSearchMaker", "Rescaled"),
    "SamplingSearch",
)
INSTALL = {
    "ax": 'pip install "ax-platform<1"',
    "bayes_optim": install_command("bayes"),
    "fcmaes": "pip install fcmaes",
    "nlopt": install_command("nlopt"),
}
REFUSALS = {
    **dict.fromkeys(("PymooBIPOP", "PymooCMAES", "PymooNSGA2"), "needs pymoo.factory, which pymoo has removed"),
    "SMAC3": "writes files, and evaluates from a thread that cannot be stopped",
    "pysot": "evaluates from threads of its own, which cannot be stopped",
    "VoxelizeMetaModelOnePlusOne": "trains for 7 s by the clock, so its runs do not repeat",
}
_NEEDS = {"": Needs()} | {m: Needs(modules=(m,), install=how) for m, how in INSTALL.items()}


def _summary(name: str, family: str) -> str:
    if name in FAMILIES:
        return "A family: its options configure it"
    return f"A setting of nevergrad.{family}" if family else "A Nevergrad optimizer class"


@hookimpl
def optarena_optimizers() -> list[OptimizerSpec]:
    """The names come from a table, because importing Nevergrad takes a second."""
    _, *lines = Path(__file__).with_name("names.csv").read_text().splitlines()
    return [
        OptimizerSpec(
            name=f"nevergrad.{name}",
            target="optarena_nevergrad.adapter:Nevergrad",
            fixed={"name": name},
            summary=_summary(name, family),
            citation="Rapin and Teytaud (2018), Nevergrad: a gradient-free optimization platform",
            needs=_NEEDS[module],
            refusal=REFUSALS.get(name, ""),
            cost=int(microseconds) * 1e-6,
        )
        for name, family, module, microseconds in (line.split(",") for line in lines)
    ]
