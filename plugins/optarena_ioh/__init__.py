"""The BBOB and CEC 2022 functions, from ioh."""

from optarena import Needs, ProblemSpec, hookimpl

OPTARENA_API = 1

_BBOB = (
    *("Sphere", "Separable ellipsoid", "Separable Rastrigin", "Bueche-Rastrigin", "Linear slope"),
    *("Attractive sector", "Step ellipsoid", "Rosenbrock", "Rotated Rosenbrock"),
    *("Ellipsoid", "Discus", "Bent cigar", "Sharp ridge", "Different powers"),
    *("Rastrigin", "Weierstrass", "Schaffer F7", "Ill-conditioned Schaffer F7"),
    *("Griewank-Rosenbrock", "Schwefel", "Gallagher's 101 peaks", "Gallagher's 21 peaks"),
    *("Katsuura", "Lunacek bi-Rastrigin"),
)
_CEC2022 = (
    *("Zakharov", "Rosenbrock", "Schaffer F7", "Rastrigin", "Levy"),
    *(f"Hybrid {number}" for number in (1, 2, 3)),
    *(f"Composition {number}" for number in (1, 2, 3, 4)),
)
_REVISED = (3, 5, 9)
"""The CEC functions whose stored results from release 0.1.0 used ioh's different formulas."""
_BBOB_NEEDS = Needs(min_dimension=2, max_dimension=200)
"""Making an instance takes D^3 operations: a tenth of a second at the upper limit."""


@hookimpl
def optarena_problems() -> list[ProblemSpec]:
    """The problems of both sets."""
    bbob = [
        ProblemSpec(
            name=f"bbob.f{number}",
            target="optarena_ioh.problems:bbob",
            fixed={"number": number},
            summary=summary,
            citation="Hansen, Finck, Ros and Auger (2009), Real-parameter black-box optimization"
            " benchmarking: noiseless functions definitions",
            needs=_BBOB_NEEDS,
            cost=1e-6,
            coco_number=number,
        )
        for number, summary in enumerate(_BBOB, 1)
    ]
    cec = [
        ProblemSpec(
            name=f"cec2022.f{number}",
            target="optarena_ioh.problems:"
            + ("revised_cec2022" if number in _REVISED else "cec2022"),
            fixed={"number": number, "revision": 2} if number in _REVISED else {"number": number},
            summary=f"{summary}; one instance",
            citation="Kumar, Price, Mohamed, Hadi and Suganthan (2021), Problem definitions and"
            " evaluation criteria for the CEC 2022 special session and competition on single"
            " objective bound constrained numerical optimization",
            dimensions=(10, 20) if summary.startswith("Hybrid") else (2, 10, 20),
            cost=2e-6,
        )
        for number, summary in enumerate(_CEC2022, 1)
    ]
    return bbob + cec
