"""The inverse Hessian: BFGS, or limited-memory BFGS (Nocedal and Wright, 6.17 and 7.4)."""

import math

from optarena.compiled import inline
from optarena.typing import Floats
from optarena_alphagrad.plus.state import (
    CHANGE,
    PAIRS,
    STEP,
    WORK,
    Row,
    add,
    cholesky,
    clear,
    copy,
    dot,
    scale,
)


@inline
def reset(row: Row, shaped: bool) -> None:
    """Start from the identity, or from the root's shape. The first update sets the size."""
    row.run.updates = 0
    for i in range(len(row.shape)):
        for j in range(i + 1):
            entry = dot(row.shape[j, : j + 1], row.shape[i]) if shaped else 1.0 * (i == j)
            row.curvature[i, j] = row.curvature[j, i] = entry


@inline
def apply(row: Row, vector: Floats, out: Floats) -> None:
    """out = H @ vector"""
    h, updates = row.curvature, row.run.updates
    if len(row.shape):
        clear(out)
        for i in range(len(out)):
            add(out, vector[i], h[i])
        return
    copy(out, vector)
    products, shares, oldest = h[2 * PAIRS], row.scratch[0], max(updates - PAIRS, 0)
    for update in range(updates - 1, oldest - 1, -1):
        k = update % PAIRS
        shares[k] = dot(h[k], out) / products[k]
        add(out, -shares[k], h[PAIRS + k])
    scale(out, products[PAIRS] if updates else 1.0)
    for update in range(oldest, updates):
        k = update % PAIRS
        add(out, shares[k] - dot(h[PAIRS + k], out) / products[k], h[k])


@inline
def update(row: Row) -> None:
    """Learn from STEP and its CHANGE of gradient, if they show positive curvature."""
    h, s, y, hy = row.curvature, row.vectors[STEP], row.vectors[CHANGE], row.vectors[WORK]
    sy = dot(s, y)
    if not 0 < sy < math.inf:
        return
    if not len(row.shape):
        k = row.run.updates % PAIRS
        copy(h[k], s)
        copy(h[PAIRS + k], y)
        h[2 * PAIRS, k], h[2 * PAIRS, PAIRS] = sy, sy / dot(y, y)
    else:
        apply(row, y, hy)
        yhy = dot(y, hy)
        if not 0 < yhy < math.inf:
            return
        # BFGS is quick to shrink H and slow to grow it, so an H that is too small is scaled up.
        size = sy / yhy if row.run.updates == 0 else max(sy / yhy, 1.0)
        outer, mixed = (1 + size * yhy / sy) / sy, size / sy
        for i in range(len(s)):
            for j in range(len(s)):
                cross = s[i] * hy[j] + hy[i] * s[j]
                h[i, j] = size * h[i, j] + outer * (s[i] * s[j]) - mixed * cross
    row.run.updates += 1


@inline
def keep_shape(row: Row) -> None:
    """Make the curvature that this local search has learned the root's shape."""
    run, h, shape, size = row.run, row.curvature, row.shape, len(row.shape)
    trace = 0.0
    for i in range(size):
        for j in range(i + 1):
            shape[i, j] = dot(h[i], h[j]) if run.evolving else h[i, j]
        trace += shape[i, i]
    for i in range(size):
        scale(shape[i], size / trace)
        shape[i, i] += 1e-12
    run.root_shaped = size > 0 and cholesky(shape, size)
    run.root_condition = 1.0
    if run.root_shaped:
        for i in range(size):
            run.root_condition = max(run.root_condition, 1 / shape[i, i])
