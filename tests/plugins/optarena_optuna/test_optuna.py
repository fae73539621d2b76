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
