"""Describes a change in words, for a finding of the gate."""

import math

import numpy as np

from optarena.gate.compare import Change
from optarena.gate.pooling import PooledChange
from optarena.gate.standard import Standard


def p_text(p: float) -> str:
    """A p-value in words."""
    return f"p = {p:.2g}" if p > 1e-99 else "p < 1e-99"


def _ratio(logarithm: float) -> str:
    return f"{math.exp(logarithm) if logarithm < 700 else math.inf:.3g}"


def describe(change: Change, standard: Standard, p: float) -> str:
    """How one cell moved."""
    sizes = change.effect, *change.interval
    by_goal = standard.success == "goal"
    if change.measure == "success":
        effect, low, high = (f"{100 * size:+.1f}" for size in sizes)
        what = "runs that reach the best value" if by_goal else "success"
        moved = f"{what} {change.before:.1%} -> {change.after:.1%}, {effect} points"
    else:
        effect, low, high = map(_ratio, sizes)
        if change.measure == "evaluations":
            what, form = f"evaluations to {'the same value' if by_goal else 'success'}", ",.0f"
        else:
            what, form = "regret" if standard.reference is None else "gap to the best value", ".3g"
        moved = f"median {what} {change.before:{form}} -> {change.after:{form}}, {effect} times"
    return f"{moved} (95% interval {low} to {high}), {p_text(p)}"


def describe_pooled(change: PooledChange, p: float) -> str:
    """How an optimizer's cells moved."""
    cells = change.cells
    worse, better = sum(cell.harm > 0 for cell in cells), sum(cell.harm < 0 for cell in cells)
    before, after, effect = np.mean([(c.before, c.after, c.effect) for c in cells], axis=0)
    moved = {
        "success": f"mean success {before:.1%} -> {after:.1%}",
        "evaluations": f"{_ratio(effect)} times the evaluations",
        "value": f"{_ratio(effect)} times the final gap",
    }[change.measure]
    counts = f"{worse:,} worse, {better:,} better"
    return f"{moved} over {len(cells):,} cells ({counts}), {p_text(p)}"
