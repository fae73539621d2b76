"""Algorithm 2 on flat arrays: a tree for each row, all growing by one node in each round.

Each axis has its own counts and means and takes its own PUCT choice; a child is keyed by all of
them. A node gets its edges, and so its pass of the network, only when a simulation needs them.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optarena.compiled import inline, kernel, next_normal, next_uniform
from optarena.typing import Floats, Ints, Words
from optarena_alphagrad.forward import Singles, forward, new_activations
from optarena_alphagrad.paper.mdp import ACTIONS, Termination, reward, transition
from optarena_alphagrad.vectors import any_bit, leaders, softmax

_NODE = np.dtype(
    [
        ("value", "f8"),
        ("reward", "f8"),  # of the step that led here
        *((name, "i2") for name in ("parent", "visits")),
        ("sibling", "i2"),  # the previous child of the same first action, or 0
        ("edges", "i2"),  # the node's place in `Trees.edges`, or -1
        ("terminal", "?"),
    ],
    align=True,
)
_COUNTER = np.dtype([(name, "i8") for name in ("nodes", "edges", "leaf")], align=True)
MEAN, BONUS, COUNT = range(3)
"""An edge's Q, its P / (1 + N), and its N."""

_ORDINARY_SLOPES = 1e-2, 1e8
"""The paper's rewards and inputs suit a function whose first gradient has a size in this range."""
_USUAL_SLOPE = 10.0
_JUMP = 1e12


class Settings(NamedTuple):
    """The search's constants."""

    c_puct: float
    discount: float
    leaf_backup: bool
    position_noise: float
    noise_share: float
    """The weight of `Trees.root_noise` in the root's prior."""


class Trees(NamedTuple):
    """The trees. Nodes are numbered in the order in which they are made, and the root is 0."""

    nodes: NDArray[Any]
    """(node, row)"""
    states: Floats
    """(node, row, 2 D): the point, then its gradient."""
    actions: NDArray[np.int8]
    """(node, row, D): the actions that led here."""
    edges: Singles
    """(place, row, D, 3, ACTIONS)"""
    children: NDArray[np.int16]
    """(place, row, ACTIONS): the latest child of each action on the first axis, or 0."""
    counters: NDArray[Any]
    """(row,): the nodes and the places of edges in use, and the leaf that is being evaluated."""
    x: Floats
    """(row, D): the points to evaluate next."""
    scales: Floats
    """(row,): the factor on values and gradients; zero until a gradient has shown their size."""
    root_inputs: Singles
    """(row, 2 D + 1): what the network saw at the root."""
    root_noise: Singles
    """(row, D, ACTIONS): the exploration noise on the root's prior, in training."""
    bounds: Floats
    """(2, D): the limits that stop a step."""
    streams: Words
    network: Singles
    activations: Singles


def network_sizes(dimension: int) -> tuple[int, int]:
    """The inputs (equation 1), and the outputs: a policy for each axis, then the value."""
    return 2 * dimension + 1, dimension * ACTIONS + 1


def new_trees(simulations: int, bounds: Floats, streams: Words, network: Singles) -> Trees:
    """Allocate the trees. Memory that no simulation reaches is never touched."""
    size, dimension = (simulations + 2, len(streams)), bounds.shape[1]
    inputs, outputs = network_sizes(dimension)
    return Trees(
        nodes=np.zeros(size, _NODE),
        states=np.zeros((*size, 2 * dimension)),
        actions=np.zeros((*size, dimension), np.int8),
        edges=np.zeros((*size, dimension, 3, ACTIONS), np.float32),
        children=np.zeros((*size, ACTIONS), np.int16),
        counters=np.zeros(len(streams), _COUNTER),
        x=np.zeros((len(streams), dimension)),
        scales=np.zeros(len(streams)),
        root_inputs=np.zeros((len(streams), inputs), np.float32),
        root_noise=np.zeros((len(streams), dimension, ACTIONS), np.float32),
        bounds=bounds,
        streams=streams,
        network=network,
        activations=new_activations(inputs, outputs),
    )


@inline
def _squash(number: float) -> float:
    return 0.3 * math.copysign(math.log1p(abs(number)), number) if math.isfinite(number) else 0.0


@inline
def _steepest(gradient: Floats) -> float:
    size = 0.0
    for j in range(len(gradient)):
        size = max(size, abs(gradient[j]))
    return size


@inline
def _choose_scale(trees: Trees, row: int, gradient: Floats) -> None:
    """Bring a function of unusual size to a usual one, and leave any other as the paper has it.

    The scale is chosen again only if a root's gradient has a wholly different size, as when the
    run leaves a region of penalty values.
    """
    size = _steepest(gradient)
    if 0 < size < math.inf and not 1 / _JUMP < size * trees.scales[row] < _JUMP:
        ordinary = _ORDINARY_SLOPES[0] <= size <= _ORDINARY_SLOPES[1]
        trees.scales[row] = 1.0 if ordinary else _USUAL_SLOPE / size


@inline
def _expand(trees: Trees, settings: Settings, row: int, node: int) -> None:
    """Give a node its edges, with the network's prior on them."""
    dimension, inputs = trees.x.shape[1], trees.activations[0]
    for j in range(dimension):
        x = trees.states[node, row, j]
        if settings.position_noise:
            x += settings.position_noise * next_normal(trees.streams, row)
        inputs[j] = min(max(x / 5, -1e6), 1e6)
        inputs[dimension + 1 + j] = _squash(trees.states[node, row, dimension + j])
    value, slope = trees.nodes[node, row].value, _steepest(trees.states[node, row, dimension:])
    # The network expects a least value near zero. Under a large offset it gets the slope.
    inputs[dimension] = _squash(slope if abs(value) > 100 * max(slope, 1.0) else value)
    forward(trees.network, trees.activations, 2 * dimension + 1, dimension * ACTIONS)
    counter = trees.counters[row]
    place = trees.nodes[node, row].edges = counter.edges
    counter.edges += 1
    for action in range(ACTIONS):
        trees.children[place, row, action] = 0
    for j in range(dimension):
        edges = trees.edges[place, row, j]
        softmax(trees.activations[-1, j * ACTIONS :], edges[BONUS], ACTIONS)
        for action in range(ACTIONS):
            edges[MEAN, action] = edges[COUNT, action] = 0


@inline
def _best_action(trees: Trees, row: int, edges: Singles, weight: np.float32) -> int:
    """Equation 4, with ties broken at random."""
    return any_bit(leaders(edges[MEAN], weight, edges[BONUS], ACTIONS), trees.streams, row)


@inline
def _matching_child(trees: Trees, row: int, child: int, new: int) -> int:
    """The one among a child and its siblings whose actions are those of `new`, or 0."""
    while child:
        same = True
        for j in range(1, trees.x.shape[1]):
            same &= trees.actions[child, row, j] == trees.actions[new, row, j]
        if same:
            break
        child = trees.nodes[child, row].sibling
    return child


@inline
def _select(trees: Trees, settings: Settings, row: int) -> None:
    """Walk down to a new node, or to a terminal one, and ask for its point."""
    counter, dimension = trees.counters[row], trees.x.shape[1]
    node, new = 0, counter.nodes
    while not trees.nodes[node, row].terminal:
        here = trees.nodes[node, row]
        if here.edges < 0:
            _expand(trees, settings, row, node)
        weight = np.float32(settings.c_puct * math.sqrt(here.visits + 1))
        for j in range(dimension):
            edges = trees.edges[here.edges, row, j]
            trees.actions[new, row, j] = _best_action(trees, row, edges, weight)
        children, first = trees.children[here.edges, row], trees.actions[new, row, 0]
        child = _matching_child(trees, row, children[first], new)
        if not child:
            leaf = trees.nodes[new, row]
            leaf.parent, leaf.sibling, leaf.edges, leaf.visits = node, children[first], -1, 0
            children[first] = new
            for j in range(dimension):
                x, action = trees.states[node, row, j], trees.actions[new, row, j]
                trees.states[new, row, j] = transition(
                    x, action, trees.bounds[0, j], trees.bounds[1, j]
                )
            node, counter.nodes = new, new + 1
            break
        node = child
    counter.leaf = node
    for j in range(dimension):
        trees.x[row, j] = trees.states[node, row, j]


@inline
def _back_up(trees: Trees, settings: Settings, row: int, node: int) -> None:
    result = trees.nodes[node, row].reward
    while node:
        above = trees.nodes[node, row].parent
        parent = trees.nodes[above, row]
        parent.visits += 1
        for j in range(trees.x.shape[1]):
            edges, action = trees.edges[parent.edges, row, j], trees.actions[node, row, j]
            count = edges[COUNT, action] = edges[COUNT, action] + np.float32(1)
            edges[MEAN, action] += (np.float32(result) - edges[MEAN, action]) / count
            edges[BONUS, action] *= count / (count + np.float32(1))
        if not settings.leaf_backup:
            result = parent.reward + settings.discount * result
        node = above


@inline
def _start_tree(trees: Trees, settings: Settings, row: int) -> None:
    """Start a tree from the state in node 0."""
    root, counter = trees.nodes[0, row], trees.counters[row]
    root.visits, counter.nodes, counter.edges = 0, 1, 0
    _expand(trees, settings, row, 0)
    for i in range(trees.root_inputs.shape[1]):
        trees.root_inputs[row, i] = trees.activations[0, i]
    if not settings.noise_share:
        return
    for j in range(trees.x.shape[1]):
        prior = trees.edges[0, row, j, BONUS]
        for action in range(ACTIONS):
            prior[action] += settings.noise_share * (
                trees.root_noise[row, j, action] - prior[action]
            )


@kernel
def advance(
    trees: Trees,
    settings: Settings,
    termination: Termination,
    rows: Ints,
    values: Floats,
    gradients: Floats,
    as_roots: bool,
) -> None:
    """Store the results at `trees.x`, as new roots or as leaves, and choose the next points."""
    dimension = trees.x.shape[1]
    for row in rows:
        node = 0 if as_roots else trees.counters[row].leaf
        leaf = trees.nodes[node, row]
        if as_roots:
            _choose_scale(trees, row, gradients[row])
        scale = trees.scales[row] or 1.0
        leaf.value = scale * values[row]
        for j in range(dimension):
            trees.states[node, row, j] = trees.x[row, j]
            trees.states[node, row, dimension + j] = scale * gradients[row, j]
        if as_roots:
            _start_tree(trees, settings, row)
        else:
            before = trees.nodes[leaf.parent, row].value
            leaf.reward, leaf.terminal = reward(termination, row, trees.x[row], before, leaf.value)
            _back_up(trees, settings, row, node)
        _select(trees, settings, row)


@kernel
def act(trees: Trees, rows: Ints, sharpened: Floats, policies: Singles) -> None:
    """Put in `trees.x` a step drawn from each root's refined policy, and that in `policies`.

    `sharpened[n]` is n^(1 / temperature). A root with no visits keeps its prior.
    """
    for row in rows:
        for j in range(trees.x.shape[1]):
            edges, policy, total = trees.edges[0, row, j], policies[row, j], 0.0
            for action in range(ACTIONS):
                total += sharpened[int(edges[COUNT, action])]
            for action in range(ACTIONS):
                share = sharpened[int(edges[COUNT, action])] / total
                policy[action] = share if total else edges[BONUS, action]
            left, chosen = next_uniform(trees.streams, row), 0
            for action in range(ACTIONS):
                chosen = action if left >= 0 and policy[action] > 0 else chosen
                left -= policy[action]
            x = trees.states[0, row, j]
            trees.x[row, j] = transition(x, chosen, trees.bounds[0, j], trees.bounds[1, j])
