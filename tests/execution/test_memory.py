"""Memory that earlier runs have leaked fails no run."""

import errno

import pytest

import optarena
from optarena.harness.faults import is_out_of_memory

LEAKS = {"name": "unruly.py:leaks", "dimension": 2, "bounds": [-9, 9]}


@pytest.mark.parametrize(
    ("optimizer", "how", "cause"),
    [
        ("unruly.py:search", "MemoryError", "MemoryError"),
        ("unruly.py:search", "killed", "SIGKILL"),
        ("unruly.py:search_together", "MemoryError", "MemoryError"),
    ],
)
def test_only_a_run_that_lacks_memory_in_a_new_worker_fails(project, optimizer, how, cause):
    suite = {"runs": 9, "budget": 1, "optimizers": optimizer}
    sound = optarena.run(suite | {"problems": LEAKS | {"options": {"room": 99}}}, jobs=0).runs
    options = {"how": how, "room": 5, "fatal": sound.x0[8][0]}
    rows = optarena.run(suite | {"problems": LEAKS | {"options": options}}, jobs=1).runs
    assert list(rows.status) == ["completed"] * 8 + ["error"]
    assert list(rows.best_value[:8]) == list(sound.best_value[:8])
    assert cause in rows.message[8]


def test_a_leak_under_a_limit_on_address_space(project):
    """The limit leaves room for two runs' arrays, whose pages are never touched."""
    (project / "limited.py").write_text(
        "import resource\n"
        "import numpy as np, psutil\n"
        "HOARD = []\n"
        "def search(run):\n"
        "    run.evaluate(run.x0)\n"
        "    if not HOARD:\n"
        "        limit = psutil.Process().memory_info().vms + 5 * 2**28\n"
        "        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))\n"
        "    HOARD.append(np.empty(2**29, 'i1'))\n"
    )
    suite = {"runs": 3, "optimizers": "limited.py:search", "problems": "beale"}
    assert list(optarena.run(suite, jobs=1).runs.message) == [""] * 3


def test_a_lack_of_memory_is_known_in_other_exceptions():
    wrapped = RuntimeError("the simulation failed")
    wrapped.__cause__ = MemoryError()
    assert is_out_of_memory(wrapped)
    assert is_out_of_memory(OSError(errno.ENOMEM, "Cannot allocate memory"))
    assert is_out_of_memory(RuntimeError("DefaultCPUAllocator: can't allocate memory"))
    assert not is_out_of_memory(RuntimeError("the simulation failed"))
