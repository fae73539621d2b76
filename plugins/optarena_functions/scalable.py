"""Kernels of the textbook functions that exist in any dimension."""

import math

from optarena.compiled import flat, inline, kernel
from optarena.compiled.simd import (
    blocks,
    count_from,
    get_cut,
    product,
    put_cut,
    total,
    where,
    zeros,
)
from optarena.typing import Floats
from optarena_functions.waves import wave


@kernel
def sphere(z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool) -> None:
    """The sum of x^2."""
    for i in range(len(z)):
        terms = zeros()
        for j in blocks(z.shape[1]):
            x = get_cut(z, (i, j))
            terms += x * x
            put_cut(gradient, (i, j), 2 * x)
        value[i] = total(terms)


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
    # Both passes run over all rows at once, which vectorizes. Terms across two rows are unused.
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
        squares = dips = zeros()
        for j in blocks(size):
            x = get_cut(z, (i, j))
            dip, sine = wave(x)
            squares, dips = squares + x * x, dips + dip
            put_cut(gradient, (i, j), sine)
        radius = math.sqrt(total(squares) / size)
        funnel, ripple = math.exp(-0.2 * radius), math.e * math.exp(-2 * total(dips) / size)
        value[i] = 20 * (1 - funnel) + (math.e - ripple)
        if slopes:
            inward = 4 * funnel / (radius * size) if radius > 0 else 0.0
            for j in blocks(size):
                waves = math.tau * ripple / size * get_cut(gradient, (i, j))
                put_cut(gradient, (i, j), inward * get_cut(z, (i, j)) + waves)


@kernel
def rastrigin(z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool) -> None:
    """The sum of x^2 + 10 (1 - cos(2 pi x))."""
    for i in range(len(z)):
        terms = zeros()
        for j in blocks(z.shape[1]):
            x = get_cut(z, (i, j))
            dip, sine = wave(x)
            terms += x * x + 20 * dip
            put_cut(gradient, (i, j), 2 * x + 10 * math.tau * sine)
        value[i] = total(terms)


@kernel
def griewank(z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool) -> None:
    """1 + the sum of x^2 / 4000 - the product of cos(x[j] / sqrt(j + 1))."""
    for i in range(len(z)):
        squares, cosines = zeros(), zeros() + 1
        for j in blocks(z.shape[1]):
            x, root = get_cut(z, (i, j)), math.sqrt(count_from(j + 1))
            dip, sine = wave(x / (math.tau * root))
            cosine = 1 - 2 * dip  # never zero, as no double has a square of one half
            squares, cosines = squares + x * x, cosines * cosine
            put_cut(gradient, (i, j), sine / (cosine * root))
        ripple = product(cosines)
        value[i] = total(squares) / 4000 + (1 - ripple)
        if slopes:
            for j in blocks(z.shape[1]):
                waves = ripple * get_cut(gradient, (i, j))
                put_cut(gradient, (i, j), get_cut(z, (i, j)) / 2000 + waves)


@kernel
def levy(z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool) -> None:
    """With u = (x - 1) / 4: sin^2(pi u[0]) + the sum of u^2 (1 + c sin^2(a pi u + b)).

    (a, b, c) is (1, 1, 10), and (2, 0, 1) for the last coordinate.
    """
    last = z.shape[1] - 1
    for i in range(len(z)):
        terms = zeros()
        for j in blocks(last + 1):
            inner = count_from(j) < last
            u = where(count_from(j) <= last, (get_cut(z, (i, j)) - 1) / 4, 0.0)
            a, b, c = where(inner, 1, 2), where(inner, 1 / math.pi, 0), where(inner, 10, 1)
            dip, sine = wave(a * u + b)
            terms += u * u * (1 + c * dip)
            slope = u * (2 * (1 + c * dip) + math.pi * u * c * a * sine)
            if j == 0:
                dip, sine = wave(where(count_from(0) == 0, u, 0.0))
                terms, slope = terms + dip, slope + math.pi * sine
            put_cut(gradient, (i, j), slope / 4)
        value[i] = total(terms)


@kernel
def zakharov(z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool) -> None:
    """The sum of x^2, plus s^2 + s^4, where s is the sum of (j + 1) x[j] / 2."""
    for i in range(len(z)):
        squares = moments = zeros()
        for j in blocks(z.shape[1]):
            x = get_cut(z, (i, j))
            squares, moments = squares + x * x, moments + count_from(j + 1) * x
        s = total(moments) / 2
        value[i] = total(squares) + s**2 + s**4
        for j in blocks(z.shape[1]):
            put_cut(gradient, (i, j), 2 * get_cut(z, (i, j)) + count_from(j + 1) * (s + 2 * s**3))


@kernel
def styblinski_tang(
    z: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool
) -> None:
    """The sum of (x^4 - 16 x^2 + 5 x) / 2."""
    for i in range(len(z)):
        terms = zeros()
        for j in blocks(z.shape[1]):
            x = get_cut(z, (i, j))
            terms += x * (x * (x * x - 16) + 5)
            put_cut(gradient, (i, j), x * (2 * x * x - 16) + 2.5)
        value[i] = total(terms) / 2
