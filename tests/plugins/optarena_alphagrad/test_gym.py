import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from optarena import InputError
from optarena_alphagrad.gym import AlphaGradEnv

DOWN, STAY, UP = 0, 20, 39


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"problem": "ackley", "dimension": 3, "noise": 0.01},
        {"problem": lambda x: x @ x, "dimension": 1, "bounds": [-2, 2], "outside": "clip"},
    ],
)
def test_it_passes_gymnasiums_check(settings):
    check_env(gymnasium.make("optarena/AlphaGrad-v0", **settings).unwrapped)


def sphere(x0, **settings):
    env = AlphaGradEnv("sphere", x0=x0, shift=False, **settings)
    assert env.reset(seed=0)[0].tolist() == [*x0, x0[0] ** 2 + x0[1] ** 2, 2 * x0[0], 2 * x0[1]]
    return env


def test_an_episode_worked_by_hand():
    env = sphere([2.0, 0.0])
    state, reward, ended, cut, _ = env.step([DOWN, STAY])
    np.testing.assert_allclose(state, [1.001, 0.001, 1.002002, 2.002, 0.002])
    assert (reward, ended, cut) == (pytest.approx(-1 + 0.3 * (4 - 1.002002)), False, False)
    assert env.step([DOWN, STAY])[1:] == (100, True, False, {"evaluations": 3})
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step([DOWN, STAY])


def test_an_episode_ends_at_the_boundary_or_the_last_step():
    assert sphere([4.5, 0.0]).step([UP, STAY])[1:4] == (-100, True, False)
    assert sphere([2.0, 0.0], max_steps=1).step([UP, STAY])[2:4] == (False, True)


@pytest.mark.parametrize("action", [[40, 0], [-1, 0], [1], [0.5, 1]])
def test_a_bad_action_is_refused(action):
    with pytest.raises(InputError, match="2 whole numbers from 0 to 39"):
        sphere([2.0, 0.0]).step(action)
