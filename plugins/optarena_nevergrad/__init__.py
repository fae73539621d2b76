"""Every optimizer in Nevergrad's registry."""

from pathlib import Path

from optarena import OptimizerSpec, hookimpl

OPTARENA_API = 1


@hookimpl
def optarena_optimizers() -> list[OptimizerSpec]:
    """The names come from a table, because importing Nevergrad takes a second."""
    _, *lines = Path(__file__).with_name("names.csv").read_text().splitlines()
    return [
        OptimizerSpec(
            name=f"nevergrad.{name.strip()}",
            target="optarena_nevergrad.adapter:Nevergrad",
            fixed={"name": name},
            summary=family,
            cost=int(microseconds) * 1e-6,
        )
        for name, family, microseconds in (line.split(",") for line in lines)
    ]
