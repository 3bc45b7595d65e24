"""`python -m benchmarks.search [--train]`: packets and replies of each policy, on networks not trained on."""

import argparse
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.search.networks import Outcome, Searches, trials
from benchmarks.search.training import as_module, evolved, extracted
from interwoven.pipeline.compiled import Flags, Floats
from interwoven.pipeline.search import trained
from interwoven.pipeline.search.policies import POLICIES, by_network

SEEDS, QUERIES = range(1000, 1040), 100

SHAPES = {
    "3": (3, 1),
    "10, a tree": (10, 1),
    "10": (10, 2),
    "20": (20, 2),
    "30": (30, 2),
    "100": (100, 2),
    "300": (300, 2),
}


def plain_breadth_first(inputs: Mapping[str, Floats]) -> Flags:
    """The paper's, which knows only where a packet came from."""
    return np.asarray(inputs["to_sender"] + inputs["seen_before"] == 0)


def outcomes(agents: int = 100, links: int = 2, churn: bool = False) -> dict[str, Outcome]:
    searches = Searches((trials(seed, agents, links, churn) for seed in SEEDS), QUERIES)
    found = {f"BFS-{depth}": searches.run(plain_breadth_first, depth) for depth in (2, 3)}
    found["bfs --depth 3"] = searches.run(POLICIES["bfs"], 3)
    return found | {name: searches.run(policy) for name, policy in POLICIES.items()}


def ratios(found: dict[str, Outcome]) -> dict[str, tuple[float, float]]:
    """Each with its target."""
    replies, packets = (
        {name: float(getattr(one, key).sum()) for name, one in found.items()} for key in ("replies", "packets")
    )
    yields = {name: replies[name] / packets[name] for name in found}
    return {
        "NeuroSearch's replies / BFS-2's": (replies["network"] / replies["BFS-2"], 1.5),
        "NeuroSearch's replies a packet / BFS-3's": (yields["network"] / yields["BFS-3"], 2),
        "The rules' replies / NeuroSearch's": (replies["rules"] / replies["network"], 0.95),
    }


def _row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", action="store_true", help=f"train anew, and rewrite {trained.__name__}")
    if parser.parse_args().train:
        rules, alike = extracted(partial(by_network, weights := evolved()))
        Path(trained.__file__).write_text(as_module(weights, rules))
        print(f"Inputs with like planes: {alike}", *(one.scored for one in rules), sep="\n")
        return
    still, moving = outcomes(), outcomes(churn=True)
    _row("Policy", "Packets", "Replies", "Replies a packet", "Packets with churn", "Replies with churn")
    for name, (packets, replies, _) in still.items():
        figures = [f"{one.sum() / len(SEEDS):,.0f}" for one in (packets, replies, *moving[name][:2])]
        _row(name, *figures[:2], f"{replies.sum() / packets.sum():.3f}", *figures[2:])
    for (name, (ratio, target)), (churned, _) in zip(ratios(still).items(), ratios(moving).values(), strict=True):
        print(f"{name}: {ratio:.3f}, and {churned:.3f} with churn. The target is {target}.")
    by_shape = [outcomes(*shape) for shape in SHAPES.values()]
    _row("Fitness and share found, by agents", *SHAPES, "Mean fitness")
    for name in still:
        own = [one[name] for one in by_shape]
        cells = (f"{one.fitness():.1f}, {one.replies.sum() / one.available.sum():.0%}" for one in own)
        _row(name, *cells, f"{np.mean([one.fitness() for one in own]):.1f}")


if __name__ == "__main__":
    main()
