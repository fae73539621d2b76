"""Refuses a gate whose verdict would mean nothing, before the runs wherever that can be told."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from optarena.errors import InputError
from optarena.gate import objective
from optarena.gate.baseline import Baseline
from optarena.gate.compare import Criteria
from optarena.gate.power import can_fail, why_it_cannot_fail
from optarena.plan.model import Case, Plan
from optarena.results import CellKey, Place, Results
from optarena.results.settings import Problems, differing_settings, refuse_differences
from optarena.results.wording import place_name

CANNOT_FAIL = "this gate could not fail"


def floors_of(suite: Mapping[str, Any], left_out: Collection[CellKey] = ()) -> dict[CellKey, float]:
    """The highest floor of each cell in `Plan.describe()`."""
    floors: dict[CellKey, float] = {}
    for floor in suite["floors"]:
        key = floor["optimizer"], floor["problem"], floor["dimension"]
        if key not in left_out:
            floors[key] = max(floor["success"], floors.get(key, 0.0))
    return floors


def require_checks(
    floors: Mapping[CellKey, float], baseline: Baseline | None, left_out: Collection[CellKey]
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


def _refuse(baseline: Baseline, differences: Iterable[tuple[Place, str]]) -> None:
    remedy = "Restore the suite, or run it and write a new baseline with `optarena baseline`."
    refuse_differences(f"{baseline.file} was made under other rules:", differences, remedy)


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) < 80 else f"{text[:76]}..."


def _refuse_other_settings(baseline: Baseline, cases: Problems) -> None:
    # A change in noise is left to `objective.change`, which explains it better.
    differences = (
        (place, f"{name} is {_shown(after)}, and was {_shown(before)}")
        for place, settings in baseline.problems.items()
        if place in cases
        for name, before, after in differing_settings(settings, cases[place], ignore="noisy")
    )
    _refuse(baseline, differences)


def _guarded_cases(plan: Plan, baseline: Baseline) -> dict[Place, Case]:
    return {cell.key[1:]: cell.case for cell in plan.cells if cell.key in baseline.cells}


def vet_plan(
    plan: Plan, baseline: Baseline | None, criteria: Criteria, left_out: Collection[CellKey] = ()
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


def vet_objectives(
    plan: Plan, baseline: Baseline | None, left_out: Collection[CellKey] = ()
) -> None:
    """Once a plan has been probed, refuse a baseline that was made on other functions."""
    if baseline is None:
        return
    faults = []
    for place, case in _guarded_cases(plan, baseline.without(left_out)).items():
        old = baseline.fingerprints[place]
        new = objective.fingerprint_of_case(case, old)
        if fault := objective.change(old, new, case.describe()):
            faults.append((place, fault))
    _refuse(baseline, faults)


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
    _refuse(baseline, faults)
    notes = {
        "No start values show that these objectives are unchanged": unknown,
        "Runs went below the stated optimum, by which both sides are judged until a new baseline"
        " is written": disproved,
    }
    return [
        f"{text}: {', '.join(map(place_name, places))}." for text, places in notes.items() if places
    ]
