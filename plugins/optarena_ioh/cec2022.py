"""The three functions of CEC 2022 that ioh does not compute as the competition did.

ioh (0.3.22 to 0.4.2) follows another public copy of the organizers' code, with other scales in f3
and f5 and one rotation fewer in f9. The formulas here are those of Kumar et al. (2021), and where
their report and their code differ, those of the code, with which the entries were run. The shifts
and rotations are the organizers' data files, which ioh ships under its BSD licence.
"""

import math
from dataclasses import dataclass
from importlib.resources import files

import numpy as np

from optarena import Domain, Draw, Instances
from optarena.compiled import inline, jit
from optarena.typing import Floats, Ints

REACH = 100.0
OPTIMUM_VALUES = {3: 600.0, 5: 900.0, 9: 2300.0}

# The five parts of f9: Rosenbrock, an ellipsoid, a bent cigar, a discus and an unrotated ellipsoid.
_FACTORS = np.array([1.0, 1e-6, 1e-26, 1e-6, 1e-6])
_WIDTHS = np.array([10.0, 20.0, 30.0, 40.0, 50.0])
_BIASES = np.array([0.0, 200.0, 300.0, 100.0, 400.0])


@inline
def _schaffer_f7(z: Floats) -> float:
    total = 0.0
    for j in range(len(z) - 1):
        radius = math.sqrt(z[j] ** 2 + z[j + 1] ** 2)
        total += math.sqrt(radius) * (1 + math.sin(50 * radius**0.2) ** 2)
    return (total / (len(z) - 1)) ** 2


@inline
def _levy(z: Floats) -> float:
    total = math.sin(math.pi * (1 + z[0] / 4)) ** 2
    for j in range(len(z) - 1):
        w = 1 + z[j] / 4
        total += (w - 1) ** 2 * (1 + 10 * math.sin(math.pi * w + 1) ** 2)
    w = 1 + z[-1] / 4
    return float(total + (w - 1) ** 2 * (1 + math.sin(2 * math.pi * w) ** 2))


@inline
def _rosenbrock(z: Floats) -> float:
    total = 0.0
    for j in range(len(z) - 1):
        u, v = 1 + 0.02048 * z[j], 1 + 0.02048 * z[j + 1]
        total += 100 * (u * u - v) ** 2 + (u - 1) ** 2
    return total


@inline
def _ellipsoid(z: Floats) -> float:
    total, weight, ratio = 0.0, 1.0, 1e6 ** (1 / (len(z) - 1))
    for j in range(len(z)):
        total += weight * z[j] ** 2
        weight *= ratio
    return total


@inline
def _weighted_squares(z: Floats, first: float, others: float) -> float:
    total = first * z[0] ** 2
    for j in range(1, len(z)):
        total += others * z[j] ** 2
    return float(total)


@inline
def _transform(x: Floats, shift: Floats, rotation: Floats, z: Floats) -> float:
    """Set z = rotation (x - shift), and return the squared distance of x from the shift."""
    squares = 0.0
    for i in range(len(x)):
        total = 0.0
        for j in range(len(x)):
            total += rotation[i, j] * (x[j] - shift[j])
        z[i] = total
        squares += (x[i] - shift[i]) ** 2
    return squares


@inline
def _composition(x: Floats, shifts: Floats, rotations: Floats, z: Floats) -> float:
    """A mean of the five parts, each of which weighs most near its own optimum."""
    weighted = weights = plain = 0.0
    for k in range(len(shifts)):
        squares = _transform(x, shifts[k], rotations[k], z)
        if squares == 0:
            return float(_BIASES[k])
        if k == 0:
            part = _rosenbrock(z)
        elif k == 2:
            part = _weighted_squares(z, 1.0, 1e6)
        elif k == 3:
            part = _weighted_squares(z, 1e6, 1.0)
        else:
            part = _ellipsoid(z)
        value = _FACTORS[k] * part + _BIASES[k]
        weight = math.exp(-squares / (2 * len(x) * _WIDTHS[k] ** 2)) / math.sqrt(squares)
        weighted, weights, plain = weighted + weight * value, weights + weight, plain + value
    return weighted / weights if weights else plain / len(shifts)


@jit
def _regrets(number: int, x: Floats, shifts: Floats, rotations: Floats) -> Floats:
    regrets, z = np.empty(len(x)), np.empty(x.shape[1])
    for i in range(len(x)):
        if number == 9:
            regrets[i] = _composition(x[i], shifts, rotations, z)
        else:
            _transform(x[i], shifts[0], rotations[0], z)
            regrets[i] = _schaffer_f7(z) if number == 3 else _levy(z)
    return regrets


def _read(name: str) -> Floats:
    text = (files("ioh") / "static" / "cec_transformations" / "2022" / name).read_text()
    return np.loadtxt(text.splitlines(), ndmin=2)


class _Instances(Instances):
    """The one instance of a function, for every row."""

    def __init__(self, number: int, draw: Draw) -> None:
        dimension, rows = draw.dimension, len(draw.numbers)
        parts = len(_BIASES) if number == 9 else 1
        self._number = number
        self._shifts = _read(f"shift_data_{number}.txt")[:parts, :dimension].copy()
        rotations = _read(f"M_{number}_D{dimension}.txt")
        self._rotations = rotations.reshape(-1, dimension, dimension)[:parts]
        # The organizers' code rotates neither f9's last part nor, despite their report, f3.
        if number in (3, 9):
            self._rotations[-1] = np.eye(dimension)
        self.optimum_value = np.full(rows, OPTIMUM_VALUES[number])
        self.optimum_x = np.tile(self._shifts[0], (rows, 1))

    def evaluate(self, rows: Ints, x: Floats) -> Floats:
        regrets = _regrets(self._number, x, self._shifts, self._rotations)
        return regrets + OPTIMUM_VALUES[self._number]


@dataclass(frozen=True)
class CorrectedProblem:
    """f3, f5 or f9."""

    number: int

    def domain(self, dimension: int) -> Domain:
        """The competition's box."""
        return Domain(-REACH, REACH)

    def instances(self, draw: Draw) -> Instances:
        """The same function for every row."""
        return _Instances(self.number, draw)
