"""The command is stopped in each way that commands are, and resumed."""

import json
import os
import random
import signal
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

import optarena


def stored_rows():
    try:
        return len(optarena.load("out").runs)
    except optarena.InputError:
        return 0


def write_suite(**suite):
    Path("suite.yaml").write_text(json.dumps(suite))
    return optarena.run("suite.yaml", jobs=0)


@pytest.mark.parametrize(
    ("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
def test_only_the_work_in_flight_is_lost(command, wait_for, is_running, assert_same, stop, status):
    shape = {"runs": 4, "budget": 10, "problems": "beale"}
    at = write_suite(optimizers="adam", **shape).runs.x0[3][0]
    expected = write_suite(
        optimizers={"name": "unruly.py:hang_while_told", "options": {"at": at}}, **shape
    )
    Path("hang").touch()
    process = command("run", "suite.yaml", "--out", "out", "--jobs", "1")
    wait_for(lambda: Path("pids").exists() and stored_rows() == 3)
    family = {child.pid for child in psutil.Process(process.pid).children(recursive=True)}
    assert set(map(int, Path("pids").read_text().split())) <= family

    with pytest.raises(optarena.InputError, match="another optarena is writing"):
        optarena.run("suite.yaml", out="out", jobs=0, resume=True)

    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
    output = process.communicate(timeout=300)[0]
    assert process.returncode == status
    assert "Traceback" not in output
    assert stop == signal.SIGKILL or "3 of 4 runs finished; to go on, add --resume" in output
    wait_for(lambda: not any(map(is_running, family)), 60)
    assert optarena.load("out").partial
    assert sorted(pd.read_parquet("out/runs").run) == [0, 1, 2]

    Path("hang").unlink()
    resumed = optarena.run("suite.yaml", out="out", jobs=0, resume=True)
    assert resumed.manifest["reused"] == 3
    assert not optarena.load("out").partial
    assert_same(optarena.load("out"), expected)


@pytest.mark.parametrize("kills", [3, pytest.param(15, marks=pytest.mark.slow)])
def test_killed_at_random_moments_and_resumed_it_equals_a_whole_run(
    command, wait_for, assert_same, kills
):
    slow = {"options": {"pause": 0.01}}
    expected = write_suite(
        runs=25 * kills,
        budget=30,
        optimizers=[
            {"name": "unruly.py:search"} | slow,
            {"name": "unruly.py:search_together"} | slow,
            {"name": "bfgs", "restart": True},
        ],
        problems=[
            {"name": "ackley", "noise": 0.1, "rotate": True},
            {"name": "unruly.py:bowl", "dimension": 3, "bounds": [-9, 9]},
        ],
    )
    moments, partial = random.Random(0), 0
    for _ in range(kills):
        before = stored_rows()
        process = command("run", "suite.yaml", "--out", "out", "--jobs", "1", "--resume")
        wait_for(lambda: stored_rows() > before or process.poll() is not None)  # noqa: B023
        time.sleep(moments.uniform(0, 0.3))
        process.kill()
        process.wait()
        assert len(pd.read_parquet("out/runs")) == stored_rows() >= before
        partial += optarena.load("out").partial
    assert partial
    before = stored_rows()
    assert optarena.run("suite.yaml", "out", jobs=0, resume=True).manifest["reused"] == before
    assert_same(optarena.load("out"), expected)


def test_a_full_disk_stops_the_command_and_spoils_nothing(command, assert_same):
    """A limit on the size of files makes a write fail part of the way, as a full disk does."""
    suite = {"budget": 2, "optimizers": "adam", "problems": {"name": "sphere", "dimension": 200}}
    optarena.run(suite | {"runs": 10}, "out", jobs=0)
    expected = write_suite(runs=80, **suite)
    process = command("run", "suite.yaml", "--out", "out", "--resume", largest_file=150_000)
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 2
    assert "cannot write to" in output
    assert "add --resume" in output
    assert "Traceback" not in output
    assert optarena.load("out").partial
    assert len(pd.read_parquet("out/runs")) == 10
    assert_same(optarena.run("suite.yaml", "out", jobs=0, resume=True), expected)
