"""Probes the problems that are made of users' code, and puts what it finds in the plan."""

from collections.abc import Iterable
from dataclasses import replace

from optarena.executors.dispatch import Executor, Finished, carry_out
from optarena.plan import PROBE, Case, Cell, Plan, Task
from optarena.probe import Probe


def _probed(case: Case, finished: Finished) -> Case:
    """The case with its probe. One whose worker died or timed out has an empty probe."""
    probe = Probe(stated_noisy=case.noisy)
    if finished.records and "probe" in finished.records:
        probe = finished.records["probe"][0]
    return replace(case, probe=probe, noisy=probe.noisy).with_sound_rules()


def probe_plan(
    plan: Plan, cells: Iterable[Cell], executor: Executor
) -> tuple[Plan, list[Finished]]:
    """Probe each problem of users' code that one of these cells will run.

    Returns the plan with what was found, and the probes' outcomes.
    """
    cases = dict.fromkeys(c.case for c in cells if c.case.recipe.is_users and not c.skip)
    tasks = (Task(Cell(PROBE, case), [0]) for case in cases)
    probes = list(carry_out(executor, tasks, plan.timeout))
    probed = {each.task.cell.case: _probed(each.task.cell.case, each) for each in probes}
    cells = [replace(cell, case=probed.get(cell.case, cell.case)) for cell in plan.cells]
    return replace(plan, cells=cells), probes
