"""The benchmark's statistics: they must not see a difference in noise, nor miss a clear one."""

import math
import random
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parent.parent / "bench"))

import report  # noqa: E402 (these need the path above)
from estimates import Estimate, median_of, ratio_of_medians  # noqa: E402
from results import Results, Run, Usage, program_s  # noqa: E402
from targets import added_against, added_share  # noqa: E402


def results_with(workload, **seconds_by_tool):
    def usage(seconds):
        return Usage(status=0, start_s=5, end_s=5 + seconds, cpu_s=0, peak_bytes=1, switches=1)

    return Results([
        Run(workload, tool, number, usage(seconds), usage(seconds), {})
        for tool, series in seconds_by_tool.items()
        for number, seconds in enumerate(series)
    ])


def test_one_outlier_moves_neither_the_median_nor_its_interval():
    estimate = median_of([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 1000])
    assert estimate.value == 6
    assert 1 < estimate.low < 6 < estimate.high <= 10


def test_noise_is_seldom_taken_for_a_difference_and_a_shift_is_found():
    generator = random.Random(1)
    trials = [[generator.gauss(0, 1) for _ in range(11)] for _ in range(60)]
    assert sum(median_of(trial).differs_from_zero for trial in trials) <= 6
    assert all(median_of([value + 3 for value in trial]).low > 0 for trial in trials[:10])


@pytest.mark.parametrize("values", [[5], [5, 5]])
def test_too_few_values_settle_nothing(values):
    estimate = median_of(values)
    assert estimate.value == 5
    assert not estimate.differs_from_zero
    assert estimate.verdict(1) == estimate.verdict(100) == "unresolved"


@pytest.mark.parametrize(
    "limit, verdict", [(0.5, "missed"), (1, "unresolved"), (2.5, "unresolved"), (3, "met")]
)
def test_a_verdict_needs_the_whole_interval_on_one_side(limit, verdict):
    assert Estimate(2, 1, 3).verdict(limit) == verdict


def test_a_ratio_carries_the_noise_of_both_sides():
    assert ratio_of_medians([1, 2, 3], [10, 20, 30]).value == pytest.approx(0.1)
    assert ratio_of_medians([1, 2, 3], [20, 20, 20]) == Estimate(0.1, 0.05, 0.15)
    assert ratio_of_medians([2, 2, 2], [10, 20, 40]) == Estimate(0.1, 0.05, 0.2)


def test_a_ratio_to_a_figure_inside_the_noise_settles_nothing():
    assert ratio_of_medians([1, 1, 1], [-1, 2, 3]) == Estimate(0.5, -math.inf, math.inf)
    assert ratio_of_medians([-1, -1, -1], [-4, -4, -4]) is None


def test_pairing_by_round_removes_drift():
    bare = [1, 2, 4, 8, 16]
    results = results_with("pigz", bare=bare, weft=[seconds * 1.01 for seconds in bare])
    target = added_share("pigz", 0.02)
    estimate = target.judge(results, "weft")
    assert (estimate.low, estimate.high) == pytest.approx((0.01, 0.01))
    assert estimate.verdict(target.limit) == "met"


def test_a_tool_with_fewer_rounds_is_paired_with_those_rounds():
    results = results_with("make", bare=[1, 2, 3, 9, 9], weft=[2, 3, 4, 10, 10], slow=[5, 6, 7])
    assert results.added("make", "slow", program_s) == [4, 4, 4]
    assert added_against("make", "slow", 0.125).judge(results, "weft") == Estimate(0.25, 0.25, 0.25)
    assert added_against("make", "absent", 0.125).judge(results, "weft") is None


def test_the_report_calls_a_difference_inside_the_noise_unresolved():
    results = results_with("pigz", bare=[4, 4, 4], weft=[3.8, 4.1, 4.3], samply=[5, 5.1, 5.2])
    lines = report.markdown(results, ["bare", "weft", "samply"]).splitlines()

    def first_row(start):
        return next(line for line in lines if line.startswith(f"| {start}"))

    assert "+2.5% [-5.0, 7.5] unresolved" in first_row("weft")
    assert "+27.5% [25.0, 30.0]" in first_row("samply")
    assert "unresolved" not in first_row("samply")
    assert "unresolved" in first_row("pigz: time added")
