"""Which optimizer is better on which problem, by tests on paired runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from optarena.analysis.stats import holm, mcnemar, wilcoxon
from optarena.results import CellResults, Results
from optarena.typing import Floats, Ints, Mask

ALPHA = 0.05

_COLUMNS = ["optimizer", "rival", "problem", "dimension", "pairs", "measure", "p", "favours"]


@dataclass(frozen=True)
class _Sample:
    """What the tests need of one cell. Lower is better in `evaluations` and in `scores`."""

    cell: CellResults
    runs: Ints
    distinct: bool
    won: Mask
    evaluations: Floats
    scores: Floats


def _sample(cell: CellResults) -> _Sample:
    won = np.isfinite(cell.costs)
    # A run that was stopped had no chance to go lower, so all such runs tie.
    stopped = won & cell.stopped
    if cell.scoring.noise_dominates:
        scores = np.where(stopped, -np.inf, cell.levels)
    else:
        scores = np.log(np.where(stopped, 1, cell.levels))
    evaluations = np.log(np.maximum(cell.costs, 1))
    return _Sample(cell, cell["run"], cell.distinct_runs == len(cell), won, evaluations, scores)


def _independent_pairs(a: _Sample, b: _Sample) -> tuple[Ints | slice, Ints | slice]:
    """The rows of the runs that both made, less each pair that only repeats an earlier one."""
    if (a.distinct or b.distinct) and np.array_equal(a.runs, b.runs):
        return slice(None), slice(None)
    _, in_a, in_b = np.intersect1d(a.runs, b.runs, assume_unique=True, return_indices=True)
    kinds = a.cell.originals[in_a] * len(b.runs) + b.cell.originals[in_b]
    first = np.unique(kinds, return_index=True)[1]
    return in_a[first], in_b[first]


def _direction(x: Floats, y: Floats) -> int:
    """1 if the signed ranks favour `x`, -1 if they favour `y`."""
    differ = x != y
    gaps = y[differ] - x[differ]
    sizes = np.sort(np.abs(gaps))
    ranks = sizes.searchsorted(np.abs(gaps)) + sizes.searchsorted(np.abs(gaps), "right") + 1
    return int(np.sign(np.sign(gaps) @ ranks))


def _tests(a: _Sample, b: _Sample) -> Iterator[tuple[int, str, float, int]]:
    """The number of pairs, the measure, its p-value and whom it favours, for each test."""
    in_a, in_b = _independent_pairs(a, b)
    won_a, won_b = a.won[in_a], b.won[in_b]
    wins = int(won_a.sum()), int(won_b.sum())
    scoring = a.cell.scoring
    if (won_a != won_b).any():
        favours = int(np.sign(wins[0] - wins[1]))
        yield len(won_a), scoring.basis, float(mcnemar(won_a, won_b)), favours
    # Where success is judged by distance, a low value does not show that a run came close.
    by_distance = scoring.basis == "success" and scoring.rule.measure == "distance"
    if (by_distance and any(wins)) or 2 * min(wins) > len(won_a):
        measure, x, y = "evaluations", a.evaluations[in_a], b.evaluations[in_b]
    else:
        measure, x, y = scoring.label, a.scores[in_a], b.scores[in_b]
    yield len(won_a), measure, wilcoxon(x, y), _direction(x, y)


def _adjusted(p: Floats, pair: Ints, problem: Ints) -> Floats:
    """Holm's correction within each pair, raised to the pair's own p-value among all pairs.

    One correction over every test would let nothing through at BBOB's 15 runs. So a pair must
    first differ at all, by Fisher's combination of its problems.
    """
    adjusted, overall = np.empty_like(p), []
    for rows in pd.Series(pair).groupby(pair).indices.values():
        adjusted[rows] = holm(p[rows])
        starts = np.flatnonzero(np.diff(problem[rows], prepend=-1))
        least = np.minimum.reduceat(p[rows], starts) * np.diff(starts, append=len(rows))
        combined = chdtrc(2 * len(starts), -2 * np.log(least.clip(1e-300, 1)).sum())
        # Fisher's test misses one clear difference among many ties, and Bonferroni's finds it.
        overall.append(min(1.0, 2 * min(combined, adjusted[rows].min())))
    return np.maximum(adjusted, holm(overall)[pair])


def paired_tests(results: Results) -> pd.DataFrame:
    """Tests of each pair of optimizers on each problem that both ran.

    `success` is McNemar's exact test, made where some run splits the two. With no known optimum it
    is `reach`, of reaching the best value found. Wilcoxon's signed-rank test is of the log
    `evaluations` to that goal where both meet it in most runs or success is by distance. Otherwise
    it is of the log `regret`, or of the log gap from the `value` to the best found, rounded as for
    ranking; noisy scores are compared as they are. `favours` is 1 for `optimizer` and -1 for
    `rival`. `pairs` leaves out runs that repeat an earlier one exactly for both. `p_least` is what
    `p_adjusted` would be if one side had won every pair everywhere.
    """
    order = {label: position for position, label in enumerate(results.optimizers)}
    rows: list[tuple[Any, ...]] = []
    for place, cells in results.problems.items():
        samples = [_sample(cell) for cell in sorted(cells, key=lambda cell: order[cell.optimizer])]
        for a, b in combinations(samples, 2):
            rows += [(a.cell.optimizer, b.cell.optimizer, *place, *test) for test in _tests(a, b)]
    tests = pd.DataFrame(rows, columns=_COLUMNS).astype({"p": float, "favours": int})
    pair, problem = (
        tests.groupby(columns, sort=False).ngroup().to_numpy(int)
        for columns in (_COLUMNS[:2], _COLUMNS[2:4])
    )
    tests["p_adjusted"] = _adjusted(tests["p"].to_numpy(), pair, problem)
    tests["p_least"] = _adjusted(
        np.fmin(1, 2 ** (1 - tests["pairs"].to_numpy(float))), pair, problem
    )
    return tests


def win_matrix(results: Results, alpha: float = ALPHA) -> pd.DataFrame:
    """For each ordered pair, on how many problems the optimizer beats its rival, and loses to it.

    To win a problem is to rank higher on it and to be significantly better in a paired test.
    `enough_runs` is false if the runs are too few for even a clean sweep to be significant.
    """
    summary, tests = results.summary(), paired_tests(results)
    rank = {(row.optimizer, row.problem, row.dimension): row.rank for row in summary.itertuples()}
    outcomes: dict[tuple[str, str], dict[tuple[str, int], int]] = {}
    columns = [*_COLUMNS[:4], "favours", "p_adjusted"]
    for a, b, problem, dimension, favours, p in tests[columns].to_numpy():
        found = outcomes.setdefault((a, b), {})
        found.setdefault((problem, dimension), 0)
        if p < alpha and favours * (rank[b, problem, dimension] - rank[a, problem, dimension]) > 0:
            found[problem, dimension] = favours
    enough = (
        (tests["p_least"] < alpha).groupby([tests["optimizer"], tests["rival"]]).any().to_dict()
    )
    rows = []
    for (a, b), found in outcomes.items():
        wins, losses = (list(found.values()).count(side) for side in (1, -1))
        both = len(found), enough[a, b]
        rows += [(a, b, wins, losses, *both), (b, a, losses, wins, *both)]
    columns = ["optimizer", "rival", "wins", "losses", "problems", "enough_runs"]
    return pd.DataFrame(rows, columns=columns)
