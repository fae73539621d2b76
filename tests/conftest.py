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
