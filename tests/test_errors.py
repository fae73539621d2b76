"""A suggestion is made only when it is likely."""

import pytest

from optarena.errors import suggestion

NAMES = [
    *("instances", "runs", "budget", "dimension", "maximize", "equalities", "lr", "beta1", "beta2"),
    *("rosenbrock", "lstm-l2o", "adam(lr=0.1)", "scipy.Nelder-Mead", "scipy.CG", "nevergrad.DE"),
    *(f"{family}.f{number}" for family in ("bbob", "cec2022") for number in range(1, 13)),
]


@pytest.mark.parametrize(
    ("word", "meant"),
    [
        ("bugdet", "'budget'"),
        ("BUDGET", "'budget'"),
        ("lrr", "'lr'"),
        ("rozenbrok", "'rosenbrock'"),
        ("dim", "'dimension'"),
        ("num_runs", "'runs'"),
        ("beta", "'beta1' or 'beta2'"),
        ("lstm-l20", "'lstm-l2o'"),
        ("nelder_mead", "'scipy.Nelder-Mead'"),
        ("Nelder-Maed", "'scipy.Nelder-Mead'"),
        ("scypi.Nelder-Mead", "'scipy.Nelder-Mead'"),
        ("f1", "'bbob.f1' or 'cec2022.f1'"),
        ("bbob_f12", "'bbob.f12'"),
        ("bbob.f02", "'bbob.f2'"),
        ("bbob.2", "'bbob.f2'"),
        ("bobb.f3", "'bbob.f3'"),
        ("cce2022.f3", "'cec2022.f3'"),
    ],
)
def test_a_slip_gets_a_suggestion(word, meant):
    assert suggestion(word, NAMES, "look it up") == f"did you mean {meant}?"


@pytest.mark.parametrize(
    "word",
    [
        *("constraints", "minimize", "inequalities", "target", "beta3", "lb", "", "adam(lr=0.01)"),
        *("cec2017.f1", "cec2021.f1", "bbob.f25", "bbob.f0", "f13", "bbob-noisy.f1", "bbob.f"),
        *("scipy.TNC", "nevergrad.PSO", "nevergrad.DS"),
    ],
)
def test_another_name_gets_none(word):
    assert suggestion(word, NAMES, "look it up") == "look it up"


def test_a_list_of_choices_is_neither_empty_nor_endless():
    assert suggestion("colour", []) == "remove it"
    assert suggestion("colour", ["size", "Size"]) == "use one of: size, Size"
    remedy = suggestion("colour", (f"problem{number}" for number in range(500)))
    assert "500 names" in remedy
    assert remedy.count("problem") == 8
