import json

import pandas as pd
import pytest

import optarena
from optarena import analysis


@pytest.fixture
def saved(tmp_path):
    def run(folder, *optimizers, **settings):
        suite = {"runs": 4, "optimizers": list(optimizers), "problems": ["beale", "sphere"]}
        return optarena.run(suite | settings, out=tmp_path / folder, jobs=0).folder

    return run


def outcomes(results):
    return results.runs.drop(columns="seconds")


def test_merged_folders_equal_one_run_of_both(saved):
    merged = optarena.load(saved("a", "bfgs"), saved("b", "adam"))
    together = optarena.load(saved("both", "bfgs", "adam"))
    pd.testing.assert_frame_equal(outcomes(merged), outcomes(together))
    pd.testing.assert_frame_equal(analysis.paired_tests(merged), analysis.paired_tests(together))


def test_a_run_in_two_folders_counts_once(saved):
    few, more = saved("few", "bfgs", "adam"), saved("more", "bfgs", runs=6)
    assert optarena.load([few, more, few]).summary()["runs"].tolist() == [6, 6, 4, 4]
    assert set(analysis.paired_tests(optarena.load(few, more))["pairs"]) == {4}


def test_one_label_for_two_optimizers_gets_the_folders_names(saved):
    def mine(point):
        return {"name": lambda run: run.evaluate([point, point]), "label": "mine"}

    merged = optarena.load(saved("old", mine(0), "adam"), saved("new", mine(1), "adam"))
    assert merged.optimizers == ["mine [old]", "adam", "mine [new]"]


def test_a_skipped_cell_gives_way_to_one_that_ran(saved):
    def mine(ready):
        def optimizer(run):
            if not ready:
                raise optarena.Skip("no model yet")
            run.evaluate(run.x0)

        return optimizer

    before, after = saved("before", mine(False), "adam"), saved("after", mine(True), runs=2)
    for folders in ([before, after], [after, before]):
        merged = optarena.load(folders)
        assert set(merged.optimizers) == {"optimizer", "adam"}
        assert merged.select("optimizer").runs["status"].tolist() == ["completed"] * 4


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ({"budget": 50}, "budget is 200 in .*a and 50 in .*b"),
        ({"seed": 1}, "beale 2-D and 1 more: seed is 0"),
        ({"gradient_cost": 1}, "gradient_cost is 0"),
        ({"success": {"regret": 0.1}}, "success.threshold is 1e-06 in .*a and 0.1 in .*b"),
        ({"problems": [{"name": "beale", "shift": False}]}, "beale 2-D: shift is True"),
    ],
)
def test_different_protocols_are_refused_with_the_difference(saved, setting, complaint):
    with pytest.raises(optarena.InputError, match=complaint):
        optarena.load(saved("a", "bfgs"), saved("b", "adam", **setting))


def test_an_edited_function_is_refused(saved):
    def problems(scale):
        return [{"name": lambda x: scale * x @ x, "dimension": 2, "bounds": [-1, 1]}]

    with pytest.raises(optarena.InputError, match="the objective has changed"):
        optarena.load(
            saved("a", "bfgs", problems=problems(1)), saved("b", "adam", problems=problems(2))
        )


def edit_manifest(folder, change):
    manifest = json.loads((file := folder / "manifest.json").read_text())
    change(manifest)
    file.write_text(json.dumps(manifest))
    return folder


def double_checkpoints(manifest):
    for case in manifest["suite"]["problems"]:
        case["checkpoints"] = [2 * count for count in case["checkpoints"]]


def raise_targets(manifest):
    manifest["targets"] = [10 * target for target in manifest["targets"]]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda manifest: manifest["suite"]["problems"][0].update(noisy=True), "noisy is False"),
        (double_checkpoints, "different checkpoints"),
        (raise_targets, "different targets"),
    ],
)
def test_folders_that_were_recorded_differently_are_refused(saved, change, complaint):
    with pytest.raises(optarena.InputError, match=complaint):
        optarena.load(saved("a", "bfgs"), edit_manifest(saved("b", "adam"), change))


def test_curves_are_read_by_the_stored_checkpoints_and_targets(saved):
    before = optarena.load(folder := saved("a", "bfgs"))
    after = optarena.load(edit_manifest(edit_manifest(folder, double_checkpoints), raise_targets))
    counts = [analysis.convergence(results)["evaluations"] for results in (before, after)]
    pd.testing.assert_series_equal(2 * counts[0], counts[1])
    pd.testing.assert_frame_equal(analysis.ert(before, 1e-4), analysis.ert(after, 1e-3))


def test_select(saved):
    results = optarena.load(saved("a", "bfgs", "adam"))
    assert [cell.key for cell in results.select("adam", ["beale"]).cells] == [("adam", "beale", 2)]
    with pytest.raises(optarena.InputError, match="did you mean 'adam'"):
        results.select(["adan"])


def test_a_notebook_shows_labels_as_text(saved):
    shown = optarena.load(saved("a", {"name": "bfgs", "label": "<i>x"}, name="<u>"))._repr_html_()
    assert "&lt;i&gt;x" in shown and "<i>" not in shown and "<u>" not in shown
    assert "100.0%" in shown
