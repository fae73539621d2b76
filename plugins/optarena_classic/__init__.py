"""Random search and the classical gradient methods, all in lock step."""

from optarena import Needs, OptimizerSpec, hookimpl

OPTARENA_API = 1

_GRADIENT = Needs(gradient=True)


@hookimpl
def optarena_optimizers() -> list[OptimizerSpec]:
    """The optimizers."""
    return [
        OptimizerSpec(
            name="random-search",
            target="optarena_classic.random_search:RandomSearch",
            summary="Uniform samples of the box",
            citation="Brooks (1958), A discussion of random methods for seeking maxima",
            cost=5e-8,
        ),
        *(
            OptimizerSpec(
                name=name,
                target="optarena_classic.descent:BarzilaiBorwein",
                fixed={"long": size == "long"},
                summary=f"Gradient descent with Barzilai and Borwein's {size} step",
                citation="Barzilai and Borwein (1988), Two-point step size gradient methods",
                needs=_GRADIENT,
                cost=5e-8,
            )
            for name, size in (("bb1", "long"), ("bb2", "short"))
        ),
        OptimizerSpec(
            name="armijo",
            target="optarena_classic.descent:Armijo",
            summary="Steepest descent with Armijo backtracking",
            citation="Armijo (1966), Minimization of functions having Lipschitz continuous"
            " first partial derivatives",
            needs=_GRADIENT,
            cost=5e-8,
        ),
        OptimizerSpec(
            name="bfgs",
            target="optarena_classic.descent:BFGS",
            summary="BFGS with a strong Wolfe line search",
            citation="Nocedal and Wright (2006), Numerical optimization, Algorithm 6.1",
            needs=_GRADIENT,
            cost=1e-7,
        ),
        OptimizerSpec(
            name="adam",
            target="optarena_classic.adam:Adam",
            summary="Adam: steps scaled by running moments of the gradient",
            citation="Kingma and Ba (2015), Adam: a method for stochastic optimization",
            needs=_GRADIENT,
            cost=5e-8,
        ),
    ]
