"""Pairs a suite's optimizers with its problems."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace

from optarena.errors import suggestion
from optarena.plan.model import Case, Cell, Floor, Plan
from optarena.plugin.registry import matches
from optarena.suite.optimizers import OptimizerItem, skip_reason
from optarena.suite.problems import ProblemItem
from optarena.suite.schema import MAX_RUNS, SuiteModel, validate
from optarena.suite.source import Source, SuiteLike, read_source
from optarena.usercode.sources import planning
from optarena.usercode.state import process

MAX_CELLS = 10**6


def _cases(source: Source, suite: SuiteModel) -> list[Case]:
    cases: dict[tuple[str, int], Case] = {}
    for index, model in enumerate(suite.problems):
        for case in ProblemItem(source, suite, model, ("problems", index)).cases():
            if cases.setdefault((case.label, case.dimension), case) is not case:
                repeated = f"repeats the label {case.label!r} in dimension {case.dimension}"
                raise source.error(("problems", index), f"{repeated}; give it another `label`")
    return list(cases.values())


def _chosen(item: OptimizerItem, cases: list[Case]) -> list[Case]:
    """The cases that an entry's `only` names: by label, or failing that by problem name."""
    chosen: set[Case] = set()
    for pattern in item.model.only or ["*"]:
        found = [case for case in cases if matches(case.label, pattern)]
        found = found or [case for case in cases if matches(case.name, pattern)]
        if not found:
            remedy = suggestion(pattern, (case.label for case in cases))
            complaint = f"has {pattern!r}, which is no problem of this suite; {remedy}"
            raise item.source.error((*item.place, "only"), complaint)
        chosen.update(found)
    return [case for case in cases if case in chosen]


def _cells(source: Source, suite: SuiteModel, cases: list[Case]) -> list[Cell]:
    cells: dict[tuple[str, str, int], Cell] = {}
    runs = 0
    for index, model in enumerate(suite.optimizers):
        item = OptimizerItem(source, model, ("optimizers", index))
        chosen, entries = _chosen(item, cases), list(item.entries())
        runs += len(entries) * sum(case.runs for case in chosen)
        if runs > MAX_RUNS or len(cells) + len(entries) * len(chosen) > MAX_CELLS:
            limit = f"{MAX_RUNS:,} runs" if runs > MAX_RUNS else f"{MAX_CELLS:,} cells"
            raise source.error(item.place, f"takes the suite past {limit}; split it")
        for entry, spec in entries:
            for case in chosen:
                cell = Cell(entry, case, skip_reason(spec, case))
                if cells.setdefault(cell.key, cell) is not cell:
                    repeated = f"repeats the label {entry.label!r}"
                    raise source.error(item.place, f"{repeated}; give it another `label`")
    return list(cells.values())


def _floors(source: Source, suite: SuiteModel, cells: list[Cell]) -> Iterator[Floor]:
    for index, floor in enumerate(suite.floors):
        covered = [
            cell
            for cell in cells
            if matches(cell.entry.label, floor.optimizer)
            and matches(cell.case.label, floor.problem)
            and cell.case.dimension in (floor.dimension or [cell.case.dimension])
        ]
        if not covered:
            remedy = "use the labels and dimensions of this suite"
            raise source.error(("floors", index), f"covers no optimizer and problem; {remedy}")
        for cell in covered:
            if not cell.case.judged:
                undefined = f"covers {cell.case.label}, where success is undefined"
                remedy = "give that problem `success: {value: V}`"
                raise source.error(("floors", index), f"{undefined}; {remedy}")
            yield Floor(*cell.key, floor.success)


@planning()
def plan_cases(suite: SuiteLike) -> list[Case]:
    """A suite's problems alone, for training. Its optimizers may be absent or not yet exist."""
    source = read_source(suite)
    if isinstance(source.data, dict):
        source = replace(source, data=source.data | {"optimizers": "unused"})
    cases = _cases(source, validate(source))
    for case in cases:
        if not case.free.all():
            fault = f"has {case.label}, whose equal bounds fix a variable"
            raise source.error(("problems",), f"{fault}; to train on it, leave that variable out")
    return cases


@planning()
def plan_suite(suite: SuiteLike) -> Plan:
    """Read, check and resolve a suite. Raises `InputError` for any fault, having run nothing."""
    source = read_source(suite)
    model = validate(source)
    cells = _cells(source, model, _cases(source, model))
    return Plan(
        name=model.name or (source.file.stem if source.file else "suite"),
        cells=cells,
        timeout=model.timeout,
        floors=list(_floors(source, model, cells)),
        file=source.file,
        folder=source.folder,
        suite=source.data,
        code=process.code,
        usage=deepcopy(process.usage),
    )
