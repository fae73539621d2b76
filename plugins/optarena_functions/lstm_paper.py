"""Kernels of the LSTM paper's Appendix B. They resemble BBOB's functions, but are not those."""

import math

from optarena.compiled import inline, kernel
from optarena.typing import Floats

_BETA = 0.5
"""The strength of T_asy, which the paper does not give."""


@inline
def _oscillation_squared(x: float) -> tuple[float, float]:
    """T_osz(x)^2 and its slope. T_osz is written as x exp(...), so both are finite at zero."""
    log = math.log(max(abs(x), 1e-300))
    c1, c2 = (10.0, 7.9) if x > 0 else (5.5, 3.1)
    factor = math.exp(0.098 * (math.sin(c1 * log) + math.sin(c2 * log)))
    stretch = 1 + 0.049 * (c1 * math.cos(c1 * log) + c2 * math.cos(c2 * log))
    return x * x * factor, 2 * x * factor * stretch


@inline
def _oscillating_bowl(
    z: Floats, value: Floats, gradient: Floats, first: float, growth: float
) -> None:
    """Coordinate 0 has the weight `first`, and coordinate j > 0 has growth^j."""
    for i in range(len(z)):
        total, weight = 0.0, first
        for j in range(z.shape[1]):
            square, slope = _oscillation_squared(z[i, j])
            total += weight * square
            gradient[i, j] = weight * slope
            weight = weight * growth if j else growth
        value[i] = total


@kernel
def ellipsoidal(
    z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool
) -> None:
    """B.2, with the index counted from zero."""
    _oscillating_bowl(z, value, gradient, 1.0, 10.0 ** (6 / (z.shape[1] - 1)))


@kernel
def discus(z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool) -> None:
    """B.3: the first coordinate has the weight 1e6, and the others have 1."""
    _oscillating_bowl(z, value, gradient, 1e6, 1.0)


@kernel
def bent_cigar(
    z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool
) -> None:
    """B.4, which weights the first coordinate. T_asy's index is counted from zero."""
    last = z.shape[1] - 1
    for i in range(len(z)):
        total = 0.0
        for j in range(last + 1):
            x, weight = z[i, j], 1.0 if j else 1e6
            bent, slope = x, 1.0
            if x > 0:
                bend = _BETA * (j / last) ** (1 / last)
                bent, slope = x + bend * math.sqrt(x), 1 + bend / (2 * math.sqrt(x))
            total += weight * bent * bent
            gradient[i, j] = 2 * weight * bent * slope
        value[i] = total


@inline
def _raise(gradient: Floats, i: int, total: float, power: float) -> float:
    """total^power, with the row's gradient of `total` turned into that power's."""
    raised: float = total**power
    chain = power * raised / total if total > 0 else 0.0
    for j in range(gradient.shape[1]):
        gradient[i, j] *= chain
    return raised


@kernel
def attractive_sector(
    z: Floats, sides: Floats, value: Floats, gradient: Floats, slopes: bool
) -> None:
    """B.5, but testing x - x_opt as BBOB does, which makes it continuous and unimodal."""
    for i in range(len(z)):
        total = 0.0
        for j in range(z.shape[1]):
            weight = 100.0 if z[i, j] * sides[i, j] > 0 else 1.0
            total += weight * z[i, j] * z[i, j]
            gradient[i, j] = 2 * weight * z[i, j]
        value[i] = _raise(gradient, i, total, 0.9)


@kernel
def different_powers(
    z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool
) -> None:
    """B.7: the root of the sum of |x|^p, where p rises from 2 to 6 along the coordinates."""
    for i in range(len(z)):
        total = 0.0
        for j in range(z.shape[1]):
            power = 2 + 4 * j / (z.shape[1] - 1)
            reduced = abs(z[i, j]) ** (power - 2) * z[i, j]
            total += reduced * z[i, j]
            gradient[i, j] = power * reduced
        value[i] = _raise(gradient, i, total, 0.5)


@kernel
def sharp_ridge(
    z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool
) -> None:
    """B.8: x[0]^2 plus 100 times the norm of the other coordinates."""
    for i in range(len(z)):
        total = 0.0
        for j in range(1, z.shape[1]):
            total += z[i, j] * z[i, j]
            gradient[i, j] = 200 * z[i, j]
        value[i] = z[i, 0] * z[i, 0] + 100 * _raise(gradient, i, total, 0.5)
        gradient[i, 0] = 2 * z[i, 0]
