"""Trains the control's knobs by an evolution strategy, and then the LSTM by policy gradients."""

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
from optarena_lstm.plus.inputs import INPUTS
from optarena_lstm.plus.knobs import NAMES, TURNED, UNTRAINED, blend, usual_knobs
from optarena_lstm.plus.lessons import Lesson, lessons, merit
from optarena_lstm.plus.network import SWING, Steering
from optarena_lstm.plus.optimizer import minimize
from optarena_lstm.plus.search import Search

_KNOB_NOISE, _TURN_NOISE = 0.4, 0.4
"""Deviations of the logarithms: of a knob for a whole run, and of a turn for one step."""
_KNOB_RATE, _CRITIC_RATE = 0.06, 5e-3
_SECRETS = 4
"""What only the critic is told of a run."""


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
    """What a weights file holds. Untrained, it turns nothing."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.knobs = nn.Parameter(torch.tensor(np.outer([1, 0], UNTRAINED)).float())
        self.lstm = nn.LSTM(INPUTS, hidden)
        self.head = nn.Linear(INPUTS + hidden, len(TURNED))
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The turns for (steps, rows, INPUTS) inputs, and the hidden states."""
        hidden = self.lstm(inputs)[0]
        out = self.head(torch.cat([inputs, hidden], dim=2))
        return out / (1 + out.abs() / SWING), hidden


class Teacher(nn.Module):
    """Values a run's state. The LSTM also learns to guess its first secret."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        layers = nn.Linear(INPUTS + hidden + _SECRETS, 64), nn.Linear(64, 32), nn.Linear(32, 1)
        self.critic = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
        self.guess = nn.Linear(hidden, 1)


def knob_slopes(usual: Floats, runs: TrainingRuns, rng: np.random.Generator) -> Floats:
    """Mirrored sampling (Salimans et al., 2017) over pairs of rows, summed.

    A run's score is its mean merit over the last third of its budget.
    """
    noise = rng.standard_normal((runs.batch.size // 2, len(NAMES)))
    knobs = usual * np.exp(_KNOB_NOISE * np.vstack([noise, -noise]))
    merits = [merit(runs) for _ in Search(runs.batch, slice(None), knobs).steps()]
    family.require_no_errors(runs)
    plus, minus = np.split(np.mean(merits[2 * len(merits) // 3 :], axis=0), 2)
    return np.tanh((plus - minus) / 2) @ noise  # type: ignore[no-any-return]


def _explore(
    arrays: Arrays, runs: TrainingRuns, rng: np.random.Generator
) -> tuple[NDArray[Any], ...]:
    """Each first descent's inputs, secrets, noise, merits and length, with noisy turns."""
    size, budget, dimension = runs.batch.size, runs.batch.budget, runs.batch.dimension
    search = Search(runs.batch, slice(None), usual_knobs(arrays["knobs"], dimension))
    steering, state, lengths = Steering(arrays, search), search.runs, np.zeros(size, int)
    inputs, secrets = (np.zeros((budget, size, n), np.float32) for n in (INPUTS, _SECRETS))
    noise = rng.standard_normal((budget + 1, size, len(TURNED)), np.float32)
    merits = np.zeros((budget + 1, size))
    for spent, rows in enumerate(search.steps(), 1):
        if not len(rows):
            continue
        steering.turn(steering.advance(rows) + _TURN_NOISE * noise[lengths, np.arange(size)])
        rows = rows[np.isinf(state["record"][rows])]
        now, left = merit(runs)[rows], (budget - spent) / (10 * dimension)
        height = np.log10((runs.regret[rows] / state["level"][rows]).clip(1e-3, 1e4)) / 2
        at = lengths[rows], rows
        inputs[at], merits[at] = search.inputs[rows], now
        secrets[at] = np.transpose(np.broadcast_arrays(height, now / 5, left, math.exp(-3 * left)))
        lengths[rows] += 1
    family.require_no_errors(runs)
    merits = np.where(np.arange(budget + 1)[:, None] < lengths, merits, merit(runs))
    longest = max(lengths.max(), 1)
    counted = np.arange(longest)[:, None] < lengths
    return inputs[:longest], secrets[:longest], noise[:longest], merits[: longest + 1], counted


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
    policy: Policy, teacher: Teacher, runs: TrainingRuns, rng: np.random.Generator
) -> Tensor:
    """REINFORCE with a critic, summed over these runs' steps."""

    def tensor(array: Floats) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=policy.knobs.device)

    *seen, merits, counted = _explore(arrays_of(policy), runs, rng)
    inputs, secrets, noise, mask = map(tensor, (*seen, counted))
    turns, hidden = policy(inputs)
    values = teacher.critic(torch.cat([inputs, hidden.detach(), secrets], dim=2))[..., 0] * mask
    trace = 1 - 0.1 / (min(runs.batch.dimension, 10) + 1)
    estimates = values.detach().cpu().numpy()
    gains = tensor(advantages(np.diff(merits, axis=0), estimates, trace))
    loss = -gains * (turns * noise).sum(dim=2) / _TURN_NOISE
    loss = loss + (values - values.detach() - gains) ** 2
    loss = loss + 0.1 * (teacher.guess(hidden)[..., 0] - secrets[..., 0]) ** 2
    return torch.sum(loss * mask)


def _validate(policy: Policy, plan: Sequence[Lesson], seed: int) -> float:
    merits = []
    for problem, budget, rows in plan:
        runs = family.validation_runs(problem, seed, budget, 5 * rows)
        minimize(runs.batch, arrays_of(policy), steered=True)
        merits.append(merit(runs))
    return float(np.concatenate(merits).mean())


def train(job: Job, problems: Sequence[TrainingProblem], settings: Settings) -> None:
    """Each step takes new instances of every lesson. With no problems, they are generated."""
    plan = lessons(problems, settings.batch)
    described = family.describe(lesson.problem for lesson in plan)
    budgets = [lesson.budget for lesson in plan]
    training = Training(job, asdict(settings) | {"problems": described, "budgets": budgets})
    policy, teacher = Policy(settings.hidden), Teacher(settings.hidden)
    both = nn.ModuleList([policy, teacher]).to(training.device)
    groups = [policy.knobs], [*policy.lstm.parameters(), *policy.head.parameters()]
    adam = torch.optim.Adam([{"params": group} for group in (*groups, teacher.parameters())])
    rates, total = (
        (_KNOB_RATE, settings.learning_rate, _CRITIC_RATE),
        settings.knob_steps + settings.steps,
    )
    for step in training.steps(total, both, adam):
        rng, done = np.random.default_rng(training.seed_for(step, 2)), step - settings.knob_steps
        share = step / settings.knob_steps if done < 0 else done / settings.steps
        for group, rate in zip(adam.param_groups, rates, strict=True):
            group["lr"] = rate * (1 - share)
        seed, merits = training.seed_for(0, 0), []
        adam.zero_grad()
        logs = policy.knobs.detach().cpu().numpy().astype(float)
        slopes = np.zeros_like(logs)
        for problem, budget, rows in plan:
            if done < 0:
                runs = family.training_runs(problem, seed, budget, step, rows // 2, copies=2)
                found = knob_slopes(usual_knobs(logs, problem.dimension), runs, rng)
                slopes += np.outer(blend(problem.dimension), found) * problem.dimension
            else:
                runs = family.training_runs(problem, seed, budget, step, rows)
                (_policy_loss(policy, teacher, runs, rng) / 1e4).backward()
            merits.append(merit(runs))
        if done < 0:
            policy.knobs.grad = torch.tensor(-slopes).to(policy.knobs)
        adam.step()
        training.record(merit=np.concatenate(merits).mean())
        if done >= -1 and ((done + 1) % settings.epoch == 0 or step + 1 == total):
            training.offer(policy, _validate(policy, plan, training.seed_for(0, 1)))
    training.finish(policy)
