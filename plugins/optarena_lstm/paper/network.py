"""The paper's network, and the history that it reads. Equation numbers are the paper's."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from optarena.typing import Floats

HALF_WIDTH = 5.0
"""The network works in [-5, 5]^D, and every box is mapped onto that."""
_RECENT = 4
_LARGEST = 1e30
_SMALLEST = 1e-6
"""Values nearer to zero than this are read on a linear scale, and others on a logarithmic one."""


def to_box(x: Floats, lower: Floats, upper: Floats) -> Floats:
    """The points of a problem's box that stand for these points of the network's."""
    return (lower + upper) / 2 + x * ((upper - lower) / (2 * HALF_WIDTH))


def _logarithm(y: Floats) -> Floats:
    """log(y) / 5 for the values that the paper meets, continued to zero and below."""
    log: Floats = np.arcsinh(y / (2 * _SMALLEST)) + np.log(_SMALLEST)
    return log / 5


@dataclass
class History:
    """Each run's best point and value, then its last four, newest first."""

    x: Floats
    y: Floats

    @classmethod
    def empty(cls, rows: int, dimension: int) -> Self:
        """Before the first query."""
        return cls(np.zeros((rows, 1 + _RECENT, dimension)), np.full((rows, 1 + _RECENT), np.inf))

    def observe(self, x: Floats, y: Floats) -> None:
        """Add a query. A value that is not finite counts as the worst of the five stored."""
        if not (finite := np.isfinite(y)).all():
            y = np.where(finite, y, self.y.max(axis=1))
        y = y.clip(-_LARGEST, _LARGEST)
        if (first := self.y[:, 0] >= _LARGEST).any():
            self.x[first], self.y[first] = x[first, None], y[first, None]
        better = y < self.y[:, 0]
        self.x[better, 0], self.y[better, 0] = x[better], y[better]
        self.x[:, 2:], self.y[:, 2:] = self.x[:, 1:-1], self.y[:, 1:-1]
        self.x[:, 1], self.y[:, 1] = x, y

    def inputs(self, offsets: Floats | None = None) -> Tensor:
        """The LSTM's input (2), then the head's features (4 to 7), less each run's offset."""
        y = self.y if offsets is None else self.y - offsets[:, None]
        length = np.sqrt((y * y).sum(axis=1, keepdims=True))
        parts = [self.x[:, 1], _logarithm(y[:, 1:2].copy())]
        parts += [self.x.reshape(len(self.x), -1), y / np.maximum(length, 1e-300)]
        return torch.from_numpy(np.concatenate(parts, axis=1, dtype=np.float32))


class Network(nn.Module):
    """An LSTM (8 to 13) under a head of 256, 128 and D units (3)."""

    def __init__(self, dimension: int, hidden: int) -> None:
        super().__init__()
        self.lstm = nn.LSTMCell(dimension + 1, hidden)
        self.head = nn.Sequential(
            nn.Linear(hidden + (1 + _RECENT) * (dimension + 1), 256),
            nn.LeakyReLU(),
            nn.Linear(256, 128),
            nn.LeakyReLU(),
            nn.Linear(128, dimension),
        )

    def initialise(self) -> Self:
        """Orthogonal weights (section 3.3), large enough that an untrained network explores."""
        for gate in self.lstm.weight_hh.data.chunk(4):
            nn.init.orthogonal_(gate)
        entry = self.lstm.weight_ih.data
        nn.init.orthogonal_(entry, (len(entry) / entry.shape[1]) ** 0.5 / 4)
        entry[:, -1] *= 4  # log(y) / 5 varies less than the coordinates do
        for weight in self.head.parameters():
            if weight.ndim == 2:
                nn.init.orthogonal_(weight, 2**0.5)
        return self

    def forward(
        self, inputs: Tensor, state: tuple[Tensor, Tensor] | None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """The next queries, and the next state."""
        split = self.lstm.input_size
        hidden, cell = self.lstm(inputs[:, :split], state)
        return self.head(torch.cat([hidden, inputs[:, split:]], dim=1)), (hidden, cell)
