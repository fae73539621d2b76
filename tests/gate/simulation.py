"""Made-up outcomes, and the gate's decisions on them."""

from pathlib import Path

import numpy as np

from optarena.gate import Criteria
from optarena.gate.baseline import Baseline
from optarena.gate.compare import Change, changes
from optarena.gate.decision import decide
from optarena.gate.outcomes import Outcomes
from optarena.gate.standard import Standard

KNOWN = Standard()


def draw(rng, runs, rate, pace=1, spread=1):
    won = rng.random(runs) < rate
    evaluations = np.where(won, np.ceil(pace * rng.lognormal(5, spread, runs)), 0).astype(int)
    values = np.where(won, np.nan, rng.lognormal(0, 2, runs))
    return Outcomes(evaluations, values if won.mean() < 0.5 else None)


def key(index):
    return "mine", f"p{index}", 2


def problems(count, functions=None, **settings):
    """Problems that take turns at being one of some functions; by default each is its own."""
    shared = {"dimension": 2, "seed": 0, "x0": None, "budget": 10**5} | settings
    names = [f"f{index % (functions or count)}" for index in range(count)]
    return {key(i)[1:]: shared | {"name": name, "function": name} for i, name in enumerate(names)}


def baseline(cells, functions=None):
    places = problems(len(cells), functions)
    by_key = {key(index): cell for index, cell in enumerate(cells)}
    return Baseline(Path(), places, dict.fromkeys(places, KNOWN), {}, by_key)


def verdicts(pairs, standard=KNOWN, places=None, **criteria):
    """Each decision as the cell's position or "pooled", the measure, and the direction."""
    tests = [test for i, pair in enumerate(pairs) for test in changes(key(i), standard, *pair)]
    return {
        (int(test.key[1][1:]) if isinstance(test, Change) else "pooled", test.measure, way)
        for test, way, _ in decide(tests, places or problems(len(pairs)), Criteria(**criteria))
    }


def fails(pairs, **keywords):
    return any(way == "worse" for *_, way in verdicts(pairs, **keywords))
