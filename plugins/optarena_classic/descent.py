"""Descent methods. Each is a direction and a line search, which `descent_step` carries out."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from optarena import Batch, OptionError
from optarena_classic import descent_step as kernels
from optarena_classic.descent_step import Method
from optarena_classic.sampling import region_of

_Decrease = Annotated[
    float,
    Field(gt=0, lt=1, description="The share of the predicted decrease that a step must make."),
]


def _descend(batch: Batch, method: Method) -> None:
    # A rejected trial's gradient is wasted, but an accepted one's costs a second evaluation.
    method = method._replace(defer_gradient=batch.gradient_cost > 1)
    batch.drive(
        kernels.step,
        [*method, *region_of(batch)],
        scalars=kernels.HISTORY + int(method.memory),
        vectors=kernels.VECTORS,
        matrix=method.direction == kernels.QUASI_NEWTON,
        padded=True,
    )


@dataclass(frozen=True)
class Armijo:
    """Steepest descent, backtracking along the projected path (Armijo, 1966; Bertsekas, 1976)."""

    first_step: Annotated[
        float | None,
        Field(
            gt=0,
            description="The first step size tried, as a multiple of the gradient."
            " By default that step is as long as the start box's diagonal.",
        ),
    ] = None
    shrink: Annotated[
        float, Field(gt=0, lt=1, description="What a rejected step size is multiplied by.")
    ] = 0.5
    c: _Decrease = 0.1
    adaptive: Annotated[
        bool,
        Field(description="Start each search one notch above the last step, not at `first_step`."),
    ] = True

    def minimize_batch(self, batch: Batch) -> None:
        """Descend until no step decreases the value."""
        direction = kernels.GROWING if self.adaptive else kernels.FIXED
        first_step = self.first_step or 0.0
        _descend(batch, Method(direction, kernels.BACKTRACKING, first_step, self.c, self.shrink))


@dataclass(frozen=True)
class BarzilaiBorwein:
    """Gradient descent with a two-point step size (Barzilai and Borwein, 1988).

    The safeguard is the non-monotone line search of Raydan (1997).
    """

    long: bool
    first_step: Annotated[
        float | None,
        Field(
            gt=0,
            description="The size of the first step, as a multiple of the gradient."
            " By default that step is a third of the start box's diagonal.",
        ),
    ] = None
    safeguard: Annotated[
        bool,
        Field(description="Keep step sizes positive, and backtrack from values above recent ones."),
    ] = True
    memory: Annotated[
        int, Field(ge=1, le=1000, description="How many recent values the safeguard compares with.")
    ] = 10

    def minimize_batch(self, batch: Batch) -> None:
        """Descend until no step is accepted."""
        direction = kernels.LONG_STEP if self.long else kernels.SHORT_STEP
        search = kernels.BACKTRACKING if self.safeguard else kernels.NO_SEARCH
        _descend(batch, Method(direction, search, self.first_step or 0.0, memory=self.memory))


@dataclass(frozen=True)
class BFGS:
    """BFGS with a strong Wolfe search (Nocedal and Wright, 2006, Algorithms 6.1, 3.5 and 3.6).

    The inverse Hessian is scaled up, never down, to fit each step (Al-Baali, 1998).
    Coordinates that press against a bound leave the model until they are free (Goldfarb, 1969).
    """

    line_search: Annotated[
        bool, Field(description="If false, take unit steps from the identity and always update.")
    ] = True
    c1: _Decrease = 1e-4
    c2: Annotated[
        float, Field(gt=0, lt=1, description="The share of the first slope that may remain.")
    ] = 0.9

    def __post_init__(self) -> None:
        if self.c2 <= self.c1:
            raise OptionError("c2", f"is {self.c2}; use a value above c1, which is {self.c1}")

    def minimize_batch(self, batch: Batch) -> None:
        """Descend until no step decreases the value."""
        search = kernels.WOLFE if self.line_search else kernels.NO_SEARCH
        _descend(batch, Method(kernels.QUASI_NEWTON, search, c1=self.c1, c2=self.c2))
