"""Trains the hyperparameters by an evolution strategy, and then the LSTM by policy gradients."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from optarena.training import TrainingProblem, TrainingRuns
from optarena.typing import Floats
from optarena_learning.command import Job
from optarena_learning.training import Training, arrays_of
from optarena_learning.weights import Arrays
from optarena_lstm import family
from optarena_lstm.plus.curriculum import CurriculumItem, curriculum, merit
from optarena_lstm.plus.hyperparameters import (
    ADJUSTED,
    NAMES,
    UNTRAINED,
    dimension_weights,
    for_dimension,
)
from optarena_lstm.plus.inputs import INPUTS
from optarena_lstm.plus.network import MAX_LOG_MULTIPLIER, CompiledPolicy
from optarena_lstm.plus.optimizer import minimize
from optarena_lstm.plus.search import Search

_EVOLUTION_NOISE, _POLICY_NOISE = 0.4, 0.4
"""The noise on a log hyperparameter for a whole run, and on a log multiplier for one step."""
_EVOLUTION_RATE, _CRITIC_RATE = 0.06, 5e-3
_PRIVILEGED_FEATURES = 4
"""The inputs that only the critic gets: two measures of regret, and two of the budget left."""


@dataclass(frozen=True)
class Settings:
    """The options of `optarena train lstm-l2o-plus`."""

    knob_steps: int
    steps: int
    epoch: int
    batch: int
    hidden: int
    learning_rate: float


class Policy(nn.Module):
    """What a weights file holds. `knobs` is its stored name for the log hyperparameters."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.knobs = nn.Parameter(torch.tensor(np.outer([1, 0], UNTRAINED)).float())
        self.lstm = nn.LSTM(INPUTS, hidden)
        self.head = nn.Linear(INPUTS + hidden, len(ADJUSTED))
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The log multipliers for (steps, rows, INPUTS) inputs, and the hidden states."""
        hidden = self.lstm(inputs)[0]
        out = self.head(torch.cat([inputs, hidden], dim=2))
        return out / (1 + out.abs() / MAX_LOG_MULTIPLIER), hidden


class Critic(nn.Module):
    """Estimates the merit that a run will still gain.

    `guess` predicts the first privileged feature from the LSTM's state, as an auxiliary task.
    """

    def __init__(self, hidden: int) -> None:
        super().__init__()
        entry = nn.Linear(INPUTS + hidden + _PRIVILEGED_FEATURES, 64), nn.ReLU()
        self.critic = nn.Sequential(*entry, nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 1))
        self.guess = nn.Linear(hidden, 1)

    def forward(self, inputs: Tensor, hidden: Tensor, privileged: Tensor) -> Tensor:
        """The estimates, (steps, rows)."""
        values: Tensor = self.critic(torch.cat([inputs, hidden, privileged], dim=2))
        return values[..., 0]


def evolution_gradient(usual: Floats, runs: TrainingRuns, rng: np.random.Generator) -> Floats:
    """Mirrored sampling (Salimans et al., 2017) over pairs of rows, summed.

    A run's score is its mean merit over the last third of its budget.
    """
    noise = rng.standard_normal((runs.batch.size // 2, len(NAMES)))
    hyperparameters = usual * np.exp(_EVOLUTION_NOISE * np.vstack([noise, -noise]))
    merits = [merit(runs) for _ in Search(runs.batch, slice(None), hyperparameters).steps()]
    family.require_no_errors(runs)
    plus, minus = np.split(np.mean(merits[2 * len(merits) // 3 :], axis=0), 2)
    return np.tanh((plus - minus) / 2) @ noise  # type: ignore[no-any-return]


def _explore(
    arrays: Arrays, runs: TrainingRuns, rng: np.random.Generator
) -> tuple[NDArray[Any], ...]:
    """Run the policy with noise on its outputs, and record each run's first descent.

    Returns the inputs, privileged features, noise, merits and a mask of the steps that happened,
    each as (steps, rows, ...). The merits have one step more.
    """
    size, budget, dimension = runs.batch.size, runs.batch.budget, runs.batch.dimension
    search = Search(runs.batch, slice(None), for_dimension(arrays["knobs"], dimension))
    compiled, state, lengths = CompiledPolicy(arrays, search), search.runs, np.zeros(size, int)
    inputs = np.zeros((budget, size, INPUTS), np.float32)
    privileged = np.zeros((budget, size, _PRIVILEGED_FEATURES), np.float32)
    noise = rng.standard_normal((budget + 1, size, len(ADJUSTED)), np.float32)
    merits = np.zeros((budget + 1, size))
    for spent, rows in enumerate(search.steps(), 1):
        if not len(rows):
            continue
        compiled.apply(compiled.advance(rows) + _POLICY_NOISE * noise[lengths, np.arange(size)])
        rows = rows[np.isinf(state["earlier_best"][rows])]
        now, left = merit(runs)[rows], (budget - spent) / (10 * dimension)
        height = np.log10((runs.regret[rows] / state["level"][rows]).clip(1e-3, 1e4)) / 2
        at = lengths[rows], rows
        inputs[at], merits[at] = search.inputs[rows], now
        features = np.broadcast_arrays(height, now / 5, left, math.exp(-3 * left))
        privileged[at] = np.transpose(features)
        lengths[rows] += 1
    family.require_no_errors(runs)
    merits = np.where(np.arange(budget + 1)[:, None] < lengths, merits, merit(runs))
    longest = max(lengths.max(), 1)
    counted = np.arange(longest)[:, None] < lengths
    return inputs[:longest], privileged[:longest], noise[:longest], merits[: longest + 1], counted


def advantages(rewards: Floats, values: Floats, trace: float) -> Floats:
    """Generalized advantage estimation (Schulman et al., 2016), down the first axis.

    Nothing is discounted, since a probe pays off many steps later.
    """
    found = rewards - values
    found[:-1] += values[1:]
    for step in range(len(found) - 2, -1, -1):
        found[step] += trace * found[step + 1]
    return found


def _policy_loss(
    policy: Policy, critic: Critic, runs: TrainingRuns, rng: np.random.Generator
) -> Tensor:
    """REINFORCE with a critic, summed over these runs' steps."""

    def tensor(array: Floats) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=policy.knobs.device)

    *recorded, merits, counted = _explore(arrays_of(policy), runs, rng)
    inputs, privileged, noise, mask = map(tensor, (*recorded, counted))
    log_multipliers, hidden = policy(inputs)
    values = critic(inputs, hidden.detach(), privileged) * mask
    trace = 1 - 0.1 / (min(runs.batch.dimension, 10) + 1)
    estimates = values.detach().cpu().numpy()
    gains = tensor(advantages(np.diff(merits, axis=0), estimates, trace))
    loss = -gains * (log_multipliers * noise).sum(dim=2) / _POLICY_NOISE
    loss = loss + (values - values.detach() - gains) ** 2
    loss = loss + 0.1 * (critic.guess(hidden)[..., 0] - privileged[..., 0]) ** 2
    return torch.sum(loss * mask)


def _validate(policy: Policy, items: Sequence[CurriculumItem], seed: int) -> float:
    merits = []
    for problem, budget, rows in items:
        runs = family.validation_runs(problem, seed, budget, 5 * rows)
        minimize(runs.batch, arrays_of(policy), use_network=True)
        merits.append(merit(runs))
    return float(np.concatenate(merits).mean())


def train(job: Job, problems: Sequence[TrainingProblem], settings: Settings) -> None:
    """Each step takes new instances of every problem. With no problems, it uses generated ones."""
    items = curriculum(problems, settings.batch)
    described = family.describe(item.problem for item in items)
    budgets = [item.budget for item in items]
    training = Training(job, asdict(settings) | {"problems": described, "budgets": budgets})
    policy, critic = Policy(settings.hidden), Critic(settings.hidden)
    both = nn.ModuleList([policy, critic]).to(training.device)
    groups = [policy.knobs], [*policy.lstm.parameters(), *policy.head.parameters()]
    adam = torch.optim.Adam([{"params": group} for group in (*groups, critic.parameters())])
    rates = _EVOLUTION_RATE, settings.learning_rate, _CRITIC_RATE
    total = settings.knob_steps + settings.steps
    for step in training.steps(total, both, adam):
        rng = np.random.default_rng(training.seed_for(step, 2))
        done = step - settings.knob_steps  # negative while the evolution strategy runs
        share = step / settings.knob_steps if done < 0 else done / settings.steps
        for group, rate in zip(adam.param_groups, rates, strict=True):
            group["lr"] = rate * (1 - share)
        seed, merits = training.seed_for(0, 0), []
        adam.zero_grad()
        logs = policy.knobs.detach().cpu().numpy().astype(float)
        slopes = np.zeros_like(logs)
        for problem, budget, rows in items:
            if done < 0:
                runs = family.training_runs(problem, seed, budget, step, rows // 2, copies=2)
                found = evolution_gradient(for_dimension(logs, problem.dimension), runs, rng)
                slopes += np.outer(dimension_weights(problem.dimension), found) * problem.dimension
            else:
                runs = family.training_runs(problem, seed, budget, step, rows)
                (_policy_loss(policy, critic, runs, rng) / 1e4).backward()
            merits.append(merit(runs))
        if done < 0:
            policy.knobs.grad = torch.tensor(-slopes).to(policy.knobs)
        adam.step()
        training.record(merit=np.concatenate(merits).mean())
        if done >= -1 and ((done + 1) % settings.epoch == 0 or step + 1 == total):
            training.record_validation(policy, _validate(policy, items, training.seed_for(0, 1)))
    training.finish(policy)
