import csv
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import optarena
from optarena import analysis
from optarena.cli.main import main
from optarena.export import write_coco, write_csv, write_ioh
from optarena.plan.checkpoints import TARGETS

LABELS = ["../../up", "/tmp/absolute", "a/b", "A/B", "=1+1", "nul", "it's, an indicator\n%", "…"]

# In a process of its own, because importing cocopp downloads its list of archives.
COCOPP = """
import json, sys, urllib.request, warnings
def offline(*arguments): raise OSError("no network in tests")
urllib.request.urlretrieve = urllib.request.urlopen = offline
warnings.simplefilter("ignore")
import cocopp
with warnings.catch_warnings(record=True) as complaints:
    warnings.simplefilter("always", UserWarning)
    sets = {folder: cocopp.pproc.DataSetList(folder) for folder in sys.argv[2:]}
targets = json.loads(sys.argv[1])
rows = [
    [folder, data.funcId, data.dim, data.instancenumbers, list(data.detERT(targets))]
    for folder, found in sets.items() for data in found
]
print(json.dumps([rows, [str(complaint.message) for complaint in complaints]]))
"""


def flaky(run):
    if run.rng.random() < 0.2:
        raise RuntimeError("before any evaluation")
    run.evaluate(run.rng.uniform(run.lower, run.upper, (30, run.dimension)))
    if run.rng.random() < 0.3:
        raise RuntimeError("after some")


@pytest.fixture(scope="module")
def bbob():
    problems = [
        {"name": f"bbob.f{n}", "dimension": [2, 5], "instances": "1-15"} for n in (1, 8, 21)
    ]
    problems += [{"name": "rosenbrock", "noise": 0.1}, "beale"]
    optimizers = ["random-search", "bfgs", {"name": "bb1", "restart": True}, flaky]
    suite = {"runs": 15, "gradient_cost": 2, "optimizers": optimizers, "problems": problems}
    return optarena.run(suite, jobs=0)


def test_cocopp_finds_our_ert(bbob, tmp_path):
    out, targets = write_coco(bbob, tmp_path / "coco"), TARGETS.tolist()
    index = pd.read_csv(out / "index.csv").set_index(["folder", "function_id", "dimension"])
    command = [sys.executable, "-c", COCOPP, json.dumps(targets), *index.index.levels[0]]
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "MPLBACKEND": "agg"}
    done = subprocess.run(command, cwd=out, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    rows, complaints = json.loads(done.stdout.splitlines()[-1])
    assert (len(rows), complaints) == (len(bbob.cells), [])
    ours = [analysis.ert(bbob, t).set_index(["optimizer", "problem", "dimension"]) for t in targets]
    for folder, number, dimension, instances, theirs in rows:
        optimizer, problem = index.loc[folder, number, dimension]
        assert problem == f"bbob.f{number}" or number > 1000
        assert instances == list(range(1, 16))
        expected = [frame["ert"][optimizer, problem, dimension] for frame in ours]
        assert theirs == pytest.approx(expected, rel=1e-12)
    assert np.isfinite([row[-1] for row in rows]).mean() > 0.4


def test_iohinspector_finds_every_run(bbob, tmp_path):
    import iohinspector

    manager = iohinspector.DataManager()
    manager.add_folder(str(write_ioh(bbob, tmp_path)))
    rows = manager.load(monotonic=False, include_meta_data=True).to_pandas()
    key = ["algorithm_name", "function_name", "dimension", "instance"]
    theirs = rows.groupby(key).agg({"raw_y": "min", "evaluations": "max"})
    ours = bbob.runs.set_index(["optimizer", "problem", "dimension", "instance"]).sort_index()
    assert list(theirs.index) == list(ours.index)
    sound = (
        (ours["status"] == "completed") & (ours.index.get_level_values(1) != "rosenbrock")
    ).values
    np.testing.assert_array_equal(theirs["evaluations"][sound], ours["evaluations"][sound])
    np.testing.assert_array_equal(theirs["raw_y"][sound], ours["regret"][sound].clip(lower=0))
    assert set(theirs["raw_y"][(ours["status"] == "error").values]) == {1e300}


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    optimizers = [{"name": "random-search", "label": label} for label in LABELS]
    suite = {"runs": 2, "optimizers": optimizers, "problems": [{"name": "beale", "label": "-../x"}]}
    return optarena.run(suite, out=tmp_path_factory.mktemp("labelled"), jobs=0)


@pytest.mark.parametrize("write", [write_coco, write_ioh])
def test_no_label_steers_a_path(labelled, tmp_path, write):
    out = write(labelled, tmp_path / "a" / "b" / "out")
    assert all(out in path.parents for path in tmp_path.rglob("*") if path.is_file())
    folders = [path.name.lower() for path in out.iterdir() if path.is_dir()]
    assert len(set(folders)) == len(LABELS) == len(list(out.glob("*/data_f1001/*.dat")))
    assert "nul" not in folders


def test_csv_keeps_numbers_and_defuses_formulas(labelled, tmp_path):
    with write_csv(labelled, tmp_path / "runs.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["optimizer"] for row in rows[::2]] == [x.replace("=", "'=") for x in LABELS]
    assert {row["problem"] for row in rows} == {"'-../x"}
    assert [float(row["regret"]) for row in rows] == labelled.runs["regret"].tolist()
    assert json.loads(rows[0]["best_x"]) == labelled.runs["best_x"][0].tolist()


@pytest.mark.parametrize("kind", ["csv", "coco", "ioh"])
def test_the_command_exports_and_overwrites_nothing(labelled, tmp_path, kind):
    command = ["export", str(labelled.folder), "--format", kind, "--out", str(tmp_path / "out")]
    assert CliRunner().invoke(main, command).exit_code == 0
    again = CliRunner().invoke(main, command)
    assert again.exit_code == 2 and "choose another name" in again.output


def test_without_an_optimum_ioh_has_values_and_coco_refuses(tmp_path):
    problem = {"name": lambda x: x @ x - 5, "dimension": 2, "bounds": [-1, 1]}
    results = optarena.run(
        {"runs": 1, "optimizers": "random-search", "problems": [problem]}, jobs=0
    )
    (index,) = write_ioh(results, tmp_path / "ioh").glob("*/*.json")
    best = json.loads(index.read_text())["scenarios"][0]["runs"][0]["best"]
    assert best["y"] == results.runs["best_value"][0] < 0
    with pytest.raises(optarena.InputError, match="known optimum"):
        write_coco(results, tmp_path / "coco")
