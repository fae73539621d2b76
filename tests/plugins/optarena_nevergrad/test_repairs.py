"""Each repair has a check of the same name, which shows one fault when the repair is left out."""

import gc
import itertools
import sys
import threading
import types

import nevergrad as ng
import numpy as np
import pytest
from bayes_opt.util import NotUniqueError
from nevergrad.optimization import callbacks, optimizerlib
from nevergrad.parametrization import core, helpers

import optarena
from optarena_nevergrad import repairs

UNSEEDED = "the seed does not fix the points"


def bowl(x):
    return np.arange(1, len(x) + 1) @ (x - 1.5) ** 2


def points(name, budget, dimension=2, function=bowl, **options):
    seen = []

    def recorded(x):
        seen.append(x)
        return function(x)

    x0 = np.full(dimension, -1.0)
    optarena.minimize(recorded, x0, (-4, 6), f"nevergrad.{name}", budget, options=options)
    assert len(seen) == budget
    return np.array(seen).tolist()


def metamodel_cast(monkeypatch, capfd):
    assert min(bowl(np.array(x)) for x in points("MetaModel", 41)) < 1e-8


def metamodel_clock(monkeypatch, capfd):
    idle = points("MetaModel", 41)
    crawling = types.SimpleNamespace(time=itertools.count(step=15).__next__)
    monkeypatch.setattr(callbacks, "time", crawling)
    assert points("MetaModel", 41) == idle, "the clock changes the points"


def no_threads(monkeypatch, capfd):
    before, during = threading.active_count(), []
    try:
        points("Powell", 5, function=lambda x: during.append(threading.active_count()) or 0.0)
    finally:
        gc.collect()
    assert max(during) == before, "a thread runs"


def cma_in_one_dimension(monkeypatch, capfd):
    monkeypatch.setitem(vars(optimizerlib.CMAbounded), "fcmaes", False)
    before = points("CMAbounded", 20)
    assert min(bowl(np.array(x)) for x in points("CMAbounded", 120, dimension=1)) < 1e-4
    assert points("CMAbounded", 20) == before


def calls(monkeypatch, owner, name):
    made, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: made.append(a) or function(*a, **k))
    return made


def quick_cma(monkeypatch, capfd):
    made = calls(monkeypatch, helpers, "Normalizer")
    points("CMAbounded", 30)
    assert len(made) == 1, "the bounds are examined again"


def quick_when_unconstrained(monkeypatch, capfd):
    searches = calls(monkeypatch, core.utils.Subobjects, "apply")
    points("OnePlusOne", 50)
    assert not [call for call in searches if "satisfies_constraints" in call], "it is searched"


def quick_sampling(monkeypatch, capfd):
    formatted = []
    with np.printoptions(formatter={"float": lambda number: formatted.append(number) or "0"}):
        points("RandomSearch", 50)
    assert len(formatted) < 50, "the bounds are formatted"


def chains_tell_who_asked(monkeypatch, capfd):
    points("NgIohLn", 80)


def ordered_votes(monkeypatch, capfd):
    traces = []
    for reverse in (False, True):  # as two processes might order a set

        def ordered(items=(), reverse=reverse):
            return sorted(set(items), reverse=reverse) if items else set()

        monkeypatch.setattr(optimizerlib, "set", ordered, raising=False)
        traces.append(points("NGOptF2", 15, dimension=10))
    assert traces[0] == traces[1], "the order changes the points"


def seeded_poly_ln(monkeypatch, capfd):
    before, members = points("PolyLN", 30), optimizerlib.PolyLN.optimizers
    monkeypatch.setattr(optimizerlib.PolyLN, "optimizers", members[::-1])  # another import's draw
    assert points("PolyLN", 30) == before, "the import changes the points"


def seeded_cma_fmin(monkeypatch, capfd):
    assert points("CmaFmin2", 10) == points("CmaFmin2", 10), UNSEEDED


def guarded_nlopt(monkeypatch, capfd):
    assert points("NLOPT_GN_ISRES", 10) == points("NLOPT_GN_ISRES", 10), UNSEEDED
    points("NLOPT_LN_BOBYQA", 150)


def refused_members(monkeypatch, capfd):
    monkeypatch.setitem(sys.modules, "poap", None)  # pysot's first import; it must never start
    with pytest.raises(optarena.InputError) as refusal:
        points("NonObjectOptimizer", 5, method="pysot")
    assert "poap" not in str(refusal.value), "pysot is started"
    assert "cannot be stopped" in str(refusal.value)


def bo_duplicates(monkeypatch, capfd):
    points("BO", 8, dimension=1, function=np.sum)
    assert capfd.readouterr() == ("", "")


def contained_bayes_optim(monkeypatch, capfd):
    assert points("BayesOptimBO", 4) == points("BayesOptimBO", 4), UNSEEDED
    assert capfd.readouterr() == ("", "")


def pcabo_shapes(monkeypatch, capfd):
    points("PCABO", 8, dimension=3)


FAULTS = {
    metamodel_cast: (TypeError, "only 0-dimensional arrays can be converted"),
    metamodel_clock: (AssertionError, "^the clock changes the points"),
    no_threads: (AssertionError, "^a thread runs"),
    cma_in_one_dimension: (optarena.InputError, "needs fcmaes here"),
    quick_cma: (AssertionError, "^the bounds are examined again"),
    quick_sampling: (AssertionError, "^the bounds are formatted"),
    quick_when_unconstrained: (AssertionError, "^it is searched"),
    chains_tell_who_asked: (RuntimeError, "asked twice without being told"),
    ordered_votes: (AssertionError, "^the order changes the points"),
    seeded_poly_ln: (AssertionError, "^the import changes the points"),
    seeded_cma_fmin: (AssertionError, f"^{UNSEEDED}"),
    guarded_nlopt: (AssertionError, f"^{UNSEEDED}"),
    refused_members: (AssertionError, "^pysot is started"),
    bo_duplicates: (NotUniqueError, "is not unique"),
    contained_bayes_optim: (AssertionError, f"^{UNSEEDED}"),
    pcabo_shapes: (ValueError, "Expected 2D array, got 1D array"),
}
each_repair = pytest.mark.parametrize("repair", repairs.REPAIRS, ids=lambda repair: repair.__name__)


@each_repair
def test_with(repair, monkeypatch, capfd):
    globals()[repair.__name__](monkeypatch, capfd)


@each_repair
def test_without(repair, monkeypatch, capfd):
    check = globals()[repair.__name__]
    monkeypatch.setattr(repairs, "REPAIRS", [each for each in repairs.REPAIRS if each != repair])
    kind, message = FAULTS[check]
    with pytest.raises(kind, match=message):
        check(monkeypatch, capfd)


def test_a_constraint_still_holds_while_the_repairs_apply():
    array = ng.p.Array(init=np.zeros(2))
    array.register_cheap_constraint(np.all)
    with repairs.repaired():
        assert not array.satisfies_constraints()


def test_the_library_is_as_it_was_afterwards():
    owners = (optimizerlib, optimizerlib._CMA, optimizerlib._Chain, optimizerlib.PolyLN)
    before = [dict(vars(owner)) for owner in owners]
    points("PolyLN", 5)
    with pytest.raises(ZeroDivisionError):
        points("Powell", 5, function=lambda x: 1 / 0)
    assert [dict(vars(owner)) for owner in owners] == before
