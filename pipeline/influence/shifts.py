"""Whether some features line up with an outcome's innovations at a small delay better than at any other.

Turning a series round in a circle keeps its own rhythm and breaks its ties to others, so the other shifts show what
chance gives. One FFT scores them all.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.special import gammaincc

from interwoven.pipeline.compiled import Floats

# Shifts this near to a delay that is tried are not taken for chance.
GUARD = 12

# A shift that scores this share as much is a rival. Two series on one rota have one in each of its turns.
RIVAL = 0.85

Spectra = np.ndarray


class Verdict(NamedTuple):
    chance: float  # Of so good a fit at any of the delays, if there were no influence.
    lag: int
    size: float  # Tells verdicts apart whose chance is too small to hold.


NONE = Verdict(1.0, 0, 0.0)


def spectra(rows: Floats) -> Spectra:
    return np.asarray(fft.rfft(rows.astype(np.float32)))


# T[shift] = sᵀ·C⁻¹·s, where s has each feature's sum with the weights and C is its covariance over shifts. T would be
# χ² if all were Gaussian. Its tail is taken from a gamma with its own variance and skew, if those are larger.
def judge(weights: Spectra, features: Spectra, size: int, lags: range) -> Verdict:
    """Each of the weights is tried with each of the features."""
    if not len(weights) * len(features):
        return NONE
    sums = fft.irfft((weights[:, None] * features.conj()).reshape(-1, weights.shape[1]), size).astype(np.float64)
    by_chance = slice(lags.stop + GUARD, size - GUARD)
    sums -= sums[:, by_chance].mean(axis=1, keepdims=True)
    spreads, axes = np.linalg.eigh(sums[:, by_chance] @ sums[:, by_chance].T / (by_chance.stop - by_chance.start))
    if not (free := int(np.count_nonzero(kept := spreads > max(1e-6 * spreads[-1], 1e-12)))):
        return NONE
    scores = np.square((axes[:, kept] / np.sqrt(spreads[kept])).T @ sums).sum(axis=0)
    lag, off = lags.start + int(scores[lags.start : lags.stop].argmax()), scores[by_chance] - free
    variance = max(float(off @ off) / len(off), 2 * free)
    scale = max(float(off @ (off * off)) / len(off) / (2 * variance), variance / free)
    shape = variance / scale**2
    tail = gammaincc(shape, max((scores[lag] - free) / scale + shape, 0))
    tail = max(tail, np.count_nonzero(off + free >= RIVAL * scores[lag]) / len(off))
    return Verdict(min(float(tail) * len(lags), 1.0), lag, float(scores[lag] - free) / variance**0.5)
