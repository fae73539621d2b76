"""The LSTM, compiled. Each row is computed alone, so its result is the same in any batch."""

import math

import numpy as np

from optarena.compiled import inline, jit
from optarena.typing import Floats, Ints
from optarena_learning.weights import Arrays
from optarena_lstm.plus.inputs import INPUTS, Singles
from optarena_lstm.plus.knobs import NAMES, TURNED
from optarena_lstm.plus.search import Search
from optarena_lstm.plus.state import Records

SWING = 3.0
"""The most that the network adds to the logarithm of a knob."""
_OUTPUT, _KNOB = np.nonzero([[name.split(".")[-1] == t for name in NAMES] for t in TURNED])


def shapes(hidden: int) -> dict[str, tuple[int, ...]]:
    """The arrays of a weights file, in torch's layout. Knobs are kept as logarithms."""
    return {
        "knobs": (2, len(NAMES)),
        "lstm.weight_ih_l0": (4 * hidden, INPUTS),
        "lstm.weight_hh_l0": (4 * hidden, hidden),
        "lstm.bias_ih_l0": (4 * hidden,),
        "lstm.bias_hh_l0": (4 * hidden,),
        "head.weight": (len(TURNED), INPUTS + hidden),
        "head.bias": (len(TURNED),),
    }


@inline
def _apply(matrix: Singles, inputs: Singles, hidden: Singles, out: Singles) -> None:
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
    memory: Singles, turns: Floats,
) -> None:  # fmt: skip
    """One step of each row's LSTM, whose memory is cleared when a descent begins."""
    units = memory.shape[2]
    gates, out = np.empty(4 * units, np.float32), np.empty(turns.shape[1], np.float32)
    for row in rows:
        hidden, cell = memory[row, 0], memory[row, 1]
        for j in range(units if runs[row].modelled == 1 else 0):
            hidden[j] = cell[j] = 0
        _apply(lstm, inputs[row], hidden, gates)
        for j in range(units):
            candidate = 2 * _sigmoid(2 * gates[2 * units + j]) - 1
            cell[j] = _sigmoid(gates[units + j]) * cell[j] + _sigmoid(gates[j]) * candidate
            hidden[j] = _sigmoid(gates[3 * units + j]) * (2 * _sigmoid(2 * cell[j]) - 1)
        _apply(head, inputs[row], hidden, out)
        for j in range(len(out)):
            turns[row, j] = out[j] / (1 + abs(out[j]) / SWING)


class Steering:
    """A network with its memory of each of a search's runs."""

    def __init__(self, arrays: Arrays, search: Search) -> None:
        entry, loop = arrays["lstm.weight_ih_l0"], arrays["lstm.weight_hh_l0"]
        bias = arrays["lstm.bias_ih_l0"] + arrays["lstm.bias_hh_l0"]
        self._lstm = np.column_stack([entry, loop, bias]).T.copy()
        self._head = np.column_stack([arrays["head.weight"], arrays["head.bias"]]).T.copy()
        self._search, self._usual = search, search.knobs[:, _KNOB]
        self._memory = np.zeros((len(search.runs), 2, loop.shape[1]), np.float32)
        self._turns = np.zeros((len(search.runs), len(TURNED)))

    def advance(self, rows: Ints) -> Floats:
        """Every row's latest outputs, after these rows have read their inputs."""
        runs, inputs = self._search.runs, self._search.inputs
        _forward(self._lstm, self._head, runs, rows, inputs, self._memory, self._turns)
        return self._turns

    def turn(self, turns: Floats) -> None:
        """Set the knobs to their usual values times exp(turns)."""
        self._search.knobs[:, _KNOB] = self._usual * np.exp(turns)[:, _OUTPUT]
