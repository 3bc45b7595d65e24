"""The Influence Model of Asavathiratham, Roy, Lesieutre and Verghese: a network of Markov chains.

In each step, site i picks site j with probability network[i, j], and draws its next status from the row of A[j, i]
that j's status selects. Block (j, i) of H is network[i, j]·A[j, i], and the statuses' probabilities go p ← p·H.
"""

import math
from collections.abc import Sequence
from functools import cached_property, reduce
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigs, gcrotmk

from interwoven.pipeline.cascades.arguments import check_dense, link_matrices, stochastic, whole_number
from interwoven.pipeline.cascades.fitting import fit_site
from interwoven.pipeline.cascades.joint import joint_chain
from interwoven.pipeline.compiled import Floats, Ints
from interwoven.schemas.errors import InterwovenError

Start = Sequence[Any] | Ints | Floats | None  # For each site, a status or a probability of each. By default, uniform.


class InfluenceModel:
    """`transitions` is one matrix for all links, or one for each as `transitions[j, i]` or `transitions[j][i]`."""

    def __init__(self, network: Any, transitions: Any) -> None:
        self.network = stochastic(network, "the network")
        if self.network.shape[0] != self.network.shape[1]:
            raise InterwovenError(f"the network must be square, not {self.network.shape}")
        self._given, pairs = transitions, self.network.tocoo()
        self.links = link_matrices(transitions, list(zip(pairs.col.tolist(), pairs.row.tolist(), strict=True)))
        self.sizes = np.zeros(self.network.shape[0], np.int64)  # Each site's number of statuses.
        for (_, site), matrix in self.links.items():
            self.sizes[site] = matrix.shape[1]
        if odd := [link for link, matrix in self.links.items() if matrix.shape != tuple(self.sizes[list(link)])]:
            raise InterwovenError(
                f"transitions{list(odd[0])} needs a row for each status of its first site and a column for the other's"
            )
        self._firsts = np.concatenate([[0], self.sizes.cumsum()])

    @classmethod
    def virus(cls, network: Any) -> InfluenceModel:
        """Each site copies the one that it picks. The steady state from a start gives the chance that 1 takes over."""
        return cls(network, np.eye(2))

    @classmethod
    def fit(cls, statuses: Any, network: Any = None) -> InfluenceModel:
        """From [step, site] statuses, by EM. `network` is where to start, and rules out the links at which it is 0.

        Many networks predict alike, so trust the predictions and not the network.
        """
        seen = np.asarray(statuses)
        if seen.ndim != 2 or len(seen) < 2 or seen.dtype.kind not in "iub" or not seen.size or seen.min() < 0:
            raise InterwovenError(
                "the statuses must be whole numbers from 0, with a row for each step and a column for each site"
            )
        seen, count = seen.astype(np.int64), seen.shape[1]
        sizes = (seen.max(axis=0) + 1).clip(2)
        check_dense(sizes.max() ** 2 if network is not None else sizes.sum(), "statuses, or pairs of one site's")
        found = stochastic((np.eye(count) + 1 / count) / 2 if network is None else network, "the network")
        if found.shape != (count, count):
            raise InterwovenError(f"the network must have a row and a column for each of {count} sites")
        links: dict[tuple[int, int], Floats] = {}
        for site, own in enumerate(map(slice, found.indptr[:-1], found.indptr[1:], strict=True)):
            sources = found.indices[own]
            shape = sizes[sources].max(), sizes[site]
            found.data[own], matrices = fit_site(seen[:-1, sources], seen[1:, site], shape, found.data[own])
            links |= {(j, site): matrix[: sizes[j]] for j, matrix in zip(sources.tolist(), matrices, strict=True)}
        return cls(found, links)

    def with_self_influence(self, share: float) -> InfluenceModel:
        """With the network share·I + (1 − share)·network."""
        if not isinstance(share, Real) or not 0 <= float(share) <= 1:
            raise InterwovenError(f"the self-influence is from 0 to 1, not {share}")
        return InfluenceModel(share * sparse.eye_array(len(self.sizes)) + (1 - share) * self.network, self._given)

    @cached_property
    def H(self) -> Any:
        """A sparse matrix."""
        pairs, parts = self.network.tocoo(), []
        shapes = self.sizes[pairs.col] * (self.sizes.max() + 1) + self.sizes[pairs.row]
        matrices = list(self.links.values())
        for own in (np.flatnonzero(shapes == shape) for shape in np.unique(shapes)):
            blocks = np.array([matrices[at] for at in own]) * pairs.data[own, None, None]
            link, row, column = np.nonzero(blocks)
            firsts = self._firsts[pairs.col[own][link]], self._firsts[pairs.row[own][link]]
            parts.append((blocks[link, row, column], firsts[0] + row, firsts[1] + column))
        values, rows, columns = map(np.concatenate, zip(*parts, strict=True))
        return sparse.csr_array((values, (rows, columns)), shape=(self._firsts[-1],) * 2)

    def evolve(self, start: Start, steps: int = 1) -> Any:
        """Each site's probabilities after so many steps: an array, or a list if sites differ in their statuses."""
        return self._by_site(_after(self.H, self._stacked(start), steps))

    def steady_state(self, start: Start = None) -> Any:
        """As `evolve`, in the long run. The start matters only if some status can never be left."""
        return self._by_site(_after(self.H, self._stacked(start), None))

    def joint(self, sites: Sequence[int], start: Start = None, steps: int | None = None) -> Floats:
        """The probability of each combination of these sites' statuses, with an axis for each. By default, steady."""
        sites = [whole_number(site, "a site") for site in np.ravel(sites)]
        if not sites or len(set(sites)) < len(sites) or not all(0 <= site < len(self.sizes) for site in sites):
            raise InterwovenError(f"give different sites, from 0 to {len(self.sizes) - 1}")
        groups, chain = joint_chain(self.network, self.links, self.sizes, tuple(sorted(sites)))
        own = self._by_site(self._stacked(start))
        begun = np.concatenate([reduce(np.kron, (own[site] for site in group)) for group in groups])
        shape = self.sizes[sorted(sites)]
        return _after(chain, begun, steps)[: shape.prod()].reshape(shape).transpose(np.argsort(np.argsort(sites)))

    # M ← Hᵀ·M·H, and then each site's own block is the diagonal of its probabilities.
    def second_order(self, start: Start, steps: int) -> Floats:
        """The probability of every pair of statuses, with rows and columns as in H."""
        check_dense(self._firsts[-1], "statuses")
        single, owners = self._stacked(start), np.repeat(np.arange(len(self.sizes)), self.sizes)
        pairs = np.outer(single, single)
        for done in range(whole_number(steps, "steps") + 1):
            if done:
                pairs, single = self.H.T @ (self.H.T @ pairs).T, single @ self.H
            pairs = np.where(owners[:, None] == owners, np.diag(single), pairs)
        return pairs

    def full_chain(self) -> tuple[Ints, Floats]:
        """Every combination of statuses, and the matrix of transitions between them."""
        check_dense(math.prod(self.sizes.tolist()), "combinations of statuses")
        states = np.array(list(np.ndindex(*self.sizes)))
        following = np.array([self.H[state + self._firsts[:-1]].sum(axis=0) for state in states])
        return states, np.array([reduce(np.kron, np.split(row, self._firsts[1:-1])) for row in following])

    def eigenvalues(self, count: int | None = None) -> Any:
        """Those that H shares with the full chain, largest first: 1, and all but those of the network alone.

        The second says how fast the start is forgotten. A large model needs a `count`.
        """
        # On differences between a site's statuses, which sum to zero, the network's own modes vanish.
        kept = np.delete(np.arange(self._firsts[-1]), self._firsts[1:] - 1)
        reduced = (self.H[kept] - self.H[np.repeat(self._firsts[1:] - 1, self.sizes - 1)])[:, kept]
        if count and whole_number(count, "count") and len(kept) > max(count, 200):
            values = eigs(reduced, count, v0=np.cos(np.arange(len(kept))) + 1, return_eigenvectors=False)
        else:
            check_dense(len(kept), "statuses unless a count is given")
            values = np.linalg.eigvals(reduced.toarray())
        return np.real_if_close(np.concatenate([[1], sorted(values, key=abs, reverse=True)]))[:count]

    def simulate(self, steps: int, start: Start = None, seed: int | None = None) -> Ints:
        """[step, site]: the statuses, from the start on."""
        rng = np.random.default_rng(None if seed is None else whole_number(seed, "the seed"))
        chances, forward, runs = self._stacked(start), self.H.T.tocsr(), []
        for _ in range(whole_number(steps, "steps") + 1):
            # Each site's chances sum to 1, so those of site i lie between i and i + 1.
            drawn = np.searchsorted(chances.cumsum(), np.arange(len(self.sizes)) + rng.random(len(self.sizes)))
            runs.append(drawn := drawn.clip(self._firsts[:-1], self._firsts[1:] - 1))
            chances = forward @ np.bincount(drawn, minlength=len(chances))
        return np.asarray(np.array(runs) - self._firsts[:-1])

    def _stacked(self, start: Start) -> Floats:
        if start is None:
            return np.repeat(1 / self.sizes, self.sizes)
        try:
            given = zip(start, self.sizes, strict=True)
            parts = [np.asarray(one, float) if np.ndim(one) else 1.0 * (np.arange(size) == one) for one, size in given]
            stacked = np.concatenate(parts)
            fits = list(map(len, parts)) == self.sizes.tolist() and stacked.min() >= 0
            if fits and np.allclose(np.add.reduceat(stacked, self._firsts[:-1]), 1):
                return stacked
        except TypeError, ValueError:
            pass
        raise InterwovenError(
            f"the start must have a status, or a probability of each, for each of {len(self.sizes)} sites"
        )

    def _by_site(self, stacked: Floats) -> Any:
        return (
            stacked.reshape(len(self.sizes), -1) if np.ptp(self.sizes) == 0 else np.split(stacked, self._firsts[1:-1])
        )


def _after(chain: Any, start: Floats, steps: int | None) -> Floats:
    """Without steps, the limit. A Krylov solver moves its start only as the chain could, so it finds the same one."""
    forward = chain.T.tocsr()
    if steps is None:
        change = sparse.eye_array(len(start), format="csr") - forward
        moved, failed = gcrotmk(change, change @ start, rtol=1e-12, atol=1e-14, maxiter=2000, m=40)
        if failed:
            raise InterwovenError(
                "the model settles too slowly for its steady state to be found: give a number of steps"
            )
        return np.asarray((start - moved).clip(0, 1))
    for _ in range(whole_number(steps, "steps")):
        start = forward @ start
    return start
