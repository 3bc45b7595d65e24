"""Tolerances for a relation, from the errors it makes on frames that it was not fitted to."""

import numpy as np
from scipy.special import stdtrit

from interwoven.pipeline.compiled import Floats, vector_kernel
from interwoven.pipeline.relations.model import Profile
from interwoven.pipeline.relations.subset import standardised
from interwoven.pipeline.state import WINDOWS
from interwoven.schemas.times import DAY

# Contiguous folds, since neighbouring frames give each other away.
FOLDS = 5

# The chance that some window of some relation is out of tolerance in a healthy frame, were residuals Gaussian.
FALSE_CHANCE = 0.0001

# Real residuals are not Gaussian, so their tail is also fitted: to this many peaks, the highest of this many blocks.
PEAKS = 8
BLOCKS = 64

# The tail is followed out to peaks that are e to this power times rarer than those seen, about once in a year of weeks.
RARER = 5.0

# A tail that ends abruptly, as a rounded or saturated sensor's does, still gets this margin.
MARGIN = 1.3

# Changes beyond this quantile are too rare for a sample to show how a relation behaves during them.
USUAL_MOTION = 0.99

# A periodic residual cancels within a window, until a frame is skipped. So a window is trusted to do at most this
# much better than it would on white noise.
CANCELLING = 0.5

# A residual that wanders is worth few samples, and gets a tolerance so wide that it is silent. That is right for a
# level. But a relation whose error is within this share of the spread has shown much, and gets at most these errors.
CLOSE = 0.2
MOST_DEVIATIONS = 15

# No relation is trusted to better than a share of its target's spread, which covers what changes too slowly to show
# while learning. It falls from the first figure after a month of readings to the second once all seasons were seen.
TIGHTEST = (0.03, 0.01)


def out_of_fold(columns: Floats, target: Floats) -> Floats:
    """Each row's residual under a least-squares fit to the other folds. `columns` is [column, row]."""
    rows, centred = len(target), target - target.mean()
    design = np.vstack([np.full(rows, rows**-0.5), standardised(columns)])
    folds = [slice(rows * fold // FOLDS, rows * (fold + 1) // FOLDS) for fold in range(FOLDS)]
    grams = np.array([design[:, fold] @ design[:, fold].T for fold in folds])
    moments = np.array([design[:, fold] @ centred[fold] for fold in folds])
    # The ridge zeroes the coefficient of a column that varies in the held-out fold alone.
    others = grams.sum(axis=0) - grams + 1e-12 * np.eye(len(design))
    coefficients = np.linalg.solve(others, (moments.sum(axis=0) - moments)[..., None])[..., 0]
    predicted = [own @ design[:, fold] for own, fold in zip(coefficients, folds, strict=True)]
    return np.asarray(centred - np.concatenate(predicted))


def effective_samples(series: Floats) -> float:
    """How many independent samples an autocorrelated series is worth."""
    return len(series) / _correlation_time(series - series.mean())


def tolerances(residual: Floats, profile: Profile, relations: int, span: int) -> tuple[float, ...]:
    """For each window, the mean residual that is too large to be chance, on an asset with this many relations."""
    samples = effective_samples(residual)
    # A constant has no spread: its tolerance only absorbs rounding.
    floor = max(
        np.interp(span / DAY, (30, 360), TIGHTEST) * profile.spread,
        1e-7 * max(abs(profile.low), abs(profile.high)),
        1e-12,
    )
    sums = np.concatenate([[0], np.cumsum(residual)])
    found = []
    for window in WINDOWS:
        means = np.abs(sums[window:] - sums[:-window]) / window
        independent = max(min(samples, len(residual) / window), 2)
        deviations = -float(stdtrit(independent - 1, FALSE_CHANCE / (2 * relations * len(WINDOWS))))
        scale = max(np.sqrt(means @ means / len(means)), CANCELLING * residual.std() / np.sqrt(window), floor)
        if scale <= CLOSE * profile.spread:
            deviations = min(deviations, MOST_DEVIATIONS)
        found.append(float(max(deviations * scale, _beyond_tail(means))))
    return tuple(found)


def usual_motion(changes: Floats) -> float:
    """The largest change from one frame to the next that the tolerances can be trusted to cover."""
    sizes = np.abs(changes[~np.isnan(changes)])
    return float(np.quantile(sizes, USUAL_MOTION)) if len(sizes) else 0.0


# Peaks over a threshold. In an exponential tail of scale β, the k-th gap between ranked peaks averages β/k, and a peak
# e^n times rarer is n·β larger. So a relation with rare large errors gets a wide berth, and a steady one a narrow one.
def _beyond_tail(sizes: Floats) -> float:
    block = max(len(sizes) // BLOCKS, min(WINDOWS[-1], len(sizes) // (PEAKS + 1)), 1)
    peaks = np.sort(np.maximum.reduceat(sizes, np.arange(0, len(sizes), block)))[::-1][: PEAKS + 1]
    scale = (-np.diff(peaks) * np.arange(1, len(peaks)))[1:].mean()
    # The highest peak is left out, so that one glitch while learning does not blind a relation.
    return float(max(peaks[1] + RARER * scale, MARGIN * peaks[1]))


# τ = 1 + 2·Σ ρ(lag), summed until the autocorrelation has died away. Long lags are sampled ever more thinly.
@vector_kernel
def _correlation_time(centred: Floats) -> float:
    variance, time, lag = 0.0, 1.0, 0
    while lag < len(centred) // 2:
        total, later = 0.0, centred[lag:]
        for row in range(len(later)):
            total += later[row] * centred[row]
        stride = 1 + lag // 8
        if lag == 0:
            variance = total
        elif total > 0.05 * variance:
            time += 2 * stride * total / variance
        else:
            break
        lag += stride
    return time
