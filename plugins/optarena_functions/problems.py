"""Each kernel's domain and optimum."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, PositiveFloat

from optarena import CompiledInstances, Domain, Draw, OptionError
from optarena.typing import Floats
from optarena_functions import lstm_paper, planar, scalable


@dataclass(frozen=True)
class Textbook:
    """A function with one instance, which the harness shifts and rotates."""

    kernel: Callable[..., None]
    lower: ArrayLike
    upper: ArrayLike
    optimum_x: ArrayLike = 0.0
    value_per_coordinate: float = 0.0

    def domain(self, dimension: int) -> Domain:
        """The box that the literature uses."""
        return Domain(self.lower, self.upper)

    def parameters(self, draw: Draw) -> Floats:
        """What the kernel needs to know of each instance."""
        return np.zeros((len(draw.seeds), 0))

    def instances(self, draw: Draw) -> CompiledInstances:
        """The kernel and its optimum."""
        value = self.value_per_coordinate * draw.dimension
        return CompiledInstances(self.kernel, self.parameters(draw), value, self.optimum_x)


class _AttractiveSector(Textbook):
    def parameters(self, draw: Draw) -> Floats:
        """Each axis is steep on the side of the optimum that faces away from the origin."""
        if draw.centres is None:
            return np.ones((len(draw.seeds), draw.dimension))
        return np.where(draw.centres < 0, -1.0, 1.0)


_FUNCTIONS = {
    "ackley": Textbook(scalable.ackley, -32.768, 32.768),
    "sphere": Textbook(scalable.sphere, -5, 5),
    "rosenbrock": Textbook(scalable.rosenbrock, -5, 10, 1.0),
    "rastrigin": Textbook(scalable.rastrigin, -5.12, 5.12),
    "griewank": Textbook(scalable.griewank, -600, 600),
    "levy": Textbook(scalable.levy, -10, 10, 1.0),
    "zakharov": Textbook(scalable.zakharov, -5, 10),
    "styblinski-tang": Textbook(
        scalable.styblinski_tang, -5, 5, -2.903534027771177, -39.16616570377141
    ),
    "beale": Textbook(planar.beale, -4.5, 4.5, (3.0, 0.5)),
    "bukin6": Textbook(planar.bukin6, (-15, -3), (-5, 3), (-10.0, 1.0)),
    "three-hump-camel": Textbook(planar.three_hump_camel, -5, 5),
    "l2o.ellipsoidal": Textbook(lstm_paper.ellipsoidal, -5, 5),
    "l2o.discus": Textbook(lstm_paper.discus, -5, 5),
    "l2o.bent-cigar": Textbook(lstm_paper.bent_cigar, -5, 5),
    "l2o.attractive-sector": _AttractiveSector(lstm_paper.attractive_sector, -5, 5),
    "l2o.rosenbrock": Textbook(scalable.rosenbrock, -5, 5, 1.0),
    "l2o.different-powers": Textbook(lstm_paper.different_powers, -5, 5),
    "l2o.sharp-ridge": Textbook(lstm_paper.sharp_ridge, -5, 5),
}


def textbook(name: str) -> Textbook:
    """The function with this name."""
    return _FUNCTIONS[name]


@dataclass(frozen=True)
class RosenbrockFamily:
    """Each instance draws its own a and b, and has its optimum at (a, a^2)."""

    a: Annotated[
        tuple[float, float] | float, Field(description="A number, or a range [low, high].")
    ] = (-1.5, 1.5)
    b: Annotated[
        tuple[PositiveFloat, PositiveFloat] | PositiveFloat,
        Field(description="A positive number, or a range [low, high]."),
    ] = (0.1, 1.5)

    def __post_init__(self) -> None:
        for name, span in vars(self).items():
            if isinstance(span, tuple) and span[0] > span[1]:
                raise OptionError(name, f"is {list(span)}; put the low end first")

    def domain(self, dimension: int) -> Domain:
        """The AlphaGrad paper's boundary and start box."""
        return Domain(-20, 20, start=(-15, 15))

    def instances(self, draw: Draw) -> CompiledInstances:
        """The two 32-bit halves of each seed serve as the uniform draws of a and b."""
        shares = np.column_stack(np.divmod(draw.seeds, np.uint64(2**32))) / 2**32
        low, high = np.transpose([np.broadcast_to(span, 2) for span in (self.a, self.b)])
        parameters = low + (high - low) * shares
        a = parameters[:, 0]
        return CompiledInstances(planar.rosenbrock_ab, parameters, 0.0, np.column_stack([a, a * a]))
