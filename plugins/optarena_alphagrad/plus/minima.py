"""The best minima that a run has found, and the bowl that they lie on."""

from optarena.compiled import inline
from optarena_alphagrad.plus.state import (
    POINT,
    ROOT,
    TRIAL,
    Row,
    add,
    cholesky,
    clear,
    copy,
    distance,
    dot,
    solve_lower,
)

KNOWN, NEW, POOR = range(3)


@inline
def store(row: Row, value: float, radius: float) -> int:
    """Store POINT if it is good enough.

    Returns KNOWN if it lies within `radius` of a stored minimum, NEW if it is stored as another,
    and POOR if the store is full of better ones.
    """
    run, minima, point = row.run, row.minima, row.vectors[POINT]
    place, novelty = min(run.stored, len(minima) - 1), NEW
    for i in range(run.stored):
        if distance(point, minima[i]) <= radius:
            place, novelty = i, KNOWN
            break
    if place < run.stored and not value < minima[place, -1]:
        return KNOWN if novelty == KNOWN else POOR
    run.stored = max(run.stored, place + 1)
    run.stored_changes += novelty == NEW
    while place and value < minima[place - 1, -1]:
        copy(minima[place], minima[place - 1])
        place -= 1
    copy(minima[place, :-1], point)
    minima[place, -1] = value
    return novelty


@inline
def nearest(row: Row) -> float:
    """The distance from the best minimum to its nearest neighbour, or 1 if it has none."""
    least = 1.0
    for i in range(1, row.run.stored):
        least = min(least, distance(row.minima[0, :-1], row.minima[i]))
    return least


@inline
def centroid(row: Row, count: int) -> None:
    """Put in TRIAL the mean of the best `count` minima, the better weighing more."""
    trial = row.vectors[TRIAL]
    clear(trial)
    for i in range(count):
        add(trial, 2 * (count - i) / (count * (count + 1)), row.minima[i])


@inline
def bowl(row: Row, count: int, shaped: bool) -> bool:
    """Put in TRIAL the centre of c + b.z + a z.z, fitted to the best `count` minima.

    z is the offset from the root, whitened by its shape if `shaped`. False if there is no bowl.
    """
    v, n = row.vectors, row.vectors.shape[1]
    normal, terms, fit = row.scratch, row.scratch[n + 2, : n + 2], row.scratch[n + 3, : n + 2]
    for i in range(n + 4):
        clear(row.scratch[i, : n + 2])
    span = row.minima[count - 1, -1] - row.minima[0, -1]
    for k in range(count):
        for j in range(n):
            terms[j] = row.minima[k, j] - v[ROOT, j]
        if shaped:
            solve_lower(row.shape, terms[:n])
        terms[n], terms[n + 1] = 1.0, dot(terms[:n], terms)
        height = (row.minima[k, -1] - row.minima[0, -1]) / span
        weight = 1 / (0.1 + height) ** 2
        add(fit, weight * height, terms)
        for i in range(n + 2):
            add(normal[i, : i + 1], weight * terms[i], terms)
    for i in range(n + 2):
        normal[i, i] = normal[i, i] * (1 + 1e-9) + 1e-30
    if not cholesky(normal, n + 2):
        return False
    solve_lower(normal, fit)
    for i in range(n + 1, -1, -1):
        fit[i] /= normal[i, i]
        add(fit[:i], -fit[i], normal[i])
    for j in range(n):
        slope = dot(row.shape[j, : j + 1], fit) if shaped else fit[j]
        v[TRIAL, j] = v[ROOT, j] - slope / (2 * fit[n + 1])
    return bool(fit[n + 1] > 0) and distance(v[TRIAL], v[ROOT]) < 1e3
