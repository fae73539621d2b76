"""Training episodes: the search, told where the goal and the boundary are."""

from typing import NamedTuple

import numpy as np

from optarena.compiled import kernel
from optarena.training import TrainingProblem, TrainingRuns
from optarena.typing import Floats, Mask
from optarena_alphagrad.forward import Singles
from optarena_alphagrad.paper import mdp
from optarena_alphagrad.paper.mdp import Termination, reward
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


def goal_radius(problem: TrainingProblem) -> float:
    """The distance in the problem's success rule if it has one, and otherwise the paper's."""
    return float(problem.success.get("distance", mdp.GOAL_RADIUS))


def termination_of(runs: TrainingRuns) -> Termination:
    """Episodes end near each run's optimum, or outside the problem's bounds."""
    bounds = np.array([runs.batch.lower, runs.batch.upper])
    return Termination(runs.optimum_x, goal_radius(runs.problem), bounds)


@kernel
def _reward_rows(
    termination: Termination, x: Floats, before: Floats, after: Floats, rewards: Floats, done: Mask
) -> None:
    for row in range(len(x)):
        rewards[row], done[row] = reward(termination, row, x[row], before[row], after[row])


def budget_for(problem: TrainingProblem, simulations: int) -> int:
    """The evaluations that pay for an episode of full length."""
    return (mdp.MAX_STEPS * (simulations + 1) + 1) * (1 + problem.gradient_cost)


def play_episodes(
    problem: TrainingProblem, count: int, agent: AlphaGrad, network: Singles
) -> Episodes:
    """Lines 6 to 21 of Algorithm 1, for `count` episodes in lock step."""
    problem = problem.vary(budget=budget_for(problem, agent.simulations), stop_at_success=False)
    runs = problem.start(range(count))
    batch, termination, rng = runs.batch, termination_of(runs), np.random.default_rng(problem.seed)
    settings = agent.settings(_DIRICHLET_SHARE)
    search = Search(batch, network, settings, termination, agent.simulations, agent.temperature)
    trees, steps = search.trees, []

    def observe() -> Floats:
        live = batch.live
        alpha = np.full(mdp.ACTIONS, _DIRICHLET_ALPHA)
        trees.root_noise[live] = rng.dirichlet(alpha, (int(live.sum()), problem.dimension))
        return search.observe() if live.any() else np.full(count, np.inf)

    values = observe()
    while (played := batch.live).any():
        states, x, before = trees.root_inputs.copy(), search.move(), values
        values, rewards, done = observe(), np.empty(count), np.empty(count, bool)
        _reward_rows(termination, x, before, values, rewards, done)
        steps.append(
            (states, search.policies.copy(), rewards, trees.root_inputs.copy(), done, played)
        )
        batch.finish(done)
    runs.raise_errors()
    return Episodes(*map(np.array, zip(*steps, strict=True)))
