import numpy as np
import pytest

from optarena.adapters import GuardedCallback


def test_an_exception_stops_the_library_and_is_raised_afterwards():
    stops, told = [], []
    guarded = GuardedCallback(lambda x: 6 / x.item(), lambda: stops.append(len(told)))
    with pytest.raises(ZeroDivisionError), guarded:
        told.extend(guarded(np.array([x])) for x in (2.0, 0.0, 1.0))
    assert told == [3, 6, 6]
    assert stops == [1, 2]


def test_a_point_that_is_not_finite_stops_it_without_an_evaluation():
    seen, stops = [], []
    with GuardedCallback(seen.append, lambda: stops.append(True)) as guarded:
        assert np.isfinite(guarded(np.array([np.nan, 1.0])))
    assert (seen, stops) == ([], [True])
