import pytest

import optarena

AWKWARD = ["</script><b>&_%", "=1+1", "[a]|*b* $x^2$ \\ {~}#", "constructor", "<!--<script>'\"{}"]


def crash(run):
    run.evaluate(run.x0)
    raise RuntimeError("<img src=x> went wrong")


def bowl(x):
    return x @ x - 3


def picky(run):
    raise optarena.Skip("not my kind")


OWN = {"name": bowl, "dimension": 2, "bounds": [-2, 2]}
SUITES = {
    "usual": {
        "runs": 20,
        "optimizers": ["random-search", "bfgs", {"name": "adam", "options": {"lr": 1e-4}}],
        "problems": [
            "beale",
            {"name": "sphere", "shift": False, "budget": "15*D"},
            {"name": "rosenbrock", "dimension": 3, "rotate": True},
        ],
    },
    "awkward": {
        "name": AWKWARD[0],
        "optimizers": [{"name": "random-search", "label": label} for label in AWKWARD] + [crash],
        "problems": [{"name": "beale", "label": AWKWARD[0]}],
    },
    "one of each": {"runs": 1, "budget": 1, "optimizers": "random-search", "problems": "beale"},
    "no optimum": {"optimizers": ["random-search", "bfgs", picky], "problems": [OWN]},
    "all failed": {
        "optimizers": [crash, {"name": crash, "label": "too"}],
        "problems": [OWN, "beale"],
    },
    "nothing shared": {
        "optimizers": [{"name": "bfgs", "only": "beale"}, {"name": "adam", "only": "sphere"}],
        "problems": ["beale", "sphere"],
    },
    "one narrow": {
        "optimizers": ["adam", {"name": "bfgs", "only": "beale"}, "bb2"],
        "problems": ["beale", "sphere", "zakharov"],
    },
    "nothing ran": {"optimizers": [picky], "problems": "beale"},
    "crowd": {
        "optimizers": [{"name": "adam", "grid": {"lr": [n / 100 for n in range(1, 46)]}}],
        "problems": ["beale", "sphere"],
    },
}


@pytest.fixture(scope="session")
def sample():
    """`sample(name)`: the results of one of the suites above."""
    made = {}

    def results(name):
        if name not in made:
            made[name] = optarena.run({"runs": 4} | SUITES[name], jobs=0)
        return made[name]

    return results


@pytest.fixture(params=SUITES)
def any_results(request, sample):
    return sample(request.param)
