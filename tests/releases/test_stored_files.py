"""What a release has stored opens, whole, in every later one."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import optarena
from optarena import gate
from optarena.report import Report
from optarena.store.columns import matrix

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/suite.yaml"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def stored(request, tmp_path, monkeypatch):
    shutil.copytree(request.param, tmp_path / "stored")
    monkeypatch.chdir(tmp_path / "stored")


def test_every_stored_value_is_read(stored):
    files = {path: path.read_bytes() for path in Path("results").rglob("*.*")}
    results, raw = optarena.load("results"), pd.read_parquet("results/runs")
    assert not results.partial
    assert sum(map(len, results.cells)) == len(raw)
    for cell in results.cells:
        rows = raw.set_index(["optimizer", "problem", "dimension"]).sort_index().loc[cell.key]
        rows = rows.sort_values("run")
        for column in ("evaluations", "best_value", "regret", "aocc", "seconds"):
            np.testing.assert_array_equal(cell[column], rows[column])
        for column in ("x0", "best_x", "curve", "hit_evaluations", "hit_values"):
            np.testing.assert_array_equal(matrix(cell.table, column), np.stack(rows[column]))
    assert files == {path: path.read_bytes() for path in files}


def test_format_1_gets_the_checkpoints_and_targets_that_it_was_written_with(stored):
    results = optarena.load("results")
    np.testing.assert_allclose(results.manifest["targets"], np.logspace(2, -8, 51))
    for cell in results.cells:
        budget, dimension = cell.case["budget"], cell.case["dimension"]
        counts = {round(10 ** (k / 10)) for k in range(50)} | {budget}
        counts |= {k * dimension for k in range(1, 21)}
        assert cell.case["checkpoints"] == sorted(n for n in counts if n <= budget)
        assert matrix(cell.table, "curve").shape[1] == len(cell.case["checkpoints"])


def test_stored_descriptions_get_every_field_of_new_ones(stored):
    old, new = optarena.load("results"), optarena.run("suite.yaml", jobs=0)
    assert old.manifest["targets"] == new.manifest["targets"]
    for before, after in zip(old.cells, new.cells, strict=True):
        assert before.case.keys() == after.case.keys()
        assert before.case["checkpoints"] == after.case["checkpoints"]
        assert before.entry.keys() == after.entry.keys()
    gate.write_baseline(new, "new.json")
    assert "checkpoints" not in Path("new.json").read_text()


def test_the_summary_and_the_report_are_made(stored):
    results, then = optarena.load("results"), pd.read_csv("summary.csv")
    columns = ["optimizer", "problem", "rank", "success_rate", "median_regret", "median_value"]
    pd.testing.assert_frame_equal(results.summary()[columns], then[columns])
    assert "bfgs leads" in Report(results).html()


def test_stored_results_merge_with_new_ones(stored):
    suite = Path("suite.yaml").read_text().replace("[bfgs, random-search]", "[bb1]")
    Path("new.yaml").write_text(suite)
    optarena.run("new.yaml", out="new", jobs=0)
    assert optarena.load("results", "new").optimizers == ["bfgs", "random-search", "bb1"]


def test_resuming_loses_no_stored_row(stored):
    before = optarena.load("results").runs
    assert not optarena.run("suite.yaml", out="results", resume=True, jobs=0).partial
    pd.testing.assert_frame_equal(optarena.load("results/replaced/1").runs, before)


def test_a_stored_baseline_passes_its_results_and_fails_worse_ones(stored):
    assert gate.check(optarena.load("results"), "baseline.json")
    suite = Path("suite.yaml").read_text()
    Path("worse.yaml").write_text(suite.replace("[bfgs,", "[{name: random-search, label: bfgs},"))
    assert not gate.check(optarena.run("worse.yaml", jobs=0), "baseline.json")


def test_stored_weights_run(stored):
    def values(**options):
        entry = {"name": "lstm-l2o", "options": options}
        suite = {"runs": 3, "budget": 20, "optimizers": [entry], "problems": ["sphere"]}
        return optarena.run(suite, jobs=0).runs["best_value"]

    stored_weights = values(weights="lstm-l2o.safetensors")
    assert np.isfinite(stored_weights).all()
    assert (stored_weights != values()).any()
