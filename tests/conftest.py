import os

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
