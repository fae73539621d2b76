"""The five gradient methods as people write them: one run at a time, in NumPy, on a logged ioh
problem. ioh has no gradients, so the loops compute Rosenbrock's themselves.
"""

from contextlib import suppress

import numpy as np


class Spent(Exception):
    pass


def rosenbrock_gradient(x):
    valley = x[1:] - x[:-1] ** 2
    gradient = np.zeros_like(x)
    gradient[:-1] = 2 * (x[:-1] - 1) - 400 * x[:-1] * valley
    gradient[1:] += 200 * valley
    return gradient


def adam(f, x):
    m = v = 0.0
    for t in range(1, 10**9):
        _, g = f(x)
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        x = x - 1e-3 / (1 - 0.9**t) * m / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)


def backtrack(f, x, direction, slope, t, reference, c):
    while (trial := f(y := x + t * direction))[0] > reference + c * t * slope:
        t /= 2
    return y, *trial, t


def armijo(f, x):
    (value, g), t = f(x), 0.5
    while (slope := -(g @ g)) < -1e-16:
        x, value, g, t = backtrack(f, x, -g, slope, 2 * t, value, 0.1)


def barzilai_borwein(f, x, long):
    (value, g), t = f(x), 1e-2
    recent = [value]
    while (slope := -(g @ g)) < -1e-16:
        new_x, value, new_g, t = backtrack(f, x, -g, slope, t, max(recent), 1e-4)
        s, y, x, g, recent = new_x - x, new_g - g, new_x, new_g, [*recent[-9:], value]
        if (sy := s @ y) > 0:
            t = s @ s / sy if long else sy / (y @ y)


def bfgs(f, x):
    value, g = f(x)
    h = np.eye(len(x)) / np.linalg.norm(g)
    while (slope := g @ (direction := -h @ g)) < -1e-16:
        new_x, value, new_g, _ = backtrack(f, x, direction, slope, 1.0, value, 1e-4)
        s, y, x, g = new_x - x, new_g - g, new_x, new_g
        if (sy := s @ y) > 0:
            hy = h @ y
            cross = np.outer(s, ((1 + y @ hy / sy) / 2 * s - hy) / sy)
            h += cross + cross.T


METHODS = {
    "adam": adam,
    "bb1": lambda f, x: barzilai_borwein(f, x, True),
    "bb2": lambda f, x: barzilai_borwein(f, x, False),
    "armijo": armijo,
    "bfgs": bfgs,
}


def run_loops(method, dimension, runs, budget, seed, folder):
    """Rosenbrock through ioh and its logger. Returns the evaluations made."""
    import ioh

    problem = ioh.get_problem(8, 1, dimension)
    logger = ioh.logger.Analyzer(root=str(folder))
    problem.attach_logger(logger)
    # BBOB's f8 is the textbook function of scale * (x - optimum) + 1.
    scale, optimum = max(1, dimension**0.5 / 8), problem.optimum.x
    rng, total = np.random.default_rng(seed), 0

    def f(x):
        nonlocal left
        if not left:
            raise Spent
        left -= 1
        return problem(x), scale * rosenbrock_gradient(scale * (x - optimum) + 1)

    for _ in range(runs):
        left = budget
        with suppress(Spent):
            METHODS[method](f, rng.uniform(-5, 5, dimension))
        problem.reset()
        total += budget - left
    logger.close()
    return total
