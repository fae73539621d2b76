"""What alphagrad-plus keeps for each run.

Points are in units of the start box's widths, and values are only ever subtracted and compared,
so neither the place nor the scale of a problem matters.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from optarena.compiled import inline
from optarena.typing import Floats, Words
from optarena_alphagrad.vectors import out_of_line

DENSE = 64
"""Up to this dimension, curvature is a matrix. Beyond it, memory grows only in step with D."""
PAIRS = 12
"""The steps that limited-memory BFGS remembers."""
MAX_POPULATION = 64
MOVES = 22

TRIAL, TRIAL_GRADIENT, POINT, GRADIENT, ANCHOR, ANCHOR_GRADIENT, DIRECTION = range(7)
ROOT, ORIGIN, STEP, CHANGE, WORK, REACH, VECTORS = range(7, 14)
"""Rows of `Row.vectors`. A descent's best point is POINT, and it began at ORIGIN.
REACH is the least length that a finite difference is a share of."""
LOWER, UPPER, START_LOWER, START_UPPER, UNIT = range(5)
"""Rows of `Row.space`. All but UNIT itself are in units."""
FREE, PRICED, DIFFERENCES = range(3)
"""How gradients come: with each value, on request, or not at all."""
WAITING, PAUSED, ENDED = range(3)
"""A local search wants a point evaluated, stands between two steps, or can do no more."""
VISITS, RETURNS, TRIES, WINS, FINDS, TALLIES = range(6)
"""A move's record: at this root, its tries and its returns to known minima; in all, its tries,
its new roots and its new minima."""

_WHOLE = (
    *("rounds", "spent", "budget", "simulations", "idle", "stored", "stored_changes", "fitted"),
    *("move", "began", "steps", "next_review"),  # the simulation
    *("stage", "trials", "axis", "updates", "population", "member", "stale"),  # its local search
    "walls",  # its steps cut very short by a lack of values, since the last that met none
)
_REAL = (
    *("first_value", "root_value", "root_gain", "root_jump", "root_rate", "root_condition"),
    *("root_length", "root_cost", "kept_spacing", "failures", "noise", "voids"),
    *("value", "opening_value", "reviewed_value", "previous_drop", "expected_drop", "length"),
    *("first_length", "trial_value", "anchor_value", "alpha", "low", "high", "slope", "low_slope"),
    *("spacing", "ahead", "sigma"),
    *("lowest", "highest", "penalty"),  # the extreme values, and one that stands for no value
)
_FLAGS = (
    *("root_flat", "root_failed", "root_open", "root_shaped", "root_evolved", "root_walled"),
    *("evolving", "committed", "central", "flat", "failed", "wants_gradient", "probing", "walled"),
    "varied",  # whether any value has differed from the first
    "double",  # whether any value has needed more than single precision
)
RUN = np.dtype(
    [
        *((name, "i8") for name in _WHOLE),
        *((name, "f8") for name in _REAL),
        ("counts", "f4", (MOVES, TALLIES)),
        ("tallies", "f4", (MOVES, TALLIES)),  # log(1 + count)
        *((name, "?") for name in _FLAGS),
    ],
    align=True,
)


class Row(NamedTuple):
    """One run's state. `new_rows` gives the same for a batch, with a leading axis on its own."""

    run: Any
    vectors: Floats
    curvature: Floats
    """The inverse Hessian; or limited-memory pairs; or the evolution strategy's transformation."""
    shape: Floats
    """The Cholesky factor of the root's inverse Hessian, scaled to a mean square of 1."""
    minima: Floats
    """The best nodes, best first: each one's point, then its value."""
    samples: Floats
    """A generation: normal draws, then the value."""
    space: Floats
    scratch: Floats
    streams: Words
    number: int
    gradients: int


def new_rows(space: Floats, streams: Words, gradients: int) -> Row:
    """The state of a batch before its first evaluation."""
    rows, dimension = len(streams), space.shape[2]
    side = dimension if dimension <= DENSE else 0
    return Row(
        run=np.zeros(rows, RUN),
        vectors=np.zeros((rows, VECTORS, dimension)),
        curvature=np.zeros((rows, side or 2 * PAIRS + 1, dimension)),
        shape=np.zeros((rows, side, side)),
        minima=np.zeros((rows, 16 + 3 * side, dimension + 1)),
        samples=np.zeros((rows, MAX_POPULATION, dimension + 1)),
        space=space,
        scratch=np.zeros((side + 4, max(side + 3, MAX_POPULATION))),
        streams=streams,
        number=0,
        gradients=gradients,
    )


# A copy of these loops at each call would double the time that LLVM takes, and gain no speed.


@inline
def copy(to: Floats, source: Floats) -> None:
    """Fill `to` from the start of `source`."""
    out_of_line()
    for j in range(len(to)):
        to[j] = source[j]


@inline
def dot(a: Floats, b: Floats) -> float:
    """The inner product, over the length of `a`."""
    out_of_line()
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@inline
def add(to: Floats, factor: float, source: Floats) -> None:
    """to += factor * source"""
    out_of_line()
    for j in range(len(to)):
        to[j] += factor * source[j]


@inline
def scale(vector: Floats, factor: float) -> None:
    """vector *= factor"""
    out_of_line()
    for j in range(len(vector)):
        vector[j] *= factor


@inline
def clear(vector: Floats) -> None:
    """vector = 0"""
    out_of_line()
    for j in range(len(vector)):
        vector[j] = 0.0


@inline
def distance(a: Floats, b: Floats) -> float:
    """The root mean square of the difference, over the length of `a`."""
    out_of_line()
    total = 0.0
    for j in range(len(a)):
        total += (a[j] - b[j]) ** 2
    return math.sqrt(total / len(a))


@inline
def clip(point: Floats, space: Floats) -> None:
    """Move a point to the nearest one within the bounds."""
    out_of_line()
    for j in range(len(point)):
        point[j] = min(max(point[j], space[LOWER, j]), space[UPPER, j])


@inline
def cholesky(matrix: Floats, size: int) -> bool:
    """Replace a lower triangle by its factor. False if the matrix is not positive definite."""
    for i in range(size):
        for j in range(i + 1):
            rest = matrix[i, j] - dot(matrix[i, :j], matrix[j])
            if i == j and not 0 < rest < math.inf:
                return False
            matrix[i, j] = math.sqrt(rest) if i == j else rest / matrix[j, j]
    return True


@inline
def solve_lower(factor: Floats, vector: Floats) -> None:
    """Replace a vector by the solution of factor @ x = vector."""
    for i in range(len(vector)):
        vector[i] = (vector[i] - dot(vector[:i], factor[i])) / factor[i, i]
