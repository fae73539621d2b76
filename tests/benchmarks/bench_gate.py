"""The gate beside the script that a maintainer would write with pandas and scipy.stats."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from timing import Ratio, cpu_seconds

import optarena
from optarena import gate

KEY = ["optimizer", "problem", "dimension"]
COLUMNS = [*KEY, "run", "success", "evaluations_to_success", "regret"]


def _suite(seed: int, step: float) -> dict:
    return {
        "seed": seed,
        "runs": 1000,
        "budget": 100,
        "success": {"regret": 0.1},
        "optimizers": [
            {"name": "adam", "label": f"adam-{i}", "options": {"lr": step * i}}
            for i in range(1, 13)
        ],
        "problems": ["beale", "three-hump-camel", "ackley", "sphere"],
    }


def _scipy_gate(folder: Path, baseline: Path) -> list[float]:
    """The same tests, with no intervals, tolerances or checks of the protocol."""
    now = pd.read_parquet(folder / "runs", columns=COLUMNS)
    pairs = pd.read_csv(baseline).merge(now, on=[*KEY, "run"], suffixes=("_old", ""))
    p_values = []
    for _, cell in pairs.groupby(KEY):
        old, new = cell["success_old"], cell["success"]
        if discordant := int((old != new).sum()):
            p_values.append(stats.binomtest(int((old & ~new).sum()), discordant, 0.5, "greater"))
        costs = [("evaluations_to_success", old & new)]
        costs += [("regret", ~old & ~new)] * bool(max(old.mean(), new.mean()) < 0.5)
        for name, rows in costs:
            steps = np.log(cell[name][rows] / cell[f"{name}_old"][rows])
            if steps.any():
                p_values.append(stats.wilcoxon(steps, alternative="greater"))
    return [test.pvalue * len(p_values) for test in p_values]


def measure(seed: int) -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, ours, theirs = (Path(scratch, name) for name in ("new", "base.json", "base.csv"))
        before = optarena.run(_suite(seed, 0.05), jobs=0)
        gate.write_baseline(before, ours)
        before.runs[COLUMNS].to_csv(theirs, index=False)
        optarena.run(_suite(seed, 0.051), folder, jobs=0)
        yield Ratio(
            "check 48 cells of 1,000 runs",
            cpu_seconds(lambda: gate.check(optarena.load(folder), ours)),
            cpu_seconds(lambda: _scipy_gate(folder, theirs)),
            "pandas and scipy.stats",
        )
        sizes = (file.stat().st_size / 1000 for file in (ours, theirs))
        yield Ratio("baseline of 48 cells of 1,000 runs", *sizes, "CSV of the same columns", "kB")
