"""AlphaGrad's decision process as a Gymnasium environment, over any problem."""

from typing import Any

import numpy as np

from optarena import InputError, install_command
from optarena.training import load_problems
from optarena.typing import Floats, Ints
from optarena_alphagrad.paper import mdp
from optarena_alphagrad.paper.episodes import termination_of

try:
    import gymnasium
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"the environment needs gymnasium: {install_command('gym')}"
    ) from error

_LARGEST = float(np.finfo(float).max) / 4
"""Observations stay within this, so that the width of their space is finite."""


class AlphaGradEnv(gymnasium.Env[Floats, Ints]):
    """Observes the point, value and gradient; an action picks one of 40 steps on each axis.

    `problem` and `settings` are a suite's `name` and other keys for one problem in one dimension.
    Each reset draws a new instance and start. `outside` defaults to `fail`, as in the paper.
    """

    def __init__(
        self, problem: Any = "rosenbrock-family", max_steps: int = mdp.MAX_STEPS, **settings: Any
    ) -> None:
        entry = {"name": problem, "outside": "fail"} | settings
        if problem == "rosenbrock-family":
            entry.setdefault("shift", False)
        found, *others = load_problems({"problems": [entry]})
        if others:
            raise InputError(f"{problem} names {len(others) + 1} cases; give one, in one dimension")
        if max_steps < 1:
            raise InputError(f"max_steps is {max_steps}; use at least 1")
        budget = (max_steps + 1) * (1 + found.dimension)
        self._problem = found.vary(budget=budget, stop_at_success=False)
        self._max_steps, self._steps_left = max_steps, 0
        self.action_space = gymnasium.spaces.MultiDiscrete([mdp.ACTIONS] * found.dimension)
        shape = (2 * found.dimension + 1,)
        self.observation_space = gymnasium.spaces.Box(-_LARGEST, _LARGEST, shape, np.float64)

    def _observe(self) -> Floats:
        values, gradients = self._batch.evaluate_with_gradient(self._x[None])
        self._runs.raise_errors()
        self._value = float(values[0])
        state = np.concatenate([self._x, values, gradients[0]])  # equation 1
        return np.asarray(np.clip(np.nan_to_num(state), -_LARGEST, _LARGEST))

    def _info(self) -> dict[str, Any]:
        return {"evaluations": int(self._runs.evaluations[0])}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """Start an episode."""
        super().reset(seed=seed)
        self._runs = self._problem.start([int(self.np_random.integers(2**31 - 1))])
        self._batch, self._termination = self._runs.batch, termination_of(self._runs)
        self._x, self._steps_left = self._batch.x0[0], self._max_steps
        return self._observe(), self._info()

    def step(self, action: Ints) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        """Move by equation 2, and reward by equation 3."""
        if not self._steps_left:
            raise gymnasium.error.ResetNeeded("no episode is under way; call reset")
        if not self.action_space.contains(np.asarray(action)):
            wanted = f"{len(self._x)} whole numbers from 0 to {mdp.ACTIONS - 1}"
            raise InputError(f"the action is {action!r}; use {wanted}")
        moves = zip(self._x, action, *mdp.clipping_bounds(self._batch), strict=True)
        self._x, before = np.array([mdp.transition(*move) for move in moves]), self._value
        state = self._observe()
        reward, ended = mdp.reward(self._termination, 0, self._x, before, self._value)
        self._steps_left = 0 if ended else self._steps_left - 1
        return state, reward, bool(ended), not (ended or self._steps_left), self._info()


gymnasium.register("optarena/AlphaGrad-v0", f"{__name__}:AlphaGradEnv")
