import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import optarena
from optarena.gate import assert_no_regression

GATE = "--jobs", "0", "--baseline", "base.json"
SPHERE = {"name": "sphere", "shift": False}


def dial(label, **options):
    return {"name": "dial.py:dial", "label": label, "options": options}


def test_the_same_code_or_another_stream_passes(project):
    project.baseline()
    written = Path("base.json").read_bytes()
    assert "Gate passed: 1 cell checked" in project.check().output
    output = project.check({"stream": 1}).output
    assert re.search(r"fall in success of [\d.]+ points.*five points takes [\d,]+ runs", output)
    project("run", project.suite(), *GATE)
    assert Path("base.json").read_bytes() == written


def test_a_drop_is_reported_with_its_figures(project):
    project.baseline({"rate": 1.0})
    output = project.check({"rate": 0.7}, status=1).output
    rate = optarena.load("results-2").runs["success"].mean()
    assert f"dial on sphere 2-D: success 100.0% -> {rate:.1%}" in output
    assert re.search(r"95% interval -[\d.]+ to -[\d.]+\), p = ", output)
    project.check({"rate": 0.7}, flags=["--success-tolerance", "0.5"])
    project.check({"rate": 0.7}, flags=["--level", "1e-30"])


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [({}, {"pace": 2}, "evaluations to success"), ({"rate": 0}, {"rate": 0, "miss": 3}, "regret")],
)
def test_slower_or_worse_fails_and_the_reverse_is_an_improvement(project, before, after, words):
    project.baseline(before)
    assert words in project.check(after | {"stream": 1}, status=1).output
    project.baseline(after)
    assert "1 improved" in project.check(before | {"stream": 1}).output


def test_values_are_compared_where_success_is_undefined(project):
    Path("mine.py").write_text("def loss(x):\n    return (x**2).sum(axis=1) - 1000\n")
    problems = [{"name": "mine.py:loss", "dimension": 2, "bounds": [-5, 5], "vectorized": True}]
    project.baseline({"rate": 0, "miss": 10}, problems=problems)
    project.check({"rate": 0, "miss": 10, "stream": 1}, problems=problems)
    output = project.check({"rate": 0, "miss": 20}, problems=problems, status=1).output
    assert "median gap to the best value" in output


def test_adam_with_a_tenth_of_its_step_is_caught_and_can_be_replayed(project):
    label, file = "-it's $HOME; [a]*", "my suite.yaml"
    settings = {"runs": 50, "budget": 500, "success": {"regret": 1e-4}, "file": file}

    def adam(lr):
        return [{"name": "adam", "label": label, "options": {"lr": lr}}, "random-search"]

    project.baseline(optimizers=adam(0.1), **settings)
    project.suite(optimizers=adam(0.01), **settings)
    output = project("run", file, *GATE, "--out", "damaged", status=1).output
    words = shlex.split(re.search("replay: (.*)", output)[1])
    project(*words[1:], "--out", "replay", "--jobs", "0")
    (replayed,) = optarena.load("replay").runs.itertuples()
    before, after = (
        optarena.load(folder).runs.set_index(["optimizer", "run"]).loc[label, replayed.run]
        for folder in ("results-1", "damaged")
    )
    assert before["success"] and not replayed.success
    assert replayed.best_value == after["best_value"]


def test_alphagrad_with_untrained_weights_is_caught(project):
    rule = {"distance": 0.2, "judge": "iterate"}
    problem = {"name": "ackley", "shift": False, "success": rule}
    settings = {"stop_at_success": True, "runs": 200, "budget": 2000, "problems": [problem]}
    project.baseline(optimizers=["alphagrad"], **settings)
    project.check(optimizers=["alphagrad"], **settings)
    untrained = {"name": "alphagrad", "options": {"model": "untrained"}}
    output = project.check(optimizers=[untrained], status=1, **settings).output
    assert "alphagrad on ackley 2-D: success" in output


def test_an_optimizer_that_raises_fails_where_it_never_succeeded(project):
    project.baseline({"rate": 0})
    source = Path("dial.py").read_text()
    Path("dial.py").write_text(f"{source}    raise RuntimeError('on fire')\n")
    output = project("run", project.suite({"rate": 0}), *GATE, status=1).output
    assert "error 0 -> 200 of 200: RuntimeError: on fire" in output


def test_known_errors_are_allowed_and_one_more_is_not(project):
    Path("mine.py").write_text(
        "def flaky(run, above):\n    run.evaluate(run.x0)\n    assert run.x0[0] < above\n"
    )

    def flaky(above):
        return [{"name": "mine.py:flaky", "options": {"above": float(above)}}]

    assert "ended in error" in project.baseline(optimizers=flaky(4))
    project.check(optimizers=flaky(4))
    starts = [x[0] for x in optarena.load("results-1").runs["x0"]]
    last = max(start for start in starts if start < 4)
    project.check(optimizers=flaky(last), status=1)


def test_new_timeouts_fail(project):
    Path("mine.py").write_text(
        "import time\ndef idle(run, pause):\n    run.evaluate(run.x0)\n    time.sleep(pause)\n"
    )

    def suite(pause):
        optimizers = [{"name": "mine.py:idle", "options": {"pause": pause}}]
        return {"optimizers": optimizers, "runs": 1}

    project.baseline(**suite(0))
    project.suite(timeout=0.2, **suite(60))
    result = project("run", "suite.yaml", "--jobs", "1", "--baseline", "base.json", status=1)
    assert "status timeout 0 -> 1" in result.output


def test_missing_and_skipped_cells_fail_and_new_ones_are_unguarded(project):
    Path("mine.py").write_text("import optarena\ndef shy(run):\n    raise optarena.Skip('no')\n")
    project.baseline(optimizers=[dial("a"), dial("b")])
    output = project.check(optimizers=[dial("a"), dial("b"), dial("c")]).output
    assert "c on sphere 2-D: not in the baseline" in output
    assert "b on sphere 2-D: missing" in project.check(optimizers=[dial("a")], status=1).output
    shy = {"name": "mine.py:shy", "label": "b"}
    assert "skipped: no" in project.check(optimizers=[dial("a"), shy], status=1).output


def test_partial_results_neither_pass_nor_make_a_baseline(project):
    project.baseline(optimizers=[dial("a")])
    project.suite(optimizers=[dial("a"), dial("b")])
    for name, filters in {"one-run": ["--run", "3"], "one-cell": ["--optimizer", "a"]}.items():
        project("run", "suite.yaml", "--jobs", "0", "--out", name, *filters)
        project("check", name, "--baseline", "base.json", status=1)
        project("baseline", name, "--out", "other.json", status=2)


def test_floors(project):
    def run(floor, status):
        suite = project.suite({"rate": 0.5}, floors=[{"optimizer": "dial", "success": floor}])
        return project("run", suite, "--jobs", "0", "--out", f"at-{floor}", status=status).output

    assert "Gate passed" in run(0.3, 0)
    assert "below the floor of 90%" in run(0.9, 1)
    project("check", "at-0.9", status=1)
    rate = optarena.load("at-0.3").runs["success"].mean()
    run(rate, 0)
    run(rate + 0.001, 1)


def test_a_gate_with_nothing_to_check_is_refused(project):
    project("check", project.results(), status=2)
    project("run", "suite.yaml", "--junit", "gate.xml", status=2)


def test_junit_and_markdown_keep_labels_as_text(project):
    label = "<b>a|b</b> & ```c``` \x1b"
    project.baseline(optimizers=[dial(label), dial("fine")])
    flags = ["--junit", "out/gate.xml", "--markdown", "out/gate.md"]
    optimizers = [dial(label, rate=0.5), dial("fine"), dial("new")]
    project.check(optimizers=optimizers, flags=flags, status=1)
    (suite,) = ElementTree.parse("out/gate.xml").getroot()
    assert [suite.get(total) for total in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert suite.find("testcase[failure]").get("name").startswith(label[:-1])

    page = MarkdownIt("commonmark").enable("table").render(Path("out/gate.md").read_text())
    assert "<td>&lt;b&gt;a|b&lt;/b&gt; &amp; ```c```" in page
    assert "<b>" not in page


@pytest.mark.parametrize("target", ["base.json", "suite.yaml/gate.xml"])
def test_an_unusable_output_is_refused_before_the_run(project, target):
    project.baseline()
    project("run", "suite.yaml", *GATE, "--junit", target, "--out", "new", status=2)
    assert not Path("new").exists()
    project.check()


def test_the_pytest_helper(project):
    project.baseline()
    assert assert_no_regression(project.suite({"stream": 1}), "base.json", jobs=0).passed
    with pytest.raises(AssertionError, match=r"success .* -> "):
        assert_no_regression(project.suite({"rate": 0.5}), "base.json", jobs=0)
    with pytest.raises(AssertionError, match="error or timeout"):
        suite = project.suite(optimizers=[dial("dial"), dial("new", pace="fast")])
        assert_no_regression(suite, "base.json", jobs=0)
    with pytest.raises(optarena.InputError, match="budget is 20"):
        assert_no_regression(project.suite(budget=20), "base.json", jobs=0)


def test_a_run_without_a_gate_does_not_import_it():
    code = """
import sys, types
from optarena.cli.gate import gate_asked_for, start_gate
gate = gate_asked_for({"baseline": None, "level": None})
assert start_gate(gate, types.SimpleNamespace(floors=(), cells=()), {}) is None
assert not {"optarena.gate", "numpy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def grid_of_48(stream, **damage):
    """12 optimizers on 4 problems, with any damage done to one cell."""
    optimizers = [dial(f"dial-{own}", own=own, stream=stream) for own in range(1, 12)]
    optimizers += [
        dial("dial-0", stream=stream) | {"only": ["others"]},
        dial("dial-0", stream=stream, **damage) | {"only": ["watched"]},
    ]
    problems = [SPHERE | {"label": "watched"}, SPHERE | {"label": "others", "dimension": [1, 3, 4]}]
    return {"optimizers": optimizers, "problems": problems, "runs": 1000}


@pytest.mark.parametrize("trials", [1, pytest.param(100, marks=pytest.mark.slow)])
def test_48_cells_of_1000_runs(project, trials):
    alarms = drops = slowdowns = 0
    for trial in range(0, 4 * trials, 4):
        assert "48 cells" in project.baseline(**grid_of_48(trial))
        same, dropped, slowed = (
            project.check(**grid_of_48(trial + offset, **damage), status=None)
            for offset, damage in enumerate([{}, {"rate": 0.8}, {"pace": 2}], 1)
        )
        alarms += same.exit_code != 0
        drops += dropped.exit_code == 1 and "dial-0 on watched 2-D: success" in dropped.output
        slowdowns += slowed.exit_code == 1 and "dial-0 on watched 2-D: median eval" in slowed.output
        for folder in Path().glob("results-*"):
            shutil.rmtree(folder)
    print(f"of {trials}: {alarms} false alarms, {drops} drops and {slowdowns} slowdowns caught")
    assert alarms <= 0.01 * trials
    assert min(drops, slowdowns) >= 0.99 * trials
