"""What `run` prints: the comparison, what is reused, and the cost of a dry run."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import click
from rich.cells import cell_len

from optarena import analysis
from optarena.plan.model import Plan
from optarena.plan.workload import Workload
from optarena.report import diagnostics
from optarena.results import Results, Scoring
from optarena.results.summary import REACH_COLUMNS, SUCCESS_COLUMNS, mean_shares
from optarena.results.wording import counted, place_name
from optarena.store.resume import EarlierRows

_MOST_ROWS = 120
_MOST_CAUSES = 10


def _echo_table(header: Sequence[str], rows: Sequence[Sequence[str]], left: int) -> None:
    """Aligned columns, never wrapped or cut. The first `left` are text and the rest numbers."""
    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]
    for row in [header, *rows]:
        gaps = (" " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True))
        cells = (
            t + g if i < left else g + t for i, (t, g) in enumerate(zip(row, gaps, strict=True))
        )
        click.secho("  ".join(cells).rstrip(), bold=row is header or None)
    click.echo()


def _number(value: float, form: str) -> str:
    return "-" if math.isnan(value) else format(value, form)


def _goal_texts(rate: float, low: float, high: float, evaluations: float) -> list[str]:
    interval = "-" if math.isnan(rate) else f"{low * 100:.1f}-{high * 100:.1f}"
    return [_number(rate, ".1%"), interval, _number(evaluations, ",.0f")]


def _columns(row: Any, scoring: Scoring) -> dict[str, str]:
    """A cell's numbers under their headings, which depend on how its problem is scored."""
    columns: dict[str, str] = {}
    if scoring.basis == "reach":
        texts = _goal_texts(*(getattr(row, column) for column in REACH_COLUMNS))
        columns |= zip(["reach best", "95% interval", "evals to reach"], texts, strict=True)
        if scoring.has_success:
            columns = {"success": _number(row.success_rate, ".1%")} | columns
    elif scoring.has_success:
        texts = _goal_texts(*(getattr(row, column) for column in SUCCESS_COLUMNS))
        columns |= zip(["success", "95% interval", "evals to hit"], texts, strict=True)
    if scoring.optimum_known:
        columns["regret"] = _number(row.median_regret, ".1e")
    else:
        columns["value"] = "-" if math.isnan(row.median_value) else scoring.text(row.median_value)
    return columns | {"evals used": _number(row.mean_evaluations, ",.0f")}


def _notes(row: Any) -> str:
    if row.skipped == row.runs:
        return "skipped"
    counts = {"error": row.errors, "timeout": row.timeouts, "diverged": row.diverged}
    counts["skipped"] = row.skipped
    return ", ".join(f"{count} {status}" for status, count in counts.items() if count)


def _echo_cells(results: Results) -> None:
    """A table for each way in which problems are scored."""
    summary = results.summary()
    if len(summary) > _MOST_ROWS:
        click.echo(f"The {len(summary):,} cells are in the report and in `Results.summary()`.\n")
        return
    tables: dict[tuple[str, ...], list[list[str]]] = defaultdict(list)
    for _, group in summary.groupby(["problem", "dimension"], sort=False):
        cell = results.cells[group.index[0]]
        for position, row in enumerate(group.sort_values("rank", kind="stable").itertuples()):
            columns = _columns(row, cell.scoring)
            problem = "" if position else place_name(cell.place)
            texts = [problem, str(row.optimizer), *columns.values(), _notes(row)]
            tables["problem", "optimizer", *columns, ""].append(texts)
    for header, rows in tables.items():
        _echo_table(header, rows, left=2)


def _echo_ranking(results: Results) -> None:
    ranking = results.ranking()
    if ranking.empty:
        click.echo("No overall ranking: no problem was run by all the optimizers.\n")
        return
    click.echo(f"Ranking on the {counted(ranking['problems'][0], 'problem')} that all of these ran")
    positions = ranking["mean_rank"].rank(method="min")
    shares = mean_shares(ranking)
    columns = [positions, ranking["optimizer"], ranking["mean_rank"], shares.to_numpy()]
    rows = [
        [f"{position:.0f}", name, f"{rank:.2f}", *(f"{share:.1%}" for share in row)]
        for position, name, rank, row in zip(*columns, strict=True)
    ]
    _echo_table(["#", "optimizer", "mean rank", *shares.columns], rows, left=2)
    if results.unranked:
        click.echo(f"Ran too few of the problems to be ranked: {', '.join(results.unranked)}\n")


def _echo_causes(results: Results) -> None:
    causes = analysis.failures(results)
    causes = causes[causes["status"] != "diverged"]
    for row in causes.head(_MOST_CAUSES).itertuples():
        click.echo(f"{row.optimizer}: {row.runs:,} {row.status}: {row.cause}")
    if len(causes) > _MOST_CAUSES:
        click.echo(f"... and {len(causes) - _MOST_CAUSES:,} more causes")
    if results.failures:
        click.echo("Tracebacks are in the report and in the `message` column.")


def echo_results(results: Results) -> None:
    """Print each cell, the overall ranking and what it rests on, and why any runs did not end."""
    _echo_cells(results)
    _echo_ranking(results)
    for text in [*diagnostics.doubts(results), *diagnostics.basis(results)]:
        click.echo(f"{text}\n")
    _echo_causes(results)


def echo_reuse(reuse: EarlierRows) -> None:
    """Print how many stored runs `--resume` keeps, and why it does not keep the others."""
    if reuse.manifest:
        click.echo(f"Reused {counted(reuse.count, 'run')} from the folder")
    for reason, count in reuse.refused.most_common(_MOST_CAUSES):
        click.echo(f"  {count:,} not reused: {reason}")
    if (more := len(reuse.refused) - _MOST_CAUSES) > 0:
        click.echo(f"  and {counted(more, 'more reason')}")
    if reuse.replaced_dir:
        click.echo(f"  Those are now in {reuse.replaced_dir}")


def echo_cost(plan: Plan, workload: Workload) -> None:
    """Print the runs and evaluations that each optimizer would make."""
    runs, evaluations, skipped = Counter[str](), Counter[str](), Counter[str]()
    for cell, indices in workload.items():
        active = 0 if cell.skip else len(indices)
        runs[cell.entry.label] += active
        evaluations[cell.entry.label] += active * cell.case.budget
        skipped[cell.entry.label] += len(indices) - active
    columns = {"runs": runs, "evaluations": evaluations}
    columns |= {"skipped": skipped} if skipped.total() else {}
    rows = [[label, *(f"{column[label]:,}" for column in columns.values())] for label in runs]
    _echo_table(["optimizer", *columns], rows, left=1)
    cost = f"{counted(runs.total(), 'run')}, at most {counted(evaluations.total(), 'evaluation')}"
    click.echo(f"{plan.name}: {cost}")
