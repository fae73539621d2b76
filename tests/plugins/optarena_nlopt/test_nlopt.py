import gc
import weakref

import nlopt
import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der

import optarena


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
    # `minimize` keeps its last call for the start, where the algorithm does not begin there.
    np.testing.assert_array_equal(ours[:29], theirs[:29])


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


@pytest.mark.parametrize("name", ["nlopt.LN_SBPLX", "nevergrad.NLOPT_LN_SBPLX"])
def test_a_solver_is_freed(name, monkeypatch):
    solvers, create = [], nlopt.opt.__init__

    def recorded(solver, *arguments):
        solvers.append(weakref.ref(solver))
        create(solver, *arguments)

    monkeypatch.setattr(nlopt.opt, "__init__", recorded)
    optarena.minimize(rosen, [0, 3], (-5, 5), name, 10)
    gc.collect()
    assert [reference() for reference in solvers] == [None]


@pytest.mark.filterwarnings("error")
def test_a_huge_gradient_gives_no_warning():
    result = optarena.minimize(
        rosen, [0, 3], (-5, 5), "nlopt.LD_LBFGS", 5, gradient=lambda x: np.full(2, 1e200)
    )
    assert result.fun == rosen([0, 3])


@pytest.mark.parametrize("algorithm", ["LD_SLSQP", "LD_MMA", "LD_TNEWTON", "LN_PRAXIS", "GD_MLSL"])
def test_no_point_is_paid_for_twice_in_succession(algorithm):
    points = []
    name = f"nlopt.{algorithm}"
    optarena.minimize(lambda x: points.append(x) or rosen(x), [-1.2, 1], (-5, 5), name, 300)
    assert np.diff(points, axis=0).any(axis=1).all()


def test_a_huge_penalty_does_not_freeze_newuoa():
    def walled(x):
        return 1e300 if x[1] > 0.5 else (x[0] + 1) ** 2 + (x[1] - 1) ** 2

    problem = {"name": walled, "x0": [2, 0], "bounds": [-3, 3]}
    suite = {"runs": 1, "budget": 100, "timeout": 60, "problems": [problem]}
    row = optarena.run(suite | {"optimizers": ["nlopt.LN_NEWUOA_BOUND"]}).runs.iloc[0]
    assert row.status == "completed"
    assert row.best_value < walled([2, 0])


def test_an_absolute_tolerance_is_in_the_objectives_units():
    def calls(scale):
        options = {"ftol_abs": 1e-3 * scale}
        name = "nlopt.LN_NELDERMEAD"
        return optarena.minimize(
            lambda x: scale * rosen(x), [0, 3], (-5, 5), name, options=options
        ).nfev

    assert calls(2.0**-60) == calls(1.0) == calls(2.0**80) < 150
