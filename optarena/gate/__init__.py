"""The regression gate: fails results that are worse than a baseline, or below a floor."""

import os
from typing import TYPE_CHECKING

from optarena.gate.baseline import read_baseline, write_baseline
from optarena.gate.compare import Criteria
from optarena.gate.judge import judge
from optarena.gate.verdict import Finding, Verdict
from optarena.gate.vetting import vet_objectives, vet_plan
from optarena.results import Results

if TYPE_CHECKING:
    from optarena.suite import SuiteLike

__all__ = ["Criteria", "Finding", "Verdict", "assert_no_regression", "check", "write_baseline"]

_File = str | os.PathLike[str]


def check(results: Results, baseline: _File | None = None, **criteria: float) -> Verdict:
    """Hold results to a baseline file and their suite's floors. See `Criteria` for the keywords.

    Raises `InputError` if the baseline was made under other rules, or if nothing could fail.
    """
    held = None if baseline is None else read_baseline(baseline)
    return judge(results, held, Criteria(**criteria))


def assert_no_regression(
    suite: "SuiteLike", baseline: _File | None = None, jobs: int | None = None, **criteria: float
) -> Verdict:
    """Run a suite and raise `AssertionError` wherever `optarena run --baseline` would fail.

    `suite` and `jobs` are as for `optarena.run`, and the other arguments as for `check`.
    """
    from optarena.execution.choice import open_executor
    from optarena.execution.execute import execute
    from optarena.suite import plan_suite

    __tracebackhide__ = True
    held = None if baseline is None else read_baseline(baseline)
    rules, plan = Criteria(**criteria), plan_suite(suite)
    vet_plan(plan, held, rules)
    with open_executor(jobs) as executor:
        results = execute(plan, executor, on_probed=lambda probed: vet_objectives(probed, held))
    verdict = judge(results, held, rules)
    if not verdict:
        raise AssertionError(f"{verdict.headline}\n{verdict}")
    if results.failures:
        first = next(cell["message"][cell.failed][0] for cell in results.cells if cell.failed.any())
        raise AssertionError(f"{results.failures:,} runs ended in error or timeout:\n{first}")
    return verdict
