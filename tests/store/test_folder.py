"""A results folder loads in any state, and nothing in it is overwritten."""

import errno
import json
import os
from pathlib import Path

import pandas as pd
import pytest

import optarena
from optarena.harness.recording import blank_records
from optarena.harness.task import run_task
from optarena.plan.columns import blank_columns
from optarena.plan.model import Task
from optarena.store import writer
from optarena.store.folder import LOCK, UNFINISHED, parts
from optarena.suite import plan_suite

SUITE = {"runs": 4, "budget": 10, "optimizers": ["adam", "bfgs"], "problems": ["beale", "ackley"]}


def run(**arguments):
    return optarena.run(SUITE, **{"out": "out", "jobs": 0} | arguments)


def contents(folder="out"):
    return {p: p.is_file() and p.read_bytes() for p in Path(folder).rglob("*") if p.name != LOCK}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_pandas_opens_it_and_the_manifest_says_how_it_was_made():
    results = run()
    pd.testing.assert_frame_equal(optarena.load("out").runs, results.runs)
    assert sorted(pd.read_parquet("out/runs").best_value) == sorted(results.runs.best_value)
    manifest = json.loads(Path("out/manifest.json").read_text())
    assert (manifest["format_version"], manifest["complete"]) == (2, True)
    assert manifest["suite"]["source"] == SUITE
    assert manifest["packages"]["pandas"].startswith(pd.__version__)


def test_without_out_nothing_is_written():
    run(out=None)
    assert not contents(".")
    with pytest.raises(optarena.InputError, match="no folder to resume"):
        run(out=None, resume=True)


def test_earlier_results_are_refused_untouched():
    run()
    before = contents()
    with pytest.raises(optarena.InputError, match="not empty; add --resume"):
        run()
    assert contents() == before


@pytest.mark.parametrize("resume", [False, True])
@pytest.mark.parametrize("name", ["notes.txt", ".hidden", "manifest.json", "runs"])
def test_a_folder_of_other_things_is_refused_untouched(name, resume):
    Path("out").mkdir()
    Path("out", name).write_text("{}")
    with pytest.raises(
        optarena.InputError, match="not a results folder" if resume else "not empty"
    ):
        run(resume=resume)
    assert [path.name for path in Path("out").iterdir()] == [name]
    assert Path("out", name).read_text() == "{}"


@pytest.mark.parametrize(("out", "cause"), [("file", "is a file"), ("file/out", "cannot write")])
def test_a_file_in_the_way(out, cause):
    Path("file").write_text("mine")
    with pytest.raises(optarena.InputError, match=cause):
        run(out=out)
    assert Path("file").read_text() == "mine"


@pytest.mark.parametrize("resume", [False, True])
def test_a_second_writer_is_refused(resume):
    with writer.claim(Path("out"), False), pytest.raises(optarena.InputError, match="another opt"):
        run(resume=resume)
    assert not run(resume=resume).partial


@pytest.mark.parametrize("sound_syncs", range(7))
def test_the_disk_may_fill_at_any_write(monkeypatch, sound_syncs):
    """It fills while a resume replaces stale rows, which is when there is most to lose."""
    before = run().runs
    changed = SUITE | {"optimizers": ["adam", {"name": "bfgs", "restart": True}]}
    room = iter(range(sound_syncs))

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(optarena.InputError, match=r"No space left.*add --resume"):
            optarena.run(changed, "out", jobs=0, resume=True)
    assert not list(Path("out").rglob(f"*{UNFINISHED}"))
    assert set(before.seconds[:8]) <= set(optarena.load("out").runs.seconds)
    resumed = optarena.run(changed, "out", jobs=0, resume=True)
    assert resumed.manifest["reused"] == 8
    frames = resumed.runs, optarena.run(changed, jobs=0).runs
    pd.testing.assert_frame_equal(*(frame.drop(columns="seconds") for frame in frames))


def test_a_damaged_file_is_named_and_can_be_replaced(monkeypatch):
    monkeypatch.setattr(writer, "_PART_BYTES", 1)
    monkeypatch.setattr(writer, "_MAX_PART_BYTES", 1)
    run()
    damaged = parts(Path("out"))[1]
    damaged.write_bytes(damaged.read_bytes()[:-20])
    with pytest.raises(optarena.InputError, match=f"{damaged.name} is damaged"):
        optarena.load("out")
    damaged.unlink()
    assert optarena.load("out").partial
    assert run(resume=True).manifest["reused"] == 12
    assert len(optarena.load("out").runs) == 16


def test_a_later_format_is_refused():
    run()
    manifest = Path("out/manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 3}))
    for action in (lambda: optarena.load("out"), lambda: run(resume=True)):
        with pytest.raises(optarena.InputError, match="format 3; upgrade"):
            action()


def test_rows_that_would_not_fit_in_memory_are_refused():
    suite = {
        "runs": 10**8,
        "optimizers": "adam",
        "problems": {"name": "sphere", "dimension": 10**4},
    }
    with pytest.raises(optarena.InputError, match=r"take 16,1\d\d\.\d GB.*lower `runs`"):
        optarena.run(suite, "out", jobs=0)
    assert not contents(".")


def test_code_that_changes_folder_on_import_misplaces_nothing(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "first.py").write_text(f"import os\nos.chdir(r'{tmp_path}/elsewhere')\nf = sum\n")
    (tmp_path / "second.py").write_text("f = max\n")
    problems = [{"name": f"{name}.py:f", "x0": [1, 2]} for name in ("first", "second")]
    assert not optarena.run({"runs": 1, "optimizers": "bfgs", "problems": problems}, "out").failures
    assert len(optarena.load(tmp_path / "out").runs) == 2


def test_the_harness_makes_the_declared_columns():
    (cell,) = plan_suite({"budget": 7, "optimizers": "adam", "problems": "beale"}).cells

    def layout(records):
        return {name: (column.shape, column.dtype) for name, column in records.items()}

    declared = layout(blank_columns(cell.case, 3))
    assert layout(run_task(Task(cell, range(3)))) == declared
    assert layout(blank_records(cell.case, range(3), "error", "")) == declared
