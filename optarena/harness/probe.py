"""Makes the calls of a probe, in the process that would run the problem's tasks."""

import math
import time
from dataclasses import replace

import numpy as np

from optarena.harness.meter import Meter
from optarena.harness.setup import streams_for
from optarena.harness.verdict import Records
from optarena.harness.watch import Watch
from optarena.plan import Case
from optarena.probe import MOST_CALLS, Probe
from optarena.protocols import Floats


def _points(case: Case, meter: Meter) -> Floats:
    """Run 0's start point, then points that are uniform in the start box."""
    shape = MOST_CALLS - 1, meter.case.dimension
    stream = streams_for(case, "probe", meter.runs)
    others = stream.uniform(meter.case.start_lower, meter.case.start_upper, shape)[0]
    return np.vstack([meter.books.x0, others])


def take_probe(case: Case, watch: Watch) -> Records:
    """Call the objective twice at each of two points. Each call has one run's time.

    A point with no value is not asked again, and its second call goes to another point.
    """
    with watch.running():
        meter = Meter(replace(case, noisy=False), [0])
        points, row = iter(_points(case, meter)), np.zeros(1, np.int64)
        values: list[list[float | None]] = []
        times = []
        for _ in range(MOST_CALLS):
            if not values or len(values[-1]) == 2 or values[-1][0] is None:
                point = next(points)
                values.append([])
            watch.begin(0)
            started = time.monotonic() - watch.compiling
            value = meter.call(row, point[None]).item()
            times.append(time.monotonic() - watch.compiling - started)
            watch.end()
            values[-1].append(value if math.isfinite(value) else None)
    probe = Probe(values, min(times))
    return {"run": row, "message": np.array([""], object), "probe": np.array([probe], object)}
