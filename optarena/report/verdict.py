"""Who leads, and how sure that is, in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from optarena.analysis.ranks import FEWEST_FUNCTIONS
from optarena.report import findings
from optarena.report.wording import counted, listed, percent, places
from optarena.results import Results
from optarena.results.summary import shared_ranks


@dataclass(frozen=True)
class Verdict:
    """A headline, and the sentences that support it."""

    headline: str
    sentences: list[str]

    def __str__(self) -> str:
        return " ".join([f"{self.headline}.", *self.sentences])


def _head_to_head(duels: pd.DataFrame, problems: int) -> Iterator[str]:
    """What the paired tests say of the leader against each rival, in the order of `duels`."""
    won, lost, shared = duels["wins"], duels["losses"], duels["problems"]
    sweep = "on every problem" + " that both ran" * bool((shared < problems).any())
    mixed = duels[lost > 0]
    wordings = {
        "It is significantly better than {}" + f" {sweep}" * (problems > 1): won == shared,
        "It is significantly better than {} on some problems, and worse on none": (
            (won > 0) & (won < shared) & (lost == 0)
        ),
        "Against {}, no single problem has a significant winner": (
            (won + lost == 0) & duels["enough_runs"]
        ),
        "The runs are too few to show a difference from {} on any single problem": (
            ~duels["enough_runs"]
        ),
    }
    for rival, wins, losses, count in mixed[["wins", "losses", "problems"]].head(3).itertuples():
        better = f", and better on {wins}" * (wins > 0)
        yield f"It is significantly worse than {rival} on {_of(losses, count)}{better}."
    if len(mixed) > 3:
        yield f"It also loses some problems to {listed(mixed.index[3:], 5)}."
    for wording, holds in wordings.items():
        if holds.any():
            everyone = holds.all() and len(holds) > 3
            yield wording.format("the others" if everyone else listed(duels.index[holds], 5)) + "."


def _of(count: int, problems: int) -> str:
    return f"{count} of {problems:,} problems" if problems > 1 else "the one problem"


def _headline(results: Results, ranks: pd.DataFrame, duels: pd.DataFrame) -> str:
    """To lead is to be ahead of each rival: clear of it in rank, or with wins and no losses."""
    leader, mean, clear_of = ranks[["optimizer", "mean_rank", "clear_of"]].iloc[0]
    if len(level := ranks["optimizer"][ranks["mean_rank"] == mean]) > 1:
        return f"{listed(level, 3)} tie for first place"
    close = duels.head(len(ranks) - 1 - clear_of)
    for rival, won, lost, problems in close[["wins", "losses", "problems"]].itertuples():
        if lost:
            return f"{leader} ranks first, but {rival} beats it on {_of(lost, problems)}"
        if not won:
            return f"{leader} ranks first, but is not significantly better than {rival}"
    if findings.problems_where(results, lambda scoring: scoring.cut_short):
        return f"{leader} ranks first, but runs were stopped at a false optimum"
    if findings.problems_where(results, lambda scoring: scoring.unmarked_noise):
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
    yield from findings.basis(results)
    summary = results.summary()
    rates = summary["success_rate"].dropna()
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
    cells = (cell for cells in results.problems.values() for cell in cells)
    if copies := [cell for cell in cells if cell.distinct_runs == 1 < len(cell)]:
        yield (
            f"On {places(cell.place for cell in copies)}, the runs of "
            f"{listed(cell.key[0] for cell in copies)} are copies of one, and count as one sample."
        )


def _caveats(results: Results) -> Iterator[str]:
    yield from _copies(results)
    if results.unranked:
        yield f"{listed(results.unranked)} ran too few of the problems to be ranked with the rest."
    if results.failures:
        yield f"An error or timeout ended {counted(results.failures, 'run')}, counted as failed."


def verdict(results: Results, ranks: pd.DataFrame, wins: pd.DataFrame) -> Verdict:
    """The verdict, from `analysis.mean_ranks` and `analysis.win_matrix`."""
    cells = [cell for cells in results.problems.values() for cell in cells]
    if not cells:
        return Verdict("There are no runs to compare", [])
    if all(cell.failed_or_skipped.all() for cell in cells):
        return Verdict("Every run failed", ["The causes are at the end of the report."])
    doubts = findings.doubts(results)
    if ranks.empty:
        reason = "No problem was run by all the optimizers, so compare them problem by problem."
        return Verdict("There is no overall ranking", [*doubts, reason])
    leader, mean, _, problems = ranks.iloc[0, :4]
    record = list(_record(results, leader))
    if len(ranks) == 1:
        samples = sum(cell.distinct_runs for cell in cells)
        runs = counted(samples, "run" if samples == sum(map(len, cells)) else "distinct run")
        outcome = f", with {listed(record)}" if record else ""
        made = f"It made {runs} on {counted(problems, 'problem')}{outcome}."
        headline = f"{leader} is the only optimizer that ran"
        return Verdict(headline, [*doubts, made, *_copies(results)])

    duels = wins[wins["optimizer"] == leader].set_index("rival")
    duels = duels.loc[[label for label in ranks["optimizer"] if label in duels.index]]
    scope = counted(problems, "problem") + " that all ran" * (int(problems) < len(results.problems))
    standing = listed([f"a mean rank of {mean:.2f}", *record])
    sentences = [
        *doubts,
        *_basis(results),
        f"Of {len(ranks)} optimizers on {scope}, {leader} has {standing}.",
        *_head_to_head(duels, len(results.problems)),
        _across_problems(ranks),
        *_caveats(results),
    ]
    return Verdict(_headline(results, ranks, duels), sentences)
