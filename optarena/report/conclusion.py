"""The report's conclusion: who leads, and how sure that is, in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from optarena.analysis.ranks import FEWEST_FUNCTIONS
from optarena.report import diagnostics
from optarena.results import Results
from optarena.results.summary import shared_ranks
from optarena.results.wording import counted, listed, percent, places


@dataclass(frozen=True)
class Conclusion:
    """A headline, and the sentences that support it."""

    headline: str
    sentences: list[str]

    def __str__(self) -> str:
        return " ".join([f"{self.headline}.", *self.sentences])


def _head_to_head(rivals: pd.DataFrame, problems: int) -> Iterator[str]:
    """What the paired tests say of the leader against each rival, in the order of `rivals`."""
    won, lost, shared = rivals["wins"], rivals["losses"], rivals["problems"]
    sweep = " on every problem that both ran" if (shared < problems).any() else " on every problem"
    mixed = rivals[lost > 0]
    wordings = {
        "It is significantly better than {}" + (sweep if problems > 1 else ""): won == shared,
        "It is significantly better than {} on some problems, and worse on none": (
            (won > 0) & (won < shared) & (lost == 0)
        ),
        "Against {}, no single problem has a significant winner": (
            (won + lost == 0) & rivals["enough_runs"]
        ),
        "The runs are too few to show a difference from {} on any single problem": (
            ~rivals["enough_runs"]
        ),
    }
    for rival, wins, losses, count in mixed[["wins", "losses", "problems"]].head(3).itertuples():
        better = f", and better on {wins}" if wins else ""
        yield f"It is significantly worse than {rival} on {_of(losses, count)}{better}."
    if len(mixed) > 3:
        yield f"It also loses some problems to {listed(mixed.index[3:], 5)}."
    for wording, holds in wordings.items():
        if holds.any():
            everyone = holds.all() and len(holds) > 3
            yield wording.format("the others" if everyone else listed(rivals.index[holds], 5)) + "."


def _of(count: int, problems: int) -> str:
    return f"{count} of {problems:,} problems" if problems > 1 else "the one problem"


def _headline(results: Results, ranks: pd.DataFrame, rivals: pd.DataFrame) -> str:
    """The first leads only if it beats each rival: clearly in rank, or with wins and no losses."""
    leader, mean, clear_of = ranks[["optimizer", "mean_rank", "clear_of"]].iloc[0]
    if len(level := ranks["optimizer"][ranks["mean_rank"] == mean]) > 1:
        return f"{listed(level, 3)} tie for first place"
    close = rivals.head(len(ranks) - 1 - clear_of)
    for rival, won, lost, problems in close[["wins", "losses", "problems"]].itertuples():
        if lost:
            return f"{leader} ranks first, but {rival} beats it on {_of(lost, problems)}"
        if not won:
            return f"{leader} ranks first, but is not significantly better than {rival}"
    if diagnostics.problems_where(results, lambda scoring: scoring.cut_short):
        return f"{leader} ranks first, but runs were stopped at a false optimum"
    if diagnostics.problems_where(results, lambda scoring: scoring.unmarked_noise):
        return f"{leader} ranks first, but noise that was not allowed for may be why"
    return f"{leader} leads"


def _across_problems(ranks: pd.DataFrame) -> str:
    """Whether the lead can be expected on other problems like these."""
    functions, clear_of = ranks[["functions", "clear_of"]].iloc[0]
    if functions < FEWEST_FUNCTIONS:
        few = "One test function is" if functions == 1 else f"The {functions} test functions are"
        return f"{few} too few to say that the order would hold on others."
    opening = f"Taking the {functions} test functions as a sample of their kind,"
    if not clear_of:
        return f"{opening} it does not rank significantly better than any other."
    if clear_of == len(ranks) - 1:
        return f"{opening} it ranks significantly better than every other."
    close = listed(ranks["optimizer"].iloc[1:-clear_of])
    return f"{opening} it ranks significantly better than all but {close}."


def _basis(results: Results) -> Iterator[str]:
    yield from diagnostics.basis(results)
    rates = results.summary()["success_rate"].dropna()
    if len(rates) and not rates.any():
        yield "No run succeeded, so optimizers are ranked by how close they came."


def _record(results: Results, leader: str) -> Iterator[str]:
    """The leader's mean shares of runs that met their goal, on the problems that have them."""
    wordings = {
        "success_rate": "a mean success rate of {}",
        "reach_rate": "{} of its runs at the best value found",
    }
    shared = shared_ranks(results.summary())
    rows = shared[shared["optimizer"] == leader]
    for column, wording in wordings.items():
        if count := rows[column].count():
            where = f" on {count:,} of them" if count < len(rows) else ""
            yield wording.format(percent(rows[column].mean())) + where


def _copies(results: Results) -> Iterator[str]:
    if copies := [cell for cell in results.cells_that_ran if cell.distinct_runs == 1 < len(cell)]:
        where, who = places(c.place for c in copies), listed(c.optimizer for c in copies)
        yield f"On {where}, the runs of {who} are copies of one, and count as one sample."


def _caveats(results: Results) -> Iterator[str]:
    yield from _copies(results)
    if results.unranked:
        yield f"{listed(results.unranked)} ran too few of the problems to be ranked with the rest."
    if results.failures:
        yield f"An error or timeout ended {counted(results.failures, 'run')}, counted as failed."


def conclude(results: Results, ranks: pd.DataFrame, wins: pd.DataFrame) -> Conclusion:
    """The conclusion, from `analysis.mean_ranks` and `analysis.win_matrix`."""
    if not (cells := results.cells_that_ran):
        return Conclusion("There are no runs to compare", [])
    if all(cell.failed_or_skipped.all() for cell in cells):
        return Conclusion("Every run failed", ["The causes are at the end of the report."])
    doubts = diagnostics.doubts(results)
    if ranks.empty:
        reason = "No problem was run by all the optimizers, so compare them problem by problem."
        return Conclusion("There is no overall ranking", [*doubts, reason])
    leader, mean, _, problems = ranks.iloc[0, :4]
    record = list(_record(results, leader))
    if len(ranks) == 1:
        samples = sum(cell.distinct_runs for cell in cells)
        runs = counted(samples, "run" if samples == sum(map(len, cells)) else "distinct run")
        outcome = f", with {listed(record)}" if record else ""
        made = f"It made {runs} on {counted(problems, 'problem')}{outcome}."
        headline = f"{leader} is the only optimizer that ran"
        return Conclusion(headline, [*doubts, made, *_copies(results)])

    rivals = wins[wins["optimizer"] == leader].set_index("rival")
    rivals = rivals.loc[[label for label in ranks["optimizer"] if label in rivals.index]]
    scope = counted(problems, "problem")
    if int(problems) < len(results.problems):
        scope += " that all ran"
    standing = listed([f"a mean rank of {mean:.2f}", *record])
    sentences = [
        *doubts,
        *_basis(results),
        f"Of {len(ranks)} optimizers on {scope}, {leader} has {standing}.",
        *_head_to_head(rivals, len(results.problems)),
        _across_problems(ranks),
        *_caveats(results),
    ]
    return Conclusion(_headline(results, ranks, rivals), sentences)
