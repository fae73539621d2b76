"""The problems that alphagrad-plus learns on. All are generated; none is a named test function."""

from dataclasses import dataclass, replace
from typing import Any

from optarena import CompiledInstances, Domain, Draw
from optarena.plan import Case
from optarena.suite import plan_cases
from optarena_alphagrad.plus.terrain import Terrain
from optarena_learning.generated import GeneratedFunctions

_FAMILIES = {
    "terrain": Terrain(),
    "creased": Terrain(creased=True),
    "rippled": GeneratedFunctions(rippled=1.0, ripple=(0.5, 3.0), condition=(0.0, 3.0)),
    "valleys": GeneratedFunctions(curved=0.6, kinked=0.4),
}
_DIMENSIONS = {"terrain": (1, 2, 3, 4, 6, 8, 12, 20), "creased": (2, 3, 6)}


@dataclass(frozen=True)
class _ValuesOnly:
    problem: Any

    def domain(self, dimension: int) -> Domain:
        return Domain(-5.0, 5.0)

    def instances(self, draw: Draw) -> CompiledInstances:
        instances: CompiledInstances = self.problem.instances(draw)
        return replace(instances, has_gradient=False)


def generated_cases() -> list[Case]:
    """Each family in several dimensions: with gradients, without them, and with noise."""
    problems = []
    for family, problem in _FAMILIES.items():
        for dimension in _DIMENSIONS.get(family, (2, 4, 8, 16)):
            common = {"dimension": dimension, "budget": min(1000 * dimension, 6000)}
            problems.append(common | {"name": problem, "label": family})
            if dimension in (2, 4, 8):
                values = common | {"name": _ValuesOnly(problem)}
                problems.append(values | {"label": f"{family}-values"})
            if dimension == 4 and family in ("terrain", "valleys"):
                problems.append(
                    common | {"name": problem, "label": f"{family}-noisy", "noise": 1e-3}
                )
                problems.append(values | {"label": f"{family}-values-noisy", "noise": 1e-3})
    return plan_cases({"problems": problems})
