"""AlphaGrad, which plans its steps by tree search under a learned prior, and a successor."""

from optarena import CommandSpec, Needs, OptimizerSpec, hookimpl

OPTARENA_API = 1

_PAPER = (
    "Natarajan et al., A planning-based reinforcement learning approach to numerical optimization"
)


@hookimpl
def optarena_optimizers() -> list[OptimizerSpec]:
    """The optimizers."""
    return [
        OptimizerSpec(
            name="alphagrad",
            target="optarena_alphagrad.paper.optimizer:AlphaGrad",
            summary="Tree search over steps on each axis, under a learned prior",
            citation=_PAPER,
            needs=Needs(gradient=True),
            cost=3e-7,
        ),
        OptimizerSpec(
            name="alphagrad-plus",
            target="optarena_alphagrad.plus.optimizer:AlphaGradPlus",
            summary="Plans hops, restarts and quasi-Newton descents under a learned prior",
            citation=f"After {_PAPER}",
            needs=Needs(gradient=True),
            cost=5e-7,
        ),
    ]


@hookimpl
def optarena_commands() -> list[CommandSpec]:
    """The training commands."""
    return [
        CommandSpec(
            name="train alphagrad",
            target="optarena_alphagrad.paper.train:train",
            summary="Train AlphaGrad on the Rosenbrock family, or on a suite's problems.",
        ),
        CommandSpec(
            name="train alphagrad-plus",
            target="optarena_alphagrad.plus.train:train",
            summary="Train alphagrad-plus on generated functions, or on a suite's problems.",
        ),
    ]
