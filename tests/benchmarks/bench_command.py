"""Whole commands, in elapsed time, and the memory that the largest bundled suite takes."""

import json
import os
import resource
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import Ratio, cpu_seconds, wall_seconds

SUITES = Path(__file__).parents[2] / "suites"
IMPORTS = "importing numpy, pandas, numba, altair"


def measure(seed: int) -> Iterator[Ratio]:
    with TemporaryDirectory() as folder:

        def python(*words, **environment):
            command, env = [sys.executable, *map(str, words)], os.environ | environment
            return lambda: subprocess.run(
                command, cwd=folder, env=env, check=True, capture_output=True
            )

        def optarena(*words, **environment):
            return python("-m", "optarena", *words, **environment)

        small = {
            "seed": seed,
            "optimizers": ["random-search", "bb1", "bb2", "armijo", "bfgs", "adam"],
            "problems": ["beale", "ackley", {"name": "rosenbrock", "dimension": 5}],
        }
        Path(folder, "small.yaml").write_text(json.dumps(small))
        imports, run = (
            python("-c", "import numpy, pandas, numba, altair"),
            optarena("run", "small.yaml"),
        )
        unit = wall_seconds(imports, 5)
        yield Ratio(
            "`list-optimizers`",
            wall_seconds(optarena("list-optimizers")),
            0.5,
            "allowance",
            limit=1,
        )
        yield Ratio("small suite with report, warm", wall_seconds(run, 5), unit, IMPORTS, limit=3)
        yield Ratio("the same in CPU time", cpu_seconds(run), cpu_seconds(imports), IMPORTS)
        cold = optarena("run", "small.yaml", NUMBA_CACHE_DIR=f"{folder}/numba")
        yield Ratio("the same, first run", wall_seconds(cold, 1, warm=False), unit, IMPORTS)
        quickstart = optarena("run", SUITES / "quickstart.yaml")
        yield Ratio("quickstart, warm", wall_seconds(quickstart, 1), unit, IMPORTS)
        paper = wall_seconds(optarena("run", SUITES / "alphagrad-paper.yaml"), 1, warm=False)
        yield Ratio("AlphaGrad paper suite", paper, 60, "a minute")
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        yield Ratio("largest process in all of these", peak, 1_000, "allowance", "MB", limit=1)
