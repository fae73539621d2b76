"""AlphaGrad's search written plainly: one episode, an object and a torch call for each node."""

import math

import numpy as np
import torch

from optarena_alphagrad.forward import chosen_weights
from optarena_alphagrad.network import new_network
from optarena_learning.training import load_arrays

SIZES = np.linspace(0.001, 0.999, 20)
STEPS = np.concatenate([-SIZES[::-1], SIZES])
NETWORK = new_network(5, 81)
load_arrays(NETWORK, chosen_weights("alphagrad", None, "clean", "clean").arrays)


class Node:
    def __init__(self, run, x):
        self.x = x
        self.value, gradient = run.evaluate_with_gradient(x)
        squashed = [0.3 * math.copysign(math.log1p(abs(v)), v) for v in (self.value, *gradient)]
        outputs = NETWORK(torch.tensor([*x / 5, *squashed], dtype=torch.float32))
        self.prior = outputs[:80].reshape(2, 40).softmax(1).numpy()
        self.counts, self.sums = np.zeros((2, 40)), np.zeros((2, 40))
        self.visits, self.children = 0, {}

    def select(self, rng):
        bonus = self.prior * math.sqrt(self.visits + 1) / (1 + self.counts)
        action = []
        for scores in self.sums / np.maximum(self.counts, 1) + bonus:
            best = (scores == scores.max()).nonzero()[0]
            action.append(best[int(rng.random() * len(best))] if len(best) > 1 else best[0])
        return tuple(action)


def simulate(run, node):
    action = node.select(run.rng)
    if child := node.children.get(action):
        later = simulate(run, child)
    else:
        child, later = Node(run, node.x + STEPS[list(action)]), 0.0
        node.children[action] = child
    result = -1 + 0.3 * (node.value - child.value) + 0.9 * later
    node.visits += 1
    for axis in range(2):
        node.counts[axis, action[axis]] += 1
        node.sums[axis, action[axis]] += result
    return result


@torch.inference_mode()
def plain_alphagrad(run):
    x = run.x0
    while True:
        run.move_to(x)
        root = Node(run, x)
        for _ in range(50):
            simulate(run, root)
        shares = (root.counts**5).cumsum(axis=1)
        x = x + [STEPS[np.searchsorted(s, run.rng.random() * s[-1], "right")] for s in shares]
