"""Probes the problems that are made of users' code, and puts what it finds in the plan."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from optarena.execution.scheduler import Executor, Finished, run_tasks
from optarena.plan.model import PROBE, Case, Cell, Plan, Task
from optarena.problem.probe import Probe


def take_probes(plan: Plan, cells: Iterable[Cell], executor: Executor) -> list[Finished]:
    """Probe each problem of users' code that one of these cells will run."""
    cases = dict.fromkeys(c.case for c in cells if c.case.factory.is_users and not c.skip)
    return list(run_tasks(executor, (Task(Cell(PROBE, case), [0]) for case in cases), plan.timeout))


def _probe_in(finished: Finished) -> Probe:
    """A probe whose worker died or timed out is empty."""
    records = finished.records or {}
    return records["probe"][0] if "probe" in records else Probe()


def with_probes(plan: Plan, taken: Iterable[Finished], earlier: Mapping[str, Any] | None) -> Plan:
    """The plan with these probes. `earlier` is the manifest of a folder that is being resumed.

    The probe stored there is used for a problem that has no new one, or only an empty one.
    """
    new = {finished.task.cell.case: _probe_in(finished) for finished in taken}
    stored = {
        (problem["label"], problem["dimension"]): Probe(**problem["probe"])
        for problem in (earlier["suite"]["problems"] if earlier else ())
        if problem["probe"]
    }
    probed: dict[Case, Case] = {}
    for case in (case for case in plan.cases if case.factory.is_users):
        probe = new.get(case)
        if probe is None or not probe.values:
            probe = stored.get((case.label, case.dimension), probe)
        if probe:
            probe = replace(probe, stated_noisy=case.noisy)
            probed[case] = replace(case, probe=probe, noisy=probe.noisy).with_sound_rules()
    cells = [replace(cell, case=probed.get(cell.case, cell.case)) for cell in plan.cells]
    return replace(plan, cells=cells)
