"""Optimizers that swallow the stop signal."""

import contextlib
import sys
import threading

import numpy as np
import pytest

import optarena

LOCK = threading.Lock()


def ask(run):
    run.evaluate(run.rng.uniform(run.lower, run.upper))


def polite(run):
    while True:
        ask(run)


def swallows(run):
    while True:
        try:  # noqa: SIM105
            ask(run)
        except BaseException:
            pass


def swallows_twice_and_keeps_the_errors(run):
    errors = []
    while True:
        try:
            swallows(run)
        except BaseException as error:
            errors.append(error)


def swallows_under_a_lock(run):
    assert not LOCK.locked()
    with LOCK:
        while True:
            with contextlib.suppress(BaseException):
                ask(run)


def takes_a_lock_for_each_try(run):
    while True:
        assert not LOCK.locked()
        with LOCK, contextlib.suppress(BaseException):
            ask(run)


def retries_in_its_handler(run):
    try:
        polite(run)
    except BaseException:
        swallows(run)


def swallows_in_lock_step(batch):
    swallows(batch)


@pytest.mark.parametrize(
    "optimizer",
    [
        swallows,
        swallows_twice_and_keeps_the_errors,
        swallows_under_a_lock,
        takes_a_lock_for_each_try,
        retries_in_its_handler,
        swallows_in_lock_step,
    ],
)
def test_the_run_ends_with_the_record_of_a_polite_one(runs_of, optimizer):
    tracer = sys.gettrace()
    rows, expected = (runs_of(each, "beale", budget=20) for each in (optimizer, polite))
    assert list(rows.status) == ["completed"] * 3
    assert list(rows.evaluations) == [20] * 3
    assert list(rows.best_value) == list(expected.best_value)
    assert sys.gettrace() is tracer
    assert not LOCK.locked()


def test_minimize_ends_it_too():
    calls = []
    result = optarena.minimize(
        lambda x: calls.append(x) or x @ x, [1.0], bounds=[-2, 2], optimizer=swallows, budget=7
    )
    assert result.nfev == len(calls) == 7


def test_a_few_late_requests_do_not_cost_the_recommendation(runs_of):
    def finishes_its_generation(run):
        for _ in range(50):
            with contextlib.suppress(optarena.RunEnded):
                ask(run)
        run.recommend([1.0, 2.0])

    rows = runs_of(finishes_its_generation, "beale", budget=5)
    assert np.array_equal(np.stack(rows.best_x), [[1, 2]] * 3)
