"""What alphagrad-plus keeps for each run.

Points are in units of the start box's widths, and values are only ever subtracted and compared,
so neither the place nor the scale of a problem matters.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from optarena.compiled import inline, out_of_line
from optarena.typing import Floats, Words

DENSE = 64
"""Up to this dimension, curvature is a matrix. Beyond it, memory grows only in step with D."""
PAIRS = 12
"""The steps that limited-memory BFGS remembers."""
MAX_POPULATION = 64
MOVES = 22

# Rows of `Row.vectors`.
TRIAL, TRIAL_GRADIENT = 0, 1  # the point that is being evaluated
POINT, GRADIENT = 2, 3  # the best point of the current local search
ANCHOR, ANCHOR_GRADIENT, DIRECTION = 4, 5, 6  # where the line search began, and its direction
ROOT, ORIGIN = 7, 8  # the run's best point, and the current local search's first
STEP, CHANGE = 9, 10  # the last step, and the change of gradient over it
WORK, REACH = 11, 12  # scratch space, and the least length that a difference step is a share of
VECTORS = 13

LOWER, UPPER, START_LOWER, START_UPPER, UNIT = range(5)
"""Rows of `Row.space`: the bounds and the start box in units, and each coordinate's unit."""
FREE, PRICED, DIFFERENCES = range(3)
"""Gradients come free with each value, cost extra evaluations, or are finite differences."""
WAITING, PAUSED, ENDED = range(3)
"""A local search wants a point evaluated, stands between two steps, or can do no more."""
VISITS, RETURNS, TRIES, WINS, FINDS, TALLIES = range(6)
"""What is counted for each move. Since the root last changed: its tries, and its returns to known
minima. Over the whole run: its tries, its new roots and its new minima."""

# One record for each run. Every field is a scalar, except for the two that give a shape.
# Lengths are in units. A round is one exchange of a point and a value with the harness.
RUN = np.dtype(
    [
        # The run
        ("rounds", int),  # values received so far
        ("spent", int),  # evaluations charged so far
        ("budget", int),  # evaluations allowed
        ("simulations", int),  # simulations completed
        ("idle", int),  # simulations since the root last improved clearly
        ("stored", int),  # rows of `Row.minima` in use
        ("stored_changes", int),  # new minima stored so far
        ("fitted", int),  # `stored_changes` when a bowl was last fitted
        ("first_value", float),  # the first finite value
        ("lowest", float),  # the least finite value
        ("highest", float),  # the greatest finite value
        ("penalty", float),  # a constant that stands for "no value"; infinite if none is known
        ("noise", float),  # how far two values at one point differed; 0 without noise
        ("nonfinite_share", float),  # the running share of values that were not finite
        ("failures", float),  # the running share of descents that ended with `failed`
        ("kept_spacing", float),  # the `spacing` that new descents start with
        ("counts", "f4", (MOVES, TALLIES)),  # what is counted for each move
        ("tallies", "f4", (MOVES, TALLIES)),  # log(1 + counts), for the network
        ("varied", bool),  # whether any value has differed from the first
        ("double", bool),  # whether any value has needed more than single precision
        # The root, and the local search that found it
        ("root_value", float),  # its value
        ("root_gain", float),  # the fall in value at its last clear improvement
        ("root_jump", float),  # the distance that it moved then
        ("root_rate", float),  # the log gain per evaluation that is expected of a new move
        ("root_condition", float),  # the largest reciprocal on the diagonal of `Row.shape`
        ("root_length", float),  # the search's last `length`
        ("root_cost", float),  # the evaluations that it took
        ("root_flat", bool),  # its `flat`
        ("root_failed", bool),  # its `failed`
        ("root_unfinished", bool),  # whether it was cut short
        ("root_shaped", bool),  # whether it left a usable `Row.shape`
        ("root_evolved", bool),  # its `evolving`
        ("root_blocked", bool),  # whether it ended with `blocked_steps`
        # The current simulation
        ("move", int),  # its index in the table of moves
        ("began", int),  # `spent` when it began
        ("steps", int),  # the descent's steps, or the evolution strategy's generations
        ("next_review", int),  # the step at which to decide again whether it goes on
        ("value", float),  # the value at POINT
        ("opening_value", float),  # its first finite value
        ("reviewed_value", float),  # `value` at the last review
        ("previous_drop", float),  # the fall in value between the last two reviews
        ("expected_drop", float),  # the fall that the next step promises
        ("length", float),  # the length of the last step
        ("first_length", float),  # the length that the first step was given
        ("evolving", bool),  # whether it runs the evolution strategy, not a descent
        ("committed", bool),  # whether it runs to its end, whatever the network predicts
        # A descent
        ("stage", int),  # which value or gradient it is waiting for
        ("updates", int),  # BFGS updates since the curvature was reset
        ("blocked_steps", int),  # very short steps among the latest that were all `blocked`
        ("flat", bool),  # whether it found no downhill direction at its start
        ("failed", bool),  # whether a line search failed although a clear fall was expected
        ("wants_gradient", bool),  # whether the next evaluation pays for a gradient
        # Its line search, whose steps are multiples of DIRECTION
        ("trials", int),  # trials that count towards the limit
        ("alpha", float),  # the step to TRIAL
        ("low", float),  # the step to POINT, which is the low end of the bracket
        ("high", float),  # the shortest step that went too far
        ("slope", float),  # the slope at ANCHOR
        ("low_slope", float),  # the slope at POINT
        ("anchor_value", float),  # the value at ANCHOR
        ("trial_value", float),  # the value at TRIAL
        ("blocked", bool),  # whether a trial has met a value that is not finite
        # Its finite differences
        ("probing", bool),  # whether they are under way
        ("central", bool),  # whether they are central, not forward
        ("axis", int),  # twice the coordinate being probed, plus 1 for the probe behind TRIAL
        ("spacing", float),  # their step, as a share of the coordinate's size
        ("ahead", float),  # the value ahead of TRIAL, kept until the one behind arrives
        # The evolution strategy
        ("population", int),  # members in a generation
        ("member", int),  # the member that is being evaluated
        ("stale", int),  # generations since `value` last fell
        ("sigma", float),  # the step size
    ],
    align=True,
)


class Row(NamedTuple):
    """One run's state. In the one that `new_rows` gives, the first seven have an axis of runs."""

    run: Any
    """A record of `RUN`."""
    vectors: Floats
    """(VECTORS, D)"""
    curvature: Floats
    """(D, D): the inverse Hessian, or the evolution strategy's transformation. Beyond `DENSE` it is
    (2 PAIRS + 1, D): the remembered steps, their changes of gradient, and their inner products."""
    shape: Floats
    """(D, D): the Cholesky factor of the root's inverse Hessian, scaled to a mean square of 1.
    Beyond `DENSE` it is empty."""
    minima: Floats
    """(capacity, D + 1): the best minima, best first; each one's point, then its value."""
    samples: Floats
    """(MAX_POPULATION, D + 1): a generation; each member's normal draws, then its value."""
    space: Floats
    """(5, D)"""
    scratch: Floats
    """Working space that all runs share."""
    streams: Words
    """The random streams of all runs."""
    number: int
    """This run's row in the batch."""
    gradients: int
    """FREE, PRICED or DIFFERENCES."""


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


# These loops stay out of line: inlining them doubles the time to compile, and gains no speed.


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
