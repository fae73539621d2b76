"""Who leads, and how sure that is, in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from optarena.analysis.ranks import FEWEST_FUNCTIONS
from optarena.report.wording import counted, listed, percent
from optarena.results import Results


@dataclass(frozen=True)
class Verdict:
    """A headline, and the sentences that support it."""

    headline: str
    sentences: list[str]

    def __str__(self) -> str:
        return " ".join([f"{self.headline}.", *self.sentences])


def _head_to_head(duels: pd.DataFrame) -> Iterator[str]:
    """What the paired tests say of the leader against each rival, in the order of `duels`."""
    won, lost, problems = duels["wins"], duels["losses"], duels["problems"]
    everywhere = " on every problem" * int(problems.max() > 1)
    wordings = {
        "It is significantly better than {}" + everywhere: won == problems,
        "It is significantly better than {} on some problems, and worse on none": (
            (won > 0) & (won < problems) & (lost == 0)
        ),
        "Against {} it has significant losses, but more wins": (won > lost) & (lost > 0),
        "Against {} it has as many significant losses as wins": (won == lost) & (lost > 0),
        "Against {} it has more significant losses than wins": won < lost,
        "These runs show no significant difference from {}": won + lost == 0,
    }
    for wording, holds in wordings.items():
        if holds.any():
            yield wording.format(listed(duels.index[holds], 5)) + "."


def _across_problems(ranks: pd.DataFrame) -> str:
    """Whether the lead can be expected on other problems like these."""
    functions, clear_of = ranks[["functions", "clear_of"]].iloc[0]
    if functions < FEWEST_FUNCTIONS:
        few = "One test function is" if functions == 1 else f"The {functions} test functions are"
        return f"{few} too few to say that the order would hold on others."
    opening = "Taking the problems as a sample of their kind,"
    if not clear_of:
        return f"{opening} it does not rank significantly better than any other."
    if clear_of == len(ranks) - 1:
        return f"{opening} it ranks significantly better than every other."
    close = listed(ranks["optimizer"].iloc[1:-clear_of])
    return f"{opening} it ranks significantly better than all but {close}."


def _basis(results: Results) -> Iterator[str]:
    rates = results.summary()["success_rate"]
    if rates.isna().all():
        yield "No optimum is known, so optimizers are ranked by the values that they reached."
    elif not (rates > 0).any():
        yield "No run succeeded, so optimizers are ranked by how close they came."


def verdict(results: Results, ranks: pd.DataFrame, wins: pd.DataFrame) -> Verdict:
    """The verdict, from `analysis.mean_ranks` and `analysis.win_matrix`."""
    cells = [cell for cells in results.problems.values() for cell in cells]
    if not cells:
        return Verdict("There are no runs to compare", [])
    if all(cell.failed.all() for cell in cells):
        return Verdict("Every run failed", ["The causes are at the end of the report."])
    if ranks.empty:
        reason = "No problem was run by all the optimizers, so compare them problem by problem."
        return Verdict("There is no overall ranking", [reason])
    leader, mean, rate, problems = ranks.iloc[0, :4]
    if len(ranks) == 1:
        used = f"{counted(sum(map(len, cells)), 'run')} on {counted(problems, 'problem')}"
        outcome = "" if np.isnan(rate) else f", with a mean success rate of {percent(rate)}"
        return Verdict(f"{leader} is the only optimizer that ran", [f"It made {used}{outcome}."])

    duels = wins[wins["optimizer"] == leader].set_index("rival")
    duels = duels.loc[[label for label in ranks["optimizer"] if label in duels.index]]
    level = ranks["optimizer"][ranks["mean_rank"] == mean]
    runner_up, won, lost = duels.index[0], duels["wins"].iloc[0], duels["losses"].iloc[0]
    if len(level) > 1:
        headline = f"{listed(level, 3)} tie for the lead"
    elif ranks["clear_of"].iloc[0] == len(ranks) - 1 or (won and not lost):
        headline = f"{leader} leads"
    elif lost:
        where = counted(lost, "problem")
        headline = f"{leader} ranks first overall, but {runner_up} is better on {where}"
    else:
        headline = f"{leader} ranks first, but is not significantly better than {runner_up}"
    scope = counted(problems, "problem") + " that all ran" * (int(problems) < len(results.problems))
    success = f" and a mean success rate of {percent(rate)}" if rate > 0 else ""
    sentences = [
        *_basis(results),
        f"Of {len(ranks)} optimizers on {scope}, {leader} has a mean rank of {mean:.2f}{success}.",
        *_head_to_head(duels),
        _across_problems(ranks),
    ]
    return Verdict(headline, sentences)
