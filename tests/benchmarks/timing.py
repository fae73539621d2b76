"""What every benchmark shares. Import it as `from timing import ...`."""

import gc
import time
from collections.abc import Callable
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Ratio:
    """Our cost beside a peer's on the same work. `limit` is the most that ours / peer should be."""

    case: str
    ours: float
    peer: float
    peer_name: str
    unit: str = "s"
    limit: float | None = None


def _cpu_clock() -> float:
    times = psutil.Process().cpu_times()
    return time.process_time() + times.children_user + times.children_system


def least_seconds(
    work: Callable[[], object], clock: Callable[[], float], repeats: int, warm: bool
) -> float:
    """The least time over some repeats, after a call that compiles and imports."""
    if warm:
        work()
    gc.collect()  # or a full collection, of a tenth of a second, falls on either side by chance
    costs = []
    for _ in range(repeats):
        start = clock()
        work()
        costs.append(clock() - start)
    return min(costs)


def cpu_seconds(work: Callable[[], object], repeats: int = 3, warm: bool = True) -> float:
    """CPU time, that of finished child processes included."""
    return least_seconds(work, _cpu_clock, repeats, warm)


def wall_seconds(work: Callable[[], object], repeats: int = 3, warm: bool = True) -> float:
    """Elapsed time."""
    return least_seconds(work, time.perf_counter, repeats, warm)


def cost_per_evaluation(optimizer, problem, **settings) -> float:
    """CPU seconds per evaluation of one cell through `optarena.run`, with all records kept."""
    import optarena

    suite = {"optimizers": [optimizer], "problems": [problem], **settings}
    results = optarena.run(suite, jobs=0)
    assert not results.failures, results.runs.message.max()
    seconds = cpu_seconds(lambda: optarena.run(suite, jobs=0), warm=False)
    return seconds / results.runs.evaluations.sum()
