"""A fault costs the run that caused it, in real processes."""

import os
import time
from pathlib import Path

import pytest

import optarena
from optarena.execution import pool as worker
from optarena.execution.local import dismiss_idle_workers

FAULTS = {
    "raise": ("error", "ZeroDivisionError: on purpose"),
    "sys.exit": ("error", "SystemExit"),
    "os._exit": ("error", "exited with status 0"),
    "segfault": ("error", "SIGSEGV"),
    "killed": ("error", "SIGKILL"),
    "spin": ("timeout", "timeout of 2 s"),
}
BOWL = {"name": "unruly.py:bowl", "dimension": 2, "bounds": [-9, 9]}
SUITE = {"runs": 24, "budget": 10, "timeout": 2, "problems": [BOWL]}
CULPRIT = 4  # in the middle of a task


@pytest.fixture
def sound(project):
    """The rows when nothing goes wrong."""
    return optarena.run(SUITE | {"optimizers": "unruly.py:search", "timeout": None}, jobs=0).runs


def assert_only_the_culprit_is_lost(cell, sound, status, cause):
    assert list(cell["run"]) == list(range(24))
    assert list(cell.failed.nonzero()[0]) == [CULPRIT]
    assert cell["status"][CULPRIT] == status
    assert cause in cell["message"][CULPRIT]
    assert list(cell["x0"][CULPRIT]) == list(sound.x0[CULPRIT])
    assert list(cell["best_value"][~cell.failed]) == list(sound.best_value.drop(CULPRIT))


@pytest.mark.parametrize(
    ("name", "grid"),
    [("unruly.py:search", {"how": list(FAULTS)}), ("unruly.py:lure", {"fault": range(6)})],
    ids=["optimizer", "objective"],
)
def test_a_fault_costs_one_run(project, sound, name, grid):
    entry = {"name": name, "grid": grid, "options": {"at": sound.x0[CULPRIT][0]}}
    results = optarena.run(SUITE | {"optimizers": entry}, out="out", jobs=1)
    for cell, (status, cause) in zip(results.cells, FAULTS.values(), strict=True):
        assert_only_the_culprit_is_lost(cell, sound, status, cause)
    assert not optarena.load("out").partial
    assert "in misbehave" in (project / "out/output.log").read_text()  # where it crashed


def test_a_lock_step_optimizers_fault_costs_one_run(sound):
    together = {"name": "unruly.py:search_together", "options": {"at": sound.x0[CULPRIT][0]}}
    entries = [together | {"grid": {"how": ["segfault", "sleep"]}}]
    crashed, hung = optarena.run(SUITE | {"optimizers": entries}, jobs=1).cells
    assert_only_the_culprit_is_lost(crashed, sound, *FAULTS["segfault"])
    assert_only_the_culprit_is_lost(hung, sound, *FAULTS["spin"])


def test_an_optimizer_that_swallows_the_stop_signal_is_ended_with_no_timeout(sound):
    suite = SUITE | {"optimizers": "unruly.py:never_stops", "timeout": None}
    rows = optarena.run(suite, jobs=1).runs
    assert set(rows.status) == {"completed"}
    assert list(rows.best_value) == list(sound.best_value)


def test_the_timeout_counts_only_a_runs_own_time(project, monkeypatch, caplog):
    """Each takes longer than the timeout: to compile, to import, or for a batch of twelve runs."""
    monkeypatch.setattr(worker, "_NOTABLE_COMPILING", 0.1)
    worker._tell_of_compiling.cache_clear()
    for number in range(8):
        (project / f"heavy{number}.py").write_text("import time\ntime.sleep(0.3)\n")
    (project / "slow_start.py").write_text(
        "import time\n"
        "from numba.core.compiler_lock import global_compiler_lock\n"
        "def compiles(run):\n"
        "    with global_compiler_lock:\n"
        "        time.sleep(2.4)\n"
        "def imports(run):\n"
        f"    import {', '.join(f'heavy{number}' for number in range(8))}\n"
    )
    entries = [
        {"name": "slow_start.py:compiles", "only": "one"},
        {"name": "slow_start.py:imports", "only": "one"},
        {"name": "unruly.py:search_together", "options": {"pause": 0.2}, "only": "beale"},
    ]
    problems = [BOWL | {"label": "one", "runs": 1}, {"name": "beale", "runs": 12}]
    results = optarena.run(SUITE | {"optimizers": entries, "problems": problems}, jobs=1)
    assert set(results.runs.status) == {"completed"}
    assert caplog.text.count("numba is compiling") == 1


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_hung_call_in_a_batch_is_waited_for_as_long_as_in_one_run(project, vectorized):
    """With a timeout for each of its 1,000 runs, the batch would outlast the call and pass."""

    def hangs(x, at):
        if (x[..., 0] == at).any():
            time.sleep(30)
        return x.sum(axis=-1)

    def rows_of(at):
        problem = BOWL | {"name": hangs, "vectorized": vectorized, "options": {"at": at}}
        suite = {"runs": 1000, "budget": 1, "timeout": 0.5, "optimizers": "random-search"}
        return optarena.run(suite | {"problems": problem}, jobs=0).runs

    rows = rows_of(at=rows_of(at=99.0).x0[700][0])
    assert list(rows.run[rows.status != "completed"]) == [700]
    assert rows.status[700] == "timeout"


def test_python_code_is_timed_out_in_the_calling_process_too(sound):
    entry = {"name": "unruly.py:search", "options": {"how": "sleep", "at": sound.x0[CULPRIT][0]}}
    (cell,) = optarena.run(SUITE | {"optimizers": entry}, jobs=0).cells
    assert_only_the_culprit_is_lost(cell, sound, *FAULTS["spin"])


def test_an_instance_that_cannot_be_made_costs_its_own_run(project):
    problem = {"name": "unruly.py:Flawed", "dimension": 2}
    suite = {"runs": 24, "optimizers": "unruly.py:search", "problems": problem}
    rows = optarena.run(suite, jobs=0).runs
    assert list(rows.run[rows.status != "completed"]) == [2]
    assert "no third instance" in rows.message[2]


def test_what_is_printed_goes_to_the_log_within_bounds(project, capfd):
    problems = [BOWL | {"label": str(x), "x0": [x, 1]} for x in (1, -1)]
    optarena.run({"runs": 1, "optimizers": "unruly.py:chatter", "problems": problems}, "out", 1)
    assert capfd.readouterr() == ("", "")
    log = (project / "out/output.log").read_text()
    assert "--- unruly.py:chatter on 1 2-D, run 0\nfrom Python\nfrom C\n" in log
    assert "bytes left out" in log
    assert len(log) < 10**5


def test_a_run_may_leave_the_working_folder_and_have_a_pool(project):
    entries = ["unruly.py:wanders", "unruly.py:has_a_pool"]
    rows = optarena.run({"runs": 8, "optimizers": entries, "problems": BOWL}, jobs=1).runs
    assert list(rows.message) == [""] * 16
    assert rows.best_value[15] == 25


def test_a_run_in_the_calling_process_leaves_its_working_folder_alone(project):
    def wanders_together(batch):
        batch.evaluate(batch.x0 * Path("unruly.py").stat().st_size)
        os.chdir("..")

    entries = ["unruly.py:wanders", wanders_together]
    rows = optarena.run({"runs": 8, "optimizers": entries, "problems": BOWL}, jobs=0).runs
    assert list(rows.message) == [""] * 16
    assert Path.cwd() == project


@pytest.mark.parametrize(
    ("text", "shown"),
    [("caf\udce9", r"caf\udce9"), ("x" * 10**6, "x\n[...]\n")],
    ids=["bytes", "huge"],
)
def test_any_exceptions_text_can_be_stored(runs_of, text, shown):
    def fails(run):
        raise OSError(text)

    for message in runs_of(fails, "beale").message:
        assert shown in message
        assert len(message) < 30_000


def test_a_worker_leaves_no_file_where_mapped_files_cannot_be_deleted(monkeypatch, tmp_path):
    """As on Windows. The worker is closed before it has got far enough to delete the file."""
    unlink = Path.unlink

    def unlink_unless_mapped(path, missing_ok=False):
        if str(path) in Path("/proc/self/maps").read_text():
            raise PermissionError(f"{path} is mapped")
        unlink(path, missing_ok)

    monkeypatch.setattr(Path, "unlink", unlink_unless_mapped)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    worker.Worker().close()
    assert not list(tmp_path.glob("optarena-*"))


def test_no_room_to_start_a_worker(monkeypatch, project):
    dismiss_idle_workers()
    monkeypatch.setattr("tempfile.tempdir", str(project / "absent"))
    with pytest.raises(optarena.InputError, match=r"no worker can start.*make room"):
        optarena.run({"optimizers": "adam", "problems": "beale"})
