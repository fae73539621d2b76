"""Every real number type is a value, and a masked one is none."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy
import torch

import optarena


def seen_as(result, vectorized=False):
    seen = []

    def look(run):
        seen.extend(run.evaluate(np.zeros((2, 1))) if vectorized else [run.evaluate(run.x0)])

    optarena.minimize(lambda x: result, [0], optimizer=look, vectorized=vectorized)
    return seen


@pytest.mark.parametrize(
    ("result", "value"),
    [
        (Fraction(5, 2), 2.5),
        (Decimal("2.5"), 2.5),
        (10**25, 1e25),
        (10**400, np.inf),
        (-Fraction(10**400, 3), -np.inf),
        (Decimal("NaN"), np.nan),
        (sympy.Rational(5, 2), 2.5),
        (sympy.sqrt(2), 2**0.5),
        (np.longdouble(2.5), 2.5),
        (np.float16(2.5), 2.5),
        (torch.tensor(2.5, dtype=torch.bfloat16), 2.5),
        (np.array([Fraction(5, 2)]), 2.5),
        (pd.Series([2.5]), 2.5),
        (np.ma.array([2.5], mask=[False]), 2.5),
        (np.ma.array(2.5), 2.5),
        (np.ma.masked, np.nan),
        (np.ma.array([2.5], mask=[True]), np.nan),
        ([np.ma.masked], np.nan),
        (pd.NA, np.nan),
    ],
    ids=lambda value: type(value).__name__,
)
def test_one_value(result, value):
    np.testing.assert_array_equal(seen_as(result), [value])


@pytest.mark.parametrize(
    "result",
    [
        np.ma.array([1, 2], mask=[False, True]),
        [1.0, np.ma.masked],
        [Fraction(1), np.ma.masked],
        pd.array([1, None], "Float64"),
    ],
)
def test_a_vectorized_function_with_a_value_missing(result):
    np.testing.assert_array_equal(seen_as(result, vectorized=True), [1, np.nan])


@pytest.mark.parametrize("result", [np.array(["1"], object), [None], sympy.I, sympy.Symbol("a")])
def test_other_objects_are_refused(result):
    with pytest.raises(TypeError, match="the objective returned"):
        seen_as(result)


def test_a_fit_is_not_won_by_its_masked_region():
    times = np.array([1.0, 2.0, 4.0])
    data = np.sqrt(3 * times) + np.array([0.1, 0, -0.1])

    def misfit(p):
        return ((np.ma.sqrt(p[0] * times) - data) ** 2).sum()

    assert optarena.minimize(misfit, [1], [-5, 5], budget=200).x[0] == pytest.approx(3, abs=0.1)
