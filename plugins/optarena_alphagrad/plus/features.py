"""What the network sees: ratios of differences, which no shift or scaling of x or f changes."""

import math

import numpy as np

from optarena.compiled import inline
from optarena_alphagrad.forward import Singles
from optarena_alphagrad.plus import minima
from optarena_alphagrad.plus.state import (
    DIFFERENCES,
    MOVES,
    ORIGIN,
    POINT,
    ROOT,
    TALLIES,
    Row,
    distance,
)

_OF_ROOT, _OF_LEAF = 24, 17
INPUTS = _OF_ROOT + _OF_LEAF + TALLIES + MOVES
ROOT_INPUTS = _OF_ROOT

# The outputs. Gains and costs are logarithms; index MOVES is for going on with a local search.
GAINS, COSTS, TALLY_WEIGHTS = 0, MOVES + 1, 2 * MOVES + 2
OUTPUTS = TALLY_WEIGHTS + TALLIES


@inline
def _log(ratio: float) -> float:
    return math.log(min(max(ratio, 1e-12), 1e12)) / 6 if ratio == ratio else 0.0


@inline
def _spread(row: Row) -> float:
    """How much the known minima differ in value, or failing that, how far the run has come."""
    run = row.run
    if run.stored > 1:
        return float(row.minima[run.stored // 2, -1] - row.minima[0, -1])
    return float(run.first_value - run.root_value)


@inline
def describe_root(row: Row, price: float, out: Singles) -> None:
    """The inputs for choosing a move. `price` is the evaluations for a value with its gradient."""
    run, known, spread = row.run, row.minima, _spread(row)
    dimension, middle = row.vectors.shape[1], run.stored // 2
    features = (
        2 * _log(dimension / 4),
        1.0 * (row.gradients == DIFFERENCES),
        2 * _log(price),
        2 * _log(run.spent / (100 * price * dimension)),
        2 * _log(1.0 + run.idle),
        2 * _log((1.0 + run.stored) / (dimension + 3)),
        1.0 * (run.stored < 2),
        _log(run.root_gain / spread),
        _log(spread / (run.first_value - run.root_value)),
        _log((known[1, -1] - known[0, -1]) / spread) if middle else 0.0,
        2 * _log(10 * minima.nearest(row)),
        2 * _log(10 * distance(known[0, :-1], known[middle])) if middle else 0.0,
        _log(10 * run.root_jump),
        _log(run.root_condition),
        _log(1e6 * run.root_length),
        2 * _log(run.root_cost / (price * (dimension + 5))),
        run.failures,
        1.0 * (run.noise > 0),
        _log(1e3 * run.noise / (run.first_value - run.root_value)) if run.noise else 0.0,
        1.0 * run.root_flat - 1.0 * run.root_evolved,
        1.0 * run.root_failed,
        1.0 * run.root_unfinished,
        1.0 * run.root_blocked,
        2 * math.sqrt(run.nonfinite_share),
    )
    for i in range(INPUTS):
        out[i] = features[i] if i < _OF_ROOT else 0.0


@inline
def describe_leaf(row: Row, price: float, search: bool, out: Singles) -> None:
    """Fill in the rest of the inputs, for deciding whether a local search goes on."""
    run, v = row.run, row.vectors
    gap, drop = abs(run.value - run.root_value), run.reviewed_value - run.value
    away, below = distance(v[POINT], v[ROOT]), 0
    for i in range(run.stored):
        below += row.minima[i, -1] < run.value
    features = (
        1.0,
        1.0 * (run.value < run.root_value),
        1.0 * (run.reviewed_value == np.inf),
        run.root_rate / 5 + 1,
        2 * _log((1.0 + run.steps) / (v.shape[1] + 2)),
        2 * _log((run.spent - run.began) / (price * (1 + run.steps))),
        2 * _log(gap / _spread(row)),
        2 * _log(drop / gap) if drop < np.inf else 0.0,
        2 * _log(run.expected_drop / gap),
        _log(drop / run.previous_drop) if run.previous_drop < np.inf else 0.0,
        _log((run.opening_value - run.value) / gap) if drop < np.inf else 0.0,
        below / max(run.stored, 1),
        2 * _log(10 * away),
        2 * _log(away / distance(v[ORIGIN], v[ROOT])),
        _log(run.length / away),
        _log(run.length / run.first_length),
        2 * _log(gap / run.noise) if run.noise else 0.0,
    )
    for i in range(_OF_LEAF):
        out[_OF_ROOT + i] = features[i]
    for k in range(TALLIES):
        out[_OF_ROOT + _OF_LEAF + k] = run.tallies[run.move, k] / 3 if search else 0.0
    for move in range(MOVES):
        out[INPUTS - MOVES + move] = move == run.move
