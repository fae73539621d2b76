"""Equal bounds fix a variable."""

import numpy as np
import pytest

import optarena
from optarena.report import Report
from optarena.suite import plan_cases
from optarena.testing import check_problem

BOUNDS = [[-5, 5], [2, 2], [-5, 5]]


def chain(x):
    assert (x[..., 1] == 2).all()
    return (x[..., 0] - x[..., 1]) ** 2 + (x[..., 2] + x[..., 1]) ** 2


def chain_gradient(x):
    a, b = x[..., 0] - x[..., 1], x[..., 2] + x[..., 1]
    return 2 * np.stack([a, b - a, b], axis=-1)


@pytest.mark.parametrize("optimizer", ["bfgs", "scipy.L-BFGS-B", "lstm-l2o-plus"])
@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize("gradient", [None, chain_gradient])
def test_the_others_are_optimized(runs_of, optimizer, vectorized, gradient):
    problem = {"name": chain, "bounds": BOUNDS, "vectorized": vectorized, "gradient": gradient}
    rows = runs_of(optimizer, problem)
    np.testing.assert_allclose(np.stack(rows.best_x), [[2, 2, -2]] * 3, atol=1e-4)
    assert (np.stack(rows.x0)[:, 1] == 2).all()


def test_an_optimizer_sees_the_free_variables_alone():
    seen = []
    optarena.minimize(
        chain, [1, 2, 3], BOUNDS, lambda run: seen.append((run.x0, run.gradient_cost))
    )
    assert (seen[0][0].tolist(), seen[0][1]) == ([1, 3], 2)


@pytest.mark.parametrize("keys", [{}, {"rotate": True}, {"shift": False}])
def test_a_plugins_problem_keeps_its_optimum(keys):
    problem = {"name": "sphere", "bounds": [[-5, 5], [0, 0]], **keys}
    results = optarena.run({"runs": 4, "optimizers": "bfgs", "problems": problem}, jobs=0)
    assert results.runs.success.all()
    assert (np.stack(results.runs.best_x)[:, 1] == 0).all()
    assert Report(results).html()


def test_the_dimensions_that_an_optimizer_needs_count_free_variables(runs_of):
    problem = {"name": lambda x: x @ x, "bounds": [[-5, 5], [2, 2]]}
    assert set(runs_of("nlopt.LN_NEWUOA", problem).status) == {"skipped"}


def test_training_refuses_them():
    with pytest.raises(optarena.InputError, match="leave that variable out"):
        plan_cases({"problems": {"name": chain, "bounds": BOUNDS}})


def test_the_conformance_check_takes_them():
    check_problem(chain, gradient=chain_gradient, bounds=BOUNDS, optimum_x=[2, 2, -2])


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"bounds": [[1, 1], [2, 2]]}, "bounds fix every variable"),
        ({"bounds": [-5, 5], "start": [[1, 1], [0, 2]]}, "start has equal ends for a free"),
        ({"bounds": [[1, 0], [0, 1]]}, "put the low end first"),
        ({"bounds": [[np.inf, np.inf], [0, 1]]}, "bounds is missing or infinite"),
        ({"bounds": [[1, 1], [0, 1]], "x0": [0, 0]}, "outside the bounds"),
    ],
)
def test_bounds_that_make_no_sense_are_refused(runs_of, keys, complaint):
    with pytest.raises(optarena.InputError, match=complaint):
        runs_of("bfgs", {"name": lambda x: x @ x, **keys})
