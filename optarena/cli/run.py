"""`run`. Heavy imports wait until the workers have started, so that the two overlap."""

from __future__ import annotations

import gc
import itertools
import re
import shlex
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from optarena.cli.gate import Gate, gate_asked_for, gate_options, start_gate
from optarena.cli.main import GATE_FAILED, RUNS_FAILED, warn_of_faults
from optarena.cli.progress import Progress
from optarena.execution.choice import open_executor

if TYPE_CHECKING:
    from optarena.execution.scheduler import Executor
    from optarena.plan.model import Cell, Plan
    from optarena.plan.workload import Selection, Workload
    from optarena.results import Results
    from optarena.store.resume import EarlierRows

_SECONDS_TO_STOP = 2.0
"""A second Ctrl-C within this time is dropped, so that the last rows can be stored."""


def new_folder(name: str, here: Path) -> Path:
    """Make a folder under results/, and return its path from `here`.

    Of two runs that start in the same second, only one can make it, and the other adds a number.
    """
    from optarena.store.writer import disk_errors

    words = re.sub(r"[^\w-]+", "-", name).strip("-")[:50] or "suite"
    stem = f"{words}-{time.strftime('%Y%m%d-%H%M%S')}"
    with disk_errors(parent := Path("results")):
        (here / parent).mkdir(exist_ok=True)
        for number in itertools.count(1):
            folder = parent / (f"{stem}-{number}" if number > 1 else stem)
            with suppress(FileExistsError):
                (here / folder).mkdir()
                break
    return folder


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _check_out(out: Path, resume: bool) -> None:
    """Refuse an unusable folder by the name typed, before users' code can change directory."""
    from optarena.store.writer import disk_errors, has_results

    with disk_errors(out):
        has_results(out, resume)


@contextmanager
def _signals_as_interrupts() -> Iterator[None]:
    """Stop as for Ctrl-C when a job scheduler or a closed terminal says so, unless under nohup."""
    quiet_until = 0.0

    def interrupt(number: int, frame: object) -> None:
        nonlocal quiet_until
        if time.monotonic() >= quiet_until:
            quiet_until = time.monotonic() + _SECONDS_TO_STOP
            raise KeyboardInterrupt

    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (getattr(signal, name, 0) for name in ("SIGINT", "SIGTERM", "SIGHUP")):
                if number and signal.getsignal(number) is not signal.SIG_IGN:
                    restore.callback(signal.signal, number, signal.signal(number, interrupt))
        yield


@contextmanager
def _importing() -> Iterator[None]:
    """Pause the garbage collector for imports, where it takes a fifth of a small suite's time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _execute(
    plan: Plan,
    executor: Executor,
    here: Path,
    out: Path,
    resume: bool,
    selection: Selection,
    gate: Gate | None,
) -> Results:
    from optarena.cli.terminal import echo_reuse
    from optarena.execution.execute import execute
    from optarena.results.wording import counted

    progress: Progress | None = None

    def on_start(workload: Workload, reuse: EarlierRows) -> None:
        nonlocal progress
        echo_reuse(reuse)
        runs = counted(sum(map(len, workload.values())), "run")
        click.echo(f"{plan.name}: {runs} in {counted(len(workload), 'cell')}", err=True)
        progress = stack.enter_context(closing(Progress(workload, executor)))

    def on_task(cell: Cell, runs: int, seconds: float) -> None:
        assert progress is not None
        progress.advance(cell, runs, seconds)

    on_probed = gate.vet_objectives if gate else lambda probed: None
    try:
        with ExitStack() as stack:
            folder = here / out
            return execute(plan, executor, folder, resume, selection, on_start, on_task, on_probed)
    except KeyboardInterrupt:
        if progress:
            stored = f"{progress.done:,} of {counted(progress.total, 'run')} finished"
            click.echo(f"{stored}; to go on, add --resume --out {shlex.quote(str(out))}", err=True)
        raise


def _echo_files(results: Results, here: Path, out: Path) -> None:
    from optarena.store.folder import LOG

    click.echo(f"Results: {out}{' (partial)' if results.partial else ''}")
    if (here / out / LOG).exists():
        click.echo(f"What the runs printed: {out / LOG}")
    try:
        with _importing():
            from optarena.report import Report

        report = Report(results)
        click.echo(f"Report: {out / report.write(here / out).name}")
        click.echo(f"Verdict: {report.verdict.headline}")
    except Exception as error:  # the results are stored, and the exit status is theirs
        remedy = f"try again with `optarena report {out}`"
        click.echo(f"warning: no report: {type(error).__name__}: {error}; {remedy}", err=True)


@click.command()
@click.argument("suite", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), help="Default: a new folder in results/.")
@click.option("--jobs", type=click.IntRange(0), help="Worker processes; 0 runs in this process.")
@click.option("--resume", is_flag=True, help="Run only what is missing, failed or stale in --out.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
@click.option("--dry-run", is_flag=True, help="Print the runs and evaluations; run nothing.")
@click.option("--optimizer", metavar="LABEL", multiple=True, help="Run only this optimizer.")
@click.option("--problem", metavar="LABEL", multiple=True, help="Run only this problem.")
@click.option("--dimension", metavar="D", type=int, multiple=True, help="Run only this dimension.")
@click.option(
    "--run",
    "index",
    metavar="N",
    type=click.IntRange(0),
    multiple=True,
    help="Only this run, from 0.",
)
@gate_options
@click.pass_context
def run(
    ctx: click.Context,
    /,
    suite: Path,
    out: Path | None,
    jobs: int | None,
    resume: bool,
    scheduler: str | None,
    dry_run: bool,
    **options: Any,
) -> None:
    """Run SUITE, print the comparison, and write a results folder with its report."""
    filters = [options.pop(name) for name in ("optimizer", "problem", "dimension", "index")]
    if resume and out is None:
        raise click.UsageError("--resume needs the folder to go on with; name it with --out")
    here = Path.cwd()  # users' code may change the working folder, on import or when it is called
    with _signals_as_interrupts(), ExitStack() as stack:
        executor = None
        if not dry_run:
            executor = stack.enter_context(open_executor(jobs, scheduler, keep_warm=False))
        with _importing():
            from optarena.plan.workload import Selection
            from optarena.suite import plan_suite

            warn_of_faults()
            gate = gate_asked_for(options)
            if out:
                _check_out(out, resume)
            plan, selection = plan_suite(suite), Selection(*filters)
            from optarena.cli.terminal import echo_cost, echo_results, echo_reuse
            from optarena.execution.execute import preview
        gate = start_gate(gate, plan, selection.of(plan))
        if executor is None:
            workload, reuse = preview(plan, out and here / out, resume, selection)
            echo_reuse(reuse)
            echo_cost(plan, workload)
            return
        if out is None:
            out = new_folder(plan.name, here)
            stack.callback(_remove_if_empty, here / out)
        results = _execute(plan, executor, here, out, resume, selection, gate)
        echo_results(results)
        _echo_files(results, here, out)
    if gate and not gate.passes(results):
        ctx.exit(GATE_FAILED)
    ctx.exit(RUNS_FAILED if results.failures else 0)
