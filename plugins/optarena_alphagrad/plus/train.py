"""`optarena train alphagrad-plus`: play, then learn what each decision went on to gain and cost."""

import math
from typing import Any

import click
import numpy as np
import torch

from optarena.training import TrainingProblem
from optarena.typing import Floats, Ints
from optarena_alphagrad.forward import Singles, pack
from optarena_alphagrad.network import new_network
from optarena_alphagrad.plus.curriculum import generated_problems
from optarena_alphagrad.plus.features import COSTS, GAINS, INPUTS, OUTPUTS, TALLY_WEIGHTS
from optarena_alphagrad.plus.optimizer import AlphaGradPlus
from optarena_alphagrad.plus.planner import ACTION, CLOSED, COLUMNS, FOUND, ROUND, ROW, SPENT
from optarena_alphagrad.plus.state import TALLIES
from optarena_learning.command import Job, problems_with_known_minimum, train_command
from optarena_learning.training import Training, arrays_of

_SOLVED = 1e-10
_RUNS, _PROBLEMS_PER_ROUND, _DECISIONS_PER_PROBLEM, _MINIBATCH = 64, 10, 12_000, 512
_LOG_ENTRIES = 400_000
_HALF_GAIN = 0.2
"""The fall in log10 regret that earns half of the greatest gain."""
_FIND_GAIN = 0.005
"""What a new minimum earns: it gains nothing yet, but later moves build on it."""
_EXPLORER = AlphaGradPlus(model="untrained", exploration=0.15, commitment=0.15)


def outcomes(decision_log: Singles, digits: Floats, spent: Ints, price: float) -> Singles:
    """Each decision's inputs, tallies, action, and gain and cost up to its simulation's end.

    `digits[round, row]` is -log10 of the regret, `spent` is what each row used in all, and `price`
    is the evaluations for a value with its gradient.
    """
    ends = np.zeros((len(spent), COLUMNS), np.float32)
    ends[:, ROW], ends[:, ROUND], ends[:, SPENT] = np.arange(len(spent)), len(digits) - 1, spent
    ends[:, ACTION] = CLOSED
    entries = np.vstack([decision_log, ends])
    entries = entries[np.argsort(entries[:, ROW], kind="stable")]
    closed = entries[:, ACTION] == CLOSED
    closings, decisions = np.flatnonzero(closed), np.flatnonzero(~closed)
    before, after = entries[decisions], entries[closings[np.searchsorted(closings, decisions)]]
    rows = before[:, ROW].astype(int)
    fall = digits[after[:, ROUND].astype(int), rows] - digits[before[:, ROUND].astype(int), rows]
    fall = np.maximum(np.nan_to_num(fall), 0)
    gain = fall / (fall + _HALF_GAIN) + _FIND_GAIN * after[:, FOUND]
    cost = (after[:, SPENT] - before[:, SPENT]) / price
    table = np.column_stack([before[:, :ROW], before[:, ACTION], gain, cost])
    return np.asarray(table[cost > 0], np.float32)


def _play(
    problem: TrainingProblem, network: Singles, rng: np.random.Generator
) -> tuple[Singles, float]:
    """A sample of the decisions in some runs of a problem, and the runs' mean AOCC."""
    seed, solved = int(rng.integers(2**62)), {"regret": _SOLVED, "judge": "best"}
    runs = problem.vary(seed=seed, success=solved, stop_at_success=True).start(range(_RUNS))
    batch, decision_log = runs.batch, np.zeros((_LOG_ENTRIES, COLUMNS), np.float32)
    regrets = [runs.regret]
    for _ in _EXPLORER.rounds(batch, network, decision_log):
        regrets.append(runs.regret)
        if decision_log[0, 0] + 3 * _RUNS >= len(decision_log):
            break
    runs.raise_errors()
    # Before a first finite value there is no regret, and finding one counts as a gain.
    regret = np.nan_to_num(np.array(regrets), nan=np.inf)
    digits = -np.log10(regret.clip(_SOLVED, 1e300))
    entries = decision_log[1 : 1 + int(decision_log[0, 0])]
    decisions = outcomes(entries, digits, runs.evaluations, 1 + batch.gradient_cost)
    aocc = runs.finish().aocc.mean()
    return decisions[rng.permutation(len(decisions))[:_DECISIONS_PER_PROBLEM]], float(aocc)


def losses(network: torch.nn.Module, decisions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Poisson and gamma deviances, which are least at the logarithms of the mean gain and cost."""
    inputs, tallies, action, gain, cost = decisions.split([INPUTS, TALLIES, 1, 1, 1], dim=1)
    outputs = network(inputs)
    record = (outputs[:, TALLY_WEIGHTS:] * tallies).sum(1, keepdim=True)
    log_gain = (outputs.gather(1, GAINS + action.long()) + record).clamp(max=5)
    log_ratio = (cost.log() - outputs.gather(1, COSTS + action.long())).clamp(max=8)
    gain_loss = log_gain.exp() - gain * log_gain - gain + torch.xlogy(gain, gain)
    return gain_loss.mean(), (log_ratio.exp() - log_ratio - 1).mean()


@train_command("alphagrad-plus")
@click.option("--rounds", type=click.IntRange(1), default=60, help="Of play and learning.")
@click.option("--lr", type=click.FloatRange(0, 1, min_open=True), default=3e-3, help="Adam's step.")
def train(job: Job, rounds: int, lr: float) -> None:
    """Train alphagrad-plus on generated functions, or on a suite's problems."""
    own = problems_with_known_minimum(job.suite)
    described = [problem.describe() for problem in own] or "generated"
    training = Training(job, {"rounds": rounds, "lr": lr, "problems": described})
    problems = own or generated_problems()
    network = new_network(INPUTS, OUTPUTS).to(training.device)
    with torch.no_grad():  # a uniform prior, at about the gain and the cost of a simulation
        head: Any = network[-1]
        head.weight.zero_()
        head.bias.zero_()
        head.bias[GAINS:COSTS], head.bias[COSTS:TALLY_WEIGHTS] = -4.0, 2.5
    optimizer = torch.optim.Adam(network.parameters(), lr)

    for step in training.steps(rounds, network, optimizer):
        rng = np.random.default_rng(training.seed_for(step))
        packed = pack(arrays_of(network), INPUTS, OUTPUTS)
        chosen = rng.permutation(len(problems))[:_PROBLEMS_PER_ROUND]
        played, scores = zip(*(_play(problems[i], packed, rng) for i in chosen), strict=True)
        decisions = torch.tensor(rng.permutation(np.vstack(played)), device=training.device)
        training.record(aocc=np.mean(scores), decisions=len(decisions))
        if not len(decisions):
            continue
        optimizer.param_groups[0]["lr"] = lr * (1 + math.cos(math.pi * step / rounds)) / 2
        history = []
        for minibatch in decisions.split(_MINIBATCH):
            gain_loss, cost_loss = losses(network, minibatch)
            optimizer.zero_grad()
            (gain_loss + 0.03 * cost_loss).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            history.append((gain_loss.item(), cost_loss.item()))
        mean_losses = np.mean(history, axis=0)
        training.record(gain_loss=mean_losses[0], cost_loss=mean_losses[1])
    training.finish(network)
