"""Writes the plugin's table: `python tabulate_problems.py > .../optarena_cutest/problems.csv`."""

import contextlib
import csv
import time

import numpy as np
from scipy.optimize import Bounds, minimize

from optarena_cutest import s2mpj
from optarena_cutest.problem import Cutest

LARGEST = 200
SLOW_TO_BUILD = ("DIAMON", "DMN")
REACHED = 1e-12
PROBES = np.array([-3.0, 0.0, 0.5, 7.0])


def names():
    with (s2mpj.folder() / "probinfo_python.csv").open() as file:
        return [
            row["problem_name"]
            for row in csv.DictReader(file)
            if row["ptype"] in ("u", "b")
            and int(row["dim"]) <= LARGEST
            and not row["problem_name"].startswith(SLOW_TO_BUILD)
        ]


def is_sum_of_squares(name):
    """Whether each group is squared and has a positive scale, so that no value is below zero."""
    native = s2mpj.load(name)
    if hasattr(native, "H") or len(getattr(native, "grftype", ())) < len(native.objgrps):
        return False
    native.getglobs()
    for group in native.objgrps:
        kind = native.grftype[group]
        if kind in (None, "TRIVIAL"):
            return False
        with np.errstate(all="ignore"):
            values = [getattr(native, kind)(native, 1, t, group) for t in PROBES]
        if values != list(PROBES**2):
            return False
    return all(scale is None or scale > 0 for scale in getattr(native, "gscale", ()))


class Reached(Exception):
    pass


def reaches_zero(name):
    problem = Cutest(name)
    domain = problem.domain(0)

    def objective(x):
        value, gradient = problem.value_and_gradient(x)
        if value < REACHED:
            raise Reached
        return value, gradient

    options = {"ftol": 0, "gtol": 0, "maxfun": 300, "maxcor": 30}
    bounds = Bounds(domain.lower, domain.upper)
    with contextlib.suppress(Reached):
        minimize(objective, domain.x0, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        options = {"ftol": 1e-30, "maxiter": 500}
        minimize(objective, domain.x0, jac=True, method="SLSQP", bounds=bounds, options=options)
        return False
    return True


def row(name):
    problem = Cutest(name)
    domain = problem.domain(0)
    started = time.process_time()
    problem.value_and_gradient(domain.x0)
    microseconds = int(float(f"{(time.process_time() - started) * 1e6:.1g}"))
    kind = "bounded" if np.isfinite([domain.lower, domain.upper]).any() else "unconstrained"
    zero = microseconds <= 5000 and is_sum_of_squares(name) and reaches_zero(name)
    return f"{name},{len(domain.x0)},{kind},{0 if zero else ''},{microseconds}"


if __name__ == "__main__":
    print("name,dimension,kind,minimum,microseconds")
    for name in names():
        print(row(name), flush=True)
