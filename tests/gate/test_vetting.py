"""Gates that could not fail, and gates under filters."""

import re
import shlex
from pathlib import Path

import pytest

import optarena
from optarena.gate import assert_no_regression, check

GATE = "--jobs", "0", "--baseline", "base.json"
SPHERE = {"name": "sphere", "shift": False}
NO_LIMITS = "--success-tolerance", 1, "--evaluations-tolerance", 1e9, "--value-tolerance", "inf"


def spheres(count, **settings):
    return {"problems": [SPHERE | {"dimension": list(range(2, 2 + count))} | settings]}


def test_too_few_runs_are_refused_with_a_remedy(project):
    assert "could not fail" in project.baseline(runs=5)
    for options in ({}, {"rate": 0}):
        assert "raise `runs`" in project.check(options, runs=5, status=2).output
    assert "warning: only an error" in project("run", "suite.yaml", *GATE, status=2).output
    with pytest.raises(optarena.InputError, match="could not fail"):
        check(optarena.load("results-1"), "base.json")
    with pytest.raises(optarena.InputError, match="could not fail"):
        assert_no_regression("suite.yaml", "base.json", jobs=0)


def test_a_real_failure_or_a_floor_gives_a_verdict_on_few_runs(project):
    project.baseline(runs=5)
    project.check({"pace": "fast"}, runs=5, status=1)
    project.check(runs=5, problems=["beale"], status=1)
    project.check(runs=5, floors=[{"success": 0.2}])


def test_few_runs_are_enough_in_many_cells(project):
    assert "could not fail" not in project.baseline({"rate": 1}, runs=3, **spheres(8))
    project.check({"rate": 1}, runs=3, **spheres(8))
    flags = "--junit", "gate.xml"
    output = project.check({"rate": 0}, flags, runs=3, **spheres(8), status=1).output
    assert "dial, pooled: mean success 100.0% -> 0.0% over 8 cells" in output
    assert re.search(r'name="dial, pooled">\s*<failure', Path("gate.xml").read_text())
    words = shlex.split(re.search("replay: (.*)", output)[1])
    project(*words[1:], "--jobs", "0", "--out", "replay")
    assert list(optarena.load("replay").runs.success) == [False]


def test_tolerances_that_pass_everything_are_refused_before_the_runs(project):
    project.baseline()
    output = project("run", "suite.yaml", *GATE, *NO_LIMITS, status=2).output
    assert "tolerances" in output
    assert not Path("results").exists()
    project.check(flags=NO_LIMITS, status=2)
    project.check(flags=NO_LIMITS[:2])
    project.check(flags=["--level", "1e-200"], status=2)


def test_floors_of_zero_are_refused(project):
    floors = [{"success": 0}]
    assert "every floor is 0" in project("check", project.results(floors=floors), status=2).output
    project("run", "suite.yaml", "--jobs", "0", status=2)
    assert not Path("results").exists()


def test_a_deterministic_optimizer_needs_floors_or_many_problems(project):
    Path("mine.py").write_text("def jump(run, to):\n    run.evaluate(0 * run.x0 + to)\n")

    def suite(to, count):
        optimizers = [{"name": "mine.py:jump", "options": {"to": to}}]
        return {"optimizers": optimizers, "runs": 100, **spheres(count, x0=1)}

    project.baseline(**suite(0, 1))
    output = project.check(**suite(1, 1), status=2).output
    assert "add `floors`" in output
    assert "no longer succeeds: mine.py:jump on sphere 2-D" in output
    project.check(**suite(1, 1), floors=[{"success": 1}], status=1)
    project.baseline(**suite(0, 12))
    project.check(**suite(0, 12))
    project.check(**suite(1, 12), status=1)


def test_a_filter_keeps_the_floors_of_whole_cells(project):
    floors = [{"dimension": 2, "success": 0.9}]
    command = "run", project.suite({"rate": 0}, runs=2, floors=floors, **spheres(2)), "--jobs", 0
    project(*command, "--dimension", 2, status=1)
    project(*command, "--run", 0, "--run", 1, status=1)
    for filters in (["--run", 0], ["--dimension", 3]):
        assert "Gate" not in project(*command, *filters).output
        project(*command, *filters, "--junit", "gate.xml", status=2)


def test_a_filter_checks_its_own_cells_against_a_baseline(project):
    project.baseline(**spheres(2))
    output = project("run", "suite.yaml", *GATE, "--dimension", 3).output
    assert "Gate passed: 1 cell checked" in output
    assert "leave 1 of the suite's cells unchecked" in output
    assert "no guarded cell" in project("run", "suite.yaml", *GATE, "--run", 3, status=2).output
    project("run", project.suite({"rate": 0.5}, **spheres(3)), *GATE, "--dimension", 3, status=1)
    project("run", "suite.yaml", *GATE, "--dimension", 4, status=2)
