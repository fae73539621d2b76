import numpy as np
import optuna
from scipy.optimize import rosen

import optarena
from optarena_optuna.adapter import Optuna


def test_points_are_those_of_study_optimize():
    ours, seeds = [], []

    def peek(run):
        seeds.append(int(run.rng.integers(2**31)))

    def recorded(x):
        ours.append(x)
        return rosen(x)

    optarena.minimize(recorded, [1, 2], (-5, 5), peek, 1)  # the seed depends on its name
    ours.clear()
    optarena.minimize(recorded, [1, 2], (-5, 5), Optuna("TPESampler", n_startup_trials=4), 20)
    sampler = optuna.samplers.TPESampler(seed=seeds[0], n_startup_trials=4)
    study = optuna.create_study(sampler=sampler)
    study.enqueue_trial({"x0": 1, "x1": 2})
    study.optimize(lambda trial: rosen([trial.suggest_float(f"x{i}", -5, 5) for i in (0, 1)]), 20)
    np.testing.assert_array_equal(ours, [list(trial.params.values()) for trial in study.trials])


def test_the_log_level_is_restored(runs_of):
    before = optuna.logging.get_verbosity()
    runs_of("optuna.RandomSampler", "sphere", budget=3)
    assert optuna.logging.get_verbosity() == before


def test_cma_es_draws_its_first_generation_round_the_start():
    points = []
    name = "optuna.CmaEsSampler"
    optarena.minimize(lambda x: points.append(x) or rosen(x), [-9, 10], (-10, 10), name, 7)
    first, second = np.mean(points[1:], axis=0)
    assert first < -4 and second > 4


def test_tpe_learns_to_avoid_infinite_values():
    values = []

    def holed(x):
        values.append(np.inf if x[0] < 2 else rosen(x - 2))
        return values[-1]

    optarena.minimize(holed, [2.5, 0], (-5, 5), "optuna.TPESampler", 60)
    assert np.isinf(values[30:]).mean() < 0.35  # at random it would be 0.7
