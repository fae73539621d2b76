"""Compare optimizers under matched evaluation budgets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from optarena.errors import InputError, OptionError, RunEnded, Skip
from optarena.plugin.specs import (
    API_VERSION,
    CommandSpec,
    Needs,
    OptimizerSpec,
    ProblemSpec,
    hookimpl,
    install_command,
)
from optarena.version import __version__ as __version__

if TYPE_CHECKING:
    from optarena.adapters.ask_tell import from_ask_tell
    from optarena.api import minimize, run
    from optarena.harness.batch import Batch
    from optarena.harness.protocols import BatchOptimizer, Optimizer
    from optarena.harness.run import Run
    from optarena.problem.protocols import (
        CompiledInstances,
        Domain,
        Draw,
        Instances,
        PointwiseInstances,
        Problem,
    )
    from optarena.results import Results, load


# Imported on first use, so that listing plugins loads no heavy library.
_LAZY = {
    "adapters": ["from_ask_tell"],
    "api": ["minimize", "run"],
    "harness.protocols": ["Batch", "BatchOptimizer", "Optimizer", "Run"],
    "problem.protocols": [
        "CompiledInstances",
        "Domain",
        "Draw",
        "Instances",
        "PointwiseInstances",
        "Problem",
    ],
    "results": ["Results", "load"],
}
_MODULES = (
    *("adapters", "compiled", "testing", "training", "typing"),
    *("analysis", "export", "gate", "report"),
)

__all__ = [
    "API_VERSION",
    "Batch",
    "BatchOptimizer",
    "CommandSpec",
    "CompiledInstances",
    "Domain",
    "Draw",
    "InputError",
    "Instances",
    "Needs",
    "Optimizer",
    "OptimizerSpec",
    "OptionError",
    "PointwiseInstances",
    "Problem",
    "ProblemSpec",
    "Results",
    "Run",
    "RunEnded",
    "Skip",
    "from_ask_tell",
    "hookimpl",
    "install_command",
    "load",
    "minimize",
    "run",
]


def __getattr__(name: str) -> Any:
    for module, names in _LAZY.items():
        if name in names:
            globals()[name] = value = getattr(import_module(f"optarena.{module}"), name)
            return value
    if name in _MODULES:
        return import_module(f"optarena.{name}")
    raise AttributeError(f"module 'optarena' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
