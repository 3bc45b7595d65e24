"""Where a packet goes: everywhere, where a small neural network says, or where rules that were taken from it say."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from interwoven.pipeline.compiled import Flags, Floats
from interwoven.pipeline.conditions.rules import Rule
from interwoven.pipeline.search import trained
from interwoven.pipeline.search.relay import COUNTS, FLAGS, Policy
from interwoven.schemas.fleet import PolicyName

LAYERS = (len(COUNTS + FLAGS), 16, 4, 1)
WEIGHTS = sum((inputs + 1) * outputs for inputs, outputs in pairwise(LAYERS))

# Up to this many agents, asking them all measures best.
FEW_AGENTS = 30


def best_for(agents: int) -> PolicyName:
    return "bfs" if agents <= FEW_AGENTS else "rules"


def breadth_first(inputs: Mapping[str, Floats]) -> Flags:
    return np.asarray(inputs["to_visited"] + inputs["seen_before"] == 0)


def by_network(weights: Floats, inputs: Mapping[str, Floats]) -> Flags:
    """NeuroSearch. A count comes in as its logarithm."""
    signals = np.array(
        [*(np.log1p(inputs[name]) - 1.5 for name in COUNTS), *(2 * inputs[name] for name in FLAGS)], "f4"
    )
    for before, after in pairwise(LAYERS):
        layer, weights = np.split(weights, [(before + 1) * after])
        layer = layer.reshape(after, -1).astype("f4")
        signals = np.tanh(layer[:, 1:] @ signals + layer[:, :1])
    return np.asarray(signals[0] > 0)


def by_rules(rules: Sequence[Rule], inputs: Mapping[str, Floats]) -> Flags:
    return np.asarray(np.any([rule.holds(inputs) for rule in rules], axis=0))


POLICIES: dict[PolicyName, Policy] = {
    "bfs": breadth_first,
    "network": partial(by_network, np.array(trained.WEIGHTS)),
    "rules": partial(by_rules, trained.RULES),
}
