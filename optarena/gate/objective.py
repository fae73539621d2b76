"""Tells whether an objective is still the same function, by its values.

Values show changes that source code would not (a data file, a library, a plugin's release), and
ignore those that do not matter (comments, paths, an optimizer in the same file). The values of
users' code come from its probe and its runs. Only a plugin's problem is ever called from here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from optarena.plan.model import Case
from optarena.problem.probe import Probe
from optarena.results import CellResults
from optarena.results.settings import plugin_case
from optarena.typing import Floats, Ints

STARTS = 8
_STORED_ROUNDING = 1e-11
"""A baseline keeps twelve digits of a start value."""
_ROUNDING_STEPS = 64
_ACROSS_MACHINES = 1e-9
"""Another processor or library may move a value by this share of the values' spread."""


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """What is known of an objective's values."""

    start_values: Floats
    """At the start points of the first runs; NaN where unknown."""
    probe: Probe | None = None
    noisy: bool = False


def _evaluate(case: Case, runs: Ints, points: Floats | None = None) -> Floats:
    """The true values of some runs' instances, by default at their start points."""
    from optarena.harness.meter import Meter

    try:
        meter = Meter(case, runs)
        return meter.true_values(np.arange(len(runs)), meter.state.x0 if points is None else points)
    except Exception:  # the runs themselves report a broken problem, with its traceback
        return np.full(len(runs), np.nan)


def _call_at_starts(case: Case, known: Floats) -> Floats:
    """Call the objective at the start points with a known value; at others it may hang or crash."""
    values = known.copy()
    if len(runs := np.flatnonzero(np.isfinite(values))):
        values[runs] = _evaluate(case, runs)
    return values


def mismatches(old: Floats, new: Floats) -> Ints:
    """Where two sets of values differ by more than rounding would. NaN stands for unknown."""
    known = np.flatnonzero(np.isfinite(old) & np.isfinite(new))
    if not len(known):
        return known
    middle = np.nanmedian(old)
    spread = np.nanmedian(np.abs(old - middle))
    precision = Probe([[value] for value in new[known].tolist()]).precision
    rounding = max(_ROUNDING_STEPS * precision, _STORED_ROUNDING)
    allowed = rounding * np.abs(old[known]) + max(rounding, _ACROSS_MACHINES) * spread
    return np.compress(np.abs(new[known] - old[known]) > allowed, known)


def _start_values_from_code(case: Case, cells: Sequence[CellResults], count: int) -> Floats:
    """The values at the first start points, for a problem on which no run began at its own.

    The code may have changed since the runs, so it stands in for them only if it gives their
    answers the values that they had.
    """
    cell = max(cells, key=lambda cell: np.isfinite(cell["best_value"]).sum())
    rows = np.flatnonzero(np.isfinite(cell["best_value"]))[:STARTS]
    if len(rows):
        values = _evaluate(case, np.arange(count))
        answers = _evaluate(case, cell["run"][rows], cell["best_x"][rows])
        slack = 1e-12 * np.abs(values[np.isfinite(values)]).min(initial=1.0)
        if np.isclose(answers, cell["best_value"][rows], rtol=1e-6, atol=slack).all():
            return values
    return np.full(count, np.nan)


def _fingerprint(description: Mapping[str, Any], start_values: Floats) -> Fingerprint:
    """Add the probe, whose first point is the start of run 0, to what is known of the starts."""
    probe = Probe(**description["probe"]) if description["probe"] else None
    noisy = bool(description["noisy"])
    if noisy:
        start_values = np.full(len(start_values), np.nan)
    elif probe and probe.values and np.isnan(start_values[0]) and not description["scored"]:
        start_values[0] = next(iter(probe.values[0]), None)
    return Fingerprint(start_values, probe, noisy)


def fingerprint_of_runs(cells: Sequence[CellResults]) -> Fingerprint:
    """The fingerprint of one problem, as its cells met it."""
    description = cells[0].case
    values = np.full(min(STARTS, description["runs"]), np.nan)
    for cell in cells:
        runs, recorded = cell["run"][:STARTS], cell["start_value"][:STARTS]
        usable = (runs < STARTS) & np.isfinite(recorded)
        values[runs[usable]] = recorded[usable]
        if np.isfinite(values).all():
            break
    safe_to_call = not any(cell.failed.any() for cell in cells)
    if np.isnan(values).all() and safe_to_call and (case := plugin_case(description)):
        values = _start_values_from_code(case, cells, len(values))
    return _fingerprint(description, values)


def fingerprint_of_case(case: Case, old: Fingerprint) -> Fingerprint:
    """The fingerprint of a problem that has been probed but has not run, to compare with `old`."""
    values = np.full(len(old.start_values), np.nan)
    if not case.factory.is_users:
        values = _call_at_starts(case, old.start_values)
    return _fingerprint(case.describe(), values)


def comparable(old: Fingerprint, new: Fingerprint) -> bool:
    """Whether two fingerprints have anything in common by which a change would show."""
    return bool(old.probe and new.probe) or not np.isnan(old.start_values + new.start_values).all()


def change(old: Fingerprint, new: Fingerprint, description: Mapping[str, Any]) -> str:
    """What shows that the objective of a baseline has changed, if anything."""
    if new.noisy and not old.noisy:
        return "the objective has noise of its own, and the baseline was scored on single draws"
    if old.noisy and not new.noisy:
        return "the objective had noise of its own and now shows none (`noisy: true` declares it)"
    if old.probe and new.probe and (sign := new.probe.change_from(old.probe)):
        return f"the objective has changed: {sign}"
    runs = mismatches(old.start_values, new.start_values)
    if not len(runs):
        return ""
    if case := plugin_case(description):
        first, second = (_call_at_starts(case, old.start_values) for _ in range(2))
        if len(mismatches(first, second)):  # it has noise that its plugin does not declare
            return ""
    values = f"{new.start_values[runs[0]]:.12g}, and was {old.start_values[runs[0]]:.12g}"
    return f"the objective has changed: its value at the start of run {runs[0]} is {values}"
