"""Every optimizer in Nevergrad's registry, and its configurable families."""

import csv
from dataclasses import replace
from pathlib import Path

from optarena import Needs, OptimizerSpec, hookimpl, install_command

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
_, *_TABLE = csv.reader(Path(__file__).with_name("names.csv").read_text().splitlines())
"""The names come from a table, because importing Nevergrad takes a second."""
REFUSALS = {name: refusal for name, *_, refusal in _TABLE if refusal}
_NEEDS = {"": Needs()} | {m: Needs(modules=(m,), install=how) for m, how in INSTALL.items()}
_FAIL_IN_ONE_DIMENSION = {
    "DiscreteDoerrOnePlusOne",
    "NLOPT_LN_NEWUOA_BOUND",
    "RotatedRecombiningGA",
}


def _summary(name: str, family: str) -> str:
    if name in FAMILIES:
        return "A family: its options configure it"
    return f"A setting of nevergrad.{family}" if family else "A Nevergrad optimizer class"


@hookimpl
def optarena_optimizers() -> list[OptimizerSpec]:
    """The registered names, and the families."""
    return [
        OptimizerSpec(
            name=f"nevergrad.{name}",
            target="optarena_nevergrad.adapter:Nevergrad",
            fixed={"name": name},
            summary=_summary(name, family),
            citation="Rapin and Teytaud (2018), Nevergrad: a gradient-free optimization platform",
            needs=replace(_NEEDS[module], min_dimension=2)
            if name in _FAIL_IN_ONE_DIMENSION
            else _NEEDS[module],
            refusal=refusal,
            cost=int(microseconds) * 1e-6,
        )
        for name, family, module, microseconds, refusal in _TABLE
    ]
