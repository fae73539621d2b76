import numpy as np
import pytest

import optarena


def replay(run, values):
    for value in values:
        if value == "crash":
            raise RuntimeError("on purpose")
        if value == "skip":
            raise optarena.Skip("too hard")
        run.evaluate(np.array([value]))


def first(x):
    return x[0]


@pytest.fixture(scope="session")
def scripted():
    """`scripted(a=[[values of run 0], ...], ...)`: results in which every value is known."""

    def run(budget=10, problem=None, **scripts):
        runs = len(next(iter(scripts.values())))

        def player(script):
            return lambda run: replay(run, script[starts.index(run.x0[0])])

        line = {"name": first, "dimension": 1, "bounds": [0, 1000], "optimum_value": 0}
        suite = {"runs": runs, "budget": budget, "problems": [line | (problem or {})]}
        probe = optarena.run(suite | {"optimizers": ["random-search"]}, jobs=0)
        starts = [x0[0] for x0 in probe.runs["x0"]]
        entries = [{"name": player(script), "label": label} for label, script in scripts.items()]
        return optarena.run(suite | {"optimizers": entries}, jobs=0)

    return run
