"""The modular CMA-ES, in its C++ form."""

from optarena import Needs, OptimizerSpec, hookimpl, install_command

OPTARENA_API = 1


@hookimpl
def optarena_optimizers() -> list[OptimizerSpec]:
    """One name; its modules are options."""
    return [
        OptimizerSpec(
            name="modcma",
            target="optarena_modcma.adapter:ModCMA",
            summary="A fast active CMA-ES, with IPOP or BIPOP restarts",
            citation="de Nobel, Vermetten, Wang, Doerr and Baeck (2021), Tuning as a means of"
            " assessing the benefits of new ideas in interplay with existing algorithmic modules",
            needs=Needs(modules=("modcma",), install=install_command("modcma")),
            cost=4e-6,
        )
    ]
