"""A plan keeps the user's code as it read it, whatever else is planned before its runs end."""

import itertools
import sys
from pathlib import Path

import pytest

import optarena
from optarena.execution.choice import open_executor
from optarena.execution.dask.bundle import pack_bundle
from optarena.execution.execute import execute
from optarena.execution.messages import TaskPickler
from optarena.suite import plan_suite

MINE = """
import pathlib
import optarena
OFFSET = float(pathlib.Path("offset" + ".txt").read_text())
{at_import}
def f(x):
    {in_a_call}
    import aide
    return OFFSET + aide.VALUE
"""
LIMITS = itertools.count(1234)
MINIMIZE = "optarena.minimize(lambda x: x @ x, [1, 2], optimizer='adam', budget=5)"


def minimize():
    exec(MINIMIZE)


class Searching:
    def __init__(self):
        minimize()

    def minimize(self, run):
        run.evaluate(run.x0)


def another_suite():
    Path("other").mkdir()
    Path("other/mine.py").write_text("from aide import VALUE\ndef f(x):\n    return VALUE")
    Path("other/aide.py").write_text("VALUE = 5")
    assert values(plan_of(name="other/mine.py:f"), jobs=0) == {5}


NESTINGS = {
    "an adapter's option": {"optimizer": "an adapter"},
    "a constructor": {"optimizer": Searching},
    "an import": {"at_import": MINIMIZE},
    "an objective": {"in_a_call": MINIMIZE},
    "minimize before the runs": {"afterwards": minimize},
    "a suite before the runs": {"afterwards": another_suite},
}


def plan_of(optimizer="adam", name="mine.py:f"):
    if optimizer == "an adapter":  # a process tries each set of options only once
        optimizer = {"name": "scipy.Powell", "options": {"maxiter": next(LIMITS)}}
    problem = {"name": name, "x0": [0]}
    return plan_suite({"runs": 2, "budget": 1, "optimizers": [optimizer], "problems": [problem]})


def values(plan, jobs):
    with open_executor(jobs) as executor:
        rows = execute(plan, executor).runs
    assert set(rows.message) == {""}
    return set(rows.best_value)


def plan_and_edit(optimizer="adam", at_import="", in_a_call="", afterwards=lambda: None):
    Path("offset.txt").write_text("10")
    Path("aide.py").write_text("VALUE = 1")
    Path("mine.py").write_text(MINE.format(at_import=at_import, in_a_call=in_a_call))
    plan = plan_of(optimizer)
    Path("aide.py").write_text("VALUE = 2")
    Path("mine.py").write_text("import aide\ndef f(x):\n    return 20 + aide.VALUE")
    afterwards()
    return plan


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sys.modules.pop("aide", None)


@pytest.mark.parametrize("nesting", NESTINGS)
def test_runs_keep_the_text_and_the_next_suite_sees_the_edit(nesting):
    assert values(plan_and_edit(**NESTINGS[nesting]), jobs=0) == {11}
    assert values(plan_of(), jobs=0) == {22}


@pytest.mark.parametrize("nesting", ["an adapter's option", "a suite before the runs"])
def test_a_worker_gets_the_text(nesting):
    assert values(plan_and_edit(**NESTINGS[nesting]), jobs=1) == {11}


@pytest.mark.parametrize("nesting", NESTINGS)
def test_dask_is_sent_the_text_and_the_data_that_it_read(nesting):
    plan = plan_and_edit(**NESTINGS[nesting])
    bundle = pack_bundle(plan, TaskPickler(plan).setup, ["optarena"])
    texts = {module.path.name: module.text for module in bundle.setup.modules.values()}
    assert texts["aide.py"] == b"VALUE = 1"
    assert b"OFFSET" in texts["mine.py"]
    assert bundle.files[Path("offset.txt").absolute()] == b"10"


def test_a_plan_runs_again_after_its_report(tmp_path):
    plan = plan_and_edit()
    assert values(plan, jobs=0) == {11}
    results = optarena.run({"runs": 2, "optimizers": "adam", "problems": "beale"}, jobs=0)
    optarena.report.write_report(results, tmp_path / "report.html")
    assert values(plan, jobs=0) == {11}
