"""Fits a quadratic to a power of the values near the best point, as a Gaussian process.

The prior is centred on the last Hessian. What no quadratic explains is left to three residuals,
whose sizes follow the evidence: a radial one that grows with the distance from the best point, a
sum of such terms along the axes, and white noise.
"""

import math

import numpy as np

from optarena.compiled import inline, jit, kernel, next_normal
from optarena.typing import Floats, Ints, Words
from optarena_lstm.plus.state import Archive, Model, Record, Records

_POWER_STEP = math.log(2) / 3
_DEPTH_STEP = math.log(2.5)
_TRANSFORMS = 9
_CONSTANT = 10.0


@kernel(reorder=True)
def _eliminate(a: Floats) -> None:
    """Replace the top (n, n) block of `a` by its Cholesky factor L, and each row r below by L^-1 r.

    Reordering the sums here and in `_dot` is safe, because each call works on a single run.
    """
    last = len(a) - 1
    for j in range(a.shape[1]):
        pivot, total = a[j], 0.0
        for k in range(j):
            total += pivot[k] * pivot[k]
        pivot[j] = math.sqrt(max(pivot[j] - total, 1e-14 * pivot[j]))
        inverse = 1 / pivot[j]
        for i in range(j + 1, len(a), 4):
            r0, r1, r2, r3 = a[i], a[min(i + 1, last)], a[min(i + 2, last)], a[min(i + 3, last)]
            s0, s1, s2, s3 = r0[j], r1[j], r2[j], r3[j]
            for k in range(j):
                s0 -= r0[k] * pivot[k]
                s1 -= r1[k] * pivot[k]
                s2 -= r2[k] * pivot[k]
                s3 -= r3[k] * pivot[k]
            r0[j], r1[j], r2[j], r3[j] = s0 * inverse, s1 * inverse, s2 * inverse, s3 * inverse


@kernel(reorder=True)
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inline
def _back_substitute(factor: Floats, v: Floats) -> None:
    """Replace v by the solution of L' x = v, where L is the lower triangle of `factor`."""
    for i in range(len(v) - 1, -1, -1):
        v[i] = value = v[i] / factor[i, i]
        for j in range(i):
            v[j] -= factor[i, j] * value


@inline
def _energy(lower: Floats, v: Floats) -> float:
    """v' K v, from K's lower triangle."""
    total = 0.0
    for i in range(len(v)):
        total += v[i] * (2 * _dot(lower[i, :i], v) + lower[i, i] * v[i])
    return total


@inline
def _correlation(z: float, rough: float) -> float:
    z4 = (z * z) * (z * z)
    z16 = (z4 * z4) * (z4 * z4)
    return z4 + rough * (z16 * z16 - z4)


@inline
def _correlation_slope(z: float, rough: float) -> float:
    return (4 * z**3 * (1 - rough) + 32 * z**31 * rough) / 2


@jit
def _neighbours(
    xs: Floats, gaps: Floats, run: Record, fit: Record, axes: Floats, frame: Floats,
    k: Record, full: bool, most: int,
) -> tuple[Floats, Floats, Floats]:  # fmt: skip
    """The nearest points in the model's frame, their gaps over the level, and their log sizes.

    The newest comes last, so that the last step of the elimination predicts it from the others.
    """
    count, dimension = run.stored, xs.shape[1]
    u, size = np.empty((count, dimension)), np.empty(count)
    power, depth = math.exp(fit.power), math.exp(fit.depth)
    unit, by_value = (1 + 1 / depth) ** power - 1, k.by_value / (1 + k.by_value)
    for i in range(count):
        square = 0.0
        for j in range(dimension):
            along = 0.0
            for m in range(0 if full else j, dimension if full else j + 1):
                along += axes[j, m] * (xs[i, m] - xs[run.best, m])
            u[i, j] = along * frame[j]
            square += u[i, j] * u[i, j]
        t = min(gaps[i] / run.level, 1e30)
        if fit.power:
            t = ((1 + t / depth) ** power - 1) / unit
        size[i] = by_value * math.log(t + k.core) + (1 - by_value) * math.log(square + k.core)
    n = min(count, most)
    order = size.copy()
    order[run.best], order[run.newest] = -np.inf, np.inf
    near, ratios, sizes = np.empty((dimension, n)), np.empty(n), np.empty(n)
    for place, i in enumerate(np.argsort(order)[:n]):
        kept = i if place < n - 1 else run.newest
        for j in range(dimension):
            near[j, place] = u[kept, j]
        ratios[place], sizes[place] = min(gaps[kept] / run.level, 1e30), size[kept]
    return near, ratios, sizes


@jit
def _covariances(
    u: Floats, sizes: Floats, bowl: Floats, fit: Record, k: Record, full: bool, a: Floats
) -> tuple[Floats, Floats, float]:
    """Fill in the values' prior covariance and, in the last D rows, that with the gradient."""
    dimension, n = u.shape
    radial, additive = np.empty((n, n)), np.zeros((n, n))
    rough, nugget = k.rough / (1 + k.rough), k.nugget
    height, span = np.empty(n), np.full(n, k.core)
    heights, spans = np.empty((dimension, n)), np.empty((dimension, n))
    core_height = math.exp(fit.radial) * k.core**k.growth
    axis_scale = math.exp(fit.additive)
    axis_height = axis_scale * k.axis_core * (1 + k.axis_growth * math.sqrt(k.axis_core))
    for j in range(dimension):
        for i in range(n):
            span[i] += u[j, i] * u[j, i]
            spans[j, i] = u[j, i] * u[j, i] + k.axis_core
            heights[j, i] = axis_scale * spans[j, i] * (1 + k.axis_growth * math.sqrt(spans[j, i]))
    for i in range(n):
        height[i] = math.exp(fit.radial + min(k.growth * sizes[i], 150.0))
        z = 0.5 + k.core / (span[i] + k.core)
        pull = 2 * core_height * height[i] * _correlation_slope(z, rough) / (span[i] + k.core)
        for j in range(dimension):
            both = spans[j, i] + k.axis_core
            slope = _correlation_slope(0.5 + k.axis_core / both, rough)
            along = 2 * axis_height * heights[j, i] * slope / both
            a[len(a) - dimension + j, i] = u[j, i] * (k.slope + pull + along)

    cross = k.cross if full else 0.0
    linear, diagonal, common, core, axis_core = k.slope, k.diagonal, k.common, k.core, k.axis_core
    inner, squares = np.empty(n), np.empty(n)
    for i in range(n):
        for m in range(i + 1):
            inner[m] = squares[m] = 0.0
        sums = additive[i]
        for j in range(dimension):
            uj, sj, hj = u[j], spans[j], heights[j]
            ui, si, hi = uj[i], sj[i], hj[i]
            for m in range(i + 1):
                product = ui * uj[m]
                inner[m] += product
                squares[m] += product * product
                z = 0.5 + (product + axis_core) / (si + sj[m])
                sums[m] += hi * hj[m] * _correlation(z, rough)
        si, hi, bi, ri, ai = span[i], height[i], common * bowl[i], radial[i], a[i]
        for m in range(i + 1):
            ri[m] = hi * height[m] * _correlation(0.5 + (inner[m] + core) / (si + span[m]), rough)
        ri[i] *= 1 + nugget
        for m in range(i + 1):
            quadratic = cross * inner[m] * inner[m] + (diagonal - cross) * squares[m] + bi * bowl[m]
            ai[m] = _CONSTANT + linear * inner[m] + quadratic + ri[m] + sums[m]
        ai[i] = ai[i] * (1 + 1e-13) + math.exp(2 * fit.white)
    curl = _correlation_slope(1.0, rough)
    return radial, additive, k.slope + curl * (core_height**2 / core + axis_height**2 / axis_core)


@inline
def _transforms(ratios: Floats, fit: Record, targets: Floats, jacobians: Floats) -> None:
    """The gaps under the present transform and its eight neighbours, each 1 at the level."""
    for d in range(3):
        depth = math.exp(fit.depth + (d - 1) * _DEPTH_STEP)
        total = 0.0
        for i in range(len(ratios)):
            targets[3 * d + 2, i] = math.log(1 + ratios[i] / depth)
            total += targets[3 * d + 2, i]
        for p in range(3):
            power = math.exp(fit.power + (p - 1) * _POWER_STEP)
            unit = 1 / ((1 + 1 / depth) ** power - 1)
            factor = math.log(power * unit / depth)
            jacobians[0, 3 * d + p] = (len(ratios) - 1) * factor + (power - 1) * total
            jacobians[1, 3 * d + p] = factor + (power - 1) * targets[3 * d + 2, -1]
            for i in range(len(ratios)):
                targets[3 * d + p, i] = (math.exp(power * targets[3 * d + 2, i]) - 1) * unit


@inline
def _choose_transform(
    targets: Floats, mean: Floats, jacobians: Floats, fit: Record, k: Record
) -> int:
    """Move to the likeliest transform, each at its own likeliest scale."""
    chosen, highest, free = 4, -math.inf, len(mean) - 1
    power, depth = fit.power, fit.depth
    for c in range(_TRANSFORMS):
        p, d = power + (c % 3 - 1) * _POWER_STEP, depth + (c // 3 - 1) * _DEPTH_STEP
        tt, tm = _dot(targets[c], targets[c]), _dot(targets[c], mean)
        scale = (tm + math.sqrt(tm * tm + 4 * tt * free)) / (2 * tt)
        likelihood = scale * (tm - scale * tt / 2) + free * math.log(scale) + jacobians[0, c]
        likelihood -= k.plain * abs(p) + k.depth_pull * (d - math.log(k.depth)) ** 2
        if likelihood > highest and abs(p) < 1.2 and abs(d) < 10:
            chosen, highest = c, likelihood
            fit.power, fit.depth, fit.scale = p if abs(p) > 0.01 else 0.0, d, scale
    return chosen


@inline
def _noise_update(log: float, usual: float, seen: float, expected: float, k: Record) -> float:
    """A damped step of MacKay's (1992) update, with the trace estimated from one sample."""
    ratio = math.log((k.noise_bias * max(seen, 0.0) + 0.1) / (max(expected, 0.0) + 0.1)) / 2
    log += k.noise_rate * min(max(ratio, -3.0), 3.0)
    log += k.noise_pull / (1 + k.noise_pull) * (math.log(usual) - log)
    return min(max(log, -16.0), 2.0)


@jit
def fit_models(
    archive: Archive, model: Model, rows: Ints, hyperparameters: Records, streams: Words,
    full: bool, most: int,
) -> None:  # fmt: skip
    """Fill in the gradient, its covariance and the Hessian of `model` for each of `rows`.

    They are in the model's frame. `full` fits the Hessian's cross terms too, and `most` limits the
    number of points. `streams` gives the random vectors that estimate traces.
    """
    dimension = archive.x.shape[2]
    for row in rows:
        run, fit, k = archive.runs[row], model.fits[row], hyperparameters[row]
        axes, stiffness, frame = model.axes[row], model.stiffness[row], model.frame[row]
        if run.modelled == 1:
            fit.power, fit.depth, fit.scale = 0.0, math.log(k.depth), 1.0
            fit.radial, fit.additive = math.log(k.radial), math.log(k.additive)
            fit.white, fit.level = math.log(k.white), run.level
            for j in range(dimension):
                stiffness[j] = 1 / run.reach**2
                for m in range(dimension):
                    axes[j, m] = j == m
        power, depth = math.exp(fit.power), math.exp(fit.depth)
        shrink, fit.level = min(max(fit.level / run.level, 1e-8), 1e8), run.level
        shrink = ((1 + shrink / depth) ** power - 1) / ((1 + 1 / depth) ** power - 1)
        for j in range(dimension):
            stiffness[j] = min(stiffness[j] * shrink, 1e32)
            frame[j] = math.sqrt(max(stiffness[j], 1 / run.reach**2))
        u, ratios, sizes = _neighbours(
            archive.x[row], archive.gaps[row], run, fit, axes, frame, k, full, most
        )
        n = len(ratios)
        a, bowl = np.empty((n + _TRANSFORMS + 1 + dimension, n)), np.zeros(n)
        targets, mean, slopes = a[n : n + _TRANSFORMS], a[n + _TRANSFORMS], a[-dimension:]
        for j in range(dimension):
            for i in range(n):
                bowl[i] += stiffness[j] * (u[j, i] / frame[j]) ** 2
        for i in range(n):
            mean[i] = k.mean * bowl[i]
        jacobians = np.empty((2, _TRANSFORMS))
        _transforms(ratios, fit, targets, jacobians)
        radial, additive, variance = _covariances(u, sizes, bowl, fit, k, full, a)
        _eliminate(a)
        chosen = _choose_transform(targets, mean, jacobians, fit, k)
        alpha, probe = targets[chosen], np.empty(n)
        for i in range(n):
            alpha[i] = fit.scale * alpha[i] - mean[i]
            probe[i] = next_normal(streams, row)
        fit.surprise = alpha[-1]
        fit.density = jacobians[1, chosen] + math.log(fit.scale / a[n - 1, n - 1])
        fit.density -= 2 * math.log(1 + fit.surprise**2 / 3)
        covariance, hessian = model.covariance[row], model.hessian[row]
        for j in range(dimension):
            model.gradient[row, j] = _dot(slopes[j], alpha)
            for m in range(j + 1):
                covariance[j, m] = (variance if j == m else 0.0) - _dot(slopes[j], slopes[m])
                covariance[m, j] = covariance[j, m]
        _back_substitute(a, alpha)
        _back_substitute(a, probe)
        common = k.mean + k.common * _dot(alpha, bowl)
        for j in range(dimension):
            for i in range(n):
                mean[i] = alpha[i] * u[j, i]
            for m in range(j):
                hessian[j, m] = hessian[m, j] = k.cross * _dot(mean, u[m]) if full else 0.0
            hessian[j, j] = k.diagonal * _dot(mean, u[j]) + common * stiffness[j] / frame[j] ** 2
        seen, expected = _energy(radial, alpha), _energy(radial, probe)
        fit.radial = _noise_update(fit.radial, k.radial, seen, expected, k)
        seen, expected = _energy(additive, alpha), _energy(additive, probe)
        fit.additive = _noise_update(fit.additive, k.additive, seen, expected, k)
        white = math.exp(2 * fit.white)
        seen, expected = white * _dot(alpha, alpha), white * _dot(probe, probe)
        fit.white = _noise_update(fit.white, k.white, seen, expected, k)
