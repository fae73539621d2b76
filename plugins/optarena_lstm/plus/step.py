"""Turns a fitted model into the next point, and into the frame of the next fit."""

import math

import numpy as np

from optarena.compiled import inline, jit, next_normal
from optarena.typing import Floats, Ints, Words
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
        total = fit.density + fit.scale + fit.radial + fit.additive + fit.white
        for j in range(dimension):
            total += gradient[j] + model.covariance[row, j, j]
            for m in range(dimension):
                total += hessian[j, m]
        if not math.isfinite(total):
            run.modelled = 0  # the next fit starts afresh
            continue
        values, vectors = _eigen(hessian, full)
        uncertainty = newton = 0.0
        fit.least, fit.most, narrowest, widest = math.inf, -math.inf, 0.0, math.inf
        for j in range(dimension):
            model.curvatures[row, j] = values[j]
            along = 0.0
            for m in range(dimension):
                hessian[m, j] = vectors[m, j]
                along += vectors[m, j] * gradient[m]
            newton += (along / (2 * max(values[j], 0.05))) ** 2
            uncertainty += max(model.covariance[row, j, j], 1e-14)
            fit.least, fit.most = min(fit.least, values[j]), max(fit.most, values[j])
            narrowest, widest = max(narrowest, frame[j]), min(widest, frame[j])
        fit.uncertainty = math.sqrt(uncertainty / dimension)
        fit.newton = math.sqrt(newton)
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
def _probe(covariance: Floats, hyper: Record, streams: Words, row: int) -> tuple[Floats, float]:
    """A random direction in which the gradient is poorly known, and its deviation there."""
    direction, image = np.empty(len(covariance)), np.empty(len(covariance))
    for j in range(len(direction)):
        direction[j] = next_normal(streams, row)
    for iteration in range(min(math.ceil(hyper.aim), 6)):
        _multiply(covariance, direction, image, False)
        _normalise(direction)
        _normalise(image)
        for j in range(len(direction)):
            direction[j] += min(hyper.aim - iteration, 1.0) * (image[j] - direction[j])
    _normalise(direction)
    for j in range(len(direction)):
        direction[j] *= abs(direction[j]) ** min(hyper.sharpen, 50.0)
    _normalise(direction)
    _multiply(covariance, direction, image, False)
    variance = 0.0
    for j in range(len(direction)):
        variance += direction[j] * image[j]
    variance = max(variance, 1e-14)
    for j in range(len(direction)):  # another probe before the next fit should go elsewhere
        for m in range(len(direction)):
            covariance[j, m] -= 0.9 * image[j] * image[m] / variance
    return direction, math.sqrt(variance)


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


@inline
def _newton_step(slopes: Floats, curvatures: Floats, radius: float, step: Floats) -> float:
    """The step and its length. Curvature is added until it fits (Moré and Sorensen, 1983)."""
    length = 0.0
    for _ in range(4):
        square = change = 0.0
        for j in range(len(step)):
            step[j] = -slopes[j] / (2 * curvatures[j])
            square += step[j] * step[j]
            change += step[j] * step[j] / curvatures[j]
        length = math.sqrt(square)
        if length <= radius:
            break
        for j in range(len(step)):
            curvatures[j] += square / change * (length / radius - 1)
    return length


@inline
def _metric_root(model: Model, row: int, curvatures: Floats, root: Floats) -> None:
    """Fill `root` with columns along each of which the damped model rises equally."""
    for j in range(len(root)):
        for m in range(len(root)):
            root[j, m] = 0.0
        for i in range(len(root)):
            share = model.axes[row, i, j] / model.frame[row, i]
            if share:
                for m in range(len(root)):
                    root[j, m] += share * model.hessian[row, i, m]
        for m in range(len(root)):
            root[j, m] /= math.sqrt(curvatures[m] + 0.01)


@jit
def propose(
    archive: Archive, model: Model, rows: Ints, hyperparameters: Records, streams: Words,
    period: int, bounds: Floats, x: Floats,
) -> None:  # fmt: skip
    """A probe from the best point, plus a damped Newton step if the model was just fitted."""
    dimension = x.shape[1]
    slopes, curvatures, step = np.empty(dimension), np.empty(dimension), np.empty(dimension)
    root, rotated_step = np.empty((dimension, dimension)), np.zeros(dimension)
    for row in rows:
        run, fit, hyper = archive.runs[row], model.fits[row], hyperparameters[row]
        vectors, lower, upper, point = model.hessian[row], bounds[row, 0], bounds[row, 1], x[row]
        fresh = (run.modelled - 1) % period == 0
        if fresh:
            _multiply(vectors, model.gradient[row], slopes, True)
            damping = hyper.damping * min(fit.uncertainty, 1.0)
            for j in range(dimension):
                value = model.curvatures[row, j]
                curvatures[j] = max(value, -hyper.concave * value) + damping
            run.step = _newton_step(slopes, curvatures, hyper.radius, step)
            _multiply(vectors, step, rotated_step, False)
        direction, deviation = _probe(model.covariance[row], hyper, streams, row)
        run.probe = min(hyper.explore * deviation**hyper.trust, hyper.widest)
        for j in range(dimension):
            newton = hyper.stride * rotated_step[j] if fresh else 0.0
            step[j] = (newton + run.probe * direction[j]) / model.frame[row, j]
        _multiply(model.axes[row], step, point, True)
        outside = False
        for j in range(dimension):
            point[j] += archive.x[row, run.best, j]
            outside |= not lower[j] <= point[j] <= upper[j]
        if outside and fresh:
            _metric_root(model, row, curvatures, root)
            _project(point, root, lower, upper, step)
        for j in range(dimension):
            inside = min(max(point[j], lower[j]), upper[j])
            point[j] = inside if math.isfinite(point[j]) else archive.x[row, run.best, j]


@jit
def adapt(model: Model, rows: Ints, hyperparameters: Records, full: bool) -> None:
    """Move each frame towards the one in which the fitted Hessian is the identity."""
    dimension = model.frame.shape[1]
    root = np.empty((dimension, dimension))
    for row in rows:
        fit, hyper, vectors = model.fits[row], hyperparameters[row], model.hessian[row]
        frame, stiffness = model.frame[row], model.stiffness[row]
        for m in range(dimension):
            value = model.curvatures[row, m] / fit.scale
            value = min(max(value, -hyper.concave * value, hyper.soften), hyper.stiffen)
            value **= min(hyper.rate, 1.5)
            stiffness[m] = value * frame[m] ** 2
            if full:
                for j in range(dimension):
                    root[j, m] = frame[j] * vectors[j, m] * math.sqrt(value)
        if not full:
            continue
        values, rotation = _eigen(root @ root.T, True)
        metric = rotation.T @ model.axes[row]
        for j in range(dimension):
            stiffness[j] = max(values[j], 1e-15 * values[-1])
            for m in range(dimension):
                model.axes[row, j, m] = metric[j, m]
