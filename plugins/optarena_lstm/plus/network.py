"""The LSTM, compiled. Each row is computed alone, so its result is the same in any batch."""

import math

import numpy as np

from optarena.compiled import inline, jit
from optarena.typing import Floats, Ints
from optarena_learning.weights import Arrays
from optarena_lstm.plus.hyperparameters import ADJUSTED, NAMES
from optarena_lstm.plus.inputs import INPUTS, Singles
from optarena_lstm.plus.search import Search
from optarena_lstm.plus.state import Records

MAX_LOG_MULTIPLIER = 3.0
"""The most that the network adds to the logarithm of a hyperparameter."""
_OUTPUT, _COLUMN = np.nonzero([[name.split(".")[-1] == a for name in NAMES] for a in ADJUSTED])
"""The network's output `_OUTPUT[i]` multiplies the hyperparameter `NAMES[_COLUMN[i]]`."""


def shapes(hidden: int) -> dict[str, tuple[int, ...]]:
    """The arrays of a weights file, in torch's layout. `knobs` holds the hyperparameters."""
    return {
        "knobs": (2, len(NAMES)),
        "lstm.weight_ih_l0": (4 * hidden, INPUTS),
        "lstm.weight_hh_l0": (4 * hidden, hidden),
        "lstm.bias_ih_l0": (4 * hidden,),
        "lstm.bias_hh_l0": (4 * hidden,),
        "head.weight": (len(ADJUSTED), INPUTS + hidden),
        "head.bias": (len(ADJUSTED),),
    }


@inline
def _affine(matrix: Singles, inputs: Singles, hidden: Singles, out: Singles) -> None:
    """The matrix has a row for each input, then for each hidden unit, then one of biases."""
    for j in range(len(out)):
        out[j] = matrix[-1, j]
    for i in range(len(matrix) - 1):
        value = inputs[i] if i < len(inputs) else hidden[i - len(inputs)]
        for j in range(len(out)):
            out[j] += value * matrix[i, j]


@inline
def _sigmoid(value: float) -> float:
    return 1 / (1 + math.exp(-value))


@jit
def _forward(
    lstm: Singles, head: Singles, runs: Records, rows: Ints, inputs: Singles,
    memory: Singles, log_multipliers: Floats,
) -> None:  # fmt: skip
    """One step of each row's LSTM, whose memory is cleared when a descent begins."""
    units = memory.shape[2]
    gates, out = np.empty(4 * units, np.float32), np.empty(log_multipliers.shape[1], np.float32)
    for row in rows:
        hidden, cell = memory[row, 0], memory[row, 1]
        if runs[row].modelled == 1:
            for j in range(units):
                hidden[j] = cell[j] = 0
        _affine(lstm, inputs[row], hidden, gates)
        for j in range(units):
            candidate = 2 * _sigmoid(2 * gates[2 * units + j]) - 1
            cell[j] = _sigmoid(gates[units + j]) * cell[j] + _sigmoid(gates[j]) * candidate
            hidden[j] = _sigmoid(gates[3 * units + j]) * (2 * _sigmoid(2 * cell[j]) - 1)
        _affine(head, inputs[row], hidden, out)
        for j in range(len(out)):
            log_multipliers[row, j] = out[j] / (1 + abs(out[j]) / MAX_LOG_MULTIPLIER)


class CompiledPolicy:
    """A trained network, with a hidden state for each run of a search."""

    def __init__(self, arrays: Arrays, search: Search) -> None:
        entry, loop = arrays["lstm.weight_ih_l0"], arrays["lstm.weight_hh_l0"]
        bias = arrays["lstm.bias_ih_l0"] + arrays["lstm.bias_hh_l0"]
        self._lstm = np.column_stack([entry, loop, bias]).T.copy()
        self._head = np.column_stack([arrays["head.weight"], arrays["head.bias"]]).T.copy()
        self._search, self._usual = search, search.hyperparameters[:, _COLUMN]
        self._memory = np.zeros((len(search.runs), 2, loop.shape[1]), np.float32)
        self._log_multipliers = np.zeros((len(search.runs), len(ADJUSTED)))

    def advance(self, rows: Ints) -> Floats:
        """Step these rows' LSTMs. Returns every row's log multipliers, (rows, len(ADJUSTED))."""
        runs, inputs = self._search.runs, self._search.inputs
        _forward(self._lstm, self._head, runs, rows, inputs, self._memory, self._log_multipliers)
        return self._log_multipliers

    def apply(self, log_multipliers: Floats) -> None:
        """Set the hyperparameters to their usual values times exp(log_multipliers)."""
        self._search.hyperparameters[:, _COLUMN] = self._usual * np.exp(log_multipliers)[:, _OUTPUT]
