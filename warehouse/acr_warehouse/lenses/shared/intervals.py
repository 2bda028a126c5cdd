"""Confidence intervals for a difference between two samples."""

from math import expm1, hypot, sqrt
from statistics import NormalDist
from typing import NamedTuple


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


class Mean(NamedTuple):
    size: int
    mean: float
    variance: float


class Rate(NamedTuple):
    size: float
    share: float


def t_quantile(alpha: float, freedom: float) -> float:
    """Student's two-sided critical value, by a closed approximation: SciPy is too large for this alone."""
    z = NormalDist().inv_cdf(1 - alpha / 2)
    return sqrt(freedom * expm1(z * z * (freedom - 1.5) / (freedom - 1) ** 2))


def difference_of_means(before: Mean, after: Mean, alpha: float) -> Interval:
    """Welch's interval. Each sample needs at least four values."""
    errors = [max(sample.variance, 1e-12) / sample.size for sample in (before, after)]
    freedom = sum(errors) ** 2 / (errors[0] ** 2 / (before.size - 1) + errors[1] ** 2 / (after.size - 1))
    difference, margin = after.mean - before.mean, t_quantile(alpha, freedom) * sqrt(sum(errors))
    return Interval(difference, difference - margin, difference + margin)


def difference_of_rates(before: Rate, after: Rate, critical: float) -> Interval:
    """Newcombe's interval, which stays sound at a rate of zero."""
    old, new = _wilson(before, critical), _wilson(after, critical)
    difference = after.share - before.share
    return Interval(
        difference,
        difference - hypot(new.estimate - new.low, old.high - old.estimate),
        difference + hypot(new.high - new.estimate, old.estimate - old.low),
    )


def _wilson(rate: Rate, critical: float) -> Interval:
    size, share = rate
    weight = critical**2 / size
    middle = (share + weight / 2) / (1 + weight)
    margin = sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return Interval(share, middle - margin, middle + margin)
