import numpy as np
import pytest
from scipy import optimize

import optarena
from optarena.plugin.registry import registry
from optarena_scipy.local import METHODS

X0 = np.array([-1.2, 1.0, 0.5])


def recorder():
    points = []

    def rosenbrock(x):
        points.append(x.copy())
        return optimize.rosen(x)

    return points, rosenbrock


def test_every_method_of_minimize_is_listed():
    listed = {offer.spec.name.casefold() for offer in registry().optimizers.offers("scipy.*")}
    assert {f"scipy.{method}" for method in optimize._minimize.MINIMIZE_METHODS} <= listed


@pytest.mark.parametrize("method", ["BFGS", "L-BFGS-B", "CG", "TNC", "SLSQP"])
def test_points_are_those_of_scipy_with_the_exact_gradient(method):
    ours, function = recorder()
    optarena.minimize(function, X0, None, f"scipy.{method}", 20, gradient=optimize.rosen_der)
    theirs, function = recorder()
    optimize.minimize(lambda x: (function(x), optimize.rosen_der(x)), X0, jac=True, method=method)
    np.testing.assert_array_equal(ours, theirs[:20])


@pytest.mark.parametrize("name", [*METHODS, "differential_evolution", "basinhopping", "shgo"])
def test_default_tolerances_reach_the_last_target_despite_an_offset(name):
    scales = np.array([1.0, 30.0])
    result = optarena.minimize(
        lambda x: 1000 + scales @ (x - 1.3) ** 2,
        [-3, 4],
        (-5, 5),
        f"scipy.{name}",
        300 if name in ("shgo", "basinhopping") else 2000,
        gradient=lambda x: 2 * scales * (x - 1.3),
    )
    assert result.fun - 1000 < 1e-8


@pytest.mark.parametrize("method", ["Newton-CG", "trust-ncg", "trust-krylov", "trust-exact"])
def test_newton_methods_solve_rosenbrock_on_differences_of_gradients(method):
    name = f"scipy.{method}"
    assert (
        optarena.minimize(optimize.rosen, X0, None, name, gradient=optimize.rosen_der).fun < 1e-10
    )


@pytest.mark.parametrize("method", ["Nelder-Mead", "COBYLA", "COBYQA"])
def test_first_step_scales_with_the_box(method):
    points, function = recorder()
    optarena.minimize(function, [0, 0], (-100, 100), f"scipy.{method}", 2)
    assert np.abs(points[1]).max() == 40


def test_bfgs_does_not_stall_where_its_steps_leave_the_bounds(runs_of):
    ellipsoid = runs_of("scipy.BFGS", {"name": "bbob.f2", "dimension": 2}, runs=12, budget=400)
    assert (ellipsoid.regret < 1e-4).all()
    corner = runs_of("scipy.BFGS", {"name": "bbob.f5", "dimension": 3}, runs=6, budget=400)
    assert (corner.regret == 0).all()


@pytest.mark.parametrize("method", ["trust-ncg", "trust-exact", "dogleg"])
def test_a_trust_region_shrinks_from_undefined_values(method):
    def holed(x):
        return np.nan if x[0] > 0.8 else np.cosh(x[0] - 3)

    result = optarena.minimize(
        holed, [0], None, f"scipy.{method}", gradient=lambda x: np.sinh(x - 3)
    )
    assert result.x == pytest.approx(0.8, abs=1e-3)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e308, 0.0])
def test_a_function_that_gives_no_lead_cannot_hang_a_method(method, value):
    name = f"scipy.{method}"
    result = optarena.minimize(lambda x: value, [0, 1], (-2, 2), name, 40, gradient=np.ones_like)
    assert 1 <= result.nfev <= 40


def test_iterates_are_announced(runs_of):
    problem = {"name": lambda x: (x[0] - 9) ** 2, "bounds": [[0, 1]], "outside": "fail"}
    assert set(runs_of("scipy.BFGS", problem).status) == {"diverged"}
    assert set(runs_of("scipy.L-BFGS-B", problem).status) == {"completed"}


def test_options_reach_scipy():
    points, function = recorder()
    name, options = "scipy.BFGS", {"maxiter": 3}
    optarena.minimize(function, X0, None, name, gradient=optimize.rosen_der, options=options)
    direct = optimize.minimize(optimize.rosen, X0, jac=optimize.rosen_der, options=options)
    assert len(points) == direct.nfev


@pytest.mark.parametrize("name", [*METHODS, "dual_annealing", "shgo", "basinhopping"])
def test_no_point_is_paid_for_twice_in_succession(name):
    points, function = recorder()
    optarena.minimize(function, X0, (-5, 5), f"scipy.{name}", 100)
    assert np.diff(points, axis=0).any(axis=1).all()


def test_slsqp_pays_what_scipy_with_its_own_differences_does():
    direct = optimize.minimize(optimize.rosen, X0, method="SLSQP", options={"maxiter": 10})
    ours = optarena.minimize(optimize.rosen, X0, None, "scipy.SLSQP", options={"maxiter": 10})
    assert ours.nfev == direct.nfev


def test_direct_asks_for_the_same_points_under_any_offset():
    def points(offset):
        seen, function = recorder()
        optarena.minimize(lambda x: function(x) + offset, [0, 0], (-2, 3), "scipy.direct", 150)
        return seen

    np.testing.assert_array_equal(points(0), points(1e4))


def test_direct_reaches_the_last_target_on_a_sphere_with_an_offset(runs_of):
    assert runs_of("scipy.direct", {"name": "bbob.f1", "dimension": 5}, budget=3000).success.all()


@pytest.mark.parametrize("name", ["differential_evolution", "direct"])
def test_a_global_search_finds_the_small_region_where_there_are_values(name):
    def holed(x):
        return np.nan if x[0] > -3 else (x[0] + 4) ** 2 + (x[1] - 1) ** 2

    assert optarena.minimize(holed, [-3.2, 4], (-5, 5), f"scipy.{name}", 900).fun < 1e-4


@pytest.mark.parametrize("bounds", [(0.1, 1), (0.3, 0.7), (-0.7, 1e-3), (1e9 + 0.1, 1e9 + 1)])
@pytest.mark.parametrize("side", [0, 1])
def test_differential_evolution_starts_on_a_bound(bounds, side):
    middle, name = np.mean(bounds), "scipy.differential_evolution"
    result = optarena.minimize(lambda x: (x[0] - middle) ** 2, [bounds[side]], bounds, name, 300)
    assert result.fun < 1e-6


@pytest.mark.parametrize("scale", [1e-9, 1, 1e6])
def test_a_target_that_the_user_sets_is_in_the_objectives_units(scale):
    def function(x):
        return scale * optimize.rosen(x)

    options = {"f_target": 2 * scale}
    result = optarena.minimize(function, X0, (-5, 5), "scipy.COBYLA", options=options)
    assert 0.1 * scale < result.fun <= 2 * scale
    assert result.nfev < 30
