import numpy as np
import pytest

import optarena


def test_it_solves_the_rotated_ellipsoid_and_spends_the_whole_budget(runs_of):
    runs = runs_of("modcma", {"name": "bbob.f10", "dimension": 5}, runs=10, budget=3001)
    assert (runs.regret < 1e-8).all()
    assert (runs.evaluations == 3001).all()


@pytest.mark.parametrize("strategy", ["IPOP", "bipop"])
def test_restarts_solve_rastrigin_where_one_start_fails(strategy, runs_of):
    def solved(strategy):
        entry = {"name": "modcma", "options": {"restart_strategy": strategy}}
        return runs_of(entry, {"name": "bbob.f15", "dimension": 2}, runs=12, budget=20_000).success

    assert solved("STOP").sum() <= 4
    assert solved(strategy).sum() >= 9


def test_the_first_generation_surrounds_x0_on_the_scale_of_each_coordinate():
    points = []
    bounds, options = [(0, 1), (-1000, 1000)], {"lambda0": 2000, "step": 0.05}
    optarena.minimize(
        lambda x: points.append(x) or 0.0, [0.3, 400], bounds, "modcma", 2000, options=options
    )
    np.testing.assert_allclose(np.mean(points, axis=0), [0.3, 400], rtol=0.03)
    np.testing.assert_allclose(np.std(points, axis=0), [0.05, 100], rtol=0.1)


def test_it_reaches_an_optimum_in_a_corner_quickly(runs_of):
    runs = runs_of("modcma", {"name": "bbob.f5", "dimension": 5}, runs=10, budget=500)
    assert runs.success.all()
    assert runs.evaluations_to_success.median() < 150


def test_it_reaches_an_optimum_on_a_face():
    centre = np.array([6, -7, 1, 2, 3])
    result = optarena.minimize(
        lambda x: np.sum((x - centre) ** 2), [0] * 5, (-5, 5), "modcma", 1000
    )
    assert result.x == pytest.approx([5, -5, 1, 2, 3], abs=1e-4)
