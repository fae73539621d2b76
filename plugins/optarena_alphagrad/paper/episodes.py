"""Training episodes: the search with the goal and the boundary in sight."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from optarena import Batch
from optarena.compiled import kernel
from optarena.harness.meter import Meter
from optarena.plan.model import Case
from optarena.typing import Floats, Mask
from optarena_alphagrad.forward import Singles
from optarena_alphagrad.paper import mdp
from optarena_alphagrad.paper.mdp import reward
from optarena_alphagrad.paper.optimizer import AlphaGrad
from optarena_alphagrad.paper.search import Search

_DIRICHLET_ALPHA, _DIRICHLET_SHARE = 0.3, 0.25


class Episodes(NamedTuple):
    """Transitions as (step, row, ...). Only those marked `played` happened."""

    states: Singles
    policies: Singles
    rewards: Floats
    next_states: Singles
    done: Mask
    played: Mask


def ends_of(meter: Meter) -> mdp.Ends:
    """The goals, within the case's own distance if it has one, and its bounds."""
    case = meter.case
    radius = case.success.threshold if case.success.measure == "distance" else mdp.GOAL_RADIUS
    return mdp.Ends(
        meter.optimum_x, float(radius), mdp.walls(case.dimension, case.lower, case.upper)
    )


@kernel
def _judge(
    ends: mdp.Ends, x: Floats, before: Floats, after: Floats, rewards: Floats, done: Mask
) -> None:
    for row in range(len(x)):
        rewards[row], done[row] = reward(ends, row, x[row], before[row], after[row])


def budget_for(case: Case, simulations: int) -> int:
    """The evaluations that pay for an episode of full length."""
    price = 1 + (case.gradient_cost if case.exact_gradient else case.dimension)
    return (mdp.MAX_STEPS * (simulations + 1) + 1) * price


def play_episodes(case: Case, count: int, agent: AlphaGrad, network: Singles) -> Episodes:
    """Lines 6 to 21 of Algorithm 1, for `count` episodes in lock step."""
    case = replace(case, budget=budget_for(case, agent.simulations), stop_at_success=False)
    meter = Meter(case, range(count))
    batch, ends, rng = Batch(meter), ends_of(meter), np.random.default_rng(case.seed)
    settings = agent.settings(_DIRICHLET_SHARE)
    search = Search(batch, network, settings, ends, agent.simulations, agent.temperature)
    trees, steps = search.trees, []

    def observe() -> Floats:
        live = batch.live
        alpha = np.full(mdp.ACTIONS, _DIRICHLET_ALPHA)
        trees.root_noise[live] = rng.dirichlet(alpha, (int(live.sum()), case.dimension))
        return search.observe() if live.any() else np.full(count, np.inf)

    values = observe()
    while (played := batch.live).any():
        states, x, before = trees.root_inputs.copy(), search.move(), values
        values, rewards, done = observe(), np.empty(count), np.empty(count, bool)
        _judge(ends, x, before, values, rewards, done)
        steps.append(
            (states, search.policies.copy(), rewards, trees.root_inputs.copy(), done, played)
        )
        batch.finish(done)
    for error in meter.errors.values():
        raise error
    return Episodes(*map(np.array, zip(*steps, strict=True)))
