"""The network of both agents, in torch, where it learns."""

import torch

from optarena_alphagrad.forward import HIDDEN


def new_network(inputs: int, outputs: int) -> torch.nn.Sequential:
    """Two hidden layers with ReLU."""
    return torch.nn.Sequential(
        torch.nn.Linear(inputs, HIDDEN),
        torch.nn.ReLU(),
        torch.nn.Linear(HIDDEN, HIDDEN),
        torch.nn.ReLU(),
        torch.nn.Linear(HIDDEN, outputs),
    )
