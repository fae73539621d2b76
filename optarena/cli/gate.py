"""`baseline` and `check`, and the options that make `run` a gate."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from optarena.cli.main import GATE_FAILED
from optarena.errors import InputError

if TYPE_CHECKING:
    from optarena.plan.model import Plan
    from optarena.plan.workload import Workload
    from optarena.results import CellKey, Results

_Command = TypeVar("_Command", bound=Callable[..., Any])
_FILE = click.Path(dir_okay=False, path_type=Path)
_OPTIONS = {
    "--baseline": (_FILE, "Fail if the results are worse than this file."),
    "--level": (float, "The suite's chance of a false alarm. Default: 0.01."),
    "--success-tolerance": (float, "Let a success rate fall this far. Default: 0.02."),
    "--evaluations-tolerance": (float, "Let evaluations rise by this share. Default: 0.2."),
    "--value-tolerance": (float, "Let final regret rise by this share. Default: 0.2."),
    "--junit": (_FILE, "Write the gate's verdict as JUnit XML."),
    "--markdown": (_FILE, "Write the gate's verdict as Markdown."),
}


def gate_options(command: _Command) -> _Command:
    """Add the gate's options. The command collects them as keywords, for `Gate`."""
    for name, (kind, text) in reversed(_OPTIONS.items()):
        command = click.option(name, type=kind, help=text)(command)
    return command


class Gate:
    """The gate's options, checked. Its files stay where they are if the working folder changes."""

    def __init__(
        self,
        baseline: Path | None = None,
        junit: Path | None = None,
        markdown: Path | None = None,
        **criteria: float | None,
    ) -> None:
        from optarena.gate import Criteria, Verdict
        from optarena.gate.baseline import read_baseline

        self.criteria = Criteria(**{k: v for k, v in criteria.items() if v is not None})
        self.baseline = read_baseline(baseline) if baseline else None
        self.left_out: Collection[CellKey] = ()
        """The cells that filters keep only a part of, or none."""
        self._folder = Path.cwd()
        forms = [(junit, Verdict.junit), (markdown, Verdict.markdown)]
        self._outputs = [(file, form) for file, form in forms if file]
        taken = {baseline.resolve()} if baseline else set()
        for file, _ in self._outputs:
            if file.resolve() in taken:
                raise InputError(f"{file} is named twice and would be overwritten; choose another")
            taken.add(file.resolve())
            if not _can_write(file):
                raise InputError(f"cannot write {file}; choose a folder that you can write to")

    def vet_objectives(self, plan: Plan) -> None:
        """Refuse a baseline that the probes show was made on other functions."""
        from optarena.gate.vetting import vet_objectives

        vet_objectives(plan, self.baseline, self.left_out)

    def passes(self, results: Results) -> bool:
        """Judge the results, and print and write the verdict."""
        from optarena.gate.judge import judge
        from optarena.results.files import write_file

        verdict = judge(results, self.baseline, self.criteria, self.left_out)
        click.echo(str(verdict))
        for file, form in self._outputs:
            write_file(self._folder / file, form(verdict).encode())
        return verdict.passed


def _can_write(file: Path) -> bool:
    from optarena.results.files import is_stream

    if file.exists() and not os.access(file, os.W_OK):
        return False
    nearest = next(folder for folder in file.resolve().parents if folder.exists())
    return is_stream(file) or (nearest.is_dir() and os.access(nearest, os.W_OK))


def gate_asked_for(options: Mapping[str, Any]) -> Gate | None:
    """The gate, if any of its options is given. A run without one does not import it."""
    return Gate(**options) if any(value is not None for value in options.values()) else None


def start_gate(gate: Gate | None, plan: Plan, workload: Workload) -> Gate | None:
    """Vet the gate on the cells that run in full. If they have floors, there is always a gate."""
    left_out = {cell.key for cell in plan.cells if len(workload.get(cell, ())) < cell.case.runs}
    kept = [f for f in plan.floors if (f.optimizer, f.problem, f.dimension) not in left_out]
    if gate is None and not kept:
        return None
    from optarena.gate.vetting import vet_plan

    gate = gate or Gate()
    gate.left_out = left_out
    if warning := vet_plan(plan, gate.baseline, gate.criteria, left_out):
        click.echo(f"warning: {warning}", err=True)
    return gate


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--out", type=_FILE, required=True, help="The baseline file to write or replace.")
def baseline(folder: Path, out: Path) -> None:
    """Write the baseline that later runs of DIR's suite are held to."""
    from optarena.gate import Criteria, write_baseline
    from optarena.gate.power import sensitivity, why_it_cannot_fail
    from optarena.results import load
    from optarena.results.wording import cell_name, counted

    results = load(folder)
    written = write_baseline(results, out)
    for cell in results.cells:
        if failed := int(cell.failed.sum()):
            fate = "the gate will allow as many" if cell.key in written.cells else "it is left out"
            fault = f"{failed:,} runs of {cell_name(cell.key)} ended in error or timeout"
            click.echo(f"warning: {fault}; {fate}", err=True)
    click.echo(f"Wrote {out}: {counted(len(written.cells), 'cell')}.")
    if power := sensitivity(written, Criteria()):
        click.echo(str(power))
    has_floors = any(floor["success"] for floor in results.manifest["suite"]["floors"])
    if not has_floors and (cause := why_it_cannot_fail(written, Criteria())):
        click.echo(f"warning: a gate on this baseline could not fail: {cause}", err=True)


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@gate_options
@click.pass_context
def check(ctx: click.Context, /, folder: Path, **options: Any) -> None:
    """Fail if the results in DIR are worse than a baseline, or below their suite's floors."""
    from optarena.results import load

    ctx.exit(0 if Gate(**options).passes(load(folder)) else GATE_FAILED)
