"""Turns a fitted model into the next point, and into the frame of the next fit."""

import math

import numpy as np

from optarena.compiled import inline, jit, next_normal, next_uniform
from optarena.protocols import Floats, Ints, Words
from optarena_lstm.plus.state import Archive, Model, Record, Records


@jit
def _eigen(matrix: Floats, full: bool) -> tuple[Floats, Floats]:
    if full:
        values, vectors = np.linalg.eigh(matrix)
        return values, np.ascontiguousarray(vectors)
    values, vectors = np.empty(len(matrix)), np.zeros(matrix.shape)
    for j in range(len(matrix)):
        values[j], vectors[j, j] = matrix[j, j], 1.0
    return values, vectors


@jit
def diagonalise(archive: Archive, model: Model, rows: Ints, full: bool) -> None:
    """Replace each Hessian by its eigenvectors, and describe the model for the network."""
    dimension = archive.x.shape[2]
    for row in rows:
        run, fit, hessian = archive.runs[row], model.fits[row], model.hessian[row]
        gradient, frame = model.gradient[row], model.frame[row]
        if not run.modelled:
            continue
        total = fit.density
        for j in range(dimension):
            total += gradient[j] + model.covariance[row, j, j]
            for m in range(dimension):
                total += hessian[j, m]
        if not math.isfinite(total):
            run.modelled = 0
            continue
        values, vectors = _eigen(hessian, full)
        doubt = newton = slope = 0.0
        fit.least, fit.most, narrowest, widest = math.inf, -math.inf, 0.0, math.inf
        for j in range(dimension):
            model.curvatures[row, j] = values[j]
            along = 0.0
            for m in range(dimension):
                hessian[m, j] = vectors[m, j]
                along += vectors[m, j] * gradient[m]
            slope += along * along
            newton += (along / (2 * max(values[j], 0.05))) ** 2
            doubt += max(model.covariance[row, j, j], 1e-14)
            fit.least, fit.most = min(fit.least, values[j]), max(fit.most, values[j])
            narrowest, widest = max(narrowest, frame[j]), min(widest, frame[j])
        fit.doubt = math.sqrt(doubt / dimension)
        fit.newton, fit.slope = math.sqrt(newton), math.sqrt(slope)
        fit.condition = narrowest / widest


@inline
def _normalise(v: Floats) -> float:
    length = 0.0
    for j in range(len(v)):
        length += v[j] * v[j]
    length = math.sqrt(length)
    for j in range(len(v)):
        v[j] /= max(length, 1e-300)
    return length


@inline
def _multiply(matrix: Floats, v: Floats, out: Floats, transposed: bool) -> None:
    for j in range(len(v)):
        total = 0.0
        for m in range(len(v)):
            total += (matrix[m, j] if transposed else matrix[j, m]) * v[m]
        out[j] = total


@jit
def _probe(covariance: Floats, k: Record, streams: Words, row: int) -> tuple[Floats, float]:
    """A random direction in which the gradient is poorly known, and its deviation there."""
    direction, image = np.empty(len(covariance)), np.empty(len(covariance))
    for j in range(len(direction)):
        direction[j] = next_normal(streams, row)
    for turn in range(min(math.ceil(k.aim), 6)):
        _multiply(covariance, direction, image, False)
        _normalise(direction)
        _normalise(image)
        for j in range(len(direction)):
            direction[j] += min(k.aim - turn, 1.0) * (image[j] - direction[j])
    _normalise(direction)
    for j in range(len(direction)):
        direction[j] *= abs(direction[j]) ** min(k.sharpen, 50.0)
    _normalise(direction)
    _multiply(covariance, direction, image, False)
    variance = 0.0
    for j in range(len(direction)):
        variance += direction[j] * image[j]
    return direction, math.sqrt(max(variance, 1e-14))


@inline
def _project(x: Floats, root: Floats, lower: Floats, upper: Floats, column: Floats) -> None:
    """Move x into the bounds at least cost in the metric whose inverse is root root'."""
    for _ in range(len(x)):
        worst, excess = -1, 0.0
        for j in range(len(x)):
            beyond = x[j] - min(max(x[j], lower[j]), upper[j])
            if abs(beyond) > abs(excess):
                worst, excess = j, beyond
        if worst < 0:
            return
        _multiply(root, root[worst], column, False)
        if column[worst] > 0:
            for j in range(len(x)):
                if j != worst:
                    share = column[j] / column[worst]
                    x[j] -= share * excess
                    for m in range(len(x)):
                        root[j, m] -= share * root[worst, m]
        x[worst] = upper[worst] if excess > 0 else lower[worst]
        for m in range(len(x)):
            root[worst, m] = 0.0


@jit
def propose(
    archive: Archive, model: Model, rows: Ints, knobs: Records, streams: Words,
    bounds: Floats, x: Floats,
) -> None:  # fmt: skip
    """A damped Newton step from the best point, plus a probe."""
    dimension = x.shape[1]
    slopes, curvatures, step = np.empty(dimension), np.empty(dimension), np.empty(dimension)
    root, turned = np.empty((dimension, dimension)), np.empty(dimension)
    for row in rows:
        run, fit, k, vectors = archive.runs[row], model.fits[row], knobs[row], model.hessian[row]
        _multiply(vectors, model.gradient[row], slopes, True)
        damping = k.damping * min(fit.doubt, 1.0)
        for j in range(dimension):
            value = model.curvatures[row, j]
            curvatures[j] = max(value, -k.concave * value) + damping
        for _ in range(4):  # Newton's method on 1 / length (Moré and Sorensen, 1983)
            square = change = 0.0
            for j in range(dimension):
                step[j] = -slopes[j] / (2 * curvatures[j])
                square += step[j] * step[j]
                change += step[j] * step[j] / curvatures[j]
            run.step = math.sqrt(square)
            if run.step <= k.radius:
                break
            for j in range(dimension):
                curvatures[j] += square / change * (run.step / k.radius - 1)
        direction, deviation = _probe(model.covariance[row], k, streams, row)
        run.probe = min(k.explore * deviation**k.trust, k.widest)
        _multiply(vectors, direction, turned, True)
        for j in range(dimension):
            step[j] = k.stride * step[j] + run.probe * turned[j]
        for j in range(dimension):
            for m in range(dimension):
                root[j, m] = 0.0
            for i in range(dimension):
                share = model.axes[row, i, j] / model.frame[row, i]
                if share != 0:
                    for m in range(dimension):
                        root[j, m] += share * vectors[i, m]
        _multiply(root, step, x[row], False)
        for j in range(dimension):
            x[row, j] += archive.x[row, run.best, j]
            for m in range(dimension):
                root[j, m] /= math.sqrt(curvatures[m] + 0.01)
        _project(x[row], root, bounds[0], bounds[1], turned)


@jit
def adapt(model: Model, rows: Ints, knobs: Records, full: bool) -> None:
    """Move each frame towards the one in which the fitted Hessian is the identity."""
    dimension = model.frame.shape[1]
    root, metric = np.empty((dimension, dimension)), np.zeros((dimension, dimension))
    for row in rows:
        fit, k, vectors = model.fits[row], knobs[row], model.hessian[row]
        frame, stiffness = model.frame[row], model.stiffness[row]
        for m in range(dimension):
            value = model.curvatures[row, m] / fit.scale
            value = min(max(value, -k.concave * value, k.soften), k.stiffen) ** min(k.rate, 1.5)
            stiffness[m] = value * frame[m] ** 2
            for j in range(dimension if full else 0):
                root[j, m] = frame[j] * vectors[j, m] * math.sqrt(value)
        if not full:
            continue
        values, turn = _eigen(root @ root.T, True)
        metric = turn.T @ model.axes[row]
        for j in range(dimension):
            stiffness[j] = max(values[j], 1e-15 * values[-1])
            for m in range(dimension):
                model.axes[row, j, m] = metric[j, m]


@jit
def open_up(
    archive: Archive, rows: Ints, knobs: Records, streams: Words, x: Floats, passes: int
) -> None:
    """Points for runs with no model: one step along each axis, or else a uniform sample."""
    dimension = x.shape[1]
    for row in rows:
        run = archive.runs[row]
        if not 0 < run.count <= passes * dimension:
            for j in range(dimension):
                x[row, j] = next_uniform(streams, row) - 0.5
            continue
        for j in range(dimension):
            x[row, j] = archive.x[row, run.best, j]
        axis = (run.count - 1) % dimension
        if run.count <= dimension:
            x[row, axis] -= math.copysign(min(knobs[row].first, 0.5), x[row, axis])
        else:
            a, b = archive.x[row, 0, axis], archive.x[row, axis + 1, axis]
            far = min(max(3 * x[row, axis] - a - b, -0.48), 0.48)
            x[row, axis] = far if abs(far - x[row, axis]) > 0.1 else (a + b) / 2
