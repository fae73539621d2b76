"""The baseline file, and the refusal of one that was made under other rules."""

import json
import shutil
from pathlib import Path

import pytest

import optarena
from optarena.gate import write_baseline

SPHERE = {"name": "sphere", "shift": False}
MINE = """
from pathlib import Path
import numpy as np

SCALE = float(Path(__file__).with_name("scale.txt").read_text())

def loss(x, data: Path = None):
    return SCALE * float(x @ x)

def walk(run, step=0.5):
    run.evaluate(run.x0)
    while True:
        run.evaluate(step * run.rng.standard_normal(2))
"""
OWN = {
    "runs": 10,
    "optimizers": ["mine.py:walk"],
    "problems": [
        {
            "name": "mine.py:loss",
            "dimension": 2,
            "bounds": [-5, 5],
            "options": {"data": "scale.txt"},
        }
    ],
}


def both_ways(project, status, **settings):
    """The output of `check` and of `run --baseline`, which runs nothing if it refuses."""
    checked = project.check(status=status, **settings).output
    flags = "--jobs", "0", "--baseline", "base.json", "--out", f"gated-{project.count}"
    ran = project("run", "suite.yaml", *flags, status=status).output
    assert Path(flags[-1]).exists() == (status != 2)
    return checked, ran


def test_the_file_is_small_and_ignores_order(project):
    settings = {"optimizers": ["random-search", "adam"], "problems": ["beale", SPHERE]}
    project.baseline(**settings)
    first = Path("base.json").read_text()
    project.baseline(**{key: items[::-1] for key, items in settings.items()})
    assert Path("base.json").read_text() == first
    assert len(first) < 2500 + 4 * 200 * 8


def test_a_change_to_one_cell_touches_only_its_lines(project):
    def lines(rate):
        optimizers = ["adam", {"name": "dial.py:dial", "options": {"rate": rate}}]
        project.baseline(optimizers=optimizers)
        return set(Path("base.json").read_text().splitlines())

    assert 1 < len(lines(0.9) - lines(0.7)) <= 3


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"budget": 20}, "budget is 20, and was 10"),
        ({"seed": 1}, "seed is 1, and was 0"),
        ({"runs": 100}, "runs is 100, and was 200"),
        ({"success": {"regret": 0.001}}, "success.threshold is 0.001, and was 1e-06"),
        ({"gradient_cost": 1}, "gradient_cost"),
        ({"problems": ["sphere"]}, "shift is true"),
        ({"problems": [SPHERE | {"bounds": [-1, 1]}]}, "lower is -1"),
        ({"problems": [SPHERE | {"noise": 0.1}]}, "noise"),
        ({"problems": [{"name": "ackley", "label": "sphere"}]}, 'name is "ackley"'),
    ],
)
def test_other_rules_are_refused(project, settings, words):
    project.baseline()
    for output in both_ways(project, 2, **settings):
        assert words in output


@pytest.mark.parametrize("evaluates_x0", [True, False])
def test_an_objective_may_not_change_but_its_file_may(project, evaluates_x0):
    source = MINE if evaluates_x0 else MINE.replace("    run.evaluate(run.x0)\n", "")
    Path("mine.py").write_text(source)
    Path("scale.txt").write_text("1")
    project.baseline(**OWN)
    edited = source.replace("0.5", "0.49").replace("float(x @ x)", "np.sum(x**2) * (1 + 1e-15)")
    Path("mine.py").write_text(edited)
    both_ways(project, 0, **OWN)
    Path("mine.py").write_text(source.replace("x @ x", "x @ x - 0.001"))
    for output in both_ways(project, 2, **OWN):
        assert "the objective has changed" in output
    Path("mine.py").write_text(f"{source}\n")
    Path("scale.txt").write_text("0.5")
    both_ways(project, 2, **OWN)


def test_checking_a_folder_runs_none_of_the_users_code(project):
    source = MINE.replace("    run.evaluate(run.x0)\n", "")
    Path("mine.py").write_text(source)
    Path("scale.txt").write_text("1")
    folder = project.results(**OWN)
    Path("mine.py").write_text("open('imported', 'w').close()\n" + source)
    project("baseline", folder, "--out", "base.json")
    assert "No start values" not in project("check", folder, "--baseline", "base.json").output
    assert not Path("imported").exists()


@pytest.mark.parametrize("change", ["x @ x + 1e-4", "x @ x + 1e-4 * (x[0] < 0)"])
def test_an_offset_hides_no_change_to_an_objective(project, change):
    source = MINE.replace("float(x @ x)", "float(x @ x) + 1e6")
    Path("mine.py").write_text(source)
    Path("scale.txt").write_text("1")
    project.baseline(**OWN)
    Path("mine.py").write_text(source.replace("x @ x", change))
    assert "the objective has changed" in project.check(status=2, **OWN).output


def test_a_plugins_problem_is_checked_even_if_no_run_begins_at_its_start(project):
    Path("mine.py").write_text("def aside(run):\n    run.evaluate(run.x0 / 2)\n")
    settings = {"optimizers": ["mine.py:aside"], "problems": ["beale"], "runs": 10}
    project.baseline(**settings)
    both_ways(project, 0, **settings)
    data = json.loads(Path("base.json").read_text())
    data["problems"][0]["start_values"][3] *= 1.001
    Path("base.json").write_text(json.dumps(data))
    for output in both_ways(project, 2, **settings):
        assert "its value at the start of run 3" in output


def test_a_noisy_objective_may_keep_rules_that_noise_turns_off(project):
    Path("mine.py").write_text(MINE.replace("x @ x", "x @ x + 1e-3 * np.random.rand()"))
    Path("scale.txt").write_text("1")
    settings = OWN | {"stop_at_success": True, "success": {"value": 1.0}}
    project.baseline(**settings)
    both_ways(project, 0, **settings)


def test_another_checkout_and_a_random_objective_are_accepted(project, monkeypatch):
    Path("mine.py").write_text(MINE.replace("x @ x", "x @ x + 1e-3 * np.random.rand()"))
    Path("scale.txt").write_text("1")
    project.baseline(**OWN)
    assert Path.cwd().name not in Path("base.json").read_text()
    monkeypatch.chdir(shutil.copytree(".", Path.cwd().with_name(f"{Path.cwd().name}-copy")))
    both_ways(project, 0, **OWN)


def test_a_file_saved_on_windows_reads_the_same(project):
    project.baseline()
    Path("base.json").write_text(Path("base.json").read_text(), "utf-8-sig", newline="\r\n")
    project.check()
    project.baseline()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"cells"', '<<<<<<< HEAD\n"cells"', "line"),
        ('"optarena_baseline": 2', '"optarena_baseline": 3', "upgrade"),
        ('"successes": ', '"successes": 1', "do not add up"),
        ('"evaluations": "', '"evaluations": "x', "not a sound baseline"),
        ('"settings"', '"sittings"', "lacks 'settings'"),
    ],
)
def test_a_damaged_file_is_refused_and_can_be_replaced(project, old, new, words):
    project.baseline()
    Path("base.json").write_text(Path("base.json").read_text().replace(old, new))
    assert words in project.check(status=2).output
    project.baseline()
    project.check()


def test_no_other_file_is_read_as_a_baseline_or_replaced_by_one(project):
    folder = project.results()
    suite = Path("suite.yaml").read_text()
    project("baseline", folder, "--out", "suite.yaml", status=2)
    assert Path("suite.yaml").read_text() == suite
    for file in ("suite.yaml", "dial.py", "absent.json"):
        assert "optarena baseline" in project("check", folder, "--baseline", file, status=2).output
    assert not Path("absent.json").exists()


def test_merged_results_in_which_a_cell_lacks_runs_make_no_baseline(project):
    folders = project.results(runs=10), project.results(optimizers=["adam"], runs=20)
    with pytest.raises(optarena.InputError, match="runs are missing"):
        write_baseline(optarena.load(*folders), "base.json")


def test_results_with_nothing_but_errors_make_no_baseline(project):
    project("baseline", project.results({"pace": "fast"}), "--out", "base.json", status=2)
