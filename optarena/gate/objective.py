"""Tells whether an objective is still the same function, by its values at the first start points.

Values see what source code would not (a data file, a library, a plugin's release), and are blind
to what does not matter (comments, paths, an optimizer in the same file).
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from optarena.errors import InputError
from optarena.gate.protocol import Place, place_of, settings_of
from optarena.plan import Case
from optarena.protocols import Floats, Ints
from optarena.results import CellResults, Results

PROBES = 8


def _evaluate(case: Case, runs: Ints, points: Floats | None = None) -> Floats:
    """The true values of some runs' instances, by default at their start points."""
    from optarena.harness.meter import Meter

    try:
        meter = Meter(case, runs)
        return meter.true_values(np.arange(len(runs)), meter.books.x0 if points is None else points)
    except Exception:  # the runs themselves report a broken problem, with its traceback
        return np.full(len(runs), np.nan)


def probe(case: Case, known: Sequence[float | None]) -> Floats:
    """Call the objective at the start points with a known value; at others it may hang or crash."""
    values = np.array(known, float)
    if len(runs := np.flatnonzero(np.isfinite(values))):
        values[runs] = _evaluate(case, runs)
    return values


def mismatches(old: Floats, new: Floats) -> Ints:
    """Where two sets of values differ by more than rounding would. NaN stands for unknown."""
    known = np.flatnonzero(np.isfinite(old) & np.isfinite(new))
    old, new = old[known], new[known]
    with np.errstate(over="ignore"):
        single = (new.astype(np.float32) == new).all()
    typical = np.median(np.abs(old)) if len(old) else 0.0
    return known[np.abs(new - old) > (1e-4 if single else 1e-9) * (np.abs(old) + typical)]


def change(old: Sequence[float | None], new: Floats, case: Case | None) -> str:
    """What shows that the objective has changed, if anything. A random one shows nothing."""
    before = np.array(old, float)
    runs = mismatches(before, new)
    if not len(runs) or (case and len(mismatches(probe(case, old), probe(case, old)))):
        return ""
    values = f"{new[runs[0]]:.10g}, and was {before[runs[0]]:.10g}"
    return f"the objective has changed: its value at the start of run {runs[0]} is {values}"


class Objectives:
    """The objectives behind some results. The suite is read again only if they leave a gap."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._cells: dict[Place, list[CellResults]] = {}
        for cell in results.cells:
            self._cells.setdefault(place_of(cell.case), []).append(cell)

    @cached_property
    def _cases(self) -> dict[Place, Case]:
        from optarena.suite import plan_suite

        suite = self._results.manifest["suite"]
        try:
            plan = plan_suite(suite["file"] or suite["source"] or {})
        except InputError:
            return {}
        return {(cell.case.label, cell.case.dimension): cell.case for cell in plan.cells}

    def case(self, place: Place) -> Case | None:
        """The problem as the suite now defines it, if that has the settings of the results."""
        case, recorded = self._cases.get(place), self._cells[place][0].case
        return case if case and settings_of(case.describe()) == settings_of(recorded) else None

    def start_values(self, place: Place) -> Floats:
        """The values at the first start points, as the runs met them; NaN where unknown."""
        cells = self._cells[place]
        values = np.full(min(PROBES, cells[0].case["runs"]), np.nan)
        for cell in cells:
            runs, recorded = cell["run"][:PROBES], cell["start_value"][:PROBES]
            usable = (runs < PROBES) & np.isfinite(recorded)
            values[runs[usable]] = recorded[usable]
            if np.isfinite(values).all():
                break
        risky = any(cell.failed.any() for cell in cells)
        if np.isfinite(values).any() or risky or not (case := self.case(place)):
            return values
        # No optimizer began at its start point. The code may have been edited since the runs, so
        # it stands in for them only if it gives their answers the values that they had.
        cell = max(cells, key=lambda cell: np.isfinite(cell["best_value"]).sum())
        rows = np.flatnonzero(np.isfinite(cell["best_value"]))[:PROBES]
        if not len(rows):
            return values
        probed = _evaluate(case, np.arange(len(values)))
        answers = _evaluate(case, cell["run"][rows], cell["best_x"][rows])
        slack = 1e-12 * np.abs(probed[np.isfinite(probed)]).min(initial=1.0)
        same = np.isclose(answers, cell["best_value"][rows], rtol=1e-6, atol=slack).all()
        return probed if same else values
