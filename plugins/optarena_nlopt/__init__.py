"""NLopt's algorithms."""

from optarena import Needs, OptimizerSpec, hookimpl, install_command

OPTARENA_API = 1

_ALGORITHMS = {
    "LN_BOBYQA": "Quadratic interpolation in a trust region, with bounds",
    "LN_NEWUOA": "Quadratic interpolation in a trust region",
    "LN_NEWUOA_BOUND": "NEWUOA with bounds",
    "LN_COBYLA": "Linear interpolation in a trust region",
    "LN_NELDERMEAD": "The downhill simplex",
    "LN_SBPLX": "Subplex: Nelder-Mead on a sequence of subspaces",
    "LN_PRAXIS": "Brent's principal-axis method",
    "LD_LBFGS": "Limited-memory BFGS",
    "LD_SLSQP": "Sequential least-squares quadratic programming",
    "LD_MMA": "The method of moving asymptotes",
    "LD_CCSAQ": "Conservative separable quadratic approximations",
    "LD_TNEWTON": "Truncated Newton",
    "LD_TNEWTON_RESTART": "Truncated Newton with steepest-descent restarts",
    "LD_TNEWTON_PRECOND": "Preconditioned truncated Newton",
    "LD_TNEWTON_PRECOND_RESTART": "Preconditioned truncated Newton with restarts",
    "LD_VAR1": "Shifted limited-memory variable metric, rank 1",
    "LD_VAR2": "Shifted limited-memory variable metric, rank 2",
    "GN_DIRECT": "Dividing rectangles",
    "GN_DIRECT_L": "Dividing rectangles, locally biased",
    "GN_DIRECT_L_RAND": "Dividing rectangles, locally biased, with random ties",
    "GN_DIRECT_NOSCAL": "Dividing rectangles, unscaled",
    "GN_DIRECT_L_NOSCAL": "Dividing rectangles, locally biased and unscaled",
    "GN_DIRECT_L_RAND_NOSCAL": "Dividing rectangles, locally biased, random and unscaled",
    "GN_ORIG_DIRECT": "Dividing rectangles, Gablonsky's code",
    "GN_ORIG_DIRECT_L": "Dividing rectangles, locally biased, Gablonsky's code",
    "GN_CRS2_LM": "Controlled random search with local mutation",
    "GN_ISRES": "An evolution strategy with stochastic ranking",
    "GN_ESCH": "An evolution strategy with Cauchy mutation",
    "GN_AGS": "Global search along a space-filling curve",
    "GN_MLSL": "Multi-level single linkage, with BOBYQA",
    "GN_MLSL_LDS": "Multi-level single linkage from Sobol points, with BOBYQA",
    "GD_MLSL": "Multi-level single linkage, with MMA",
    "GD_MLSL_LDS": "Multi-level single linkage from Sobol points, with MMA",
    "GD_STOGO": "Branch and bound with local BFGS searches",
    "GD_STOGO_RAND": "Randomized branch and bound with local BFGS searches",
}


@hookimpl
def optarena_optimizers() -> list[OptimizerSpec]:
    """The algorithms for problems without general constraints."""
    return [
        OptimizerSpec(
            name=f"nlopt.{algorithm}",
            target="optarena_nlopt.adapter:NLopt",
            fixed={"algorithm": algorithm},
            summary=summary,
            citation="Johnson (2007), The NLopt nonlinear-optimization package",
            needs=Needs(
                gradient=algorithm[1] == "D",
                min_dimension=2 if "NEWUOA" in algorithm else 1,
                max_dimension=10 if algorithm == "GN_AGS" else None,
                modules=("nlopt",),
                install=install_command("nlopt"),
            ),
            cost=1e-5,
        )
        for algorithm, summary in _ALGORITHMS.items()
    ]
