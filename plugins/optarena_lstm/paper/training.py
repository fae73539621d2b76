"""Trains the paper's model by the gradient of its iteration-weighted loss."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import torch
from lion_pytorch import Lion

from optarena.training import TrainingProblem, TrainingRuns
from optarena.typing import Floats
from optarena_learning.command import Job
from optarena_learning.training import Training
from optarena_lstm import family
from optarena_lstm.paper.network import HALF_WIDTH, History, Network, to_box
from optarena_lstm.paper.optimizer import search

TRAINED_STEPS, RUN_STEPS = 10, 15
"""Queries for each dimension (section 4.3)."""
_NEGLIGIBLE = 1e-3
"""Queries that weigh less than this share of the last one are left out of the backward pass."""


@dataclass(frozen=True)
class Settings:
    """The options of `optarena train lstm-l2o`."""

    steps: int
    epoch: int
    batch: int
    validation: int
    hidden: int
    learning_rate: float
    alpha: float


def iteration_weights(count: int, alpha: float) -> Floats:
    """Equation 15, with every iteration counted."""
    weights = alpha ** np.arange(1.0 - count, 1)
    return weights / float(weights.sum())


def _unroll(network: Network, runs: TrainingRuns) -> tuple[list[torch.Tensor], Floats, Floats]:
    """The queries, their values, and their gradients in the network's coordinates."""
    batch, device = runs.batch, network.lstm.weight_ih.device
    lower, upper = batch.box
    history = History.empty(batch.size, batch.dimension)
    query, state = torch.ones(batch.size, batch.dimension, device=device), None
    queries, values, gradients = [], [], []
    for step in range(TRAINED_STEPS * batch.dimension):
        if step:
            query, state = network(history.inputs().to(device), state)
        x = query.detach().cpu().numpy().astype(float).clip(-HALF_WIDTH, HALF_WIDTH)
        y, gradient = batch.evaluate_with_gradient(to_box(x, lower, upper))
        family.require_no_errors(runs)
        history.observe(x, y)
        # A clipped query is pulled back into the box, but never pushed further out.
        gradient[((x == HALF_WIDTH) & (gradient < 0)) | ((x == -HALF_WIDTH) & (gradient > 0))] = 0
        queries.append(query)
        values.append(y)
        gradients.append(gradient * ((upper - lower) / (2 * HALF_WIDTH)))
    return queries, np.array(values), np.array(gradients)


def backpropagate(network: Network, runs: TrainingRuns, alpha: float) -> float:
    """Add the gradient of the loss on these runs to the network's, and return the loss.

    The loss is equation 14 on log(regret + the batch's median regret). Where the optimum is not
    known, a run's best value stands in for it.
    """
    queries, values, gradients = _unroll(network, runs)
    usable = np.isfinite(values) & np.isfinite(gradients).all(axis=2)
    values = np.where(usable, values, np.inf)
    floor = np.fmin(runs.optimum_value, values.min(axis=0))
    regret = np.subtract(values, floor, out=np.zeros_like(values), where=usable)
    softened = regret + np.median(regret, axis=1, keepdims=True)
    usable &= softened > 0
    softened[~usable], gradients[~usable] = 1.0, 0.0
    weights = iteration_weights(len(queries), alpha)
    slopes = gradients * (weights[:, None] / softened / values.shape[1])[:, :, None]
    first = max(1, int((weights < _NEGLIGIBLE * weights[-1]).sum()))
    counted = torch.stack(queries[first:])
    counted.backward(torch.from_numpy(slopes[first:].clip(-1e12, 1e12)).float().to(counted.device))
    return float(weights @ np.log(softened).mean(axis=1))


def _validate(network: Network, problems: Sequence[TrainingProblem], seed: int, rows: int) -> float:
    scores = []
    for problem in problems:
        runs = family.validation_runs(problem, seed, RUN_STEPS * problem.dimension, rows)
        search(network, runs.batch)
        scores.append(family.score(runs))
    return float(np.mean(scores))


def train(job: Job, problems: Sequence[TrainingProblem], settings: Settings) -> None:
    """Each step takes new instances of the next problem. All have one dimension."""
    dimension = problems[0].dimension
    record = asdict(settings) | {"dimension": dimension, "problems": family.describe(problems)}
    training = Training(job, record)
    network = Network(dimension, settings.hidden).initialise().to(training.device)
    lion = Lion(network.parameters(), lr=settings.learning_rate)
    budget = TRAINED_STEPS * dimension * (dimension + 1)  # pays for finite differences too
    for step in training.steps(settings.steps, network, lion):
        decay = (1 + math.cos(math.pi * step / settings.steps)) / 2
        lion.param_groups[0]["lr"] = settings.learning_rate * decay
        problem = problems[step % len(problems)]
        runs = family.training_runs(problem, training.seed_for(0, 0), budget, step, settings.batch)
        lion.zero_grad()
        loss = backpropagate(network, runs, settings.alpha)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        lion.step()
        training.record(loss=loss)
        if (step + 1) % settings.epoch == 0 or step + 1 == settings.steps:
            score = _validate(network, problems, training.seed_for(0, 1), settings.validation)
            training.record_validation(network, score)
    training.finish(network, half=True)
