import os
import random
import time
from collections import defaultdict
from itertools import chain, zip_longest

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SWEEP_CASES = 20
"""A sample draws only from tests with this many cases, because each case of such a sweep is short.

The other slow tests, such as real installs and the papers' figures, can take many minutes each.
"""
DEADLINE = pytest.StashKey[float]()


def pytest_addoption(parser):
    parser.addoption("--sample", metavar="SEED", help="Run a random sample of the sweeps' cases.")
    parser.addoption(
        "--sample-seconds",
        type=float,
        default=90,
        help="With --sample, start no test after this many seconds. Default: 90.",
    )


@pytest.hookimpl(trylast=True)  # after -m and -k have made their selection
def pytest_collection_modifyitems(config, items):
    """With --sample, shuffle the sweeps' cases by the seed, and let the sweeps take turns."""
    if (seed := config.getoption("sample")) is None:
        return
    cases = defaultdict(list)
    for item in items:
        cases[item.nodeid.partition("[")[0]].append(item)
    sweeps = [sweep for sweep in cases.values() if len(sweep) >= SWEEP_CASES]
    for sweep in sweeps:
        random.Random(seed).shuffle(sweep)
    sample = [item for item in chain(*zip_longest(*sweeps)) if item is not None]
    config.hook.pytest_deselected(items=list(set(items) - set(sample)))
    items[:] = sample
    config.stash[DEADLINE] = time.monotonic() + config.getoption("sample_seconds")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item):
    """Deselect the tests that a sample has no time left for."""
    if DEADLINE in item.config.stash and time.monotonic() > item.config.stash[DEADLINE]:
        item.config.hook.pytest_deselected(items=[item])
        return True
    return None


@pytest.fixture(scope="session")
def runs_of():
    """`runs_of(optimizer, problem, **suite)`: the rows of one cell, run in this process."""
    import optarena

    def run(optimizer, problem, **settings):
        suite = {"runs": 3, "optimizers": [optimizer], "problems": [problem]} | settings
        return optarena.run(suite, jobs=0).runs

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Skip a test that names an optimizer whose library does not install on this Python."""
    try:
        return (yield)
    except ValueError as error:
        if "does not install on Python" in str(error):
            pytest.skip(str(error))
        raise
