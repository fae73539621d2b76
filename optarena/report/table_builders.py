"""Lays the measures out as tables."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from optarena import analysis
from optarena.report.table import Item, Table
from optarena.results import CellResults, Results, Scoring
from optarena.results.summary import mean_shares
from optarena.results.wording import percent, place_name
from optarena.store.columns import KEY

_DASH = "\N{EN DASH}"


def _number(value: float, form: str, unbounded: str = "failed") -> str:
    # Adding zero turns the -0.0 of a rounded small number into 0.0.
    return format(value + 0.0, form) if math.isfinite(value) else unbounded


def _share(rate: float, low: float, high: float) -> Item:
    return Item(percent(rate), f"{100 * low:.1f}{_DASH}{100 * high:.1f}", shade=rate)


def _digits(row: Any, _: Scoring) -> Item:
    low, median, high = (
        _number(round(value, 1), ".1f") for value in (row.digits_low, row.digits, row.digits_high)
    )
    return Item(
        median, "" if high == "failed" else f"{low} to {high}", shade=max(row.digits, 0) / 16
    )


def _value(row: Any, scoring: Scoring) -> Item:
    return Item(scoring.text(row.median_value) if math.isfinite(row.median_value) else "failed")


def _values(results: Results) -> pd.DataFrame:
    summary = results.summary()
    return summary[summary["median_regret"].isna()][[*KEY, "median_value"]].dropna()


def _steps(results: Results) -> pd.DataFrame:
    by_iterate = any(cell.scoring.rule.judge == "iterate" for cell in results.cells)
    return analysis.steps(results) if by_iterate else pd.DataFrame()


@dataclass(frozen=True)
class _Measure:
    """How to show one measure. `sign` is 1 if more is better, -1 if less is, and 0 if neither.

    `finest` is the least regret that still moves it, if it is a measure of how low runs got.
    `of_values` says that it is in the objective's units, where small differences are ties.
    """

    name: str
    title: str
    caption: str
    frame: Callable[[Results], pd.DataFrame]
    column: str
    sign: int
    item: Callable[[Any, Scoring], Item]
    finest: float | None = None
    of_values: bool = False

    def cut_short(self, cells: Sequence[CellResults]) -> bool:
        """Whether stopping at success leaves it to chance whose value is best on a problem."""
        case, rule = cells[0].case, cells[0].scoring.rule
        if self.finest is None or not case["stop_at_success"]:
            return False
        unharmed = rule.measure == "regret" and rule.threshold <= self.finest
        return not unharmed and any(cell.stopped.any() for cell in cells)

    def row_items(self, rows: dict[str, Any], cells: Sequence[CellResults]) -> dict[str, Item]:
        """The items of one problem's rows, by optimizer. The best are marked, unless all are."""
        scoring = cells[0].scoring
        items = {label: self.item(row, scoring) for label, row in rows.items()}
        if not self.sign or self.cut_short(cells):
            return items
        signed = {label: self.sign * getattr(row, self.column) for label, row in rows.items()}
        top = max(signed, key=signed.__getitem__)
        least = signed[top] - (scoring.resolution if self.of_values else 0)
        best = {k for k in rows if items[k].text == items[top].text or signed[k] >= least}
        if len(best) == len(items):
            return items
        return {label: item._replace(best=label in best) for label, item in items.items()}


_MEASURES = [
    _Measure(
        "success",
        "Success rate",
        "With its Wilson 95% interval. A run that crashed or diverged counts as a failure.",
        analysis.success_rates,
        "success_rate",
        1,
        lambda row, _: _share(row.success_rate, row.success_low, row.success_high),
    ),
    _Measure(
        "reach",
        "Runs that reach the best value found",
        "Where no optimum is known, the share of runs that end within the tolerance of the best "
        "value that any optimizer found, with its Wilson 95% interval.",
        analysis.reach_rates,
        "reach_rate",
        1,
        lambda row, _: _share(row.reach_rate, row.reach_low, row.reach_high),
    ),
    _Measure(
        "reach-evaluations",
        "Evaluations to reach it",
        "The median over the runs that reach the best value found.",
        lambda results: analysis.reach_rates(results).dropna(),
        "median_evaluations_to_reach",
        -1,
        lambda row, _: Item(f"{row.median_evaluations_to_reach:,.0f}"),
    ),
    _Measure(
        "value",
        "Median value",
        "At the answer of each run, where no optimum is known.",
        _values,
        "median_value",
        -1,
        _value,
        finest=0,
        of_values=True,
    ),
    _Measure(
        "steps",
        "Mean steps",
        "Evaluations to success / 50. A failure takes the whole budget.",
        _steps,
        "steps",
        -1,
        lambda row, _: Item(f"{row.steps:,.1f}"),
    ),
    _Measure(
        "digits",
        "Median digits",
        "-log10 of the final regret, with its quartiles, up to 16 or to a noisy score's error.",
        analysis.digits,
        "digits",
        1,
        _digits,
        finest=1e-16,
    ),
    _Measure(
        "ert",
        "Expected running time",
        "Evaluations per success, with the count of successes.",
        analysis.ert,
        "ert",
        -1,
        lambda row, _: Item(_number(row.ert, ",.0f", "∞"), f"{row.hits}/{row.runs}"),
    ),
    _Measure(
        "aocc",
        "Area over the convergence curve",
        "Of log regret clipped to 1e-8 to 1e2, over the whole budget. 1 is best.",
        analysis.aocc,
        "aocc",
        1,
        lambda row, _: Item(f"{row.aocc:.3f}", shade=row.aocc),
        finest=1e-8,
    ),
    _Measure(
        "time",
        "Time per evaluation",
        "With the objective's own. It depends on the machine and the batch, and enters no rank.",
        analysis.time_per_evaluation,
        "seconds_per_evaluation",
        0,
        lambda row, _: Item(f"{float(f'{row.seconds_per_evaluation * 1e6:.3g}'):,g} µs"),
    ),
]


def by_problem(results: Results, order: Sequence[str]) -> Iterator[Table]:
    """For each measure that is defined, a row for each problem and a column for each optimizer."""
    skipped = {cell.key for cell in results.cells if cell.skipped}
    for measure in _MEASURES:
        if (frame := measure.frame(results)).empty:
            continue
        found: dict[Any, Any] = {row[:3]: row for row in frame.itertuples(index=False)}
        rows, bold = [], " The best in a row is bold."
        for place, cells in results.problems.items():
            here = {label: found[label, *place] for label in order if (label, *place) in found}
            if not here:
                continue
            items = measure.row_items(here, cells)
            if measure.cut_short(cells):
                bold = " The best in a row is bold, unless runs were stopped at success."
            absent = {k: Item("skipped" if (k, *place) in skipped else _DASH) for k in order}
            rows.append([Item(place_name(place)), *(absent | items).values()])
        caption = measure.caption + bold if measure.sign else measure.caption
        yield Table(measure.name, measure.title, caption, ["problem", *order], rows, frame)


def ranking(ranks: pd.DataFrame, wins: pd.DataFrame, order: Sequence[str]) -> Iterator[Table]:
    """The mean ranks, with each optimizer's record against the first."""
    if len(ranks) < 2:
        return
    leader = order[0]
    against_leader = wins[wins["rival"] == leader].set_index("optimizer")
    shares = mean_shares(ranks)
    header = ["optimizer", "mean rank", *shares.columns]
    header += [f"worse than {leader}", "no clear difference", f"better than {leader}"]
    rows = []
    for position, (label, mean) in enumerate(ranks.iloc[: len(order), :2].to_numpy()):
        record = [""] * 3
        if label != leader:
            won, lost, problems = against_leader.loc[label, ["wins", "losses", "problems"]]
            record = [str(count) for count in (lost, problems - won - lost, won)]
        texts = [label, f"{mean:.2f}", *map(percent, shares.iloc[position]), *record]
        rows.append([Item(text) for text in texts])
    caption = (
        "Each problem ranks the optimizers by the share of runs that succeed, or with no known "
        "optimum that reach the best value found, then by their median run. The means are over "
        "the problems that all ran, and the counts over those that both ran. Better is to rank "
        "higher and to get there significantly more often, or sooner, or to end lower, in paired "
        "tests at the 5% level."
    )
    yield Table("ranking", "Ranking", caption, header, rows, ranks)


def wins(wins: pd.DataFrame, order: Sequence[str]) -> Iterator[Table]:
    """The win matrix."""
    if wins.empty:
        return
    counts = {(a, b): str(won) for a, b, won in wins.iloc[:, :3].to_numpy()}
    rows = [[Item(a), *(Item(counts.get((a, b), _DASH)) for b in order)] for a in order]
    caption = "The problems on which a row's optimizer is significantly better than a column's."
    yield Table("wins", "Win matrix", caption, ["optimizer", *order], rows, wins)
