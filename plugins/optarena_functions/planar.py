"""Kernels of the two-dimensional functions. Where there is no gradient they give zero."""

import math

import numpy as np

from optarena.compiled import kernel
from optarena.typing import Floats


@kernel
def beale(z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool) -> None:
    """(1.5 - x + xy)^2 + (2.25 - x + xy^2)^2 + (2.625 - x + xy^3)^2."""
    for i in range(len(z)):
        x, y = z[i, 0], z[i, 1]
        u, v, w = y - 1, y * y - 1, y * y * y - 1
        a, b, c = 1.5 + x * u, 2.25 + x * v, 2.625 + x * w
        value[i] = a * a + b * b + c * c
        gradient[i, 0] = 2 * (a * u + b * v + c * w)
        gradient[i, 1] = 2 * x * (a + 2 * b * y + 3 * c * y * y)


@kernel
def bukin6(z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool) -> None:
    """100 sqrt|y - 0.01 x^2| + 0.01 |x + 10|."""
    for i in range(len(z)):
        x, y = z[i, 0], z[i, 1]
        gap = y - x * x / 100
        root = math.sqrt(abs(gap))
        value[i] = 100 * root + 0.01 * abs(x + 10)
        across = math.copysign(50 / root, gap) if root > 0 else 0.0
        gradient[i, 0] = 0.01 * np.sign(x + 10) - 0.02 * x * across
        gradient[i, 1] = across


@kernel
def three_hump_camel(
    z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool
) -> None:
    """2x^2 - 1.05x^4 + x^6/6 + xy + y^2."""
    for i in range(len(z)):
        x, y = z[i, 0], z[i, 1]
        square = x * x
        value[i] = square * (2 + square * (square / 6 - 1.05)) + x * y + y * y
        gradient[i, 0] = x * (4 + square * (square - 4.2)) + y
        gradient[i, 1] = x + 2 * y


@kernel
def rosenbrock_ab(
    z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool
) -> None:
    """(a - x)^2 + b (y - x^2)^2."""
    for i in range(len(z)):
        x, y, a, b = z[i, 0], z[i, 1], parameters[i, 0], parameters[i, 1]
        valley = y - x * x
        value[i] = (a - x) ** 2 + b * valley * valley
        gradient[i, 0] = 2 * (x - a) - 4 * b * x * valley
        gradient[i, 1] = 2 * b * valley
