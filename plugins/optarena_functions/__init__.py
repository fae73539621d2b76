"""Textbook test functions, and those of the AlphaGrad and LSTM papers."""

from optarena import Needs, ProblemSpec, hookimpl

OPTARENA_API = 1

_SURVEY = "Jamil and Yang (2013), A literature survey of benchmark functions"
_ALPHAGRAD = (
    "Natarajan et al., A planning-based reinforcement learning approach to numerical optimization"
)
_L2O = "Learning to [locally] optimize a black box, Appendix B"

_PLANAR = {
    "beale": "Beale: flat valleys between steep walls",
    "bukin6": "Bukin N.6: a sharp curved ridge",
    "three-hump-camel": "Three-hump camel: three minima",
}
_SCALABLE = {
    "ackley": "Ackley: a narrow funnel in a rippled plain",
    "sphere": "The sum of squares",
    "rosenbrock": "Rosenbrock: a narrow curved valley",
    "rastrigin": "Rastrigin: a regular grid of minima",
    "griewank": "Griewank: a wide bowl with fine ripples",
    "levy": "Levy: many minima",
    "zakharov": "Zakharov: a quartic plate",
    "styblinski-tang": "Styblinski-Tang: two minima on each axis",
}
_LSTM_PAPER = {
    "l2o.ellipsoidal": "An axis-aligned ellipsoid of condition 1e6",
    "l2o.discus": "One axis a million times stiffer than the rest",
    "l2o.bent-cigar": "A discus with an asymmetric bend",
    "l2o.attractive-sector": "A bowl a hundred times steeper on one side of each axis",
    "l2o.rosenbrock": "Rosenbrock on [-5, 5]",
    "l2o.different-powers": "Powers from 2 to 6",
    "l2o.sharp-ridge": "A ridge with no gradient along its floor",
}


def _spec(name: str, summary: str, citation: str) -> ProblemSpec:
    return ProblemSpec(
        name=name,
        target="optarena_functions.problems:textbook",
        fixed={"name": name},
        summary=summary,
        citation=citation,
        dimensions=(2,) if name in _PLANAR else (),
        needs=Needs(min_dimension=2 if name == "rosenbrock" or name in _LSTM_PAPER else 1),
        shift=True,
        variant_of="rosenbrock" if name == "l2o.rosenbrock" else "",
    )


@hookimpl
def optarena_problems() -> list[ProblemSpec]:
    """The functions."""
    return [
        *(_spec(name, summary, _SURVEY) for name, summary in (_SCALABLE | _PLANAR).items()),
        ProblemSpec(
            name="rosenbrock-family",
            target="optarena_functions.problems:RosenbrockFamily",
            summary="(a - x)^2 + b (y - x^2)^2 with random a and b: AlphaGrad's training family",
            citation=_ALPHAGRAD,
            dimensions=(2,),
            shift=True,
        ),
        *(_spec(name, summary, _L2O) for name, summary in _LSTM_PAPER.items()),
    ]
