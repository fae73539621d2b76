"""Measures with one value for each optimizer on each problem, and the causes of failed runs."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from optarena.analysis.arrays import quartiles, to_digits
from optarena.errors import InputError
from optarena.results import CellResults, Place, Results
from optarena.results.summary import REACH_COLUMNS
from optarena.results.wording import place_name
from optarena.store.columns import KEY


def _per_cell(
    results: Results,
    columns: Sequence[str],
    measure: Callable[[CellResults], Sequence[Any]],
    defined: Callable[[CellResults], bool] = lambda cell: True,
) -> pd.DataFrame:
    """A row for each cell that ran and on which the measure is defined."""
    cells = (cell for cell in results.cells if not cell.skipped and defined(cell))
    return pd.DataFrame([(*cell.key, *measure(cell)) for cell in cells], columns=[*KEY, *columns])


def _has_success(cell: CellResults) -> bool:
    return cell.scoring.has_success


def _has_regret(cell: CellResults) -> bool:
    return cell.scoring.optimum_known


def success_rates(results: Results) -> pd.DataFrame:
    """The share of runs that succeeded, with its Wilson 95% interval."""
    summary = results.summary().dropna(subset="success_rate").reset_index(drop=True)
    return summary[[*KEY, "runs", "success_rate", "success_low", "success_high"]]


def reach_rates(results: Results) -> pd.DataFrame:
    """With no optimum known, the share of runs that reached the best value found, and how soon."""
    summary = results.summary().dropna(subset="reach_rate").reset_index(drop=True)
    return summary[[*KEY, "runs", *REACH_COLUMNS]]


def steps(results: Results, evaluations_per_step: int = 50) -> pd.DataFrame:
    """Mean steps to success as in the AlphaGrad paper: a failure takes the whole budget."""

    def measure(cell: CellResults) -> list[float]:
        counts = np.where(cell["success"] == 1, cell["evaluations_to_success"], cell.case["budget"])
        return [counts.mean() / evaluations_per_step]

    return _per_cell(results, ["steps"], measure, _has_success)


def digits(results: Results) -> pd.DataFrame:
    """The quartiles of -log10(regret), capped at 16, at the answers that runs ended with."""

    def measure(cell: CellResults) -> list[float]:
        return list(quartiles(np.sort(to_digits(cell.gaps, cell.scoring.score_error))))

    return _per_cell(results, ["digits_low", "digits", "digits_high"], measure, _has_regret)


def _target_index(results: Results, target: float) -> int:
    """The position of a target among those recorded. Warns of problems that cannot show it."""
    targets = results.manifest["targets"]
    if not (matches := np.isclose(targets, target, rtol=0.01, atol=0)).any():
        raise InputError(f"target is {target}; use 10 ** (k / 5) from 1e2 down to 1e-8")
    index = int(matches.argmax())
    if names := [
        place_name(place)
        for place, scoring in results.scorings.items()
        if scoring.optimum_known and not scoring.usable_targets[index]
    ]:
        warnings.warn(
            f"the target {targets[index]:.3g} is finer than stop_at_success or a noisy score "
            f"allows on {', '.join(names)}, so that is left out; use a coarser target",
            stacklevel=3,
        )
    return index


def ert(results: Results, target: float | None = None) -> pd.DataFrame:
    """Expected evaluations to a regret `target`, or by default to success by the suite's rule.

    A problem whose runs cannot show a target so fine is left out, with a warning.
    """
    index = None if target is None else _target_index(results, target)

    def measure(cell: CellResults) -> tuple[int, int, float]:
        times = cell.evaluations_to_success if index is None else cell.hits[:, index]
        hit = np.isfinite(times)
        total = np.where(hit, times, cell.spent).sum()
        return len(cell), int(hit.sum()), total / hit.sum() if hit.any() else np.inf

    def defined(cell: CellResults) -> bool:
        return _has_success(cell) if index is None else bool(cell.scoring.usable_targets[index])

    return _per_cell(results, ["runs", "hits", "ert"], measure, defined)


def aocc(results: Results) -> pd.DataFrame:
    """The mean area over the convergence curve, with the regret clipped to [1e-8, 1e2]."""
    return _per_cell(results, ["aocc"], lambda c: [np.nan_to_num(c["aocc"]).mean()], _has_regret)


def time_per_evaluation(results: Results) -> pd.DataFrame:
    """Seconds for each evaluation charged, the objective's own time included."""

    def measure(cell: CellResults) -> list[float]:
        used = cell["evaluations"]
        return [cell["seconds"][used > 0].sum() / used.sum()]

    return _per_cell(
        results, ["seconds_per_evaluation"], measure, lambda cell: bool(cell["evaluations"].any())
    )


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

    return _per_cell(results, ["runs", "distinct_runs", "gradient_share", "unused_share"], measure)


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
