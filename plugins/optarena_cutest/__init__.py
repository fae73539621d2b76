"""The unconstrained and bounded CUTEst problems, from the S2MPJ that optiprofiler ships."""

from pathlib import Path

from optarena import Needs, ProblemSpec, hookimpl, install_command
from optarena_cutest.twins import ORIGINALS

OPTARENA_API = 1

_NEEDS = Needs(modules=("optiprofiler",), install=install_command("cutest"))


@hookimpl
def optarena_problems() -> list[ProblemSpec]:
    """The names come from a table, because building the problems takes seconds."""
    _, *lines = Path(__file__).with_name("problems.csv").read_text().splitlines()
    return [
        ProblemSpec(
            name=f"cutest.{name}",
            target="optarena_cutest.problem:Cutest",
            fixed={"name": name, "minimum": float(minimum) if minimum else None},
            summary=f"{dimension}-D, {kind}" + (f", minimum {minimum}" if minimum else ""),
            citation="Gratton and Toint (2024), S2MPJ and CUTEst optimization problems for Matlab,"
            " Python and Julia",
            needs=_NEEDS,
            dimensions=(int(dimension),),
            cost=int(microseconds) * 1e-6,
            variant_of=f"cutest.{ORIGINALS[name]}" if name in ORIGINALS else "",
        )
        for name, dimension, kind, minimum, microseconds in (line.split(",") for line in lines)
    ]
