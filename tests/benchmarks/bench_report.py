"""The report's time beside the runs' own, and how it grows with the runs."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from ruamel.yaml import YAML
from timing import Ratio, cpu_seconds

import optarena
from optarena.report import write_report

SUITE = Path(__file__).parents[2] / "suites" / "alphagrad-paper.yaml"


def _costs(seed: int, runs: int) -> tuple[float, float, float]:
    """The CPU seconds of the runs, those of loading and reporting them, and the page's size."""
    suite = YAML(typ="safe").load(SUITE) | {"seed": seed, "runs": runs}
    # Random search stands in for the tree searches. Its runs cost less, which makes the bar harder.
    classical = [entry for entry in suite["optimizers"] if "alphagrad" not in str(entry)]
    suite["optimizers"] = [*classical, "random-search"]
    with tempfile.TemporaryDirectory() as folder:
        running = cpu_seconds(lambda: optarena.run(suite, folder, jobs=0), repeats=1, warm=False)
        reporting = cpu_seconds(lambda: write_report(optarena.load(folder)))
        return running, reporting, Path(folder, "report.html").stat().st_size / 1e6


def measure(seed: int) -> Iterator[Ratio]:
    """The AlphaGrad paper's protocol with six optimizers, at 4,800 and 48,000 runs."""
    _, small_seconds, small_size = _costs(seed, 100)
    running, seconds, size = _costs(seed, 1000)
    yield Ratio("report of 48,000 runs", seconds, running, "making the runs", limit=1)
    yield Ratio("report of 48,000 runs", seconds, small_seconds, "report of 4,800", limit=10)
    yield Ratio("page of 48,000 runs", size, small_size, "page of 4,800", "MB", limit=1.02)
