"""The classes of `torch.optim`, and users' own subclasses of its `Optimizer`."""

from optarena import Needs, OptimizerSpec, hookimpl

OPTARENA_API = 1

_ELEMENTWISE = {
    "SGD": "Gradient descent, with optional momentum",
    "Adam": "Steps scaled by running moments of the gradient",
    "AdamW": "Adam with decoupled weight decay, which pulls towards the origin",
    "Adamax": "Adam with the infinity norm",
    "NAdam": "Adam with Nesterov momentum",
    "RAdam": "Adam with rectified variance",
    "RMSprop": "Steps scaled by the running size of the gradient",
    "Adagrad": "Steps scaled by the summed squares of the gradient",
    "Adadelta": "Steps scaled by running sizes of steps and gradients",
    "Rprop": "Step sizes adapted by the gradient's signs",
    "ASGD": "Gradient descent with a decaying rate",
}
_COUPLED = {
    "LBFGS": "Limited-memory BFGS",
    "Adafactor": "Steps relative to the size of the point",
    "Muon": "Orthogonalized momentum, with the point as a matrix of one row",
}


@hookimpl
def optarena_optimizers() -> list[OptimizerSpec]:
    """Optimizers that treat each coordinate alone run in lock step; the others run one by one."""
    return [
        OptimizerSpec(
            name=f"torch.{name}",
            target=f"optarena_torch.adapter:{'LockStep' if name in _ELEMENTWISE else 'OneRun'}",
            fixed={"wrapped": name},
            summary=summary,
            citation="Paszke et al. (2019), PyTorch: an imperative style, high-performance deep"
            " learning library",
            needs=Needs(gradient=True),
            cost=1e-6 if name in _ELEMENTWISE else 2e-4,
            adapts="torch.optim.optimizer.Optimizer" if name == "LBFGS" else "",
        )
        for name, summary in (_ELEMENTWISE | _COUPLED).items()
    ]
