"""`optarena train alphagrad`: Algorithm 1."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import click
import numpy as np
import torch

from optarena import InputError, RunEnded
from optarena.training import TrainingProblem, load_problems
from optarena_alphagrad.forward import Singles, pack
from optarena_alphagrad.network import new_network
from optarena_alphagrad.paper import mdp, tree
from optarena_alphagrad.paper.episodes import Episodes, budget_for, goal_radius, play_episodes
from optarena_alphagrad.paper.optimizer import MAX_DIMENSION, AlphaGrad
from optarena_learning.command import Job, problems_in_one_dimension, train_command
from optarena_learning.training import Training, arrays_of

_LOCK_STEP, _MINIBATCH = 32, 32
_TEMPERATURE = 0.5
_VALIDATIONS, _VALIDATION_RUNS = 4, 128


def _problems(job: Job, dimension: int | None, noise: float) -> list[TrainingProblem]:
    if job.suite:
        problems = problems_in_one_dimension(job.suite, dimension)
        if (found := problems[0].dimension) > MAX_DIMENSION:
            raise InputError(f"{job.suite} is in dimension {found}; use at most {MAX_DIMENSION}")
        return [problem.vary(noise=noise) for problem in problems] if noise else problems
    # The paper's family is planar. Other dimensions get a textbook function in the same box.
    dimension = dimension or 2
    name = {1: "sphere", 2: "rosenbrock-family"}.get(dimension, "rosenbrock")
    entry = {"name": name, "dimension": dimension, "noise": noise, "shift": False}
    boxes = {"bounds": [-20, 20], "start": [-15, 15], "outside": "fail"}
    return load_problems({"problems": [entry | boxes]})


def _minibatches(episodes: Episodes, rng: np.random.Generator) -> Iterator[list[Any]]:
    """Add the episodes to a buffer in turn. Whenever it holds a minibatch, sample and empty it."""
    rows, steps = np.nonzero(episodes.played.T)
    first = 0
    for end in np.cumsum(episodes.played.sum(axis=0)):
        if end - first >= _MINIBATCH or (first == 0 and end == len(rows)):
            chosen = first + rng.permutation(end - first)[:_MINIBATCH]
            yield [part[steps[chosen], rows[chosen]] for part in episodes[:5]]
            first = end


def losses(
    network: torch.nn.Module, discount: float, transitions: list[torch.Tensor]
) -> tuple[torch.Tensor, torch.Tensor]:
    """Equations 5 and 6. The value head works in symlog, since returns span many decades."""
    states, policies, rewards, next_states, done = transitions
    outputs = network(states)
    with torch.no_grad():
        ahead = network(next_states)[:, -1].clamp(-80, 80)
        target = rewards + discount * (1 - done) * ahead.sign() * ahead.abs().expm1()
        target = target.sign() * target.abs().log1p()
    log_prior = outputs[:, :-1].reshape(policies.shape).log_softmax(-1)
    return (outputs[:, -1] - target).square().mean(), -(policies * log_prior).sum((1, 2)).mean()


def _validation(problem: TrainingProblem, agent: AlphaGrad, network: Singles) -> float:
    """The mean share of the budget that is left when the agent, as it is used, reaches the goal.

    Where the goal is unknown, it is minus the median of arcsinh(best value).
    """
    budget = budget_for(problem, agent.simulations)
    rule = {"distance": goal_radius(problem), "judge": "iterate"}
    problem = problem.vary(budget=budget, success=rule, stop_at_success=True)
    runs = problem.start(range(_VALIDATION_RUNS))
    with contextlib.suppress(RunEnded):
        agent.play(runs.batch, network)
    if not problem.known_point:
        return -float(np.nanmedian(np.arcsinh(runs.best_value)))
    times = runs.finish().evaluations_to_success
    return float(np.where(times < 0, 0, 1 - times / budget).mean())


@train_command("alphagrad")
@click.option("--episodes", type=click.IntRange(1), default=3000, help="Of up to 200 steps each.")
@click.option(
    "--dimension",
    type=click.IntRange(1, MAX_DIMENSION),
    help="The one that the weights will work in.  [default: 2, or the suite's]",
)
@click.option(
    "--noise",
    type=click.FloatRange(0, 1e6),
    default=0.0,
    help="Deviation of noise on the position, the value and the gradient.",
)
@click.option("--lr", type=click.FloatRange(0, 1, min_open=True), default=3e-3, help="Adam's step.")
def train(job: Job, episodes: int, dimension: int | None, noise: float, lr: float) -> None:
    """Train AlphaGrad on the Rosenbrock family, or on a suite's problems."""
    problems = _problems(job, dimension, noise)
    settings = {"dimension": problems[0].dimension, "episodes": episodes, "noise": noise, "lr": lr}
    training = Training(job, settings | {"problems": [problem.describe() for problem in problems]})
    sizes = tree.network_sizes(problems[0].dimension)
    network = new_network(*sizes).to(training.device)
    optimizer = torch.optim.Adam(network.parameters(), lr)
    agent = AlphaGrad(model="untrained", position_noise=noise)
    rounds = math.ceil(episodes / _LOCK_STEP)
    validated = {math.ceil(rounds * (1 - k / (3 * _VALIDATIONS))) - 1 for k in range(_VALIDATIONS)}

    for step in training.steps(rounds, network, optimizer):
        begun, seed = step * _LOCK_STEP, training.seed_for(step)
        simulations = 20 if 3 * begun < 2 * episodes else 50
        explorer = replace(agent, simulations=simulations, temperature=_TEMPERATURE)
        problem = problems[step % len(problems)].vary(seed=seed)
        count = min(_LOCK_STEP, episodes - begun)
        played = play_episodes(problem, count, explorer, pack(arrays_of(network), *sizes))
        # A falling rate lets the policy settle, where a constant one leaves it to the last samples.
        optimizer.param_groups[0]["lr"] = lr * min(1.0, 3 * (1 - step / rounds))
        history = []
        for sample in _minibatches(played, np.random.default_rng([seed, 1])):
            tensors = [torch.tensor(a, dtype=torch.float32, device=training.device) for a in sample]
            value_loss, policy_loss = losses(network, agent.discount, tensors)
            optimizer.zero_grad()
            (value_loss + policy_loss).backward()  # equation 7
            optimizer.step()
            history.append((value_loss.item(), policy_loss.item()))
        reached = played.played & played.done & (played.rewards == mdp.GOAL_REWARD)
        training.record(success=reached.sum() / count, length=played.played.sum() / count)
        mean_losses = np.mean(history, axis=0)
        training.record(value_loss=mean_losses[0], policy_loss=mean_losses[1])
        if step in validated:
            packed, fresh = pack(arrays_of(network), *sizes), training.seed_for(0, 0)
            scores = [_validation(problem.vary(seed=fresh), agent, packed) for problem in problems]
            training.record_validation(network, float(np.mean(scores)))
    training.finish(network)
