"""The LSTM black-box optimizer, as published, and a successor for any problem."""

from pathlib import Path

from optarena import CommandSpec, Needs, OptimizerSpec, hookimpl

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
        OptimizerSpec(
            name="lstm-l2o-plus",
            target="optarena_lstm.plus.optimizer:LstmL2OPlus",
            summary="A search on fitted quadratics, steered by an LSTM; any problem, values only",
            citation=f"After {_PAPER}",
            needs=Needs(max_dimension=1000),
            cost=1e-4,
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
        CommandSpec(
            name="train lstm-l2o-plus",
            target="optarena_lstm.commands:train_plus",
            summary="Train lstm-l2o-plus and its control",
        ),
    ]
