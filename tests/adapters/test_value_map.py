"""The rule by which values reach other libraries."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import optarena
from optarena.adapters import ValueMap, run_library


@given(st.lists(st.floats(), min_size=1, max_size=12), st.booleans())
def test_told_values_are_finite_and_keep_their_order(values, rescale):
    usable = ValueMap(rescale)
    told = [usable(value) for value in values]
    assert all(abs(each) < (5e20 if rescale else 1e105) for each in told)
    finite = sorted(pair for pair in zip(values, told, strict=True) if math.isfinite(pair[0]))
    ranked = [each for _, each in finite]
    assert ranked == sorted(ranked)
    missing = [each for value, each in zip(values, told, strict=True) if not math.isfinite(value)]
    assert min(missing, default=math.inf) > max(ranked, default=-math.inf)
    assert [usable(value) for value, _ in finite] == ranked


def test_a_well_scaled_objective_is_untouched():
    values = [24.2, 9e10, -3.0, 1e-30, 0.0, 1e6]
    assert list(map(ValueMap(), values)) == values


@pytest.mark.parametrize("scale", [1e-290, 1e-18, 1e25, 1e290])
@pytest.mark.parametrize("first", [[], [0.0]])
def test_a_badly_scaled_objective_is_multiplied_by_one_number(scale, first):
    values = np.array([*first, 3.0, 7.0, -2.0, 1e-5])
    told = np.array(list(map(ValueMap(), (scale * values).tolist())))
    assert 500 < told[len(first)] < 1100
    np.testing.assert_allclose(told / told[-1], values / values[-1], rtol=1e-14)
    assert list(map(ValueMap(rescale=False), [1e-18, 3e-18])) == [1e-18, 3e-18]


@pytest.mark.parametrize("penalty", [1e15, 1e30, 1e300])
def test_a_sloped_penalty_is_moderate_and_keeps_its_slope(penalty):
    usable = ValueMap()
    usable(5.0)
    low, gradient = usable.with_gradient(penalty, np.array([penalty]), 1.0)
    high = usable(penalty * (1 + 1e-6))
    assert 5 < low < high < usable(math.nan) == usable(-math.inf) == usable(math.inf) < 100
    assert gradient[0] == pytest.approx((high - low) / 1e-6, rel=1e-4)


def test_slopes_across_the_edge_of_a_hole_are_dropped():
    _, gradient = ValueMap().with_gradient(5.0, np.array([2.0, np.nan, 1e308, -np.inf]), 1.0)
    assert gradient.tolist() == [2, 0, 0, 0]


@pytest.mark.parametrize("first", [math.nan, 1e300])
def test_a_library_starts_again_at_the_first_real_value(first):
    starts, told = [], []

    def walk(objective):
        starts.append(objective.x0.item())
        told[:] = [objective.value(objective.x0 + step) for step in (0.0, 1.0, 2.0)]

    def f(x):
        return first if x[0] < 0.5 else x[0]

    optarena.minimize(f, [0], (-5, 5), lambda run: run_library(run, walk), 20)
    assert (starts, told) == ([0, 1], [1, 2, 3])


def test_free_repeats_cannot_go_on_for_ever():
    def stuck(objective):
        while True:
            objective.value(objective.x0)

    def optimizer(run):
        run_library(run, stuck, free_repeats=True)

    assert optarena.minimize(lambda x: 1.0, [0], (-5, 5), optimizer, 20).nfev == 1
