import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

from optarena.execution.local import dismiss_idle_workers


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working folder, with a user's unruly code in it."""
    shutil.copy(Path(__file__).with_name("unruly.py"), tmp_path)
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    dismiss_idle_workers()


@pytest.fixture(scope="session")
def assert_same():
    """Two results agree in every column but `seconds`, and in their curves."""

    def check(results, expected):
        frames = (each.runs.drop(columns="seconds") for each in (results, expected))
        pd.testing.assert_frame_equal(*frames, check_exact=True)
        pd.testing.assert_frame_equal(results.curves, expected.curves, check_exact=True)

    return check


@pytest.fixture(scope="session")
def wait_for():
    """Poll until a condition holds. The limit is generous, as kernels may have to compile."""

    def wait(condition, seconds=300):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "the condition never held"
            time.sleep(0.05)
        return value

    return wait


@pytest.fixture(scope="session")
def is_running():
    def running(pid):
        try:
            return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return running


@pytest.fixture
def command(project):
    """Start `optarena ...` as a terminal would, in a process group of its own."""
    started = []

    def start(*arguments, largest_file=None):
        def set_up():
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits it ignored
            if largest_file:
                resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        line = [sys.executable, "-m", "optarena", *arguments]
        started.append(subprocess.Popen(line, start_new_session=True, preexec_fn=set_up, **options))
        return started[-1]

    yield start
    for process in started:
        with suppress(ProcessLookupError):
            process.kill()
        process.communicate()
