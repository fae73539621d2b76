"""The `optarena train` commands. Torch is imported only after their arguments are checked."""

from typing import Any

import click

from optarena import InputError
from optarena.training import TrainingProblem, load_problems
from optarena_learning.command import (
    Job,
    problems_in_one_dimension,
    problems_with_known_minimum,
    train_command,
)

_COUNT = click.IntRange(min=1)
_RATE = click.FloatRange(0, 1, min_open=True)


def _problems(job: Job, names: tuple[str, ...], dimension: int | None) -> list[TrainingProblem]:
    if job.suite is None:
        if dimension is None:
            raise InputError("a model is for one dimension; give --dimension, or --suite")
        items = [{"name": name, "dimension": dimension} for name in names or ["l2o.*"]]
        return load_problems({"budget": 1, "problems": items})
    if names:
        raise InputError("--problem and --suite both name the problems; remove one of them")
    return problems_in_one_dimension(job.suite, dimension)


@train_command("lstm-l2o")
@click.option("--problem", "names", multiple=True, help="Train on this problem.  [default: l2o.*]")
@click.option("--dimension", type=click.IntRange(1, 100), help="The model's one dimension.")
@click.option("--steps", type=_COUNT, default=3000, help="Updates of the weights.")
@click.option("--epoch", type=_COUNT, default=250, help="Steps between validations.")
@click.option("--batch", type=click.IntRange(2, 2**16), default=32, help="Runs in a step.")
@click.option("--validation", type=click.IntRange(1, 2**16), default=256, help="Runs a problem.")
@click.option("--hidden", type=click.IntRange(1, 4096), default=64, help="Units in the LSTM.")
@click.option("--learning-rate", type=_RATE, default=7e-4, help="Lion's, before its decay.")
@click.option("--alpha", type=click.FloatRange(1, 100), default=1.5, help="Of the loss's weights.")
def train_paper(job: Job, names: tuple[str, ...], dimension: int | None, **options: Any) -> None:
    """Train the LSTM paper's model on a family of problems."""
    problems = _problems(job, names, dimension)
    from optarena_lstm.paper.training import Settings, train

    train(job, problems, Settings(**options))


@train_command("lstm-l2o-plus")
@click.option("--knob-steps", type=_COUNT, default=200, help="Updates of the hyperparameters.")
@click.option("--steps", type=_COUNT, default=500, help="Updates of the network, after those.")
@click.option("--epoch", type=_COUNT, default=100, help="Steps between validations.")
@click.option("--batch", type=click.IntRange(2, 2**14), default=256, help="Runs of a 2-D problem.")
@click.option("--hidden", type=click.IntRange(1, 1024), default=24, help="Units in the LSTM.")
@click.option("--learning-rate", type=_RATE, default=1e-3, help="The network's, before its decay.")
def train_plus(job: Job, **options: Any) -> None:
    """Train lstm-l2o-plus and its control, by default on generated functions."""
    problems = problems_with_known_minimum(job.suite)
    from optarena_lstm.plus.training import Settings, train

    train(job, problems, Settings(**options))
