"""Holds results to a baseline and to the suite's floors."""

import math
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.special import bdtr

from optarena.errors import InputError
from optarena.gate import objective
from optarena.gate.baseline import Baseline
from optarena.gate.compare import Change, Criteria, changes, decide
from optarena.gate.outcomes import Key, Outcomes, outcomes_of
from optarena.gate.power import sensitivity
from optarena.gate.protocol import Place, differences, place_of, refuse, settings_of
from optarena.gate.verdict import Finding, Verdict
from optarena.plan import Plan
from optarena.results import CellResults, Results
from optarena.results.summary import wilson

_NO_CHECKS = "the gate has nothing to check; give a baseline, or add `floors` to the suite"


def _refuse_other_settings(baseline: Baseline, cases: Mapping[Place, Mapping[str, Any]]) -> None:
    faults = (
        (place, fault)
        for place, settings in baseline.problems.items()
        if place in cases
        for fault in differences(settings, settings_of(cases[place]))
    )
    refuse(baseline.file, faults)


def vet_plan(plan: Plan, baseline: Baseline | None) -> None:
    """Before a plan runs, refuse a baseline made under other rules, or a gate with no checks."""
    if baseline is None:
        if not plan.floors:
            raise InputError(_NO_CHECKS)
        return
    cases = {(cell.case.label, cell.case.dimension): cell.case for cell in plan.cells}
    _refuse_other_settings(baseline, {place: case.describe() for place, case in cases.items()})
    faults = (
        (place, objective.change(values, objective.probe(cases[place], values), cases[place]))
        for place, values in baseline.start_values.items()
        if place in cases
    )
    refuse(baseline.file, (fault for fault in faults if fault[1]))


def _require_same_results(results: Results, baseline: Baseline) -> list[str]:
    """Refuse results that were made under other rules. Returns notes on what cannot be told."""
    cases = {place_of(cell.case): cell.case for cell in results.cells}
    _refuse_other_settings(baseline, cases)
    objectives, faults, unknown = objective.Objectives(results), [], []
    for place in (place for place in baseline.problems if place in cases):
        old, new = baseline.start_values[place], objectives.start_values(place)
        if np.isnan(new + np.array(old, float)).all():
            unknown.append(f"{place[0]} {place[1]}-D")
        elif objective.change(old, new, None):
            faults.append((place, objective.change(old, new, objectives.case(place))))
    refuse(baseline.file, (fault for fault in faults if fault[1]))
    if not unknown:
        return []
    return [f"No start values show that these objectives are unchanged: {', '.join(unknown)}."]


def _p_text(p: float) -> str:
    return f"p = {p:.2g}" if p > 1e-99 else "p < 1e-99"


def _describe(change: Change, problem: Mapping[str, Any], p: float) -> str:
    sizes = change.effect, *change.interval
    if change.measure == "success":
        effect, low, high = (f"{100 * size:+.1f}" for size in sizes)
        moved = f"success {change.before:.1%} -> {change.after:.1%}, {effect} points"
    else:
        effect, low, high = (f"{math.exp(size) if size < 700 else math.inf:.3g}" for size in sizes)
        what, form = "evaluations to success", ",.0f"
        if change.measure == "value":
            what, form = ("regret", ".3g") if problem["known_value"] else ("value", ".9g")
        of = " the gap to the best value" * (what == "value")
        moved = f"median {what} {change.before:{form}} -> {change.after:{form}}, {effect} times{of}"
    return f"{moved} (95% interval {low} to {high}), {_p_text(p)}"


class _Judge:
    def __init__(self, results: Results) -> None:
        self.suite = results.manifest["suite"]
        self.cells = {cell.key: cell for cell in results.cells}

    def failure(self, key: Key, check: str, text: str, run: int) -> Finding:
        """A failure with the command that replays one of its runs."""
        if not (file := self.suite["file"]):
            return Finding("failed", key, check, f"{text}; see run {run}")
        words = ["optarena", "run", f"./{file}" if file.startswith("-") else file]
        names = ("optimizer", "problem", "dimension", "run")
        for name, value in zip(names, (*key, run), strict=True):
            words += [f"--{name}", str(value)]
        return Finding("failed", key, check, text, shlex.join(words))

    def absence(self, key: Key) -> Finding | None:
        """The failure of a guarded cell that lacks runs or was skipped."""
        if (cell := self.cells.get(key)) is None:
            return Finding("failed", key, "missing", "missing from the results")
        if len(cell) < cell.case["runs"]:
            held = f"only {len(cell):,} of {cell.case['runs']:,} runs are in the results"
            return Finding("failed", key, "missing", held)
        if cell.skipped:
            return Finding("failed", key, "skipped", f"skipped: {cell['message'][0]}")
        return None

    def mishaps(self, cell: CellResults, old: Outcomes, new: Outcomes) -> Iterator[Finding]:
        """A failure for each kind of mishap that has become more frequent."""
        for status, count in new.mishaps.items():
            if count > (before := old.mishaps.get(status, 0)):
                run = int(((cell.status == status) * (1 + old.won)).argmax())
                cause = cell["message"][run].partition("\n")[0][:300]
                text = f"runs with status {status} {before:,} -> {count:,} of {len(new):,}: {cause}"
                yield self.failure(cell.key, status, text, run)

    def regressions(self, baseline: Baseline, criteria: Criteria) -> Iterator[Finding]:
        """What has changed in the baseline's cells."""
        tests: list[Change] = []
        for key, old in baseline.cells.items():
            if absent := self.absence(key):
                yield absent
                continue
            new = outcomes_of(self.cells[key])
            yield from self.mishaps(self.cells[key], old, new)
            if new.ran:
                tests += changes(key, baseline.problems[key[1:]], old, new)
        for change, direction, p in decide(tests, criteria):
            text = _describe(change, baseline.problems[change.key[1:]], p)
            if direction == "worse":
                yield self.failure(change.key, change.measure, text, change.worst_run)
            else:
                yield Finding("improved", change.key, change.measure, text)

    def floors(self, floors: Mapping[Key, float]) -> Iterator[Finding]:
        """A failure for each cell whose success rate is below its floor."""
        for key, floor in floors.items():
            if absent := self.absence(key):
                yield absent
                continue
            won = self.cells[key]["success"] == 1
            successes, runs = int(won.sum()), len(won)
            if successes / runs < floor:
                low, high = wilson(successes, runs)
                text = (
                    f"success {successes / runs:.1%} ({successes:,} of {runs:,}) is below the floor"
                    f" of {100 * floor:g}% (95% interval {100 * low:.1f} to {100 * high:.1f}),"
                    f" {_p_text(bdtr(successes, runs, floor))}"
                )
                yield self.failure(key, "floor", text, int(won.argmin()))

    def unguarded(self, baseline: Baseline) -> Iterator[Finding]:
        """The cells that ran and that the baseline lacks."""
        for key, cell in self.cells.items():
            if key not in baseline.cells and not cell.skipped:
                failed = int(cell.failed.sum())
                trouble = f"; {failed:,} of its runs ended in error or timeout" * bool(failed)
                yield Finding("unguarded", key, "new", f"not in the baseline{trouble}")


def judge(
    results: Results, baseline: Baseline | None, criteria: Criteria, vetted: bool = False
) -> Verdict:
    """The verdict on some results. `vetted`: their plan has passed `vet_plan`."""
    bench, floors = _Judge(results), dict[Key, float]()
    for floor in bench.suite["floors"]:
        key = floor["optimizer"], floor["problem"], floor["dimension"]
        floors[key] = max(floor["success"], floors.get(key, 0.0))
    if not baseline and not floors:
        raise InputError(_NO_CHECKS)
    findings, notes = list(bench.floors(floors)), []
    if baseline:
        notes = [] if vetted else _require_same_results(results, baseline)
        findings += [*bench.regressions(baseline, criteria), *bench.unguarded(baseline)]
        if reach := sensitivity(baseline.judged, criteria):
            notes.append(str(reach))
    if results.partial:
        remedy = "finish them with `optarena run --resume`"
        findings.append(Finding("failed", None, "missing", f"runs are missing; {remedy}"))
    guarded = list(dict.fromkeys([*(baseline.cells if baseline else ()), *floors]))
    return Verdict(results.name, guarded, list(dict.fromkeys(findings)), notes)
