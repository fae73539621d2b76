"""alphagrad-plus on functions that played no part in its design. Tune on none of them."""

from pathlib import Path

import numpy as np
import pytest
from scipy.stats import wilcoxon

import optarena

pytestmark = pytest.mark.slow


def ranks(z):
    return np.arange(1, z.shape[-1] + 1)


def salomon(z):
    radius = np.sqrt((z * z).sum(-1))
    return 1 - np.cos(2 * np.pi * radius) + radius / 10


def alpine(z):
    return np.sqrt((z * np.sin(z) + z / 10) ** 2).sum(-1)


def bohachevsky(z):
    a, b = z[..., :-1], z[..., 1:]
    waves = 0.3 * np.cos(3 * np.pi * a) + 0.4 * np.cos(4 * np.pi * b)
    return (a * a + 2 * b * b + 0.7 - waves).sum(-1)


def dixon_price(z):
    x = z + 2 ** (2.0 ** (1 - ranks(z)) - 1)
    return (x[..., 0] - 1) ** 2 + (ranks(z)[1:] * (2 * x[..., 1:] ** 2 - x[..., :-1]) ** 2).sum(-1)


def wavy(z):
    return 1 - (np.cos(10 * z) * np.exp(-z * z / 2)).mean(-1)


def qing(z):
    return (((z + np.sqrt(ranks(z))) ** 2 - ranks(z)) ** 2).sum(-1)


def trigonometric(z):
    return (8 * np.sin(7 * z * z) ** 2 + 6 * np.sin(14 * z * z) ** 2 + z * z).sum(-1)


def cosine_mixture(z):
    return (z * z + (1 - np.cos(5 * np.pi * z)) / 10).sum(-1)


HALF_WIDTHS = {salomon: 100, alpine: 10, bohachevsky: 15, dixon_price: 10, wavy: np.pi}
HALF_WIDTHS |= {qing: 500, trigonometric: 500, cosine_mixture: 1}


def problem(f, dimension):
    """Shifted and rotated, with its exact gradient by complex steps."""
    half = HALF_WIDTHS[f]
    optimum = np.random.default_rng(dimension).uniform(-0.8, 0.8, dimension) * half
    return {
        "name": lambda x: f(x - optimum),
        "gradient": lambda x: f((x - optimum)[:, None] + 1e-40j * np.eye(dimension)).imag / 1e-40,
        "label": f.__name__,
        "vectorized": True,
        "bounds": [-half, half],
        "optimum_x": optimum,
        "optimum_value": 0,
        "rotate": True,
    }


def assert_it_beats_the_controls(runs):
    """By mean AOCC and by a test on paired runs, in each dimension of each set."""
    runs = runs.assign(set=runs.problem.str.extract(r"(\w+)\.", expand=False).fillna("textbook"))
    assert set(runs.status) == {"completed"}
    aocc = runs.pivot(
        index=["set", "dimension", "problem", "run"], columns="optimizer", values="aocc"
    )
    print(aocc.groupby(["set", "dimension", "problem"]).mean().round(3).to_string())
    groups = aocc.groupby(["set", "dimension"])
    print(groups.mean().round(3).to_string())
    tests = {
        (*place, rival): wilcoxon(
            group["alphagrad-plus"], group[rival], alternative="greater"
        ).pvalue
        for place, group in groups
        for rival in ("plus-untrained", "bfgs-restarts")
    }
    print(tests)
    assert max(tests.values()) < 0.05 / len(tests)
    means = groups.mean()
    assert (means["alphagrad-plus"] > means[["plus-untrained", "bfgs-restarts"]].max(axis=1)).all()


def test_with_gradients():
    suite = {
        "runs": 1000,
        "budget": "1000*D",
        "success": {"regret": 1e-8},
        "stop_at_success": True,
        "optimizers": [
            "alphagrad-plus",
            {
                "name": "alphagrad-plus",
                "label": "plus-untrained",
                "options": {"model": "untrained"},
            },
            {"name": "bfgs", "label": "bfgs-restarts", "restart": True},
        ],
        "problems": [problem(f, dimension) for f in HALF_WIDTHS for dimension in (2, 5, 10)],
    }
    assert_it_beats_the_controls(optarena.run(suite, jobs=0).runs)


def test_without_gradients():
    suite = Path(__file__).parents[3] / "suites" / "alphagrad-unseen.yaml"
    assert_it_beats_the_controls(optarena.run(suite, jobs=0).runs)
