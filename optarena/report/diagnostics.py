"""What the runs showed about the problems themselves, for the terminal and the report."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from optarena.results import Place, Results, Scoring
from optarena.results.wording import place_name, places

_Found: TypeAlias = dict[Place, Scoring]
_MOST_OPTIMA = 3


def problems_where(results: Results, holds: Callable[[Scoring], object]) -> _Found:
    """The problems, with their scoring, of which something holds."""
    return {place: scoring for place, scoring in results.scorings.items() if holds(scoring)}


def _false_optima(results: Results) -> Iterator[str]:
    disproved = list(problems_where(results, lambda scoring: scoring.disproof).items())
    for place, scoring in disproved[:_MOST_OPTIMA]:
        assert scoring.disproof is not None
        stated, better = scoring.disproof
        # Users may copy this value as the new optimum, so it needs the precision of regrets.
        reached = scoring.text(better, min(scoring.resolution, scoring.precision))
        if scoring.noise_dominates:
            reached = f"about {scoring.text(better)}"
        remedy = "Check the problem's plugin"
        if not scoring.case["plugin"]:
            remedy = f"Remove optimum_value, or set it to that {scoring.or_better}"
            if not (scoring.has_own_noise or scoring.case["scored"] or scoring.best_is_repeated):
                remedy += ". If the objective is random, set `noisy: true` instead"
        yield (
            f"The stated optimum of {place_name(place)}, {stated:.15g}, is wrong: runs reached "
            f"{reached}. It is judged as if no optimum were known. {remedy}."
        )
    if more := dict(disproved[_MOST_OPTIMA:]):
        yield f"Runs also went below the stated optimum of {places(more)}."
    if stopped := problems_where(results, lambda scoring: scoring.cut_short):
        yield (
            f"On {places(stopped)}, stop_at_success ended runs at the false optimum, so the ranks "
            "say only who got that far sooner. Correct the optimum and run again."
        )


def _errors(found: _Found) -> str:
    errors = [scoring.score_error for scoring in found.values()]
    low, high = (f"{error:.2g}" for error in (min(errors), max(errors)))
    return low if low == high else f"{low} to {high}"


def _noise(results: Results) -> Iterator[str]:
    too_noisy = problems_where(results, lambda scoring: scoring.too_noisy_for_success)
    margins = {"regret": "", "value": "'s distance from the best value"}
    for measure, margin in margins.items():
        if rough := {p: s for p, s in too_noisy.items() if s.rule.measure == measure}:
            yield (
                f"There is no success rate on {places(rough)}: the objective is noisy, and a "
                f"score's standard error ({_errors(rough)}) is larger than the success threshold"
                f"{margin}. Optimizers are ranked by their scores. Raise the threshold or "
                "score_draws, or give a score function."
            )
    if unmarked := problems_where(results, lambda scoring: scoring.unmarked_noise):
        yield (
            f"On {places(unmarked)}, one point had different values, so the objective seems "
            "to be noisy and lucky draws may decide these results. Set `noisy: true` and run again."
        )


def _uninformative(results: Results) -> Iterator[str]:
    if easy := problems_where(results, lambda scoring: scoring.succeeds_at_once):
        yield (
            f"On {places(easy)}, most runs succeed with their first evaluation, so success says "
            "little. Make the success rule stricter."
        )
    if unanswered := problems_where(results, lambda s: s.basis == "reach" and not s.has_answers):
        yield f"On {places(unanswered)}, no run ended with a value."


def doubts(results: Results) -> list[str]:
    """Where the runs contradict the suite, or cannot answer what it asks, with the remedy."""
    return [*_false_optima(results), *_noise(results), *_uninformative(results)]


def _where(results: Results, found: _Found) -> str:
    return "" if len(found) == len(results.problems) else f" on {places(found)}"


def basis(results: Results) -> Iterator[str]:
    """What the ranks rest on, where that is not a success rate."""
    if reach := problems_where(
        results, lambda s: s.basis == "reach" and s.has_answers and not s.cut_short
    ):
        goal = "the best value that any found"
        scoring, *others = reach.values()
        if not others and scoring.case["same_instances"]:
            cell = results.problems[next(iter(reach))][0]
            best, tolerance = cell.reference[0], cell.tolerance[0]
            goal += f" ({scoring.text(best)}, to within {tolerance:.1e})"
        yield (
            f"No optimum is known{_where(results, reach)}, so optimizers are ranked by the share "
            f"of runs that reach {goal}, then by how soon they do or how close they come."
        )
    if lone := {place: s for place, s in reach.items() if not s.best_is_repeated}:
        yield (
            f"Only one run reached that value{_where(results, lone)}, so the median run decides, "
            "and lower values may well exist."
        )
    if noisy := problems_where(
        results, lambda s: s.basis == "score" and not s.too_noisy_for_success
    ):
        yield (
            f"No optimum is known{_where(results, noisy)} and the objective is noisy, so "
            f"optimizers are ranked by their median scores (standard error {_errors(noisy)})."
        )
