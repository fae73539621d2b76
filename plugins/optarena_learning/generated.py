"""Generated functions to train on, in any dimension, with exact gradients and a known optimum.

Each instance is a sum over coordinates, in two groups that are raised to powers of their own:

    u = rotation (x - optimum)
    v_j = u_j + slant_j u_(j-1) + bend_j u_(j-1)^2                   curved valleys
    t_j = |v_j| exp(wobble sin(pitch log|v_j| + phase_j))             uneven at every scale
    s_j = weight_(j, side) (t_j^2 + ripple (1 - cos(frequency_j v_j)) / frequency_j^2)^(power_j / 2)
    f = scale ((sum of s_j in group 0)^q0 + (sum of s_j in group 1)^q1)^outer

No term is negative and v is zero only at the optimum, so the global minimum is 0, there alone.
"""

import math
from dataclasses import dataclass
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field

from optarena import CompiledInstances, Domain, Draw
from optarena.compiled import inline, kernel
from optarena.training import Streams
from optarena.typing import Floats, Mask

Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]
Span: TypeAlias = tuple[float, float]

# A row of parameters is this header, then these fields for each coordinate, then the reflections.
_SCALE, _OUTER, _Q0, _Q1, _RIPPLE, _WOBBLE, _PITCH, _ROTATED, _HEADER = range(9)
_OPTIMUM, _SLANT, _BEND, _PHASE, _LEFT, _RIGHT, _FREQUENCY, _POWER, _GROUP, _FIELDS = range(10)


@inline
def _reflect(u: Floats, p: Floats, reflection: int) -> None:
    """One Householder reflection, which leaves the coordinates before `reflection` alone."""
    first = _HEADER + len(u) * (_FIELDS + reflection)
    along = 0.0
    for j in range(reflection, len(u)):
        along += p[first + j] * u[j]
    for j in range(reflection, len(u)):
        u[j] -= 2 * along * p[first + j]


@inline
def _term(u: Floats, p: Floats, j: int) -> tuple[float, float]:
    """s_j, and its slope in v_j."""
    at = _HEADER + j * _FIELDS
    v = u[j] + (p[at + _SLANT] + p[at + _BEND] * u[j - 1]) * u[j - 1] if j else u[0]
    square, slope = v * v, 2 * v
    if square == 0:
        return 0.0, 0.0
    if p[_WOBBLE]:
        angle = p[_PITCH] * math.log(abs(v)) + p[at + _PHASE]
        factor = math.exp(2 * p[_WOBBLE] * math.sin(angle))
        square *= factor
        slope *= factor * (1 + p[_WOBBLE] * p[_PITCH] * math.cos(angle))
    if p[_RIPPLE]:
        frequency = p[at + _FREQUENCY]
        square += 2 * p[_RIPPLE] * (math.sin(frequency * v / 2) / frequency) ** 2
        slope += p[_RIPPLE] * math.sin(frequency * v) / frequency
    half = p[at + _POWER] / 2
    term = p[at + _RIGHT if v > 0 else at + _LEFT] * (square if half == 1 else square**half)
    return term, half * term * (slope / square)


@kernel
def _evaluate(x: Floats, parameters: Floats, value: Floats, gradient: Floats, slopes: bool) -> None:
    dimension = x.shape[1]
    for i in range(len(x)):
        p, u = parameters[i], gradient[i]
        reflections = dimension - 1 if p[_ROTATED] else 0
        for j in range(dimension):
            u[j] = x[i, j] - p[_HEADER + j * _FIELDS + _OPTIMUM]
        for reflection in range(reflections):
            _reflect(u, p, reflection)
        sum0 = sum1 = 0.0
        for j in range(dimension):
            if p[_HEADER + j * _FIELDS + _GROUP]:
                sum1 += _term(u, p, j)[0]
            else:
                sum0 += _term(u, p, j)[0]
        part0, part1 = sum0 ** p[_Q0], sum1 ** p[_Q1]
        value[i] = p[_SCALE] * (part0 + part1) ** p[_OUTER]
        if not slopes:
            continue
        outer = p[_OUTER] * value[i] / (part0 + part1)
        chain0 = outer * p[_Q0] * part0 / sum0 if part0 > 0 else 0.0
        chain1 = outer * p[_Q1] * part1 / sum1 if part1 > 0 else 0.0
        carried = 0.0
        for j in range(dimension - 1, -1, -1):
            at = _HEADER + j * _FIELDS
            slope = _term(u, p, j)[1] * (chain1 if p[at + _GROUP] else chain0)
            u[j] = slope + carried
            carried = slope * (p[at + _SLANT] + 2 * p[at + _BEND] * u[j - 1]) if j else 0.0
        for reflection in range(reflections - 1, -1, -1):
            _reflect(u, p, reflection)


def _reflections(streams: Streams, dimension: int) -> Floats:
    """Unit normals whose reflections make a uniformly random frame (Stewart, 1980)."""
    normals = np.triu(streams.standard_normal((dimension, dimension)))[:, :-1]
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    normals -= np.eye(dimension)[:-1]
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    return normals.reshape(len(normals), dimension * (dimension - 1))


@dataclass(frozen=True)
class GeneratedFunctions:
    """A `Problem` on [-5, 5]^D. A share is the chance that an instance has that trait."""

    condition: Span = (0.0, 7.0)
    """The range of log10 of the largest weight over the smallest."""
    scale: Span = (-2.0, 2.0)
    """The range of log10 of the factor on the whole function."""
    rotated: Share = 0.6
    """The share that is rotated at random."""
    curved: Share = 0.3
    """The share with valleys that bend."""
    bend: Span = (-1.3, 0.2)
    """The range of log10 of the most that they bend."""
    asymmetric: Share = 0.3
    """Axes up to 10^4 times steeper on one side."""
    powers: Share = 0.3
    """Coordinates with powers from 1.5 to 6, in place of 2."""
    kinked: Share = 0.2
    """A group of coordinates under a root, which makes a ridge or a cone with no gradient."""
    warped: Share = 0.4
    """The whole function raised to a power from 0.35 to 1.5."""
    wobbly: Share = 0.35
    """Curvature that varies with the logarithm of the distance. It adds no minimum."""
    rippled: Share = 0.2
    ripple: Span = (-0.5, 3.0)
    """The range of log10 of a ripple's strength. Local minima appear above 1."""

    def domain(self, dimension: int) -> Domain:
        """The same box in every dimension. Optima lie in [-4.5, 4.5]."""
        return Domain(-5.0, 5.0)

    def instances(self, draw: Draw) -> CompiledInstances:
        """Draw each instance from its own seed."""
        streams, dimension, rows = Streams(draw.seeds), draw.dimension, len(draw.seeds)

        def one(low: float, high: float) -> Floats:
            return streams.uniform(low, high, 1)

        def each(low: float, high: float) -> Floats:
            return streams.uniform(low, high, dimension)

        def has(share: float) -> Mask:
            return streams.random(1) < share

        # The steeper this curve, the more the axes fall into a stiff and a soft cluster.
        order = each(0, 1).argsort(axis=1) / max(dimension - 1, 1)
        stiffness = np.tanh(10 ** one(0, 1.5) * (order + each(-0.1, 0.1) - one(0, 1)))
        stiffness -= stiffness.min(axis=1, keepdims=True)
        stiffness /= np.maximum(stiffness.max(axis=1, keepdims=True), 1e-300)
        curved, kinked, powers = has(self.curved), has(self.kinked), has(self.powers)
        # Bends, roots and powers are ill-conditioned in themselves, so their weights vary less.
        condition = one(*self.condition) * np.where(curved | kinked | powers, one(0, 0.8), 1)
        weight = 10 ** (condition * stiffness)
        lean = has(self.asymmetric) * one(0, 2) * np.sign(each(-1, 1)) * each(0.5, 1)
        bend = curved * 10 ** one(*self.bend) * each(-1, 1) * (each(0, 1) < one(0.5, 1.5))
        pitch = one(2, 12)

        header, fields = np.empty((rows, _HEADER, 1)), np.empty((rows, _FIELDS, dimension))
        header[:, _SCALE] = 10 ** one(*self.scale)
        header[:, _OUTER] = np.where(has(self.warped), 1.5 * 0.35 ** one(0, 1.386), 1)
        header[:, _Q0] = 1
        header[:, _Q1] = np.where(kinked, one(0.4, 0.7), 1)
        header[:, _RIPPLE] = has(self.rippled) * 10 ** one(*self.ripple)
        header[:, _WOBBLE] = has(self.wobbly) * one(0.1, 0.9) / np.maximum(pitch, 6)
        header[:, _PITCH] = pitch
        header[:, _ROTATED] = has(self.rotated)
        fields[:, _OPTIMUM] = each(-4.5, 4.5)
        fields[:, _SLANT] = bend * each(-3, 3)
        fields[:, _BEND] = bend
        fields[:, _PHASE] = each(0, 2 * np.pi)
        fields[:, _LEFT], fields[:, _RIGHT] = weight * 10**-lean, weight * 10**lean
        fields[:, _FREQUENCY] = 10 ** (one(0.3, 1.2) + each(-0.1, 0.1))
        fields[:, _POWER] = np.where(powers, 2 + one(0, 1) ** 0.5 * each(-0.5, 4), 2)
        fields[:, _GROUP] = kinked & (order >= one(-0.2, 0.8))
        flat = fields.transpose(0, 2, 1).reshape(rows, dimension * _FIELDS)
        parameters = np.hstack([header[:, :, 0], flat, _reflections(streams, dimension)])
        return CompiledInstances(_evaluate, parameters, 0.0, fields[:, _OPTIMUM].copy())
