"""Holds results to a baseline and to the suite's floors."""

import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy.special import bdtr

from optarena.errors import InputError
from optarena.gate.baseline import Baseline
from optarena.gate.compare import Change, Criteria, changes
from optarena.gate.decision import decide
from optarena.gate.messages import describe, describe_pooled, p_text
from optarena.gate.outcomes import Outcomes, outcomes_of, period_of
from optarena.gate.power import sensitivity, why_it_cannot_fail
from optarena.gate.verdict import Finding, Verdict
from optarena.gate.vetting import CANNOT_FAIL, floors_of, require_checks, vet_results
from optarena.results import CellKey, CellResults, Results
from optarena.results.summary import wilson
from optarena.results.wording import cell_name, listed, place_name

_MOST_NAMED = 10


class _Checker:
    """Makes the findings on one set of results."""

    def __init__(self, results: Results) -> None:
        self.suite = results.manifest["suite"]
        self.cells = {cell.key: cell for cell in results.cells}

    def failure(self, key: CellKey, check: str, text: str, run: int) -> Finding:
        """A failure with the command that replays one of its runs."""
        if not (file := self.suite["file"]):
            return Finding("failed", key, check, f"{text}; see run {run}")
        words = ["optarena", "run", f"./{file}" if file.startswith("-") else file]
        names = ("optimizer", "problem", "dimension", "run")
        for name, value in zip(names, (*key, run), strict=True):
            words += [f"--{name}", str(value)]
        return Finding("failed", key, check, text, shlex.join(words))

    def absence(self, key: CellKey) -> Finding | None:
        """The failure of a guarded cell that lacks runs or was skipped."""
        if (cell := self.cells.get(key)) is None:
            return Finding("failed", key, "missing", "missing from the results")
        if len(cell) < cell.case["runs"]:
            held = f"only {len(cell):,} of {cell.case['runs']:,} runs are in the results"
            return Finding("failed", key, "missing", held)
        if cell.skipped:
            return Finding("failed", key, "skipped", f"skipped: {cell['message'][0]}")
        return None

    def failed_runs(self, cell: CellResults, old: Outcomes, new: Outcomes) -> Iterator[Finding]:
        """A failure for each of error, timeout and skipped that has become more frequent."""
        for status, count in new.failures.items():
            if count > (before := old.failures.get(status, 0)):
                # The run to replay is the first with this status, at best one that used to succeed.
                runs = np.flatnonzero(cell.status == status)
                run = int(runs[old.won[runs].argmax()])
                cause = cell["message"][run].partition("\n")[0][:300]
                text = f"runs with status {status} {before:,} -> {count:,} of {len(new):,}: {cause}"
                yield self.failure(cell.key, status, text, run)

    def regressions(
        self, baseline: Baseline, outcomes: Mapping[CellKey, Outcomes], criteria: Criteria
    ) -> Iterator[Finding]:
        """What has changed in the baseline's cells. `outcomes` has those that are not absent."""
        tests: list[Change] = []
        for key, old in baseline.cells.items():
            if absent := self.absence(key):
                yield absent
                continue
            yield from self.failed_runs(self.cells[key], old, outcomes[key])
            if outcomes[key].ran:
                tests += changes(key, baseline.standards[key[1:]], old, outcomes[key])
        for change, direction, p in decide(tests, baseline.problems, criteria):
            if isinstance(change, Change):
                worst, text = change, describe(change, baseline.standards[change.key[1:]], p)
            else:
                worst = max(change.cells, key=lambda cell: cell.harm)
                text = describe_pooled(change, p)
            if direction == "worse":
                finding = self.failure(worst.key, change.measure, text, worst.worst_run)
            else:
                finding = Finding("improved", worst.key, change.measure, text)
            if isinstance(change, Change):
                yield finding
            else:
                yield replace(finding, key=None, optimizer=change.optimizer)

    def floors(self, floors: Mapping[CellKey, float]) -> Iterator[Finding]:
        """A failure for each cell whose success rate is below its floor."""
        for key, floor in floors.items():
            if absent := self.absence(key):
                yield absent
                continue
            cell = self.cells[key]
            won = cell["success"] == 1
            if not cell.scoring.has_success or won.mean() >= floor:
                continue
            distinct = won[: period_of(cell.originals, cell.case)]
            successes, runs = int(distinct.sum()), len(distinct)
            low, high = wilson(successes, runs)
            text = (
                f"success {won.mean():.1%} ({won.sum():,} of {len(won):,}) is below the floor"
                f" of {100 * floor:g}% (95% interval {100 * low:.1f} to {100 * high:.1f}),"
                f" {p_text(bdtr(successes, runs, floor))}"
            )
            yield self.failure(key, "floor", text, int(won.argmin()))

    def unusable_floors(self, floors: Mapping[CellKey, float]) -> Iterator[str]:
        """Why floors cannot be checked, for each problem on which success is not defined."""
        cells = (self.cells[key] for key in floors if floors[key] and not self.absence(key))
        scorings = {cell.place: cell.scoring for cell in cells if not cell.scoring.has_success}
        for place, scoring in scorings.items():
            if scoring.disproof:
                stated, better = scoring.disproof
                cause = f"runs reached {better:.9g}, below its stated optimum of {stated:.9g}"
                remedy = "correct the optimum, or give `success: {value: V}`"
            else:
                error = scoring.score_error
                cause = f"its scores have an error of {error:.2g}, too much to judge success"
                remedy = "loosen the rule, raise `score_draws`, or give a `score` function"
            yield f"the floor on {place_name(place)} cannot be checked: {cause}; {remedy}"

    def unguarded(self, known: Collection[CellKey]) -> Iterator[Finding]:
        """The cells that ran and are not among those known."""
        for key, cell in self.cells.items():
            if key not in known and not cell.skipped:
                text = "not in the baseline"
                if failed := int(cell.failed.sum()):
                    text += f"; {failed:,} of its runs ended in error or timeout"
                yield Finding("unguarded", key, "new", text)


def _lone_losses(baseline: Baseline, outcomes: Mapping[CellKey, Outcomes]) -> Iterator[str]:
    """A note on the cells that lost their only distinct run, which no test of one cell can fail."""
    lost = [
        cell_name(key)
        for key, new in outcomes.items()
        if baseline.cells[key].samples == new.samples == 1
        and baseline.cells[key].successes > new.successes
        and baseline.standards[key[1:]].has_success
    ]
    if names := listed(lost, _MOST_NAMED):
        yield (
            f"These cells have one distinct run, which no longer succeeds: {names}."
            " Rounding can do that, so each fails alone only if it has a floor."
        )


def _with_copies_of_both(baseline: Baseline, outcomes: Mapping[CellKey, Outcomes]) -> Baseline:
    """The baseline, in which runs count as copies only if the new ones are copies too."""
    cells = dict(baseline.cells)
    for key, new in outcomes.items():
        if new.samples > cells[key].samples:
            cells[key] = replace(cells[key], period=new.period)
    return replace(baseline, cells=cells)


def judge(
    results: Results,
    baseline: Baseline | None,
    criteria: Criteria,
    left_out: Collection[CellKey] = (),
) -> Verdict:
    """The verdict on some results, apart from the cells that a filter has `left_out`.

    Raises `InputError` in place of passing if no result could have failed.
    """
    checker = _Checker(results)
    floors = floors_of(checker.suite, left_out)
    baseline = baseline and baseline.without(left_out)
    require_checks(floors, baseline, left_out)
    findings, obstacles = list(checker.floors(floors)), list(checker.unusable_floors(floors))
    notes, losses = list[str](), list[str]()
    if baseline:
        notes += vet_results(results, baseline)
        outcomes = {
            key: outcomes_of(checker.cells[key], baseline.standards[key[1:]])
            for key in baseline.cells
            if not checker.absence(key)
        }
        findings += checker.regressions(baseline, outcomes, criteria)
        findings += checker.unguarded({*baseline.cells, *left_out})
        losses += _lone_losses(baseline, outcomes)
        baseline = _with_copies_of_both(baseline, outcomes)
        if power := sensitivity(baseline, criteria):
            notes.append(str(power))
    if left_out:
        notes.append(f"The filters leave {len(left_out):,} of the suite's cells unchecked.")
    elif results.partial:
        remedy = "finish them with `optarena run --resume`"
        findings.append(Finding("failed", None, "missing", f"runs are missing; {remedy}"))

    guarded = list(dict.fromkeys([*(baseline.cells if baseline else ()), *floors]))
    verdict = Verdict(
        results.name, guarded, list(dict.fromkeys(findings)), [*obstacles, *losses, *notes]
    )
    if not verdict.passed:
        return verdict
    if baseline and not any(floors.values()) and (cause := why_it_cannot_fail(baseline, criteria)):
        obstacles.append(f"{CANNOT_FAIL}: {cause}")
    if obstacles:
        raise InputError("\n".join([*obstacles, *losses]))
    return verdict
