"""The LSTM black-box optimizer, as published, and a successor for any problem."""

from pathlib import Path

from optarena import CommandSpec, OptimizerSpec, hookimpl

OPTARENA_API = 1
WEIGHTS = Path(__file__).with_name("weights")

_PAPER = "Learning to [locally] optimize a black box"


@hookimpl
def optarena_optimizers() -> list[OptimizerSpec]:
    """The two optimizers."""
    return [
        OptimizerSpec(
            name="lstm-l2o",
            target="optarena_lstm.paper.optimizer:LstmL2O",
            summary="An LSTM trained on one family of functions, in one dimension; values only",
            citation=_PAPER,
            cost=5e-6,
        ),
    ]


@hookimpl
def optarena_commands() -> list[CommandSpec]:
    """Their training."""
    return [
        CommandSpec(
            name="train lstm-l2o",
            target="optarena_lstm.commands:train_paper",
            summary="Train the LSTM paper's model on a family of problems",
        ),
    ]
