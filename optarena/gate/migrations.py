"""Brings the data of a baseline from an earlier format up to date."""

from collections import defaultdict
from typing import Any

import numpy as np

from optarena.gate.outcomes import period_of
from optarena.plan.records import upgrade_problem
from optarena.results import Place, Scoring
from optarena.results.settings import place_of

FORMAT_VERSION = 2
MARK = "optarena_baseline"


def _numbers(cell: dict[str, Any], name: str) -> Any:
    return np.array(cell.get(name, "").split(), float)


def _values_to_gaps(problem: dict[str, Any], cells: list[dict[str, Any]]) -> None:
    """Format 1 holds final values to nine digits, so the tolerance has to follow their size."""
    values = np.array([value for cell in cells for value in _numbers(cell, "values")])
    finite = values[np.isfinite(values)]
    best = float(finite.min()) if len(finite) else 0.0
    size = float(np.abs(finite).max(initial=0.0))
    tolerance = max(1e-8 * min(1.0, size), 1e-6 * abs(best), 1e-300)
    problem |= {"reference": repr(best), "tolerance": repr(tolerance)}
    for cell in (cell for cell in cells if "values" in cell):
        gaps = ((value - best) / tolerance for value in _numbers(cell, "values").tolist())
        cell["values"] = " ".join(f"{gap:.4g}" for gap in gaps)


def _apparent_period(cell: dict[str, Any], settings: dict[str, Any]) -> int | None:
    """Format 1 does not say which runs are copies, so those with equal outcomes may be."""
    outcomes = _numbers(cell, "evaluations") if cell["successes"] else np.zeros(settings["runs"])
    if "values" in cell:
        outcomes = np.column_stack([outcomes, np.zeros(len(outcomes))])
        outcomes[outcomes[:, 0] == 0, 1] = _numbers(cell, "values")
    return period_of(outcomes, settings)


def _from_format_1(data: dict[str, Any]) -> None:
    cells: dict[Place, list[dict[str, Any]]] = defaultdict(list)
    for cell in data["cells"]:
        _, label, dimension = cell["cell"]
        cells[label, dimension].append(cell)
    for problem in data["problems"]:
        settings = problem["settings"]
        stated = Scoring(settings)
        problem["success"] = "rule" if stated.has_success else "none"
        for cell in cells[place_of(settings)]:
            cell["distinct_runs"] = _apparent_period(cell, settings)
        if not stated.optimum_known:
            _values_to_gaps(problem, cells[place_of(settings)])


def upgrade_baseline(data: dict[str, Any]) -> dict[str, Any]:
    """The JSON data of a baseline, changed in place to the present format."""
    for problem in data["problems"]:
        problem["settings"] = upgrade_problem(problem["settings"])
    if data[MARK] == 1:
        _from_format_1(data)
    return data
