"""Kernels of the textbook functions that exist in any dimension."""

import math

from optarena.compiled import flat, inline, kernel
from optarena.protocols import Floats


@kernel
def sphere(z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool) -> None:
    """The sum of x^2."""
    for i in range(len(z)):
        total = 0.0
        for j in range(z.shape[1]):
            total += z[i, j] * z[i, j]
            gradient[i, j] = 2 * z[i, j]
        value[i] = total


@inline
def _valley_floor(x: float, y: float) -> float:
    """The slope in x of one term of Rosenbrock's function."""
    return 2 * (x - 1) - 400 * x * (y - x * x)


@inline
def _valley_wall(x: float, y: float) -> float:
    """Its slope in y."""
    return 200 * (y - x * x)


@kernel
def rosenbrock(
    z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool
) -> None:
    """The sum of 100 (x[j+1] - x[j]^2)^2 + (x[j] - 1)^2."""
    # Both passes run over all rows at once, which vectorizes; what straddles two rows is dropped.
    x, out, last = flat(z, len(z)), flat(gradient, len(z)), z.shape[1] - 1
    for k in range(len(x) - 1):
        out[k] = 100 * (x[k + 1] - x[k] * x[k]) ** 2 + (x[k] - 1) ** 2
    for i in range(len(z)):
        even, odd = gradient[i, last - 1] if last % 2 else 0.0, 0.0
        for j in range(last // 2):
            even, odd = even + gradient[i, 2 * j], odd + gradient[i, 2 * j + 1]
        value[i] = even + odd
    if slopes:
        for k in range(len(x) - 2):
            out[k + 1] = _valley_wall(x[k], x[k + 1]) + _valley_floor(x[k + 1], x[k + 2])
        for i in range(len(z)):
            gradient[i, 0] = _valley_floor(z[i, 0], z[i, 1])
            gradient[i, last] = _valley_wall(z[i, last - 1], z[i, last])


@kernel
def ackley(z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool) -> None:
    """20 + e - 20 exp(-0.2 sqrt(mean x^2)) - exp(mean cos(2 pi x))."""
    size = z.shape[1]
    for i in range(len(z)):
        squares = cosines = 0.0
        for j in range(size):
            squares += z[i, j] * z[i, j]
            cosines += math.cos(math.tau * z[i, j])
        radius = math.sqrt(squares / size)
        funnel, ripple = math.exp(-0.2 * radius), math.exp(cosines / size)
        value[i] = 20 * (1 - funnel) + (math.e - ripple)
        if slopes:
            inward = 4 * funnel / radius if radius > 0 else 0.0
            for j in range(size):
                wave = math.tau * ripple * math.sin(math.tau * z[i, j])
                gradient[i, j] = (inward * z[i, j] + wave) / size


@kernel
def rastrigin(z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool) -> None:
    """The sum of x^2 + 10 (1 - cos(2 pi x))."""
    for i in range(len(z)):
        total = 0.0
        for j in range(z.shape[1]):
            x = z[i, j]
            total += x * x + 10 * (1 - math.cos(math.tau * x))
            if slopes:
                gradient[i, j] = 2 * x + 10 * math.tau * math.sin(math.tau * x)
        value[i] = total


@kernel
def griewank(z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool) -> None:
    """1 + the sum of x^2 / 4000 - the product of cos(x[j] / sqrt(j + 1))."""
    for i in range(len(z)):
        squares, product = 0.0, 1.0
        for j in range(z.shape[1]):
            squares += z[i, j] * z[i, j]
            product *= math.cos(z[i, j] / math.sqrt(j + 1))
        value[i] = squares / 4000 + (1 - product)
        if slopes:  # no double has a cosine of exactly zero, so the tangent is finite
            for j in range(z.shape[1]):
                root = math.sqrt(j + 1)
                gradient[i, j] = z[i, j] / 2000 + product * math.tan(z[i, j] / root) / root


@kernel
def levy(z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool) -> None:
    """With u = (x - 1) / 4: sin^2(pi u[0]) + the sum of u^2 (1 + c sin^2(a u + b)).

    (a, b, c) is (pi, 1, 10), and (2 pi, 0, 1) for the last coordinate.
    """
    last = z.shape[1] - 1
    for i in range(len(z)):
        first = math.pi * (z[i, 0] - 1) / 4
        total = math.sin(first) ** 2
        for j in range(last + 1):
            u = (z[i, j] - 1) / 4
            a, b, c = (math.tau, 0.0, 1.0) if j == last else (math.pi, 1.0, 10.0)
            ripple = 1 + c * math.sin(a * u + b) ** 2
            total += u * u * ripple
            if slopes:
                gradient[i, j] = u * (2 * ripple + u * c * a * math.sin(2 * (a * u + b))) / 4
        if slopes:
            gradient[i, 0] += math.pi * math.sin(2 * first) / 4
        value[i] = total


@kernel
def zakharov(z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool) -> None:
    """The sum of x^2, plus s^2 + s^4, where s is the sum of (j + 1) x[j] / 2."""
    for i in range(len(z)):
        squares = s = 0.0
        for j in range(z.shape[1]):
            squares += z[i, j] * z[i, j]
            s += 0.5 * (j + 1) * z[i, j]
        value[i] = squares + s**2 + s**4
        for j in range(z.shape[1]):
            gradient[i, j] = 2 * z[i, j] + (j + 1) * (s + 2 * s**3)


@kernel
def styblinski_tang(
    z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool
) -> None:
    """The sum of (x^4 - 16 x^2 + 5 x) / 2."""
    for i in range(len(z)):
        total = 0.0
        for j in range(z.shape[1]):
            x = z[i, j]
            total += x * (x * (x * x - 16) + 5) / 2
            gradient[i, j] = x * (2 * x * x - 16) + 2.5
        value[i] = total
