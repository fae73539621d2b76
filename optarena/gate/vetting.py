"""Refuses a gate whose verdict would mean nothing, before the runs wherever that can be told."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from optarena.errors import InputError
from optarena.gate import objective
from optarena.gate.baseline import Baseline
from optarena.gate.compare import Criteria
from optarena.gate.outcomes import Key
from optarena.gate.power import can_fail, why_it_cannot_fail
from optarena.gate.protocol import ProblemKey, differences, refuse
from optarena.plan.model import Case, Plan
from optarena.results import Results

CANNOT_FAIL = "this gate could not fail"


def floors_of(suite: Mapping[str, Any], left_out: Collection[Key] = ()) -> dict[Key, float]:
    """The highest floor of each cell in `Plan.describe()`."""
    floors: dict[Key, float] = {}
    for floor in suite["floors"]:
        key = floor["optimizer"], floor["problem"], floor["dimension"]
        if key not in left_out:
            floors[key] = max(floor["success"], floors.get(key, 0.0))
    return floors


def require_checks(
    floors: Mapping[Key, float], baseline: Baseline | None, left_out: Collection[Key]
) -> None:
    """Refuse a gate that has neither a baseline's cell nor a floor that could be missed."""
    if any(floors.values()) or (baseline and baseline.cells):
        return
    if floors:
        fault = "every floor is 0; raise one, or give a baseline"
    elif left_out:
        fault = "the filters keep no guarded cell whole; widen them, or drop the gate's options"
    else:
        fault = "it has nothing to check; give a baseline, or add `floors` to the suite"
    raise InputError(f"{CANNOT_FAIL}: {fault}")


def _refuse_other_settings(
    baseline: Baseline, cases: Mapping[ProblemKey, Mapping[str, Any]]
) -> None:
    faults = (
        (place, fault)
        for place, settings in baseline.problems.items()
        if place in cases
        for fault in differences(settings, cases[place])
    )
    refuse(baseline.file, faults)


def _guarded_cases(plan: Plan, baseline: Baseline) -> dict[ProblemKey, Case]:
    return {cell.key[1:]: cell.case for cell in plan.cells if cell.key in baseline.cells}


def vet_plan(
    plan: Plan, baseline: Baseline | None, criteria: Criteria, left_out: Collection[Key] = ()
) -> str:
    """Refuse a baseline made under other rules, or a gate that is set up to pass everything.

    Returns a warning if the baseline has too few runs. They go ahead, since an error among them is
    a failure, and since runs that were copies in the baseline may no longer be.
    """
    floors = floors_of(plan.describe(), left_out)
    baseline = baseline and baseline.without(left_out)
    require_checks(floors, baseline, left_out)
    if baseline is None:
        return ""
    cases = {}
    for place, case in _guarded_cases(plan, baseline).items():
        # Noise changes some rules. Until the probe has looked, it is taken to be as it was.
        noisy = case.noisy or baseline.fingerprints[place].noisy
        cases[place] = replace(case, noisy=noisy).with_sound_rules().describe()
    _refuse_other_settings(baseline, cases)
    lacks_cells = baseline.cells.keys() - {cell.key for cell in plan.cells}
    if any(floors.values()) or lacks_cells or not (cause := why_it_cannot_fail(baseline, criteria)):
        return ""
    if can_fail(baseline, Criteria(level=criteria.level)):
        raise InputError(f"{CANNOT_FAIL}: {cause}")
    return f"only an error can fail this gate: {cause}"


def vet_objectives(plan: Plan, baseline: Baseline | None, left_out: Collection[Key] = ()) -> None:
    """Once a plan has been probed, refuse a baseline that was made on other functions."""
    if baseline is None:
        return
    faults = []
    for place, case in _guarded_cases(plan, baseline.without(left_out)).items():
        old = baseline.fingerprints[place]
        if fault := objective.change(
            old, objective.fingerprint_of_case(case, old), case.describe()
        ):
            faults.append((place, fault))
    refuse(baseline.file, faults)


def vet_results(results: Results, baseline: Baseline) -> list[str]:
    """Refuse results that were made under other rules. Returns notes on what cannot be told."""
    _refuse_other_settings(baseline, {cell.place: cell.case for cell in results.cells})
    faults, unknown, disproved = [], [], []
    for place in baseline.problems:
        if cells := results.problems.get(place):
            old, new = baseline.fingerprints[place], objective.fingerprint_of_runs(cells)
            if fault := objective.change(old, new, cells[0].case):
                faults.append((place, fault))
            elif not objective.comparable(old, new):
                unknown.append(place)
            if cells[0].scoring.disproof and baseline.standards[place].reference is None:
                disproved.append(place)
    refuse(baseline.file, faults)
    notes = {
        "No start values show that these objectives are unchanged": unknown,
        "Runs went below the stated optimum, by which both sides are judged until a new baseline"
        " is written": disproved,
    }
    return [
        f"{text}: {', '.join(f'{label} {dimension}-D' for label, dimension in places)}."
        for text, places in notes.items()
        if places
    ]
