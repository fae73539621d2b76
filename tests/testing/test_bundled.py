"""The bundled plugins pass the checks that a stranger's does."""

import math
from collections import defaultdict

import pytest

from optarena.cli.listing import family
from optarena.plugin.registry import registry
from optarena.testing import check_optimizer, check_problem

_QUICK = 1e-3
"""Seconds per evaluation. Above it an optimizer gets a short budget, and a problem is left out."""


def specs(catalog, most, dearest=math.inf):
    """Every name outside a family, and up to `most` evenly spaced members of each family."""
    families = defaultdict(list)
    for offer in catalog.offers():
        spec = offer.spec
        if offer.plugin.distribution == "optarena" and not spec.unavailable and spec.cost < dearest:
            families[family(spec.name)].append(spec)
    chosen = families.pop("")
    for members in families.values():
        chosen += members[:: -(-len(members) // most)]
    return pytest.mark.parametrize("spec", chosen, ids=lambda spec: spec.name)


def check(spec, **settings):
    check_optimizer(spec.name, budget="15*D" if spec.cost < _QUICK else 15, **settings)


@specs(registry().optimizers, 3)
def test_optimizers(spec):
    check(spec, dimensions=[2], new_process=False)


@specs(registry().problems, 7, _QUICK)
def test_problems(spec):
    check_problem(spec.name, evaluations=200)


@pytest.mark.slow
@specs(registry().optimizers, 12)
def test_more_optimizers_against_a_new_process(spec):
    check(spec)


@pytest.mark.slow
@specs(registry().problems, 40, _QUICK)
def test_more_problems(spec):
    check_problem(spec.name)
