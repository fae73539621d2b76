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
