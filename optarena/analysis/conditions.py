"""How each optimizer used its budget, and where it failed."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from optarena.analysis.measures import per_cell
from optarena.results import CellResults, Place, Results


def budget_use(results: Results) -> pd.DataFrame:
    """What bears on fairness in each cell.

    `gradient_share` is the share of runs that asked for a gradient. `unused_share` is the share of
    the budget left by runs that gave up of their own accord without succeeding, or without
    reaching the best value found. `distinct_runs` does not count a run that repeats another.
    """

    def measure(cell: CellResults) -> tuple[int, int, float, float]:
        gave_up = (cell.status == "completed") & np.isinf(cell.costs) & ~cell.stopped
        left = np.where(gave_up, 1 - cell["evaluations"] / cell.case["budget"], 0)
        return len(cell), cell.distinct_runs, cell["used_gradient"].mean(), left.mean()

    return per_cell(results, ["runs", "distinct_runs", "gradient_share", "unused_share"], measure)


def failures(results: Results) -> pd.DataFrame:
    """A row for each optimizer and cause of `error`, `timeout`, `diverged` or `skipped`.

    `problems` lists each (problem, dimension) where it occurred; `message` is the first in full.
    """
    counts: Counter[tuple[str, str, str]] = Counter()
    places: dict[tuple[str, str, str], dict[Place, None]] = defaultdict(dict)
    messages: dict[tuple[str, str, str], str] = {}
    for cell in results.cells:
        if (troubled := cell.status != "completed").any():
            rows = Counter(zip(cell.status[troubled], cell["message"][troubled], strict=True))
            for (status, message), count in rows.items():
                cause = cell.optimizer, status, message.partition("\n")[0]
                counts[cause] += count
                places[cause][cell.place] = None
                messages.setdefault(cause, message)
    return pd.DataFrame(
        [(*cause, n, list(places[cause]), messages[cause]) for cause, n in counts.most_common()],
        columns=["optimizer", "status", "cause", "runs", "problems", "message"],
    )
