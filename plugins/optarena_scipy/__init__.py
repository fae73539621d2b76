"""SciPy's `minimize` methods and its global optimizers."""

from optarena import Needs, OptimizerSpec, hookimpl

OPTARENA_API = 1

_CITATION = "Virtanen et al. (2020), SciPy 1.0: fundamental algorithms for scientific computing"

# Each name's summary, and its seconds per evaluation.
_WITHOUT_GRADIENT = {
    "Nelder-Mead": ("The downhill simplex", 2e-5),
    "Powell": ("Line searches along conjugate directions", 2e-5),
    "COBYLA": ("Linear interpolation in a trust region", 1e-3),
    "COBYQA": ("Quadratic interpolation in a trust region", 2e-3),
}
_WITH_GRADIENT = {
    "BFGS": ("Quasi-Newton with a Wolfe line search", 5e-5),
    "L-BFGS-B": ("Limited-memory BFGS with bounds", 3e-5),
    "CG": ("Polak-Ribiere conjugate gradients", 5e-5),
    "TNC": ("Truncated Newton with bounds", 2e-5),
    "SLSQP": ("Sequential least-squares quadratic programming", 3e-5),
    "Newton-CG": ("Truncated Newton; curvature from differences of gradients", 3e-5),
    "trust-ncg": ("Trust-region Newton-CG; curvature from differences of gradients", 3e-5),
    "trust-krylov": ("Trust-region Lanczos; curvature from differences of gradients", 5e-5),
    "trust-exact": ("Trust-region Newton; Hessian from differences of gradients", 5e-5),
    "dogleg": ("Powell's dogleg; stops where the difference Hessian is indefinite", 3e-5),
    "trust-constr": ("Trust-region interior point with BFGS updates", 1e-3),
}
_GLOBAL = {
    "differential_evolution": ("Differential evolution", 4e-5),
    "dual_annealing": ("Generalized simulated annealing with L-BFGS-B", 5e-5),
    "direct": ("Dividing rectangles", 3e-6),
    "shgo": ("Simplicial homology, with SLSQP", 2e-4),
    "basinhopping": ("Random hops between L-BFGS-B minima", 5e-5),
}


@hookimpl
def optarena_optimizers() -> list[OptimizerSpec]:
    """The methods of `minimize`, and then the global optimizers."""
    return [
        OptimizerSpec(
            name=f"scipy.{name}",
            target=f"optarena_scipy.{'search:Search' if name in _GLOBAL else 'local:Minimize'}",
            fixed={"function": name} if name in _GLOBAL else {"method": name},
            summary=summary,
            citation=_CITATION,
            needs=Needs(
                gradient=name in _WITH_GRADIENT or name == "basinhopping",
                max_dimension=10 if name == "shgo" else None,
            ),
            cost=cost,
        )
        for name, (summary, cost) in (_WITHOUT_GRADIENT | _WITH_GRADIENT | _GLOBAL).items()
    ]
