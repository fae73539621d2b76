"""The probe, and the merging and resuming that go by its values."""

import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import optarena
from optarena.cli.main import main
from optarena.problem.probe import DOUBLE, SINGLE, Probe
from optarena.suite import plan_suite

BOX = {"dimension": 3, "bounds": [-5, 5]}
SHARED = np.random.default_rng(0)


def run(function, optimizer="random-search", out=None, problem=None, **keys):
    problems = [{"name": function, **BOX, **(problem or {})}]
    suite = {"runs": 3, "budget": 10, "optimizers": [optimizer], "problems": problems}
    settings = {name: keys.pop(name) for name in ("timeout",) if name in keys}
    return optarena.run(suite | settings, out, **{"jobs": 0} | keys)


def probe_of(results):
    return Probe(**results.cells[0].case["probe"])


def from_environment(x):
    return x @ x + float(os.environ["OFFSET"])


def seeded_from_environment(x, rng):
    return from_environment(x) + rng.normal()


def unseeded_from_environment(x):
    return from_environment(x) + 1e-3 * np.random.default_rng().normal()


CHANGING = [from_environment, seeded_from_environment, unseeded_from_environment]


def test_it_makes_four_uncharged_calls_however_many_optimizers_run():
    calls = []
    problem = {"name": lambda x: calls.append(x) or x @ x, **BOX}
    suite = {"runs": 2, "budget": 5, "optimizers": ["adam", "random-search"], "problems": problem}
    results = optarena.run(suite, jobs=0)
    assert len(calls) == results.runs.evaluations.sum() + 4
    assert probe_of(results).values[0] == [results.runs.start_value[0]] * 2


def test_planning_calls_nothing_and_a_plugins_problem_is_not_probed():
    plan_suite({"optimizers": "bfgs", "problems": {"name": lambda x: pytest.fail("called"), **BOX}})
    assert run("sphere").cells[0].case["probe"] is None


def test_it_finds_the_precision_and_the_cost():
    assert probe_of(run(lambda x: np.float32(x @ x).item())).precision == SINGLE
    assert probe_of(run(lambda x: x @ x)).precision == DOUBLE
    assert probe_of(run(lambda x: round(1e5 * x @ x))).precision == DOUBLE
    assert probe_of(run(lambda x: time.sleep(0.002) or x @ x)).seconds >= 0.002


@pytest.mark.parametrize("fault", ["raise RuntimeError", "os._exit(1)", "time.sleep(60)"])
def test_a_fault_in_the_probe_stops_nothing(fault, tmp_path):
    code = f"import os, time\ndef f(x):\n    if x.any(): {fault}\n    return 1.0\n"
    (tmp_path / "mine.py").write_text(code)
    stays = {"name": lambda run: run.evaluate(run.x0)}
    rows = run(f"{tmp_path}/mine.py:f", stays, problem={"x0": 0}, jobs=1, timeout=2).runs
    assert rows.best_value.tolist() == [1.0] * 3


@pytest.mark.parametrize("function", CHANGING)
def test_folders_merge_only_while_the_values_are_the_same(function, tmp_path, monkeypatch):
    def away_from_the_start(run):
        run.evaluate(run.x0 / 2)

    for folder, offset in {"a": 1e6, "same": 1e6, "other": 1e6 + 1}.items():
        monkeypatch.setenv("OFFSET", str(offset))
        run(function, {"name": away_from_the_start, "label": folder}, tmp_path / folder)
    assert optarena.load(tmp_path / "a", tmp_path / "same").optimizers == ["a", "same"]
    with pytest.raises(optarena.InputError, match="the objective has changed"):
        optarena.load(tmp_path / "a", tmp_path / "other")


@pytest.mark.parametrize("function", CHANGING)
def test_resuming_reuses_rows_only_while_the_values_are_the_same(function, tmp_path, monkeypatch):
    reused = []
    for offset in (1, 1, 500):
        monkeypatch.setenv("OFFSET", str(offset))
        results = run(function, out=tmp_path / "out", resume=True)
        reused.append(results.manifest["reused"])
    assert reused == [0, 3, 0]
    assert results.runs.best_value.min() > 490


def test_a_resume_with_a_filter_keeps_the_other_problems_rows_and_probes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text("def f(x, rng):\n    return x @ x + rng.normal()\n")
    problem = '{name: "mine.py:f", dimension: [2, 3], bounds: [-5, 5]}'
    Path("s.yaml").write_text(f"runs: 2\noptimizers: random-search\nproblems: {problem}\n")
    for flags in ("", "--dimension 2", "--dry-run"):
        command = f"run s.yaml --out r --resume --jobs 0 {flags}"
        output = CliRunner().invoke(main, command.split()).output
        assert not flags or "Reused 4 runs" in output
    assert [cell.case["noisy"] for cell in optarena.load("r").cells] == [True, True]


def test_noise_alone_almost_never_looks_like_a_change():
    draws = SHARED.standard_t(4, (3000, 2, 2, 2)) + np.array([[10.0], [30.0]])
    alarms = sum(bool(Probe(a).change_from(Probe(b))) for a, b in draws.tolist())
    assert alarms <= 1


def test_a_copied_part_doubles_nothing(tmp_path):
    rows = run("sphere", out=tmp_path / "out").runs
    runs = tmp_path / "out" / "runs"
    shutil.copy(runs / "part-000001.parquet", runs / "part-000002.parquet")
    assert optarena.load(tmp_path / "out").runs.run.tolist() == rows.run.tolist()
    resumed = run("sphere", out=tmp_path / "out", resume=True)
    assert (len(resumed.runs), resumed.partial, resumed.manifest["reused"]) == (3, False, 3)


def scaled(x, by=1.0):
    return by * x @ x


@pytest.mark.parametrize(
    ("problems", "count"),
    [
        ([{"name": scaled, "options": {"by": k}} for k in (1, 2, 3)], 1),
        ([{"name": lambda x, k=k: k * x @ x} for k in (1, 2, 3)], 1),
        ([{"name": lambda x, f=f: f(x)} for f in (np.sum, np.max, np.min)], 3),
        ([{"name": lambda x: x @ x}, {"name": lambda x: x.sum()}, {"name": scaled}], 3),
    ],
)
def test_which_problems_are_one_function(problems, count):
    items = [BOX | item | {"label": f"p{index}"} for index, item in enumerate(problems)]
    cells = plan_suite({"optimizers": "bfgs", "problems": items}).cells
    assert len({cell.case.function for cell in cells}) == count


def scores_from_environment(x):
    return from_environment(x)


def penalized_from_environment(x):
    return 1e9 if x @ x > 4 else from_environment(x)


def loud_from_environment(x):
    return from_environment(x) + np.random.default_rng().normal()


@pytest.mark.parametrize(
    "problem",
    [
        {"name": scaled, "score": scores_from_environment},
        {"name": penalized_from_environment},
        {"name": loud_from_environment, "runs": 30},
    ],
)
def test_changes_that_are_harder_to_see(problem, tmp_path, monkeypatch):
    for offset in ("0", "10"):
        monkeypatch.setenv("OFFSET", offset)
        run(None, "adam", tmp_path / offset, problem)
    with pytest.raises(optarena.InputError, match="cannot merge"):
        optarena.load(tmp_path / "0", tmp_path / "10")
