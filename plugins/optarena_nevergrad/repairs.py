"""Repairs to Nevergrad 1.0.12. They hold for one run; the library is then as it was.

Each docstring states the fault. Those named `quick_` save time and change no point.
"""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import Any

import bayes_opt.target_space
import numpy as np
from nevergrad.optimization import base, callbacks, metamodel, optimizerlib, recaster, recastlib
from nevergrad.parametrization import core, data, transforms

from optarena import Skip
from optarena.adapters import GuardedCallback
from optarena_nevergrad import REFUSALS
from optarena_nevergrad.fibers import Fibers


def _patch(undo: ExitStack, owner: Any, name: str, value: Any) -> None:
    if name in vars(owner):
        undo.callback(setattr, owner, name, vars(owner)[name])
    else:
        undo.callback(delattr, owner, name)
    setattr(owner, name, value)


def _before(undo: ExitStack, owner: Any, name: str, prepare: Callable[[Any], None]) -> None:
    """Call `prepare(self)` ahead of a method, so that a run imports only what it uses."""
    method = getattr(owner, name)

    def prepared(self: Any, *arguments: Any, **keywords: Any) -> Any:
        prepare(self)
        return method(self, *arguments, **keywords)

    _patch(undo, owner, name, prepared)


def _before_recast(undo: ExitStack, prepare: Callable[[str], None]) -> None:
    owner = recastlib._NonObjectMinimizeBase
    _before(undo, owner, "get_optimization_function", lambda self: prepare(self.method))


def _silent(*_: Any) -> None:
    pass


def metamodel_cast(undo: ExitStack) -> None:
    """`metamodel` casts a one-element array to float, which NumPy 2.4 rejects (nevergrad#1612)."""
    _patch(undo, metamodel, "float", lambda value: float(np.asarray(value).item()))


def metamodel_clock(undo: ExitStack) -> None:
    """The search of a metamodel stops after 20 s, so its result depends on the machine's load."""
    _patch(undo, callbacks.EarlyStopping, "timer", lambda seconds: _silent)


def no_threads(undo: ExitStack) -> None:
    """A recast optimizer's thread outlives its run and blocks exit (nevergrad#180, #325)."""
    _patch(undo, recaster, "MessagingThread", undo.enter_context(closing(Fibers())).start)


def cma_in_one_dimension(undo: ExitStack) -> None:
    """A 1-D run switches its shared configuration to fcmaes for good. pycma handles 1-D too."""
    first_value = property(
        lambda self: vars(self)["fcmaes"], lambda self, on: vars(self).setdefault("fcmaes", on)
    )
    _patch(undo, optimizerlib.ParametrizedCMA, "fcmaes", first_value)


def quick_cma(undo: ExitStack) -> None:
    """Each use of CMA's strategy object examines the bounds anew, which is half of its time."""
    make = optimizerlib._CMA.es.fget

    def strategy(self: Any) -> Any:
        running = self._es is not None and (self._config.fcmaes or not self._es.stop())
        return self._es if running else make(self)

    _patch(undo, optimizerlib._CMA, "es", property(strategy))


def quick_when_unconstrained(undo: ExitStack) -> None:
    """An array with no constraint and no tabu list is searched for both, a sixth of its time."""
    search = core.Parameter.satisfies_constraints

    def satisfies(self: Any, ref: Any = None, no_tabu: bool = False) -> Any:
        if self._constraint_checkers or (ref is not None and ref.tabu_length):
            return search(self, ref, no_tabu)
        return isinstance(self, data.Data) or search(self, ref, no_tabu)

    _patch(undo, core.Parameter, "satisfies_constraints", satisfies)


def quick_sampling(undo: ExitStack) -> None:
    """Each sample of the box formats the bounds as an unused name, which is 30% of its time."""

    def unnamed(self: Any, a: Any, b: Any) -> None:
        self.a, self.b, self.name = np.atleast_1d(a), np.atleast_1d(b), "Af"

    _patch(undo, transforms.Affine, "__init__", unnamed)


def chains_tell_who_asked(undo: ExitStack) -> None:
    """A chain that is told others' points counts too far, and leaves its asking stage waiting."""
    chain = optimizerlib._Chain
    tell = chain._internal_tell_candidate

    def tell_all(self: Any, candidate: Any, loss: float) -> None:
        tell(self, candidate, loss)
        for stage in self.optimizers:
            if candidate.uid in stage._asked:
                stage.tell(candidate, loss)

    _patch(undo, chain, "_internal_tell_candidate", tell_all)


def ordered_votes(undo: ExitStack) -> None:
    """NGOptF2 breaks ties in the order of a set of names, which varies by process."""
    _patch(undo, optimizerlib, "set", lambda items=(): sorted({*items}) if items else set())


def seeded_poly_ln(undo: ExitStack) -> None:
    """PolyLN draws its scales once, at import, from an unseeded generator."""

    def redraw(configured: Any) -> None:
        if configured is optimizerlib.PolyLN:
            members = [
                type(member)(**member.config() | {"scale": np.random.rand()})
                for member in configured.optimizers
            ]
            _patch(undo, configured, "optimizers", members)

    _before(undo, base.ConfiguredOptimizer, "__call__", redraw)


def seeded_cma_fmin(undo: ExitStack) -> None:
    """`cma.fmin` reseeds NumPy from the clock unless its seed is NaN (nevergrad#1572)."""

    def prepare(method: str) -> None:
        if method == "CmaFmin2":
            import cma

            fmin = cma.fmin

            def seeded(*arguments: Any, options: dict[str, Any], **keywords: Any) -> Any:
                return fmin(*arguments, options=options | {"seed": np.nan}, **keywords)

            _patch(undo, cma, "fmin", seeded)

    _before_recast(undo, prepare)


def guarded_nlopt(undo: ExitStack) -> None:
    """NLopt has a generator of its own, raises once it has converged, and is hard to stop."""

    def prepare(method: str) -> None:
        if method.startswith("NLOPT"):
            import nlopt

            class Solver(nlopt.opt):  # type: ignore[misc]
                def set_min_objective(self, function: Callable[..., float]) -> None:
                    self._function = function

                def optimize(self, x: Any) -> Any:
                    ends = nlopt.ForcedStop, nlopt.RoundoffLimited, nlopt.runtime_error
                    guarded = GuardedCallback(self._function, self.force_stop)
                    with guarded, suppress(*ends):
                        super().set_min_objective(guarded)
                        x = super().optimize(x)
                    return x

            nlopt.srand(np.random.randint(2**31))
            _patch(undo, nlopt, "opt", Solver)

    _before_recast(undo, prepare)


def refused_members(undo: ExitStack) -> None:
    """An option can name SMAC3 or pysot as a method, and their threads cannot be stopped."""

    def prepare(method: str) -> None:
        if refusal := REFUSALS.get(method.removeprefix("neg")):
            raise Skip(f"uses {method} here, which {refusal}")

    _before_recast(undo, prepare)


def bo_duplicates(undo: ExitStack) -> None:
    """BO raises when it proposes a point again, as it does when the optimum is in a corner."""
    tolerant = partial(bayes_opt.BayesianOptimization, allow_duplicate_points=True)
    _patch(undo, optimizerlib, "BayesianOptimization", tolerant)
    _patch(undo, bayes_opt.target_space, "print", _silent)


def contained_bayes_optim(undo: ExitStack) -> None:
    """bayes-optim reseeds NumPy from the system, logs, prints, and changes the warning filters."""

    def prepare(_: Any) -> None:
        with warnings.catch_warnings():
            from bayes_optim import SearchSpace, _base
            from bayes_optim.surrogate.gaussian_process import gpr

        logger = logging.Logger("bayes_optim", logging.CRITICAL + 1)
        _patch(undo, SearchSpace, "random_seed", None)
        _patch(undo, _base, "get_logger", lambda *_, **__: logger)
        _patch(undo, gpr, "print", _silent)

    _before(undo, optimizerlib._BayesOptim, "__init__", prepare)


def pcabo_shapes(undo: ExitStack) -> None:
    """PCABO passes single points to scikit-learn, which now takes only matrices."""

    def prepare(_: Any) -> None:
        with warnings.catch_warnings():
            from bayes_optim.extension import LinearTransform

        invert = LinearTransform.inverse_transform

        def any_rank(self: Any, x: Any) -> Any:
            return invert(self, x) if np.ndim(x) == 2 else invert(self, np.atleast_2d(x))[0]

        _patch(undo, LinearTransform, "inverse_transform", any_rank)

    _before(undo, optimizerlib._BayesOptim, "__init__", prepare)


REPAIRS: list[Callable[[ExitStack], None]] = [
    metamodel_cast,
    metamodel_clock,
    no_threads,
    cma_in_one_dimension,
    quick_cma,
    quick_sampling,
    quick_when_unconstrained,
    chains_tell_who_asked,
    ordered_votes,
    seeded_poly_ln,
    seeded_cma_fmin,
    guarded_nlopt,
    refused_members,
    bo_duplicates,
    contained_bayes_optim,
    pcabo_shapes,
]


@contextmanager
def repaired() -> Iterator[None]:
    """Apply every repair for the length of a block."""
    with ExitStack() as undo:
        for repair in REPAIRS:
            repair(undo)
        yield
