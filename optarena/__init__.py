"""Compare optimizers under matched evaluation budgets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from optarena.errors import InputError, OptionError, RunEnded, Skip
from optarena.specs import API_VERSION, CommandSpec, Needs, OptimizerSpec, ProblemSpec, hookimpl

if TYPE_CHECKING:
    from optarena.ask_tell import from_ask_tell
    from optarena.harness.batch import Batch
    from optarena.harness.run import Run
    from optarena.protocols import (
        BatchOptimizer,
        CompiledInstances,
        Domain,
        Draw,
        Instances,
        Optimizer,
        PointwiseInstances,
        Problem,
    )
    from optarena.results import Results, load
    from optarena.runner import run
    from optarena.single import minimize

__version__ = "0.1.0"

# Imported on first use, so that listing plugins loads no heavy library.
_LAZY = {
    "ask_tell": ["from_ask_tell"],
    "harness.batch": ["Batch"],
    "harness.run": ["Run"],
    "protocols": [
        *("BatchOptimizer", "CompiledInstances", "Domain", "Draw", "Instances", "Optimizer"),
        *("PointwiseInstances", "Problem"),
    ],
    "results": ["Results", "load"],
    "runner": ["run"],
    "single": ["minimize"],
}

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
    "load",
    "minimize",
    "run",
]


def __getattr__(name: str) -> Any:
    for module, names in _LAZY.items():
        if name in names:
            globals()[name] = value = getattr(import_module(f"optarena.{module}"), name)
            return value
    if name in ("analysis", "compiled", "export", "gate", "report", "testing"):
        return import_module(f"optarena.{name}")
    raise AttributeError(f"module 'optarena' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
