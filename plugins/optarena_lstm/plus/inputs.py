"""What the network reads of a run."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from optarena.compiled import inline, kernel
from optarena.typing import Ints
from optarena_lstm.plus.state import Record, Records

Singles: TypeAlias = NDArray[np.float32]

_OF_RUN, _OF_FIT = 13, 13
INPUTS = _OF_RUN + 2 * _OF_FIT


@inline
def _squash(value: float) -> float:
    return value / (1 + abs(value) / 3) if abs(value) < 1e300 else math.copysign(3.0, value)


@inline
def _describe_fit(fit: Record, out: Singles) -> None:
    out[0] = _squash(fit.surprise / 2)
    out[1] = _squash(abs(fit.surprise) / 2) - 0.5
    out[2] = fit.power * 1.5
    out[3] = _squash(fit.depth / 2)
    out[4] = _squash(fit.radial / 2 + 1)
    out[5] = _squash(fit.additive / 2 + 1.5)
    out[6] = _squash(fit.white / 3 + 2)
    out[7] = _squash(math.log(fit.scale))
    out[8] = _squash(math.log(fit.uncertainty) / 1.5 + 0.5)
    out[9] = _squash(math.log(fit.newton) / 1.5 + 0.3)
    out[10] = _squash(fit.least * 2 - 0.5)
    out[11] = _squash(fit.most - 1)
    out[12] = _squash(math.log(fit.condition) / 2 - 1)


@kernel
def describe(
    runs: Records, separable: Records, full: Records, rows: Ints, dimension: int, inputs: Singles
) -> None:
    """Fill these rows of `inputs`, (rows, INPUTS).

    Each input is bounded, and none changes with the box's size or when f becomes a * f + b.
    """
    for row in rows:
        run, out = runs[row], inputs[row]
        out[0] = 1 - 4 / (dimension + 1)
        out[1] = 3 / (1 + run.modelled / (3 * dimension)) - 1.2
        out[2] = _squash(run.change)
        out[3] = 1.0 if run.change < 0 else -0.5
        out[4] = _squash(math.log(abs(run.change) + 1e-3) / 2)
        out[5] = _squash(run.shrink * 2)
        out[6] = _squash(run.progress * dimension + 0.5)
        out[7] = _squash(run.lead * 2)
        out[8] = _squash(run.stall / dimension) - 0.5
        out[9] = _squash(math.log(run.spread / run.size) / 2 + 1.5)
        out[10] = _squash(math.log(run.step + 0.01) + 0.7)
        out[11] = _squash(math.log(run.probe + 0.01) + 1.2)
        out[12] = run.chosen - 0.5
        _describe_fit(separable[row], out[_OF_RUN:])
        _describe_fit(full[row], out[_OF_RUN + _OF_FIT :])
