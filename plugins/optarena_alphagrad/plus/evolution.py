"""An evolution strategy for what gradients cannot see: noise, plateaus and rugged functions.

It is matrix adaptation (Beyer and Sendhoff, 2017). Past `DENSE` it adapts only its step size.
"""

import math

from optarena.compiled import inline, next_normal
from optarena.typing import Floats
from optarena_alphagrad.plus.state import (
    ANCHOR,
    CHANGE,
    DIRECTION,
    ENDED,
    MAX_POPULATION,
    PAUSED,
    POINT,
    REACH,
    STEP,
    TRIAL,
    WAITING,
    Row,
    add,
    clear,
    clip,
    copy,
    distance,
    dot,
    scale,
)

_MEAN, _PATH = ANCHOR, DIRECTION


@inline
def _transform(row: Row, z: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = dot(row.curvature[i], z) if len(row.shape) else z[i]


@inline
def sample(row: Row) -> None:
    """Put the generation's next member in TRIAL."""
    run, trial = row.run, row.vectors[TRIAL]
    z = row.samples[run.member]
    for j in range(len(trial)):
        z[j] = next_normal(row.streams, row.number)
    _transform(row, z, trial)
    scale(trial, run.sigma)
    add(trial, 1.0, row.vectors[_MEAN])
    clip(trial, row.space)


@inline
def begin(row: Row, sigma: float, growth: float, shaped: bool) -> None:
    """Start around TRIAL, with `growth` times the usual population."""
    run, v = row.run, row.vectors
    run.population = min(int(growth * (4 + 3 * math.log(v.shape[1] + 1))), MAX_POPULATION)
    run.sigma = run.length = run.first_length = sigma
    run.member = run.stale = 0
    copy(v[_MEAN], v[TRIAL])
    clear(v[_PATH])
    for i in range(len(row.shape)):
        for j in range(len(row.shape)):
            row.curvature[i, j] = (row.shape[i, j] if j <= i else 0.0) if shaped else 1.0 * (i == j)


@inline
def _weigh(row: Row) -> float:
    """Put the members' weights in `scratch[0]`, and return their effective number."""
    count, values, weights = row.run.population, row.samples[:, -1], row.scratch[0]
    total, worst = 0.0, -math.inf
    for i in range(count):
        rank = 1
        for k in range(count):
            rank += values[k] < values[i] or (values[k] == values[i] and k < i)
        weights[i] = math.log((count + 1) / (2 * rank)) if 2 * rank <= count else 0.0
        total += weights[i]
        worst = max(worst, values[i]) if weights[i] else worst
    scale(weights[:count], 1 / total)
    row.run.expected_drop = worst - row.run.value
    return 1 / dot(weights[:count], weights)


@inline
def _adapt(row: Row) -> None:
    run, v, n = row.run, row.vectors, row.vectors.shape[1]
    mu, weights, centre, moved = _weigh(row), row.scratch[0], v[CHANGE], v[STEP]
    clear(centre)
    for i in range(run.population):
        add(centre, weights[i], row.samples[i])
    _transform(row, centre, moved)
    add(v[_MEAN], run.sigma, moved)
    clip(v[_MEAN], row.space)
    c_path = (mu + 2) / (mu + n + 5)
    scale(v[_PATH], 1 - c_path)
    add(v[_PATH], math.sqrt(mu * c_path * (2 - c_path)), centre)
    run.sigma *= math.exp(min(c_path / 2 * (dot(v[_PATH], v[_PATH]) / n - 1), 1.0))
    c_one = 2 / ((n + 1.3) ** 2 + mu)
    c_many = min(1 - c_one, 2 * (mu - 2 + 1 / mu) / ((n + 2) ** 2 + mu))
    for i in range(len(row.shape)):
        line = row.curvature[i]
        copy(moved, line)
        scale(line, 1 - (c_one + c_many) / 2)
        add(line, c_one / 2 * dot(moved, v[_PATH]), v[_PATH])
        for k in range(run.population):
            if weights[k]:
                add(line, c_many / 2 * weights[k] * dot(moved, row.samples[k]), row.samples[k])
    run.length = distance(v[TRIAL], v[_MEAN])


@inline
def observe(row: Row, value: float) -> int:
    """Take in a member's value. It pauses after each generation."""
    run, v = row.run, row.vectors
    row.samples[run.member, -1] = value
    if value < run.value:
        run.value, run.stale = value, 0
        copy(v[POINT], v[TRIAL])
    run.member += 1
    if run.member < run.population:
        return WAITING
    _adapt(row)
    run.member, run.steps, run.stale = 0, run.steps + 1, run.stale + 1
    stuck = run.stale > (20 + 30 * v.shape[1] / run.population) / (1 if run.expected_drop else 8)
    return PAUSED if 1e-14 * row.vectors[REACH, 0] < run.length < 1e100 and not stuck else ENDED
