"""Libraries solve a problem in badly scaled bounds as they do in moderate ones."""

import numpy as np
import pytest

import optarena
from optarena.adapters.coordinates import Coordinates

BOXES = {
    # The units and the origin of the box.
    "nanometres": (np.full(2, 1e-9), np.zeros(2)),
    "wavelengths": (np.full(2, 1e-9), np.full(2, 5e-7)),
    "nanometres and metres": (np.array([1e-9, 1]), np.zeros(2)),
    "far from the origin": (np.ones(2), np.array([1e9, -1e9])),
}
SCIPY = ["scipy.SLSQP", "scipy.Powell", "scipy.BFGS", "scipy.COBYLA", "scipy.shgo"]


def bowl(x):
    return (x[0] - 1.5) ** 2 + 3 * (x[1] + 0.5) ** 2


@pytest.mark.parametrize("box", BOXES)
@pytest.mark.parametrize(
    "optimizer", [*SCIPY, "nlopt.LD_LBFGS", "nlopt.LD_SLSQP", "nlopt.LN_PRAXIS"]
)
def test_the_optimum_is_found(optimizer, box):
    if optimizer.startswith("nlopt"):
        pytest.importorskip("nlopt")
    unit, origin = BOXES[box]
    start, bounds = origin + unit * [3, 2], np.transpose([origin - 5 * unit, origin + 5 * unit])
    result = optarena.minimize(lambda x: bowl((x - origin) / unit), start, bounds, optimizer, 200)
    assert result.fun < 1e-4


def test_moderate_and_infinite_bounds_are_left_alone():
    lower, upper = np.array([-5, -np.inf, 1e9, -1e20]), np.array([5, 0, np.inf, 1e20])
    assert Coordinates(lower, upper).is_identity


def test_bounds_come_back_exactly():
    lower, upper = np.array([4e-7, 1e9 + 0.1, 1.0]), np.array([7e-7, 1e9 + 0.7, 1 + 1e-9])
    coordinates = Coordinates(lower, upper)
    for end in (lower, upper):
        assert np.abs(coordinates.to_library(end)).max() < 100
        assert coordinates.from_library(coordinates.to_library(end)).tolist() == end.tolist()
