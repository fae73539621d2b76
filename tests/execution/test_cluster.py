"""A scheduler and two workers on loopback, started as users start them."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import optarena

distributed = pytest.importorskip("distributed")
cluster = pytest.importorskip("optarena.execution.dask.cluster")


@pytest.fixture(scope="module")
def client(tmp_path_factory, wait_for):
    elsewhere = tmp_path_factory.mktemp("cluster")
    address_file = str(elsewhere / "scheduler.json")
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--scheduler-file", address_file]
    worker = ["worker", "--nthreads", "1", "--local-directory", str(elsewhere)]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *line, *common],
            cwd=elsewhere,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        for line in (["scheduler", "--port", "0"], worker, worker)
    ]
    try:
        wait_for(Path(address_file).exists)
        options = {"scheduler_file": address_file, "timeout": 120, "set_as_default": False}
        with distributed.Client(**options) as client:
            client.wait_for_workers(2, timeout=120)
            yield client
    finally:
        for process in processes:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def worker_processes(client):
    pids = client.run(os.getpid).values()
    children = (child for pid in pids for child in psutil.Process(pid).children())
    return [child for child in children if "--process-name" in child.cmdline()]


def test_code_data_and_faults_with_no_shared_disk(client, project, assert_same, monkeypatch):
    home = project / "my project"
    (home / "data").mkdir(parents=True)
    shutil.copy("unruly.py", home)
    (home / "data/centre.txt").write_text("1.5")
    (home / "scale.txt").write_text("3")
    (home / "helper.py").write_text(
        "from pathlib import Path\n"
        "def centre():\n"
        "    return float((Path(__file__).parent / 'data' / 'centre.txt').read_text())\n"
    )
    (home / "mine.py").write_text(
        "from pathlib import Path\n"
        "def loss(x, scale: Path):\n"
        "    import helper\n"
        "    return float(scale.read_text()) * ((x - helper.centre()) ** 2).sum()\n"
    )
    monkeypatch.chdir(home)
    problem = {"name": "mine.py:loss", "bounds": [[-4, 4]] * 2, "options": {"scale": "scale.txt"}}
    suite = {"runs": 6, "budget": 10, "timeout": 2, "problems": problem}
    at = optarena.run(suite | {"optimizers": "adam"}, jobs=0).runs.x0[1][0]
    faults = {"how": ["raise", "segfault", "block"]}
    suite["optimizers"] = [
        # The option is tried out in a small suite of its own, while this one is planned.
        {"name": "scipy.Nelder-Mead", "options": {"adaptive": True}},
        lambda run: run.evaluate(run.x0),
        {"name": "unruly.py:search", "options": {"at": at}, "grid": faults},
    ]
    expected = optarena.run(suite, jobs=1)

    submit = client.submit

    def submit_once_the_files_have_gone(*arguments, **options):
        if home.exists():
            home.rename(project / "out of reach")
        return submit(*arguments, **options)

    monkeypatch.setattr(client, "submit", submit_once_the_files_have_gone)
    results = optarena.run(suite, scheduler=client)
    assert list(results.runs.status[results.runs.run == 1][2:]) == ["error", "error", "timeout"]
    assert results.failures == 3
    assert_same(results, expected)
    assert not worker_processes(client)


def test_a_leak_fails_no_run(client, project):
    problem = {"name": "unruly.py:leaks", "dimension": 2, "bounds": [-9, 9]}
    suite = {"runs": 5, "budget": 1, "optimizers": "unruly.py:search", "problems": problem}
    assert list(optarena.run(suite, scheduler=client).runs.status) == ["completed"] * 5


def test_the_command_takes_an_address_and_cleans_up_when_stopped(client, command, wait_for):
    Path("suite.yaml").write_text(
        "runs: 1\nproblems: {name: beale, x0: [1, 1]}\n"
        "optimizers: [adam, {name: 'unruly.py:hang_while_told', options: {at: 1}}]"
    )
    Path("hang").touch()
    process = command("run", "suite.yaml", "--out", "out", "--scheduler", client.scheduler.address)
    wait_for(lambda: Path("pids").exists() or process.poll() is not None)
    process.terminate()
    assert process.wait(300) == 130
    wait_for(lambda: not worker_processes(client), 60)
    assert optarena.load("out").partial


def test_a_lost_workers_tasks_run_again(
    client, project, wait_for, is_running, assert_same, monkeypatch
):
    suite = {"runs": 150, "budget": 20, "problems": "rosenbrock"}
    at = optarena.run(suite | {"optimizers": "bfgs"}, jobs=0).runs.x0[70][0]
    suite["optimizers"] = [{"name": "unruly.py:hang_while_told", "options": {"at": at}}, "bfgs"]
    submit, tasks, in_flight = cluster.Cluster.submit, [], []

    def submit_and_count(self, task):
        tasks.append(submit(self, task))
        in_flight.append(sum(not each.done() for each in tasks))
        return tasks[-1]

    monkeypatch.setattr(cluster.Cluster, "submit", submit_and_count)
    Path("hang").touch()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(optarena.run, suite, out="out", scheduler=client)
        wait_for(lambda: Path("pids").exists() or running.done())
        Path("hang").unlink()
        orphans = Path("pids").read_text().split()
        victim = psutil.Process(int(orphans[0])).parent()
        assert victim.pid in client.run(os.getpid).values()
        victim.kill()
        running.result(300)
    assert max(in_flight) <= 4 < len(tasks)
    wait_for(lambda: not any(map(is_running, orphans)), 60)
    assert_same(optarena.load("out"), optarena.run(suite, jobs=0))
    client.wait_for_workers(2, timeout=120)


def test_a_worker_with_other_code_is_refused(client, monkeypatch):
    monkeypatch.setattr("optarena.usercode.packages.__version__", "0.0.0")
    with pytest.raises(optarena.InputError, match="another version of optarena"):
        optarena.run({"optimizers": "adam", "problems": "beale"}, scheduler=client)


def test_no_scheduler_at_the_address(monkeypatch):
    monkeypatch.setattr("optarena.execution.dask.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as mute, pytest.raises(optarena.InputError, match="no Dask scheduler"):
        mute.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{mute.getsockname()[1]}"
        optarena.run({"optimizers": "adam", "problems": "beale"}, scheduler=address)
