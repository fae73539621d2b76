import itertools

import numpy as np
import pytest
from scipy import stats

from optarena.analysis.stats import holm, mcnemar, truncated_product, wilcoxon

ALTERNATIVES = ["two-sided", "less", "greater"]


@pytest.mark.parametrize("alternative", ALTERNATIVES)
@pytest.mark.parametrize("runs", [8, 100, 5000])
def test_mcnemar_is_the_binomial_test_of_discordant_pairs(runs, alternative):
    rng = np.random.default_rng(runs)
    x, y = rng.random((5, runs)) < 0.5, rng.random((5, runs)) < 0.55
    expected = [
        stats.binomtest((a & ~b).sum(), (a != b).sum(), alternative=alternative).pvalue
        for a, b in zip(x, y, strict=True)
    ]
    assert mcnemar(x, y, alternative) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("alternative", ALTERNATIVES)
def test_equal_samples_give_no_evidence(alternative):
    scores = [1.0, np.inf, 0.0]
    assert mcnemar([1, 0, np.nan], [1, 0, np.nan], alternative) == 1
    assert wilcoxon(scores, scores, alternative) == wilcoxon([], [], alternative) == 1


@pytest.mark.parametrize("alternative", ALTERNATIVES)
@pytest.mark.parametrize(("runs", "method"), [(5, "exact"), (50, "exact"), (400, "approx")])
def test_wilcoxon_agrees_with_scipy(runs, method, alternative):
    x, y = np.random.default_rng(runs).normal([[0.0], [0.3]], size=(2, runs))
    expected = stats.wilcoxon(x, y, alternative=alternative, method=method, correction=True)
    assert wilcoxon(x, y, alternative) == pytest.approx(expected.pvalue, rel=1e-6)


def test_wilcoxon_with_many_ties_agrees_with_scipy():
    x, y = np.random.default_rng(0).integers(0, 9, (2, 500))
    assert wilcoxon(x, y) == pytest.approx(stats.wilcoxon(x, y).pvalue, rel=1e-2)


def test_wilcoxon_with_ties_and_infinities_matches_enumeration():
    x = [1, 2, 3, np.inf, np.inf, np.inf, 5, 0, 4, 7]
    y = [2, 1, 1, 0, 9, np.inf, 5, np.inf, 2, 1]
    differences = np.array([-1, 1, 2, 99, 99, -99, 2, 6])
    ranks = stats.rankdata(abs(differences))
    sums = np.array(list(itertools.product([0, 1], repeat=8))) @ ranks
    observed = ranks[differences > 0].sum()
    assert wilcoxon(x, y, "greater") == pytest.approx((sums >= observed).mean())
    assert wilcoxon(x, y, "less") == pytest.approx((sums <= observed).mean())


def test_wilcoxon_of_equal_magnitudes_is_the_sign_test():
    x = np.where(np.arange(300) < 170, np.inf, 0.0)
    assert wilcoxon(x, np.where(x > 0, 0, np.inf)) == pytest.approx(
        stats.binomtest(170, 300).pvalue
    )


def test_holm_by_hand():
    adjusted = holm([0.04, np.nan, 0.01, 0.03, 0.005, 0.9])
    np.testing.assert_allclose(adjusted, [0.09, np.nan, 0.04, 0.09, 0.025, 0.9])
    assert holm([0.7, 0.8]).tolist() == [1, 1]
    assert holm([]).shape == (0,)


def test_the_truncated_product_with_no_cutoff_is_fishers_method():
    p = [0.01, 0.2, 0.6, 0.9]
    assert truncated_product(p, cutoff=1) == pytest.approx(stats.combine_pvalues(p).pvalue)


def test_the_truncated_product_agrees_with_simulation():
    p = np.array([0.004, 0.03, 0.3, 0.5, 1, 1, 1, 1])
    draws = np.random.default_rng(0).random((200_000, len(p)))
    products = np.where(draws <= 0.05, draws, 1).prod(axis=1)
    assert truncated_product(p) == pytest.approx(np.mean(products <= 0.004 * 0.03), rel=0.1)
    assert truncated_product(p[2:]) == 1
