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
    "differential_evolution": ("Differential evolution", 4e-5, Needs()),
    "dual_annealing": ("Generalized simulated annealing with L-BFGS-B", 5e-5, Needs()),
    "direct": ("Dividing rectangles", 3e-6, Needs()),
    "shgo": ("Simplicial homology, with SLSQP", 2e-4, Needs(max_dimension=10)),
    "basinhopping": ("Random hops between L-BFGS-B minima", 5e-5, Needs(gradient=True)),
}


@hookimpl
def optarena_optimizers() -> list[OptimizerSpec]:
    """The optimizers."""
    local = [
        OptimizerSpec(
            name=f"scipy.{method}",
            target="optarena_scipy.local:Minimize",
            fixed={"method": method},
            summary=summary,
            citation=_CITATION,
            needs=Needs(gradient=method in _WITH_GRADIENT),
            cost=cost,
        )
        for method, (summary, cost) in (_WITHOUT_GRADIENT | _WITH_GRADIENT).items()
    ]
    return local + [
        OptimizerSpec(
            name=f"scipy.{function}",
            target="optarena_scipy.search:Search",
            fixed={"function": function},
            summary=summary,
            citation=_CITATION,
            needs=needs,
            cost=cost,
        )
        for function, (summary, cost, needs) in _GLOBAL.items()
    ]
