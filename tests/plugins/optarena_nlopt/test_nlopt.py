import gc
import weakref

import nlopt
import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der

import optarena
from optarena_nlopt.solver import Solver


@pytest.mark.parametrize("algorithm", ["LN_BOBYQA", "LN_SBPLX", "LD_LBFGS", "GN_DIRECT_L"])
def test_points_are_those_of_nlopt(algorithm):
    ours, theirs = [], []

    def objective(x, gradient):
        theirs.append(x.copy())
        if gradient.size:
            gradient[:] = rosen_der(x)
        return rosen(x)

    solver = nlopt.opt(getattr(nlopt, algorithm), 2)
    solver.set_lower_bounds(-5)
    solver.set_upper_bounds(5)
    solver.set_initial_step(2)
    solver.set_maxeval(30)
    solver.set_min_objective(objective)
    solver.optimize([-1.2, 1])

    def recorded(x):
        ours.append(x)
        return rosen(x)

    optarena.minimize(recorded, [-1.2, 1], (-5, 5), f"nlopt.{algorithm}", 30, gradient=rosen_der)
    np.testing.assert_array_equal(ours, theirs[:30])


@pytest.mark.parametrize("algorithm", ["GN_CRS2_LM", "LN_NEWUOA_BOUND", "LN_COBYLA", "GN_AGS"])
def test_an_exception_in_the_objective_stops_the_solver(algorithm):
    calls = []

    def fragile(x):
        calls.append(x)
        return rosen(x) if len(calls) < 8 else 1 / 0

    with pytest.raises(ZeroDivisionError):
        optarena.minimize(fragile, [0, 3], (-5, 5), f"nlopt.{algorithm}", 500)
    assert len(calls) == 8


def test_a_failed_line_search_keeps_its_result(runs_of):
    runs = runs_of("nlopt.LD_LBFGS", "bukin6", budget=500)
    assert set(runs.status) == {"completed"}
    assert (runs.evaluations < 500).all()


def test_a_solver_is_freed():
    solver = Solver(nlopt.LN_SBPLX, 2)
    solver.set_min_objective(lambda x, gradient: 0.0)
    reference = weakref.ref(solver)
    del solver
    gc.collect()
    assert reference() is None


@pytest.mark.filterwarnings("error")
def test_a_huge_gradient_gives_no_warning():
    result = optarena.minimize(
        rosen, [0, 3], (-5, 5), "nlopt.LD_LBFGS", 5, gradient=lambda x: np.full(2, 1e200)
    )
    assert result.fun == rosen([0, 3])
