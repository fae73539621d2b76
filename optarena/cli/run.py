"""`run`."""

import itertools
import re
import time
from pathlib import Path

import click

from optarena.cli.main import RUNS_FAILED, warn_of_faults
from optarena.cli.progress import progress
from optarena.cli.tables import echo_results
from optarena.plan import Plan, Task
from optarena.runner import run_plan
from optarena.suite import plan_suite


def _new_folder(plan: Plan) -> Path:
    stem = f"{re.sub(r'[^A-Za-z0-9_-]+', '-', plan.name)[:60]}-{time.strftime('%Y%m%d-%H%M%S')}"
    names = (f"{stem}-{n}" if n > 1 else stem for n in itertools.count(1))
    return next(folder for name in names if not (folder := Path("results", name)).exists())


@click.command()
@click.argument("suite", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), help="Default: a new folder in results/.")
@click.option("--jobs", type=click.IntRange(0), help="Worker processes; 0 runs in this process.")
@click.pass_context
def run(ctx: click.Context, suite: Path, out: Path | None, jobs: int | None) -> None:
    """Run SUITE, print the comparison and write a results folder."""
    warn_of_faults()
    plan = plan_suite(suite)
    out = out or _new_folder(plan)
    total, done = sum(cell.case.runs for cell in plan.cells), 0
    click.echo(f"{plan.name}: {total:,} runs in {len(plan.cells):,} cells", err=True)
    with progress(sum(cell.seconds_per_run * cell.case.runs for cell in plan.cells)) as advance:

        def on_task(task: Task) -> None:
            nonlocal done
            done += len(task.runs)
            advance(task.seconds, f"{done:,} of {total:,} runs")

        results = run_plan(plan, out, jobs, on_task=on_task)
    echo_results(results)
    click.echo(f"Results: {out}")
    ctx.exit(RUNS_FAILED if results.failures else 0)
