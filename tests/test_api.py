import numpy as np
import pytest
from scipy.optimize import Bounds, OptimizeResult

import optarena


def offset_square(x):
    return float(np.sum((x - 2) ** 2))


@pytest.mark.parametrize(
    "bounds",
    [[(None, 1), (0, None)], Bounds([-np.inf, 0], [1, np.inf]), np.array([[0, 1], [0, 9]])],
)
def test_scipys_spellings_of_bounds(bounds):
    result = optarena.minimize(offset_square, [0, 0], bounds, "bfgs", 200)
    assert isinstance(result, OptimizeResult)
    assert result.success
    assert result.x == pytest.approx([1, 2], abs=1e-6)
    assert result.fun == offset_square(result.x)


def test_autograd_gives_exact_gradients():
    result = optarena.minimize(
        lambda x: ((x - 2) ** 2).sum(), [0, 0], None, "bfgs", 4, gradient="torch"
    )
    assert result.x == pytest.approx([2, 2], abs=1e-12)


def test_an_exception_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        optarena.minimize(lambda x: 1 / 0, [0.0], optimizer="bfgs")


def test_no_finite_value_is_no_success():
    assert not optarena.minimize(lambda x: np.nan, [0.0], optimizer="random-search").success


class Counted:
    def __init__(self):
        self.calls = []

    def __call__(self, x):
        self.calls.append(x.copy())
        return offset_square(x)


def wanders(run):
    while True:
        run.evaluate(run.x0 + 10 + run.rng.random((3, 2)))


def recommends_and_spends_all(run):
    run.recommend(run.x0 + 0.5)
    while True:
        run.evaluate(run.x0)


def recommends_a_worse_point(run):
    run.evaluate(run.x0)
    run.recommend(run.x0 - 1)


@pytest.mark.parametrize("budget", [1, 2, 7, 40])
@pytest.mark.parametrize(
    "optimizer",
    [
        *(wanders, recommends_and_spends_all, recommends_a_worse_point, lambda run: None),
        *("bfgs", "random-search", "nevergrad.CMA", "scipy.differential_evolution"),
    ],
)
def test_every_call_is_counted_and_the_start_is_never_beaten_by_worse(optimizer, budget):
    f = Counted()
    result = optarena.minimize(f, [1, 1], [-1e20, 1e20], optimizer, budget)
    assert len(f.calls) == result.nfev <= budget
    assert result.fun == offset_square(result.x) <= offset_square(np.ones(2))
    assert result.success


def test_the_start_is_paid_for_once():
    f = Counted()
    assert optarena.minimize(f, [0, 0], None, "adam", 30).nfev == 30
    assert sum(not x.any() for x in f.calls) == 1


def test_a_recommendation_counts_if_a_call_is_left_for_it():
    result = optarena.minimize(offset_square, [0, 0], optimizer=lambda run: run.recommend([2, 2]))
    assert (result.x.tolist(), result.fun, result.nfev) == ([2, 2], 0, 2)


def test_a_noisy_answer_is_scored_within_the_budget():
    calls = []

    def noisy(x, rng):
        calls.append(x)
        return offset_square(x) + rng.normal()

    result = optarena.minimize(noisy, [0, 0], [-5, 5], "random-search", 600, noisy=True)
    assert len(calls) == result.nfev == 600
    assert result.fun == pytest.approx(offset_square(result.x), abs=0.6)
    with pytest.raises(optarena.InputError, match="lower `score_draws`"):
        optarena.minimize(noisy, [0, 0], budget=30, noisy=True)


def test_a_score_judges_the_answer():
    result = optarena.minimize(offset_square, [0, 0], None, "bfgs", score=lambda x: -x.sum())
    assert result.fun == pytest.approx(-4)
