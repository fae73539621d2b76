"""Loading and exporting results, beside pandas and beside the loggers that write those formats."""

import contextlib
from collections.abc import Iterator
from itertools import count
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from bench_harness import cocoex_cost
from timing import Ratio, cpu_seconds

import optarena
from optarena import export

RUNS, BUDGET, DIMENSION = 500, 1_000, 5


def measure(seed: int) -> Iterator[Ratio]:
    suite = {"seed": seed, "runs": RUNS, "budget": BUDGET, "optimizers": ["random-search", "bfgs"]}
    suite["problems"] = [{"name": "bbob.f?", "dimension": DIMENSION}]
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        runs, names = optarena.run(suite, "results", jobs=0).runs, map(str, count())
        size = f"{len(runs):,} runs"

        def read():
            return pd.read_parquet("results/runs", columns=list(runs))

        def write(writer):
            return cpu_seconds(lambda: writer(optarena.load("results"), next(names)))

        loading = cpu_seconds(lambda: optarena.load("results").runs)
        yield Ratio(f"load {size} with curves", loading, cpu_seconds(read), "pandas, no curves")
        by_pandas = cpu_seconds(lambda: read().to_csv(next(names)), 1, warm=False)
        yield Ratio(f"export {size} as CSV", write(export.write_csv), by_pandas, "pandas")
        points = list(np.random.default_rng(seed).uniform(-5, 5, (BUDGET, DIMENSION)))
        logging = cocoex_cost(1, points) * runs.evaluations.sum()
        for name, writer in (("COCO", export.write_coco), ("IOHprofiler", export.write_ioh)):
            peer = "the same calls on cocoex's f1, observed"
            yield Ratio(f"export {size} for {name}", write(writer), logging, peer)
