"""The order of tasks, and the time left."""

from types import SimpleNamespace

from optarena.cli import progress
from optarena.plan.workload import Selection, tasks_of
from optarena.suite import plan_suite

SUITE = {"runs": 3000, "optimizers": ["adam", "bfgs"], "problems": ["beale", "ackley"]}


def test_one_task_of_each_optimizer_goes_first_and_no_run_is_lost():
    tasks = list(tasks_of(Selection().of(plan_suite(SUITE)), workers=2))
    assert {task.cell.entry.name for task in tasks[:2]} == {"adam", "bfgs"}
    runs = [(task.cell.key, run) for task in tasks for run in task.runs]
    assert len(runs) == len(set(runs)) == 12_000


def test_the_time_left_goes_by_each_optimizers_pace(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    workload = Selection().of(plan_suite(SUITE | {"problems": "beale"}))
    adam, bfgs = workload
    shown = progress.Progress(workload, SimpleNamespace(workers=2))
    shown.advance(adam, 1000, 10.0)
    shown.advance(bfgs, 1000, 100.0)
    assert capsys.readouterr().err.endswith("2,000 of 6,000 runs, about 0:01:50 left\n")
