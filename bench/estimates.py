"""Medians with bootstrap intervals, and what such an interval can settle."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

RESAMPLES = 4000
CONFIDENCE = 0.95
# One or two values say next to nothing about their own noise.
MIN_VALUES_FOR_INTERVAL = 3


@dataclass(frozen=True)
class Estimate:
    """A figure and its interval, which is unbounded where the data cannot give one."""

    value: float
    low: float = -math.inf
    high: float = math.inf

    @property
    def has_interval(self) -> bool:
        return math.isfinite(self.low) and math.isfinite(self.high)

    @property
    def differs_from_zero(self) -> bool:
        return self.low > 0 or self.high < 0

    def verdict(self, limit: float) -> str:
        """Whether the figure is at most `limit`."""
        if self.high <= limit:
            return "met"
        return "missed" if self.low > limit else "unresolved"


def exact(value: float) -> Estimate:
    """For a count or a maximum, which is judged as it stands."""
    return Estimate(value, value, value)


def bootstrap(statistic: Callable[..., float], *samples: Sequence[float]) -> Estimate:
    """The statistic of the samples, with its percentile interval. Equal input, equal result."""
    value = statistic(*samples)
    if min(map(len, samples)) < MIN_VALUES_FOR_INTERVAL:
        return Estimate(value)
    generator = random.Random(0)
    resampled = sorted(
        statistic(*(generator.choices(sample, k=len(sample)) for sample in samples))
        for _ in range(RESAMPLES)
    )
    tail = int(RESAMPLES * (1 - CONFIDENCE) / 2)
    return Estimate(value, resampled[tail], resampled[-1 - tail])


def median_of(values: Sequence[float]) -> Estimate:
    return bootstrap(median, values)


def ratio_of_medians(numerators: Sequence[float], denominators: Sequence[float]) -> Estimate | None:
    """None unless the denominators' median is positive; no interval unless it clearly is."""
    def ratio(above: Sequence[float], below: Sequence[float]) -> float:
        return median(above) / median(below) if median(below) > 0 else math.inf

    denominator = median_of(denominators)
    if denominator.value <= 0:
        return None
    if denominator.low <= 0:
        return Estimate(ratio(numerators, denominators))
    return bootstrap(ratio, numerators, denominators)
