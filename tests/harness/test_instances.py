import numpy as np
import pytest

from optarena import Batch
from optarena.harness.meter import Meter
from optarena.harness.streams import Streams, derive_seeds
from optarena.suite import plan_cases


def meter_of(runs, seed=0, **problem):
    return Meter(plan_cases({"seed": seed, "problems": problem})[0], runs)


def test_rows_draw_what_numpy_draws():
    streams = Streams(derive_seeds(np.arange(3), "test"))
    generators = [streams.generator(row) for row in range(3)]
    normal, uniform = streams.standard_normal(100_000), streams.uniform(-2, 3, 5)
    for row, generator in enumerate(generators):
        assert normal[row] == pytest.approx(generator.standard_normal(100_000), rel=1e-15)
        assert uniform[row] == pytest.approx(generator.uniform(-2, 3, 5), abs=1e-15)


def test_shifted_optima_fill_the_middle_of_the_start_box_apart_from_the_starts():
    meter = meter_of(range(2000), name="sphere", start=[0, 5])
    optima, starts = meter.optimum_x[:, 0], meter.state.x0[:, 0]
    assert (optima.min(), optima.max()) == pytest.approx((0.5, 4.5), abs=0.02)
    assert (starts.min(), starts.max()) == pytest.approx((0, 5), abs=0.02)
    assert abs(np.corrcoef(optima, starts)[0, 1]) < 0.07


def test_instances_cycle_while_starts_differ():
    meter = meter_of(range(4), name="ackley", instances="3-4", rotate=True)
    assert (meter.optimum_x[:2] == meter.optimum_x[2:]).all()
    assert (meter.state.rotations[:2] == meter.state.rotations[2:]).all()
    assert len(np.unique(meter.state.x0)) == 8
    assert (meter_of([2], name="ackley").optimum_x == meter.optimum_x[0]).all()


def test_the_seed_changes_instances_and_starts():
    a, b = (meter_of([0], seed, name="ackley") for seed in (0, 1))
    assert (a.optimum_x != b.optimum_x).all()
    assert (a.state.x0 != b.state.x0).all()


def test_rotation_keeps_the_sphere_and_turns_the_discus():
    def values(name, rotate):
        meter = meter_of(range(5), name=name, dimension=4, rotate=rotate)
        return Batch(meter).evaluate(meter.state.x0)

    assert values("sphere", True) == pytest.approx(values("sphere", False), rel=1e-12)
    assert (abs(values("l2o.discus", True) / values("l2o.discus", False) - 1) > 1e-3).all()
