"""Generated functions with many minima, on which the prior learns what to do after a descent.

    d = x - optimum
    wells = the least over k of depth_k + width_k |A (d - centre_k)|^2, with depth_0 = centre_0 = 0
    waves = the sum over m of height_m sin^2(wave_m . d)
    crease = depth |across . d + bend sin(along . d)|^sharpness
    f = scale (profile(wells) + waves + crease), perhaps as a step function or in single precision

The profile is a power, which may level off. No term is negative, so the minimum is 0.
A partial function is NaN beyond two planes. They pass near the optimum, or through it as active
constraints.
"""

import math
from dataclasses import dataclass

import numpy as np

from optarena import CompiledInstances, Domain, Draw
from optarena.compiled import inline, kernel
from optarena.training import Streams
from optarena.typing import Floats, Mask

_SCALE, _POWER, _PLATEAU, _STEP_HEIGHT, _ROUNDED, _WELLS, _WAVES = range(7)
_CREASE, _BEND, _SHARPNESS, _MARGIN, _PLANE_SLOPE, _HEADER = range(7, 13)
_MAX_WELLS = 12


@inline
def _along(p: Floats, first: int, x: Floats) -> float:
    """The product of a stored vector with the offset from the optimum."""
    total = 0.0
    for j in range(len(x)):
        total += p[first + j] * (x[j] - p[_HEADER + j])
    return total


@kernel
def _evaluate(x: Floats, parameters: Floats, value: Floats, gradient: Floats, _: bool) -> None:
    n = x.shape[1]
    across, along, matrix = _HEADER + n, _HEADER + 2 * n, _HEADER + 3 * n
    wells = matrix + n * n
    waves = wells + _MAX_WELLS * (n + 2)
    for i in range(len(x)):
        p, g = parameters[i], gradient[i]
        for j in range(n):
            g[j] = _along(p, matrix + j * n, x[i])
        least, well = math.inf, wells
        for at in range(wells, wells + int(p[_WELLS]) * (n + 2), n + 2):
            square = 0.0
            for j in range(n):
                square += (g[j] - p[at + j]) ** 2
            if p[at + n] + p[at + n + 1] * square < least:
                least, well = p[at + n] + p[at + n + 1] * square, at
        raised = least ** p[_POWER]
        level = 1 / (1 + p[_PLATEAU] * raised)
        f, slope = raised * level, p[_POWER] * raised / least * level**2 if least else 0.0
        for j in range(n):
            g[j] = 0.0
        for k in range(n):
            pull = 2 * slope * p[well + n + 1] * (_along(p, matrix + k * n, x[i]) - p[well + k])
            for j in range(n):
                g[j] += pull * p[matrix + k * n + j]
        for at in range(waves, waves + int(p[_WAVES]) * (n + 1), n + 1):
            angle = _along(p, at, x[i])
            sine, cosine = math.sin(angle), math.cos(angle)
            f += p[at + n] * sine * sine
            for j in range(n):
                g[j] += 2 * p[at + n] * sine * cosine * p[at + j]
        if p[_CREASE]:
            angle = _along(p, along, x[i])
            off = _along(p, across, x[i]) + p[_BEND] * math.sin(angle)
            crease = p[_CREASE] * abs(off) ** p[_SHARPNESS]
            f, slope = f + crease, p[_SHARPNESS] * crease / off if off else 0.0
            for j in range(n):
                g[j] += slope * (p[across + j] + p[_BEND] * math.cos(angle) * p[along + j])
        if p[_MARGIN] < math.inf:
            for plane in range(across, matrix, n):
                slack = p[_MARGIN] + _along(p, plane, x[i])
                f += p[_PLANE_SLOPE] * slack if slack >= 0 else math.nan
                for j in range(n):
                    g[j] += p[_PLANE_SLOPE] * p[plane + j]
        if p[_STEP_HEIGHT] and f > 1e-5:
            f = math.exp(p[_STEP_HEIGHT] * math.floor(math.log(f) / p[_STEP_HEIGHT]))
        value[i] = p[_SCALE] * (np.float32(f) if p[_ROUNDED] else f)
        for j in range(n):
            g[j] *= 0.0 if p[_STEP_HEIGHT] and f > 1e-5 else p[_SCALE]


@dataclass(frozen=True)
class MultimodalFunctions:
    """A `Problem` on [-5, 5]^D."""

    __name__ = "Terrain"  # seeds the instances, so the shipped weights can be trained again
    creased: bool = False
    """Whether a sharp, winding crease runs through the optimum."""
    partial: bool = False
    """Whether part of the box has no value."""

    def domain(self, dimension: int) -> Domain:
        """The same box in every dimension."""
        return Domain(-5.0, 5.0)

    def instances(self, draw: Draw) -> CompiledInstances:
        """Draw each instance from its own seed."""
        streams, n, rows = Streams(draw.seeds), draw.dimension, len(draw.seeds)

        def uniform(low: float, high: float, *shape: int) -> Floats:
            return streams.uniform(low, high, shape or (1, 1))

        def has(share: float | Floats) -> Mask:
            return uniform(0, 1) < share

        optimum = uniform(-4.5, 4.5, 1, n)
        frame = np.where(has(0.75), np.linalg.qr(streams.standard_normal((n, n)))[0], np.eye(n))
        axes = frame * 10 ** (has(0.5) * uniform(0, 1.5) * uniform(-1, 0, n, 1))
        matrix = axes / (4 * math.sqrt(n))

        centres = np.einsum("rkj,rij->rki", uniform(-5, 5, _MAX_WELLS, n) - optimum, matrix)
        depths = 10 ** uniform(-2, -0.5) * uniform(0.05, 1, _MAX_WELLS, 1)
        centres[:, 0] = depths[:, 0] = 0
        wells = np.concatenate([centres, depths, 10 ** uniform(-0.3, 0.3, _MAX_WELLS, 1)], axis=2)

        # The first D waves follow the axes. D more, in any direction, break up their lattice.
        skew = streams.standard_normal((n, n)) / math.sqrt(n)
        pitch = 10 ** (has(0.5) * uniform(0, 1.2, n, 1))
        directions = np.concatenate([np.where(has(0.5), axes, frame), skew * pitch], axis=1)
        spread = 10 ** (has(0.4) * uniform(-0.4, 0.4, 2 * n, 1))
        frequencies = 10 ** uniform(-0.1, 1.5) * spread
        heights = np.concatenate([np.ones_like(pitch), uniform(0, 1) / pitch], axis=1)
        heights = heights * 10 ** uniform(-2.5, 0.2) / n * uniform(0.6, 1, 2 * n, 1)
        waves = np.concatenate([directions * frequencies, heights], axis=2)

        header = np.empty((_HEADER, rows, 1, 1))
        header[_SCALE] = 10 ** uniform(-1, 3)
        header[_POWER] = np.where(has(0.5), 1, uniform(0.25, 1.2))
        header[_PLATEAU] = has(0.3) * 10 ** uniform(-0.5, 1)
        header[_STEP_HEIGHT] = has(0.05) * 10 ** uniform(-2, -0.3)
        header[_ROUNDED] = has(0.05)
        header[_WELLS] = np.where(has(0.3), np.floor(uniform(2, _MAX_WELLS + 1)), 1)
        wavy = has(0.2 if self.creased or self.partial else np.where(header[_WELLS] > 1, 0.5, 0.95))
        header[_WAVES] = n * wavy * (1 + has(0.4))
        header[_CREASE] = self.creased * 10 ** uniform(0, 4)
        header[_BEND], header[_SHARPNESS] = uniform(0, 1), uniform(0.35, 1.1)
        crease = streams.standard_normal((2, n)) * np.array([[1.0], [0.3]]) / math.sqrt(n)
        active = self.partial & has(0.5)
        header[_MARGIN] = np.where(active, 0, 10 ** uniform(-2, 0.3) if self.partial else np.inf)
        header[_PLANE_SLOPE] = active * 10 ** uniform(-2, 0)
        parts = header.swapaxes(0, 1), optimum, crease, matrix, wells, waves
        parameters = np.hstack([part.reshape(rows, -1) for part in parts])
        return CompiledInstances(_evaluate, parameters, 0.0, optimum[:, 0])
