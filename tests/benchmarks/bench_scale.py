"""How time and memory grow with the runs and the dimension."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from timing import Ratio, cpu_seconds, wall_seconds

import optarena
from optarena.execution.local import dismiss_idle_workers

WARM_UP = {"runs": 16, "budget": 20}


def peak_megabytes(process):
    """Linux's high-water mark of resident memory."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def stored_run(suite):
    """One warm worker and a results folder: CPU seconds per evaluation, and the worker's peak."""
    dismiss_idle_workers()
    with TemporaryDirectory() as folder:
        optarena.run(suite | WARM_UP, f"{folder}/warm", jobs=1)
        family = psutil.Process().children()

        def clock():
            return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in family)

        start = clock()
        results = optarena.run(suite, f"{folder}/out", jobs=1)
        seconds = clock() - start
    assert not results.failures
    evaluations = sum(cell["evaluations"].sum() for cell in results.cells)
    return seconds / evaluations, max(map(peak_megabytes, family))


def worker_memory(case, megabytes):
    return Ratio(f"worker's memory, {case}", megabytes, 2_000, "allowance", "MB", limit=1)


def many_runs(seed):
    suite = {"seed": seed, "budget": 100, "optimizers": "adam", "problems": "rosenbrock"}
    (few, _), (many, peak) = (stored_run(suite | {"runs": runs}) for runs in (10**5, 10**6))
    yield Ratio("adam, 1,000,000 runs, per evaluation", many, few, "100,000 runs", limit=1.25)
    yield worker_memory("1,000,000 runs", peak)
    yield Ratio(
        "caller's memory, 1,000,000 runs", peak_megabytes(psutil.Process()), peak, "a worker", "MB"
    )


def many_dimensions(seed):
    """An evaluation is D operations for Adam, and D * D for BFGS or under a rotation."""
    for case, name, rotate, power, runs, budget in [
        ("adam", "adam", False, 1, 1_000, 1_000),
        ("bfgs", "bfgs", False, 2, 300, 20),
        ("adam, rotated", "adam", True, 2, 16, 1_000),
    ]:
        costs = []
        for dimension in (100, 1_000):
            problem = {"name": "rosenbrock", "dimension": dimension, "rotate": rotate}
            size = {"runs": runs * (10 if dimension == 100 else 1), "budget": budget}
            cost, peak = stored_run({"seed": seed, "optimizers": name, "problems": problem} | size)
            costs.insert(0, cost / dimension**power)
        unit = "D" if power == 1 else "D²"
        yield Ratio(f"{case}, D=1,000, per evaluation and {unit}", *costs, "D=100", limit=2)
        yield worker_memory(f"{case}, D=1,000", peak)


def small_calls(seed):
    suite = {"seed": seed, "runs": 1, "budget": 1, "optimizers": "adam", "problems": "sphere"}
    here = cpu_seconds(partial(optarena.run, suite, jobs=0), 50)
    yield Ratio("`optarena.run` of one evaluation, `jobs=0`", here, 3e-3, "allowance", limit=1)
    dismiss_idle_workers()
    first = wall_seconds(partial(optarena.run, suite), 1, warm=False)
    again = wall_seconds(partial(optarena.run, suite), 10)
    yield Ratio("the same with workers, again", again, first, "the first call", limit=1 / 20)


def measure(seed: int) -> Iterator[Ratio]:
    for part in (small_calls, many_runs, many_dimensions):
        yield from part(seed)
