"""The comparison, as it is printed after a run."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import click
from rich.cells import cell_len

from optarena.results import Results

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


def _cell_row(row: Any, first: bool) -> list[str]:
    counts = {"error": row.errors, "timeout": row.timeouts, "diverged": row.diverged}
    counts["skipped"] = row.skipped
    notes = ", ".join(f"{count} {status}" for status, count in counts.items() if count)
    interval = f"{row.success_low * 100:.1f}-{row.success_high * 100:.1f}"
    return [
        f"{row.problem} {row.dimension}-D" if first else "",
        row.optimizer,
        _number(row.success_rate, ".1%"),
        "-" if math.isnan(row.success_rate) else interval,
        _number(row.median_evaluations_to_success, ",.0f"),
        f"f={row.median_value:.6g}"
        if math.isnan(row.median_regret) and not math.isnan(row.median_value)
        else _number(row.median_regret, ".1e"),
        _number(row.mean_evaluations, ",.0f"),
        "skipped" if row.skipped == row.runs else notes,
    ]


def _echo_cells(results: Results) -> None:
    summary = results.summary()
    if len(summary) > _MOST_ROWS:
        click.echo(f"The {len(summary):,} cells are in the report and in `Results.summary()`.\n")
        return
    rows = [
        _cell_row(row, position == 0)
        for _, group in summary.groupby(["problem", "dimension"], sort=False)
        for position, row in enumerate(group.sort_values("rank", kind="stable").itertuples())
    ]
    header = [
        "problem",
        "optimizer",
        "success",
        "95% interval",
        "evals to hit",
        "regret",
        "evals used",
        "",
    ]
    _echo_table(header, rows, left=2)


def _echo_ranking(results: Results) -> None:
    ranking = results.ranking()
    if ranking.empty:
        click.echo("No overall ranking: no problem was run by all the optimizers.\n")
        return
    count = int(ranking["problems"][0])
    click.echo(f"Ranking on the {count} problem{'s' * (count != 1)} that all of these ran")
    places = ranking["mean_rank"].rank(method="min")
    rows = [
        [f"{place:.0f}", name, f"{rank:.2f}", _number(rate, ".1%")]
        for place, (name, rank, rate, *_) in zip(places, ranking.to_numpy(), strict=True)
    ]
    _echo_table(["#", "optimizer", "mean rank", "mean success"], rows, left=2)
    if results.unranked:
        click.echo(f"Ran too few of the problems to be ranked: {', '.join(results.unranked)}\n")


def _echo_causes(results: Results) -> None:
    causes: Counter[tuple[str, str, str]] = Counter()
    for cell in results.cells:
        if (troubled := cell.void).any():
            for status, text in zip(cell.status[troubled], cell["message"][troubled], strict=True):
                causes[cell.key[0], status, text.partition("\n")[0]] += 1
    for (optimizer, status, cause), count in causes.most_common(_MOST_CAUSES):
        click.echo(f"{optimizer}: {count:,} {status}: {cause}")
    if len(causes) > _MOST_CAUSES:
        click.echo(f"... and {len(causes) - _MOST_CAUSES:,} more causes")
    if results.failures:
        click.echo("Tracebacks are in the report and in the `message` column.")


def echo_results(results: Results) -> None:
    """Print each cell, the overall ranking, and why any runs failed or were skipped."""
    _echo_cells(results)
    _echo_ranking(results)
    _echo_causes(results)
