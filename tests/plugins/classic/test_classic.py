import numpy as np
import pytest
from scipy import optimize, stats

import optarena


def trial_points(optimizer, f, gradient, x0, budget, **options):
    points = []
    logged = lambda x: points.append(x) or f(x)  # noqa: E731
    optarena.minimize(logged, x0, None, optimizer, budget, gradient=gradient, options=options)
    return np.array(points)


def bowl(x):
    return (x[0] ** 2 + 3 * x[1] ** 2) / 2


def bowl_gradient(x):
    return x * [1, 3]


@pytest.mark.parametrize("options", [{}, {"lr": 0.02, "beta1": 0.8, "beta2": 0.99, "eps": 1e-3}])
def test_adam_matches_torch(options):
    import torch

    x0 = np.array([-1.2, 1.0, 0.5, 2.0])
    ours = trial_points("adam", optimize.rosen, optimize.rosen_der, x0, 300, **options)
    settings = {"lr": 1e-3, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8} | options
    x = torch.tensor(x0, requires_grad=True)
    adam = torch.optim.Adam([x], betas=(settings.pop("beta1"), settings.pop("beta2")), **settings)
    assert len(ours) == 300
    for point in ours:
        assert point == pytest.approx(x.detach().numpy(), abs=1e-10)
        x.grad = torch.from_numpy(optimize.rosen_der(x.detach().numpy()))
        adam.step()


@pytest.mark.parametrize("safeguard", [True, False])
@pytest.mark.parametrize(("name", "size"), [("bb1", 0.1 / 0.28), ("bb2", 0.28 / 0.82)])
def test_barzilai_borwein_steps_worked_by_hand(name, size, safeguard):
    # From (1, 1): s = (-0.1, -0.3) and y = (-0.1, -0.9), so s.s = 0.1, s.y = 0.28, y.y = 0.82.
    points = trial_points(name, bowl, bowl_gradient, [1, 1], 3, first_step=0.1, safeguard=safeguard)
    expected = [[1, 1], [0.9, 0.7], [0.9 - size * 0.9, 0.7 - size * 2.1]]
    assert points == pytest.approx(np.array(expected), abs=1e-15)


@pytest.mark.parametrize(("adaptive", "last"), [(False, [0, -0.5]), (True, [0.375, -0.125])])
def test_armijo_steps_worked_by_hand(adaptive, last):
    # f(1, 1) = 2 and |g|^2 = 10. With c = 0.5, sizes 1 and 1/2 fail, and 1/4 gives 0.375 <= 0.75.
    options = {"first_step": 1, "c": 0.5, "adaptive": adaptive}
    points = trial_points("armijo", bowl, bowl_gradient, [1, 1], 5, **options)
    assert points.tolist() == [[1, 1], [0, -2], [0.5, -0.5], [0.75, 0.25], last]


def test_unguarded_bfgs_is_the_textbook_recursion():
    x, h, expected = np.array([0.0, 1.0, 2.0]), np.eye(3), []
    a = np.array([[1.5, 0.2, -0.1], [0.2, 0.7, 0], [-0.1, 0, 1.1]])
    points = trial_points("bfgs", lambda x: x @ a @ x / 2, a.dot, x, 6, line_search=False)
    for _ in points:
        expected.append(x)
        s = -h @ a @ x
        y = a @ s
        turn = np.eye(3) - np.outer(s, y) / (s @ y)
        x, h = x + s, turn @ h @ turn.T + np.outer(s, s) / (s @ y)
    assert points == pytest.approx(np.array(expected), abs=1e-13)


@pytest.mark.parametrize("dimension", [2, 10, 30])
def test_bfgs_needs_no_more_than_one_and_a_half_times_scipys_evaluations(runs_of, dimension):
    problem = {"name": "rosenbrock", "dimension": dimension, "shift": False}
    runs = runs_of("bfgs", problem, runs=20, budget=10_000)
    theirs = [optimize.minimize(optimize.rosen, x0, jac=optimize.rosen_der) for x0 in runs.x0]
    assert runs.evaluations.sum() <= 1.5 * sum(result.nfev for result in theirs)
    # From four dimensions up there is a second minimum, where either method may end.
    assert max(np.abs(optimize.rosen_der(x)).max() for x in runs.best_x) < 1e-4
    assert runs.success.sum() >= sum(result.fun < 1e-6 for result in theirs) - 4


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("name", ["bfgs", "bb1", "bb2", "armijo"])
def test_a_minimum_on_the_bounds_is_found(name, exact):
    rng = np.random.default_rng(1)
    for _ in range(10):
        a, b = rng.standard_normal((12, 6)), 6 * rng.standard_normal(12)
        expected = optimize.lsq_linear(a, b, (-1, 1), method="bvls")
        result = optarena.minimize(
            lambda x, a=a, b=b: np.sum((a @ x - b) ** 2) / 2,
            rng.uniform(-1, 1, 6),
            [-1, 1],
            name,
            (40 if name == "bfgs" else 1000) * (1 if exact else 7),
            gradient=(lambda x, a=a, b=b: a.T @ (a @ x - b)) if exact else None,
        )
        assert result.fun == pytest.approx(expected.cost, abs=1e-8)


@pytest.mark.parametrize("name", ["bfgs", "bb1", "bb2", "armijo"])
@pytest.mark.parametrize(
    ("f", "gradient", "least"),
    [
        (lambda x: 7.0, np.zeros_like, 7),
        (lambda x: np.nan if x[0] < 2.5 else (x[0] - 3) ** 2 * 99, lambda x: 198 * (x - 3), 0),
        (lambda x: abs(x[0] - 0.3), lambda x: np.sign(x - 0.3), 0),
        (lambda x: x[0], np.ones_like, -10),
    ],
    ids=["flat", "nan", "kink", "linear"],
)
def test_searches_end_on_awkward_functions(name, f, gradient, least):
    result = optarena.minimize(f, [3.3], [-10, 10], name, 5000, gradient=gradient)
    assert result.fun == pytest.approx(least, abs=1e-8)
    assert result.nfev < 5000


def test_random_search_is_uniform_in_the_box():
    points = []
    optarena.minimize(lambda x: points.append(x) or 0, [0, 5], [[-1, 1], [4, 9]], "random-search")
    assert points[0].tolist() == [0, 5]
    assert stats.kstest(np.array(points)[:, 0], "uniform", (-1, 2)).pvalue > 0.01
    assert stats.kstest(np.array(points)[:, 1], "uniform", (4, 5)).pvalue > 0.01
