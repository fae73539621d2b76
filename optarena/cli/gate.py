"""`baseline` and `check`, and the options that make `run` a gate."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from optarena.cli.main import GATE_FAILED
from optarena.errors import InputError

if TYPE_CHECKING:
    from optarena.gate import Verdict
    from optarena.plan import Plan
    from optarena.results import Results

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
    """Add the gate's options. The command collects them as `**gate`, for `start_gate`."""
    for name, (kind, text) in reversed(_OPTIONS.items()):
        command = click.option(name, type=kind, help=text)(command)
    return command


class _Gate:
    """The gate's options, checked."""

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
        forms = [(junit, Verdict.junit), (markdown, Verdict.markdown)]
        self.outputs = [(file, form) for file, form in forms if file]
        taken = {baseline.resolve()} if baseline else set()
        for file, _ in self.outputs:
            if file.resolve() in taken:
                raise InputError(f"{file} is named twice and would be overwritten; choose another")
            taken.add(file.resolve())
            nearest = next(path for path in (file, *file.absolute().parents) if path.exists())
            if not os.access(nearest, os.W_OK) or not (nearest == file or nearest.is_dir()):
                raise InputError(f"cannot write {file}; choose a folder that you can write to")

    def publish(self, verdict: Verdict) -> bool:
        """Print and write the verdict. Returns whether it passed."""
        click.echo(str(verdict))
        for file, form in self.outputs:
            try:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(form(verdict), "utf-8")
            except OSError as error:
                raise InputError(f"cannot write {file}: {error.strerror}") from None
        return verdict.passed


def start_gate(plan: Plan, **options: Any) -> Callable[[Results], bool]:
    """Refuse a baseline that does not fit the plan; return what judges the plan's results."""
    if not plan.floors and all(value is None for value in options.values()):
        return lambda results: True
    from optarena.gate.judge import judge, vet_plan

    gate = _Gate(**options)
    vet_plan(plan, gate.baseline)
    return lambda results: gate.publish(judge(results, gate.baseline, gate.criteria, vetted=True))


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--out", type=_FILE, required=True, help="The baseline file to write or replace.")
def baseline(folder: Path, out: Path) -> None:
    """Write the baseline that later runs of DIR's suite are held to."""
    from optarena.gate import Criteria, write_baseline
    from optarena.gate.outcomes import cell_name
    from optarena.gate.power import sensitivity
    from optarena.results import load

    results = load(folder)
    written = write_baseline(results, out)
    for cell in results.cells:
        if failed := int(cell.failed.sum()):
            fate = "the gate will allow as many" if cell.key in written.cells else "it is left out"
            fault = f"{failed:,} runs of {cell_name(cell.key)} ended in error or timeout"
            click.echo(f"warning: {fault}; {fate}", err=True)
    count = len(written.cells)
    click.echo(f"Wrote {out}: {count:,} cell{'s' * (count != 1)}.")
    if reach := sensitivity(written.judged, Criteria()):
        click.echo(str(reach))


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@gate_options
@click.pass_context
def check(ctx: click.Context, /, folder: Path, **options: Any) -> None:
    """Fail if the results in DIR are worse than a baseline, or below their suite's floors."""
    from optarena.gate.judge import judge
    from optarena.results import load

    gate = _Gate(**options)
    passed = gate.publish(judge(load(folder), gate.baseline, gate.criteria))
    ctx.exit(0 if passed else GATE_FAILED)
