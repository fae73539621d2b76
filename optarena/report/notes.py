"""What makes a comparison uneven, or its evidence thinner than it looks."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeAlias

import pandas as pd

from optarena import analysis
from optarena.errors import InputError
from optarena.plugin.registry import registry
from optarena.results import Place, Results, Scoring
from optarena.results.wording import counted, listed, percent, places

Note: TypeAlias = tuple[str, str]

_NOTABLE_SHARE = 0.05
_MOST_REASONS = 8


def _where(found: list[Place], total: int) -> str:
    return "every problem" if len(found) == total > 1 else places(found)


def _by_setting(results: Results, setting: Callable[[Scoring], str]) -> list[tuple[str, str]]:
    """Each text that `setting` gives, unless empty, with the problems that it is given for."""
    holds: dict[str, list[Place]] = defaultdict(list)
    for place, scoring in results.scorings.items():
        if text := setting(scoring):
            holds[text].append(place)
    return [(text, _where(found, len(results.problems))) for text, found in holds.items()]


def _rule(scoring: Scoring) -> str:
    if not scoring.has_success:
        return ""
    rule = scoring.rule
    number = f"{rule.threshold:.15g}".replace("e-0", "e-")
    subject = "any iterate" if rule.judge == "iterate" else "its answer"
    condition = {
        "regret": f"has a value within {number} of the optimum's",
        "distance": f"is within {number} of the optimum in each coordinate",
        "value": f"has a value of {number} {scoring.or_better}",
    }
    return f"{subject} {condition[rule.measure]}"


def _noise(scoring: Scoring) -> str:
    """How answers were scored, with `{}` for the problems; empty if by the values that runs saw."""
    case = scoring.case
    if case["scored"]:
        return "On {}, answers are scored by the problem's score function."
    if scoring.has_own_noise:
        draws = counted(case["score_draws"], "fresh, uncharged call")
        return f"Values are noisy on {{}}, and each answer is scored by the mean of {draws}."
    return "Values are noisy on {}, and scores are not." if case["noise"] else ""


def protocol(results: Results) -> str:
    """The budgets and the rules of success."""
    cases = [scoring.case for scoring in results.scorings.values()]
    budgets = sorted({case["budget"] for case in cases})
    multiples = {case["budget"] / case["dimension"] for case in cases}
    if not budgets:
        return ""
    budget = f"{budgets[0]:,} to {budgets[-1]:,}" if len(budgets) > 1 else f"{budgets[0]:,}"
    if len(budgets) > 1 and len(multiples) == 1:
        budget = f"{multiples.pop():,g}·D"
    rules = _by_setting(results, _rule)
    clauses = "; or if ".join(f"{rule}, on {where}" for rule, where in rules[:4])
    if len(rules) == 1 and all(scoring.has_success for scoring in results.scorings.values()):
        clauses = rules[0][0]
    elif len(rules) > 4:
        clauses += "; and so on"
    success = f" It succeeds if {clauses}." if rules else ""
    noise = "".join(f" {text.format(where)}" for text, where in _by_setting(results, _noise))
    return f"Each run has {budget} evaluations.{success}{noise}"


def _gradient_cost(scoring: Scoring) -> str:
    case = scoring.case
    if not case["exact_gradient"]:
        return "D more evaluations, by finite differences,"
    if case["gradient_cost"] == case["dimension"]:
        return "D more evaluations"
    cost = case["gradient_cost"]
    return counted(cost, "more evaluation") if cost else "nothing beyond its value"


def _gradients(results: Results, use: pd.DataFrame) -> Iterator[Note]:
    users = use["optimizer"][use["gradient_share"] > 0].unique()
    if len(users):
        others = listed(use["optimizer"][~use["optimizer"].isin(users)])
        who = (
            f"{listed(users)} asked for them; {others} did not" if others else "All asked for them"
        )
        costs = "; ".join(
            f"{cost} on {where}" for cost, where in _by_setting(results, _gradient_cost)
        )
        yield "Gradients", f"{who}. A gradient cost {costs}."


def _unused(use: pd.DataFrame) -> Iterator[Note]:
    shares = use.groupby("optimizer")["unused_share"].agg(["mean", "max"])
    shares = shares[shares["max"] >= _NOTABLE_SHARE].sort_values("mean", ascending=False)
    if len(shares):
        who = listed(f"{label} left {percent(share)}" for label, share in shares["mean"].items())
        cause = "in runs that gave up short of their goal. The restart setting would spend it"
        yield "Unused budget", f"Of the whole budget, {who} {cause}."


def _has_options(entry: Mapping[str, Any]) -> bool:
    """Whether the suite gave any, beyond those that a plugin's name stands for."""
    options = set(entry["options"])
    if entry["plugin"]:
        with suppress(InputError):
            options -= set(registry().optimizers.find(entry["name"]).spec.fixed)
    return bool(options)


def _settings(results: Results) -> Iterator[Note]:
    entries = {id(c.entry): c.entry for c in results.cells if not c.skipped}.values()
    labels = {entry["label"] for entry in entries}
    tuned = {entry["label"]: None for entry in entries if _has_options(entry)}
    if tuned and len(tuned) < len(labels):
        yield "Options", f"The suite sets options for {listed(tuned)}. The rest use their defaults."
    restarted = {entry["label"]: None for entry in entries if entry["restart"]}
    if restarted and len(restarted) < len(labels):
        who = listed(restarted)
        yield "Restarts", f"The suite restarts {who} after an early return, but no other."


def _stopped(results: Results) -> Iterator[Note]:
    def stops(scoring: Scoring) -> str:
        return "stops" if scoring.case["stop_at_success"] else ""

    for _, where in _by_setting(results, stops):
        effect = (
            "so its regret in curves, digits and AOCC could have gone lower. ECDFs leave out "
            "finer targets, and profiles count such a run as solved"
        )
        yield "Stopping", f"On {where}, a run ends when it succeeds, {effect}."


def _absences(results: Results) -> Iterator[Note]:
    ran = {cell.key for cell in results.cells_that_ran}
    reasons = {cell.key: cell["message"][0] for cell in results.cells if cell.skipped}
    entered = dict.fromkeys(cell.place for cell in results.cells)
    absent: dict[tuple[str, str], list[str]] = defaultdict(list)
    for label in results.optimizers:
        missed: dict[str, list[Place]] = defaultdict(list)
        for place in entered:
            if (label, *place) not in ran:
                missed[reasons.get((label, *place), "")].append(place)
        for reason, found in missed.items():
            absent[reason, _where(found, len(entered))].append(label)
    for (reason, where), labels in list(absent.items())[:_MOST_REASONS]:
        what = f"skipped on {where}: {reason}" if reason else f"not run on {where}"
        yield "Skipped", f"{listed(labels)} {'were' if len(labels) > 1 else 'was'} {what}."
    if (more := len(absent) - _MOST_REASONS) > 0:
        yield "Skipped", f"The tables show {counted(more, 'more case')}."
    if absent:
        yield "Skipped", "Ranks, ECDFs and profiles use only problems run by all that they show."


def _fixed_optima(results: Results) -> Iterator[Note]:
    def kind(scoring: Scoring) -> str:
        case = scoring.case
        if case["shiftable"] and not case["shift"]:
            return "The optimum is at its textbook place"
        return "" if case["plugin"] else "The optimum stays where your own function has it"

    for text, where in (found := _by_setting(results, kind)):
        yield "Unshifted optima", f"{text} on {where}."
    if found:
        yield "Unshifted optima", "An optimizer drawn to that point, often the centre, gains by it."


def _evidence(results: Results, use: pd.DataFrame) -> Iterator[Note]:
    if len(copies := use[use["distinct_runs"] < use["runs"]]):
        where = places(zip(copies["problem"], copies["dimension"], strict=True))
        yield (
            "Repeated runs",
            f"On {where}, runs of {listed(copies['optimizer'])} repeat one another exactly, as "
            "a deterministic optimizer's do from one start on one instance. The intervals and "
            "the paired tests count such copies once.",
        )

    def reused(scoring: Scoring) -> str:
        case = scoring.case
        count = len(set(case["instances"]))
        return counted(count, "instance") if 0 < count < case["runs"] else ""

    for instances, where in _by_setting(results, reused):
        yield "Shared instances", f"On {where}, the runs share {instances} and speak for no other."
    sizes = use.groupby(["problem", "dimension"], sort=False)["runs"].nunique()
    if len(uneven := sizes.index[sizes > 1]):
        where = places(uneven)
        yield "Unequal runs", f"On {where}, some have fewer runs; tests use the runs in common."


def _unfinished(results: Results) -> Iterator[Note]:
    summary = results.summary()
    summary["Failed runs"] = summary["errors"] + summary["timeouts"]
    summary["Diverged runs"] = summary["diverged"]
    summary["Skipped"] = summary["skipped"].where(summary["skipped"] < summary["runs"], 0)
    texts = {
        "Failed runs": "An error or timeout ended {}. They count as failures.",
        "Diverged runs": "Leaving the bounds ended {}, with the rest of the budget unspent.",
        "Skipped": "Where other runs went ahead, skipping {} counts as failing.",
    }
    for topic, text in texts.items():
        counts = summary.groupby("optimizer", sort=False)[topic].sum()
        if len(counts := counts[counts > 0].sort_values(ascending=False, kind="stable")):
            runs = listed(f"{counted(count, 'run')} of {label}" for label, count in counts.items())
            yield topic, text.format(runs)


def notes(results: Results) -> dict[str, str]:
    """What a reader should know before trusting the comparison, by topic."""
    use, topics = analysis.budget_use(results), defaultdict(list)
    for topic, text in (
        *_gradients(results, use),
        *_settings(results),
        *_unused(use),
        *_stopped(results),
        *_absences(results),
        *_fixed_optima(results),
        *_evidence(results, use),
        *_unfinished(results),
    ):
        topics[topic].append(text)
    return {topic: "\n".join(texts) for topic, texts in topics.items()}
