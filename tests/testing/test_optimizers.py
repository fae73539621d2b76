"""Each check catches an optimizer that is broken in its way, and passes the sound twin."""

import textwrap

import numpy as np
import pytest

from optarena import InputError, Needs, Skip
from optarena.testing import ConformanceError, check_optimizer


def walk(run, step: float = 0.1):
    x = run.x0
    while True:
        run.evaluate(x := x + step * run.rng.standard_normal(run.dimension))


class CountsOnSelf:
    """Sound: the harness builds a new one for each run."""

    def __init__(self):
        self.runs = 0

    def minimize(self, run):
        self.runs += 1
        walk(run, self.runs)


def descend(run):
    x = run.x0
    while True:
        x -= 0.01 * run.evaluate_with_gradient(x)[1]


def climber(fault=None):
    def minimize(batch):
        x = batch.x0
        fx = batch.evaluate(x)
        shared = np.random.default_rng(0)
        while True:
            step = batch.rng.standard_normal(batch.dimension)
            if fault == "mean":
                step *= 1 + 0.01 * np.tanh(fx.mean() / 100)
            if fault == "size":
                step /= batch.size
            if fault == "one stream":
                step = shared.standard_normal(x.shape)
            if fault == "rounding":
                step *= 1 + 1e-7 * batch.size
            fy = batch.evaluate(x + step)
            better = fy < fx
            x[better], fx[better] = (x + step)[better], fy[better]
            if better.any():
                again = batch.rng.random(where=None if fault == "draw" else better)
                batch.evaluate(x + again[:, None], where=better)
            if fault == "stop" and (fx < 1).all():
                return

    return minimize


def check_here(*arguments, **settings):
    check_optimizer(*arguments, new_process=False, **settings)


@pytest.mark.parametrize(
    "sound", [walk, CountsOnSelf, CountsOnSelf(), climber(), climber("rounding"), "Random-Search"]
)
def test_sound_optimizers_pass_in_any_form(sound):
    check_here(sound)


def test_a_closure_reaches_the_new_process():
    check_optimizer(climber())


@pytest.mark.parametrize("fault", ["mean", "size", "one stream", "draw", "stop"])
def test_rows_that_affect_each_other(fault):
    with pytest.raises(ConformanceError, match="lets the rows of a batch affect each other"):
        check_here(climber(fault))


def test_gradients_must_be_declared():
    with pytest.raises(ConformanceError, match="uses gradients without declaring so"):
        check_here(descend)
    check_here(descend, needs=Needs(gradient=True))
    check_here("adam")


def test_a_global_generator_shows_within_one_process():
    def stray(run):
        run.evaluate(np.random.rand(run.dimension))

    with pytest.raises(ConformanceError, match=r"not repeatable.*differs at evaluation 1"):
        check_here(stray)


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        (
            """
            import random
            SCALE = random.random()
            def broken(run):
                run.evaluate(SCALE * run.x0)
            """,
            "broken is not repeatable from its seed:",
        ),
        (
            """
            first = {}
            def broken(run):
                run.evaluate(first.setdefault(run.dimension, run.x0))
            """,
            "broken carries state from run to run:",
        ),
    ],
    ids=["drawn on import", "cache"],
)
def test_faults_that_only_a_new_process_shows_are_told_apart(tmp_path, source, fault):
    (tmp_path / "mine.py").write_text(textwrap.dedent(source))
    with pytest.raises(ConformanceError, match=fault):
        check_optimizer(f"{tmp_path / 'mine.py'}:broken")


def test_state_on_a_class():
    class Warm:
        last = 0.0

        def minimize(self, run):
            Warm.last = run.evaluate(run.x0 + np.tanh(Warm.last / 100))

    with pytest.raises(ConformanceError, match="carries state from run to run"):
        check_here(Warm)


def test_bounds_must_be_declared():
    def sample(run):
        run.evaluate(run.rng.uniform(run.lower, run.upper))

    with pytest.raises(ConformanceError, match="fails on an unbounded 2-D bowl: OverflowError"):
        check_here(sample)
    check_here(sample, needs=Needs(bounds=True))


def test_nothing_passes_by_default():
    def shy(run):
        raise Skip("only 7-D")

    with pytest.raises(ConformanceError, match=r"skipped every run.*only 7-D"):
        check_here(shy)
    with pytest.raises(ConformanceError, match="evaluates nothing"):
        check_here(lambda run: None)


def test_dimensions_follow_the_needs_and_options_are_checked():
    seen = set()

    def note(run):
        seen.add(run.dimension)
        run.evaluate(run.x0)

    check_here(note, needs=Needs(min_dimension=3, max_dimension=4))
    assert seen == {3, 4}
    with pytest.raises(InputError, match="did you mean 'step'"):
        check_here(walk, {"stepp": 1})
