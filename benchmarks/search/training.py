"""Evolves the network, extracts rules from it, and writes both out as a module."""

from collections.abc import Mapping
from functools import partial
from itertools import count

import numpy as np

from benchmarks.search.networks import Searches, trials
from interwoven.pipeline.compiled import Flags, Floats
from interwoven.pipeline.conditions import som
from interwoven.pipeline.conditions.rules import Brevity, Rule, distil
from interwoven.pipeline.dependencies.groups import ALIGNED_ABOVE, aligned_groups
from interwoven.pipeline.search.policies import WEIGHTS, by_network
from interwoven.pipeline.search.relay import COUNTS, FLAGS, Policy

# Networks for training have seeds from here on, and those for measuring below it.
FIRST_SEED = 1_000_000

POPULATION, GENERATIONS = 30, 600
MUTATION, RATE = 0.1, 0.08

# What a reply is worth in training, in packets. It sets how far the policy goes for the last ones.
WORTH = 26

# Agents and links of each generation's new networks: mostly the paper's.
SHAPES = [(100, 2)] * 7 + [(200, 2), (50, 2), (30, 2), (50, 1)]
QUERIES = 16

EXTRACTION = Brevity(rules=8, clauses=5, gain=0.004, rest=0.02)
LEAST_PRECISION = 0.7


def evolved(generations: int = GENERATIONS, seed: int = 0) -> Floats:
    """Each generation is mutants of one parent, in opposite pairs. The next parent leans towards the fittest."""
    random, seeds = np.random.default_rng(seed), count(FIRST_SEED)
    parent, momentum = random.normal(0, 0.3, WEIGHTS), np.zeros(WEIGHTS)
    for generation in range(generations):
        searches = Searches((trials(next(seeds), *shape) for shape in SHAPES), QUERIES)
        changes = np.concatenate([half := random.normal(size=(POPULATION // 2, WEIGHTS)), -half])
        fitness = np.array(
            [searches.run(partial(by_network, parent + MUTATION * one)).fitness(WORTH) for one in changes]
        )
        ranks = np.sign(fitness[:, None] - fitness).mean(axis=1)
        momentum = 0.8 * momentum + ranks @ changes / POPULATION
        parent = parent + RATE * min(2 * (1 - generation / generations), 1) * momentum
    return parent.round(4)


def extracted(policy: Policy) -> tuple[list[Rule], list[list[str]]]:
    """The rules, and the groups of inputs whose planes are alike in a map of the policy's decisions.

    One input stands for each group, as in the paper.
    """
    rows: list[Floats] = []

    def recorded(inputs: Mapping[str, Floats]) -> Flags:
        rows.append(np.array([*inputs.values(), decisions := policy(inputs)]).T)
        return decisions

    Searches((trials(2 * FIRST_SEED + at, *shape) for at, shape in enumerate(6 * SHAPES)), QUERIES).run(recorded)
    table, names = np.random.default_rng(0).permutation(np.concatenate(rows))[:90_000], COUNTS + FLAGS
    planes = som.trained(som.Scale.of(table).points(table[:20_000]))
    groups = aligned_groups(np.asarray(np.corrcoef(planes[:, :-1].T)), ALIGNED_ABOVE)
    echoes = {at for _, *members in groups for at in members}
    columns = {name: table[:, at] for at, name in enumerate(names) if at not in echoes}
    rules = [one for one in distil(columns, table[:, -1] > 0, brevity=EXTRACTION) if one.precision >= LEAST_PRECISION]
    return rules, [[names[at] for at in group] for group in groups]


def as_module(weights: Floats, rules: list[Rule]) -> str:
    lines = ['"""The trained forwarding policies. `python -m benchmarks.search --train` writes this file."""', ""]
    lines += ["from interwoven.pipeline.conditions.rules import Clause, Rule", "", "# fmt: off", "WEIGHTS = ("]
    lines += [f"    {', '.join(map(str, weights[at : at + 12]))}," for at in range(0, len(weights), 12)]
    lines += [")", "", "RULES = ("]
    for rule in rules:
        lines += [
            "    Rule((",
            *(f'        Clause("{one.sensor}", "{one.sign}", {one.value}),' for one in rule.clauses),
        ]
        lines += [f"    ), precision={rule.precision:.3f}, coverage={rule.coverage:.3f}),"]
    return "\n".join([*lines, ")", ""])
