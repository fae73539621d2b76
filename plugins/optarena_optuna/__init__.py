"""Optuna's samplers."""

from optarena import Needs, OptimizerSpec, hookimpl, install_command

OPTARENA_API = 1

# Each sampler's summary, and its seconds per evaluation.
_SAMPLERS = {
    "TPESampler": ("The tree-structured Parzen estimator", 5e-3),
    "GPSampler": ("Bayesian optimization with a Gaussian process", 1e-1),
    "CmaEsSampler": ("CMA-ES, from the cmaes package", 2e-3),
    "NSGAIISampler": ("The genetic algorithm NSGA-II", 5e-4),
    "NSGAIIISampler": ("The genetic algorithm NSGA-III", 5e-4),
    "QMCSampler": ("A Sobol or Halton sequence", 1e-3),
    "RandomSampler": ("Uniform samples of the box", 3e-4),
}


@hookimpl
def optarena_optimizers() -> list[OptimizerSpec]:
    """The samplers that search a continuous box."""
    return [
        OptimizerSpec(
            name=f"optuna.{sampler}",
            target="optarena_optuna.adapter:Optuna",
            fixed={"sampler": sampler},
            summary=summary,
            citation="Akiba et al. (2019), Optuna: a next-generation hyperparameter optimization"
            " framework",
            needs=Needs(
                modules=("optuna", "cmaes") if sampler == "CmaEsSampler" else ("optuna",),
                install=install_command("optuna"),
            ),
            cost=cost,
        )
        for sampler, (summary, cost) in _SAMPLERS.items()
    ]
