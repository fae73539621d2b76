"""Makes the calls of a probe, in the process that would run the problem's tasks."""

import math
from dataclasses import replace

import numpy as np

from optarena.harness.meter import Meter
from optarena.harness.recording import Records
from optarena.harness.sampling import streams_for
from optarena.harness.timeouts import RunTimer
from optarena.plan.model import Case
from optarena.problem.probe import MOST_CALLS, Probe
from optarena.typing import Floats


def _points(case: Case, meter: Meter) -> Floats:
    """Run 0's start point, a point near the start box's centre, and others anywhere in it.

    Near the centre an objective is least likely to fail, or to give only a penalty.
    """
    low, high = meter.state.start_box
    shares = streams_for(case, "probe", meter.runs).random((MOST_CALLS - 1, len(low)))[0]
    shares[0] = 0.4 + 0.2 * shares[0]
    return np.vstack([meter.state.x0, low + shares * (high - low)])


def take_probe(case: Case, timer: RunTimer) -> Records:
    """Call the objective twice at each of two points. Each call has one run's time.

    If a point has no value, its second call goes to another point.
    """
    row = np.zeros(1, np.int64)
    times: list[float] = []

    def call(point: Floats, by_score: bool = False) -> float | None:
        timer.begin(0)
        value = meter.uncharged_values(row, point[None], by_score).item()
        times.append(timer.end())
        return value if math.isfinite(value) else None

    with timer.running():
        meter = Meter(replace(case, noisy=False), [0])
        points = iter(_points(case, meter))
        values: list[list[float | None]] = []
        for _ in range(MOST_CALLS):
            if not values or len(values[-1]) == 2 or values[-1][0] is None:
                point = next(points)
                values.append([])
            values[-1].append(call(point))
        seconds = min(times)
        scores = [call(meter.state.x0[0], by_score=True) for _ in range(2 if case.scored else 0)]
    probe = Probe(values, seconds, scores=scores)
    return {"run": row, "message": np.array([""], object), "probe": np.array([probe], object)}
