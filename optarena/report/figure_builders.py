"""Fills the charts with data. A figure grows with the budget's logarithm, not with the runs."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from optarena import analysis
from optarena.analysis.ranks import FEWEST_FUNCTIONS
from optarena.report.charts import Charts, Spec
from optarena.report.figure import Figure
from optarena.report.landscape import scene
from optarena.results import CellResults, Results, Scoring
from optarena.results.wording import counted, listed, place_name
from optarena.typing import Floats

_SHORT_BUDGET = 50
"""Up to this many evaluations per dimension, curves are drawn as digits on a linear axis."""
_MOST_DECADES = 24
"""A gap's axis spans no more, so that a penalty does not flatten the curves below it."""
_TAUS = (1e-3, 1e-7)


def _numbers(values: Floats, decimals: int) -> list[Any]:
    """Rounded, so that the page stays small, with null for what cannot be drawn."""
    return list(np.where(np.isfinite(values), values.round(decimals), None).tolist())  # type: ignore[call-overload]


def _decimals(span: float) -> int:
    """Enough decimals to tell ten thousand steps apart over a span."""
    return min(300, 4 - math.floor(math.log10(span))) if 0 < span < math.inf else 6


def _curves(rows: pd.DataFrame, scoring: Scoring, charts: Charts) -> tuple[Spec, Floats]:
    """The chart for one problem, and its low, median and high columns."""
    if not scoring.optimum_known:
        gaps = rows[["gap_low", "gap", "gap_high"]].to_numpy()
        return charts.gap, np.log10(np.maximum(gaps, scoring.resolution))
    digits = rows[["digits_low", "digits", "digits_high"]].to_numpy()
    if scoring.case["budget"] <= _SHORT_BUDGET * scoring.case["dimension"]:
        return charts.digits, digits
    return charts.regret, -digits[:, ::-1]


def _best_found(cell: CellResults) -> str:
    """What the gaps on a cell's problem are measured from."""
    if not cell.case["same_instances"]:
        return "Each instance has its own best value"
    if np.isnan(cell.reference[0]):
        return ""
    name = "Best median score" if cell.scoring.noise_dominates else "Best value found"
    return f"{name}: {cell.scoring.text(cell.reference[0])}"


def _extent(values: Floats, logged: bool) -> list[float]:
    """The ends of an axis that holds these values, which are exponents if it is `logged`."""
    finite = values[np.isfinite(values)]
    ends = np.array([finite.min(), finite.max()] if len(finite) else [0.0, 0.0])
    if ends[0] == ends[1]:
        ends += [-1, 1]
    return list((10 ** ends.clip(-300, 300) if logged else ends).tolist())


def convergence(results: Results, charts: Charts) -> Iterator[Figure]:
    """The median best-so-far with its quartiles, for each problem."""
    frame, first = analysis.convergence(results), 0
    for place, cells in results.problems.items():
        scoring, counts = results.scorings[place], cells[0].checkpoints.tolist()
        rows = frame.iloc[first : (first := first + len(cells) * len(counts))]
        template, heights = _curves(rows, scoring, charts)
        medians = np.split(rows["median"].to_numpy(), len(cells))
        series, absent = [], []
        for cell, block, values in zip(cells, np.split(heights, len(cells)), medians, strict=True):
            low, y, high = _numbers(block.T, 2)
            line = {
                "key": charts.keys[cell.optimizer],
                "x": counts,
                "y": y,
                "low": low,
                "high": high,
            }
            if template is charts.gap:
                line["value"] = [scoring.text(value) for value in values]
            series.append(line)
            if y[-1] is None:
                absent.append(cell.optimizer)
        datasets = {"series": charts.stacked(series)}
        if template is charts.digits:
            mark = 10 * scoring.case["dimension"]
            datasets["marks"] = [{"x": mark}] if mark <= scoring.case["budget"] else []
        notes = [f"No median for {listed(absent, 2)}: most runs failed"] if absent else []
        if template is charts.gap:
            notes.insert(0, _best_found(cells[0]))
            top = math.log10(scoring.resolution) + _MOST_DECADES
            ends = heights[len(counts) - 1 :: len(counts), 1]
            pairs = zip(cells, ends, strict=True)
            if above := [cell.optimizer for cell, end in pairs if top < end < math.inf]:
                notes.append(f"Above the axis: {listed(above, 2)}")
            heights = heights[heights <= top]
        box = [1, max(counts[-1], 2), *_extent(heights, template["usermeta"]["logged"])]
        note = ". ".join(filter(None, notes))
        yield Figure("convergence", place_name(place), template, datasets, {"box": box}, note)


def _shares(section: str, title: str, chart: Spec, rows: pd.DataFrame, charts: Charts) -> Figure:
    series = [
        {
            "key": charts.keys[str(label)],
            "x": [float(f"{x:.4g}") for x in line.iloc[:, -2]],
            "y": _numbers(line["share"].to_numpy(), 4),
        }
        for label, line in rows.groupby("optimizer", sort=False)
    ]
    note = counted(rows["problems"].iloc[0], "problem")
    return Figure(section, title, chart, {"series": charts.stacked(series)}, note=note)


def ecdfs(results: Results, charts: Charts) -> Iterator[Figure]:
    """The successes over time, if there are any, and the runtime ECDF in each dimension."""
    if (rows := analysis.success_curve(results))["share"].any():
        chart = charts.shares("evaluations / D", "share of runs that have succeeded")
        yield _shares("ecdf", "Success over time", chart, rows, charts)
    chart = charts.shares("evaluations / D", "share of (run, target) pairs hit")
    for dimension, rows in analysis.runtime_ecdf(results).groupby("dimension"):
        yield _shares("ecdf", f"ECDF, {dimension}-D", chart, rows, charts)


def profiles(results: Results, charts: Charts) -> Iterator[Figure]:
    """The data and performance profiles at a loose and a tight tolerance."""
    if not any(len(cells) > 1 for cells in results.problems.values()):
        return
    kinds = [
        ("Data", analysis.data_profile, "evaluations / (D + 1)"),
        ("Performance", analysis.performance_profile, "evaluations / those of the quickest"),
    ]
    for name, profile, x_title in kinds:
        chart = charts.shares(x_title, "share of runs solved")
        for tau in _TAUS:
            if len(rows := profile(results, tau)):
                title = f"{name} profile, tolerance {tau:.0e}".replace("e-0", "e-")
                yield _shares("profile", title, chart, rows, charts)


def win_matrix(wins: pd.DataFrame, order: Sequence[str], charts: Charts) -> Iterator[Figure]:
    """On how many problems each optimizer is significantly better than each other."""
    if wins.empty:
        return
    pairs = [
        {
            "key": charts.keys[a],
            "rival": charts.keys[b],
            "wins": won,
            "tip": f"{a} against {b}: better on {won}, worse on {lost}, of {problems}",
        }
        for a, b, won, lost, problems in wins.iloc[:, :5].to_numpy().tolist()
    ]
    entrants = set(wins["optimizer"])
    most = int(wins["problems"].max())
    chart = charts.win_matrix([charts.keys[label] for label in order if label in entrants], most)
    note = f"Problems where the row beats the column, of {most}"
    if not wins["enough_runs"].any():
        note = "The runs are too few for any win to be significant"
    yield Figure("significance", "Win matrix", chart, {"pairs": pairs}, note=note)


def critical_difference(ranks: pd.DataFrame, charts: Charts) -> Iterator[Figure]:
    """The mean ranks, with a bar across each group that the rank test cannot tell apart."""
    if len(ranks) < 2:
        return
    shown = ranks.head(len(charts.keys))
    means, labels, count = shown["mean_rank"].tolist(), shown["optimizer"].tolist(), len(shown)
    span = (1, max(count, math.ceil(means[-1])))
    groups = {min(last, count - 1): first for first, last in reversed(analysis.cliques(ranks))}
    bars = [
        {
            "rank": means[first],
            "to": means[last],
            "row": 0.7 + row / 2,
            "tip": f"No significant difference from {labels[first]} to {labels[last]}",
        }
        for row, (last, first) in enumerate(sorted(groups.items()))
    ]
    top, half = 1.2 + len(bars) / 2, math.ceil(count / 2)
    optimizers = [
        {
            "key": charts.keys[label],
            "rank": mean,
            "to": span[0] if i < half else span[1],
            "row": top + (i if i < half else count - 1 - i),
            "text": f"{label} ({mean:.2f})",
            "tip": f"{label}: mean rank {mean:.2f}",
        }
        for i, (label, mean) in enumerate(zip(labels, means, strict=True))
    ]
    functions = ranks["functions"].iloc[0]
    note = f"{ranks['critical_difference'].iloc[0]:.2f} over {counted(functions, 'function')}"
    if functions < FEWEST_FUNCTIONS:
        note = f"On {counted(functions, 'function')}, no difference in rank counts as significant"
    elif not ranks["clear_of"].any():
        note += ", and no difference is significant"
    chart = charts.critical_difference(span, math.ceil(top + half - 0.5))
    datasets = {"optimizers": optimizers, "cliques": bars}
    yield Figure("significance", "Critical difference", chart, datasets, note=note)


def trajectories(results: Results, charts: Charts) -> Iterator[Figure]:
    """For each 2-D problem, every optimizer's path in run 0."""
    for place, cells in results.problems.items():
        if not (view := scene(cells)):
            continue
        decimals = _decimals(float(np.ptp(view.box, axis=0).min())) - 1
        series = []
        for label, path in view.paths.items():
            rounded = path.round(decimals)
            x, y = rounded[np.r_[True, np.diff(rounded, axis=0).any(axis=1)]].T.tolist()
            end = view.ends[label].round(decimals).tolist()
            series.append({"key": charts.keys[label], "x": x, "y": y, "end": end})
        points = {"start": view.start, "optimum": view.optimum}
        datasets: dict[str, list[dict[str, Any]]] = {
            name: [] if np.isnan(x) else [{"x": float(x), "y": float(y)}]
            for name, (x, y) in points.items()
        }
        datasets["series"] = charts.stacked(series)
        datasets["landscape"] = [{"url": view.image}] if view.image else []
        params = {"box": view.box.T.ravel().tolist()}
        yield Figure("trajectory", place_name(place), charts.trajectories, datasets, params)
