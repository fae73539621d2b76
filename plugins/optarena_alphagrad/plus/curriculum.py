"""The problems that alphagrad-plus learns on. All are generated; none is a named test function."""

from dataclasses import dataclass, replace
from typing import Any

from optarena import CompiledInstances, Domain, Draw
from optarena.training import TrainingProblem, load_problems
from optarena_alphagrad.plus.multimodal import MultimodalFunctions
from optarena_learning.generated import GeneratedFunctions

_FAMILIES = {
    "multimodal": MultimodalFunctions(),
    "creased": MultimodalFunctions(creased=True),
    "partial": MultimodalFunctions(partial=True),
    "rippled": GeneratedFunctions(rippled=1.0, ripple=(0.5, 3.0), condition=(0.0, 3.0)),
    "valleys": GeneratedFunctions(curved=0.6, kinked=0.4),
}
_DIMENSIONS = {
    "multimodal": (1, 2, 3, 4, 6, 8, 12, 20),
    "creased": (2, 3, 4, 6),
    "partial": (3, 6),
    "rippled": (2, 4, 8, 16),
    "valleys": (2, 4, 8, 16),
}
_NOISY = (  # family, dimension, noise, and whether it has gradients
    ("multimodal", 2, 1e-2, True),
    ("multimodal", 4, 1e-3, False),
    ("valleys", 4, 1e-2, True),
    ("valleys", 2, 1e-1, False),
    ("valleys", 5, 1e-5, False),
    ("rippled", 10, 1e-1, False),
)


@dataclass(frozen=True)
class _ValuesOnly:
    """A problem without its gradients. This class's name seeds its instances, so it must stay."""

    problem: Any

    def domain(self, dimension: int) -> Domain:
        return Domain(-5.0, 5.0)

    def instances(self, draw: Draw) -> CompiledInstances:
        instances: CompiledInstances = self.problem.instances(draw)
        return replace(instances, has_gradient=False)


def generated_problems() -> list[TrainingProblem]:
    """Each family in several dimensions, with gradients and without, and some with noise."""
    settings = [
        *((family, d, 0.0, True) for family in _FAMILIES for d in _DIMENSIONS[family]),
        *((family, d, 0.0, False) for family in _FAMILIES for d in (2, 4, 8)),
        *((family, 20, 0.0, False) for family in ("rippled", "valleys")),
        *_NOISY,
    ]
    problems = [
        {
            "name": _FAMILIES[family] if gradients else _ValuesOnly(_FAMILIES[family]),
            "label": f"{family}{'' if gradients else '-values'}{'-noisy' if noise else ''}",
            "dimension": dimension,
            "noise": noise,
            "budget": min(1000 * dimension, 6000) if family != "creased" else 6000,
        }
        for family, dimension, noise, gradients in settings
    ]
    return load_problems({"problems": problems})
