"""Workers give the rows that the calling process gives."""

import gc
import os
import subprocess
import sys
import threading
import time

import pandas as pd
import psutil
import pytest
import threadpoolctl
from hypothesis import given, settings
from hypothesis import strategies as st

import optarena
from optarena.execution.local import dismiss_idle_workers
from optarena.harness.meter import Meter

OPTIMIZERS = ["adam", "random-search", {"name": "bfgs", "restart": True}, "scipy.Nelder-Mead"]
PROBLEMS = [
    "beale",
    {"name": "ackley", "dimension": 3, "noise": 0.1},
    {"name": "rosenbrock", "dimension": 5, "rotate": True},
    {"name": "bbob.f8", "instances": "1-3"},
]
SCALE = 1.0


def workers():
    return {p.pid for p in psutil.Process().children() if "--process-name" in p.cmdline()}


@pytest.fixture(autouse=True)
def no_workers_linger():
    dismiss_idle_workers()
    yield
    dismiss_idle_workers()


@settings(max_examples=5)
@given(
    seed=st.integers(0, 2**32),
    runs=st.integers(1, 30),
    optimizers=st.permutations(OPTIMIZERS),
    problems=st.permutations(PROBLEMS),
)
def test_jobs_order_and_other_entries_change_no_row(seed, runs, optimizers, problems):
    def tables(jobs, optimizers, problems):
        suite = {"seed": seed, "runs": runs, "budget": 30}
        results = optarena.run(suite | {"optimizers": optimizers, "problems": problems}, jobs=jobs)
        assert not results.failures
        key = ["optimizer", "problem", "dimension", "run"]
        rows = results.runs.drop(columns="seconds").set_index(key)
        return rows.sort_index(), results.curves.set_index([*key, "evaluations"]).sort_index()

    expected = tables(0, OPTIMIZERS, PROBLEMS)
    for jobs in (0, 1, 2):
        reordered = tables(jobs, optimizers, problems)
        fewer = tables(jobs, optimizers[1:], problems[1:])
        for whole, same, part in zip(expected, reordered, fewer, strict=True):
            pd.testing.assert_frame_equal(same, whole, check_exact=True)
            pd.testing.assert_frame_equal(part, whole.loc[part.index], check_exact=True)
        assert len(fewer[0]) == runs * (len(OPTIMIZERS) - 1) * (len(PROBLEMS) - 1)


def scaled(x):
    return SCALE * (x @ x)


def test_callables_arrive_with_their_present_globals(assert_same, monkeypatch):
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    step = 0.25

    def stride(run):
        run.evaluate(run.x0 + step)

    suite = {"runs": 2, "optimizers": stride, "problems": {"name": scaled, "x0": [0.75]}}
    results = optarena.run(suite, jobs=1)
    assert list(results.runs.best_value) == [3, 3]
    assert_same(results, optarena.run(suite, jobs=0))
    assert not workers()


def test_a_callable_that_cannot_travel_is_refused_before_anything_runs(tmp_path):
    lock = threading.Lock()
    suite = {"optimizers": lambda run: lock.locked(), "problems": "beale"}
    with pytest.raises(optarena.InputError, match=r"cannot be sent to a worker.*jobs=0"):
        optarena.run(suite, out=tmp_path / "out", jobs=1)
    assert not (tmp_path / "out").exists()


SCRIPT = """\
import optarena
print("started")
class Probe:
    def minimize(self, run):
        run.evaluate(run.x0 + 1)

suite = {"runs": 2, "optimizers": Probe, "problems": {"name": lambda x: x[0], "x0": [1]}}
print(list(optarena.run(suite, jobs=1).runs.best_value))
"""


@pytest.mark.parametrize("how", ["script.py", "-i"], ids=["no main guard", "interactive"])
def test_scripts_and_interactive_sessions(tmp_path, how):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, how], input=SCRIPT, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "started\n[2.0, 2.0]\n", done.stderr


@pytest.mark.parametrize("jobs", [0, 1])
def test_libraries_get_one_thread_and_the_caller_keeps_its_own(jobs, monkeypatch):
    import scipy.linalg  # noqa: F401
    import torch

    def threads(x=None):
        pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
        return max(torch.get_num_threads(), *pools)

    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    before = torch.get_num_threads()
    with threadpoolctl.threadpool_limits(2):
        torch.set_num_threads(2)
        suite = {"runs": 1, "budget": 1, "optimizers": "adam"}
        results = optarena.run(suite | {"problems": {"name": threads, "x0": [0]}}, jobs=jobs)
        assert results.runs.best_value[0] == 1
        assert torch.get_num_threads() == 2
        assert {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} == {2}
    torch.set_num_threads(before)


def test_workers_that_ran_only_plugins_serve_the_next_suite(monkeypatch):
    suite = {"runs": 2, "optimizers": "adam", "problems": "beale"}
    optarena.run(suite, jobs=1)
    first = workers()
    optarena.run(suite, jobs=1)
    assert len(first) == 1
    assert workers() == first
    monkeypatch.setenv("OPTARENA_TEST_SETTING", "new")
    optarena.run(suite, jobs=1)
    assert workers().isdisjoint(first)


@pytest.mark.parametrize(("short", "count"), [(1000, 1), (0.2, 2)])
def test_by_default_a_second_worker_starts_only_for_a_long_suite(
    monkeypatch, tmp_path, short, count
):
    """The guess says that this suite is short. Its runs wait until enough workers have come."""

    def meet(run):
        (tmp_path / str(os.getpid())).touch()
        deadline = time.monotonic() + 120
        while len(list(tmp_path.iterdir())) < count and time.monotonic() < deadline:
            time.sleep(0.01)

    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    monkeypatch.setattr("optarena.execution.local._SHORT_SECONDS", short)
    assert not optarena.run({"runs": 8, "optimizers": meet, "problems": "beale"}).failures
    assert len(list(tmp_path.iterdir())) == count


def test_a_worker_that_dies_while_idle_costs_nothing():
    suite = {"runs": 2, "optimizers": "adam", "problems": "beale"}
    optarena.run(suite, jobs=1)
    os.kill(workers().pop(), 9)
    assert optarena.run(suite, jobs=1).failures == 0


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_a_tasks_arrays_go_without_waiting_for_the_garbage_collector(runs_of, optimizer):
    runs_of(optimizer, "beale")
    gc.collect()
    gc.disable()
    try:
        before = sum(type(each) is Meter for each in gc.get_objects())
        runs_of(optimizer, "beale", budget=10)
        assert sum(type(each) is Meter for each in gc.get_objects()) == before
    finally:
        gc.enable()
