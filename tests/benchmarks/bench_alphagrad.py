"""AlphaGrad's lock-step search, beside the same search written plainly."""

from collections.abc import Iterator

from plain_alphagrad import plain_alphagrad
from timing import Ratio, cost_per_evaluation

BUDGET = 40 * 51
"""Forty steps, which is about the length of a successful episode."""
GOALS = {1_000: 1 / 100, 15: None, 1: 1}


def measure(seed: int) -> Iterator[Ratio]:
    for name in ("ackley", "beale", "three-hump-camel", "bukin6"):
        problem, settings = {"name": name, "shift": False}, {"seed": seed, "budget": BUDGET}
        peer = cost_per_evaluation(plain_alphagrad, problem, runs=8, **settings)
        for runs, goal in GOALS.items():
            ours = cost_per_evaluation("alphagrad", problem, runs=runs, **settings)
            yield Ratio(f"alphagrad on {name}, {runs:,} runs", ours, peer, "plain", limit=goal)
