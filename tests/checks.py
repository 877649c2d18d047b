"""Weft's promises of accuracy, and the checks that many tests make of a recording."""

import platform

import pytest

from support import has_frames, is_overloaded, is_truncated, total

SHARE_TOLERANCE = 0.03
TIME_TOLERANCE = 0.02
WHOLE_STACK_SHARE = 0.995
UNKNOWN_SHARE = 0.02
ENDS_S = 0.015
OVERLOAD_SHARE = 0.5
# The default, for the first thousand samples.
RATE_HZ = 999
MOST_MISSING_SHARE = 0.25
# JSON may round each of a thread's times to microseconds.
ROUNDING_S = 5e-6
STATES = ("cpu_s", "ready_s", "wait_s", "unknown_s")

x86_64_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="uses x86-64 code")


def same_time(expected):
    return pytest.approx(expected, rel=TIME_TOLERANCE)


def same_time_but_for_ends(expected):
    """For a thread that also starts the program or exits in a crowd, which it cannot time. That
    takes a millisecond or two, and more when a hypervisor has to supply the pages."""
    return pytest.approx(expected, rel=TIME_TOLERANCE, abs=ENDS_S)


def same_share(expected, recording):
    """For a recording at about RATE_HZ. A hypervisor can hold the timer back while a thread runs
    on, and the samples that are then missing may all be one function's."""
    summary = recording.summary
    missing_share = 1 - summary["samples"] / (RATE_HZ * summary["cpu_s"])
    allowance = min(max(missing_share, 0), MOST_MISSING_SHARE)
    return pytest.approx(expected, abs=SHARE_TOLERANCE + allowance)


def same_wait_count(expected):
    """The kernel also counts a block that is woken before the thread has left its CPU, and a
    thread can block on a page, or as it exits, outside the stretch that a workload counts."""
    return pytest.approx(expected, rel=0.001, abs=8)


def check_states_add_up(recording):
    threads = recording.rows("threads")
    assert threads
    for thread in threads:
        times = [thread[state] for state in STATES]
        assert min(times) >= 0, thread
        assert sum(times) == pytest.approx(thread["lifetime_s"], abs=ROUNDING_S), thread
        assert thread["lifetime_s"] <= recording.summary["elapsed_s"] + ROUNDING_S, thread
    return threads


def check_complete(recording):
    """Nothing was lost, and nearly all of every thread's life is accounted for."""
    threads = check_states_add_up(recording)
    assert recording.summary["partial"] is False
    assert recording.summary["lost_events"] == 0
    assert total(threads, "unknown_s") < UNKNOWN_SHARE * total(threads, "lifetime_s")
    return threads


def sampled_stacks(recording, *arguments):
    """The rows of the call tree in which samples end."""
    return [row for row in recording.rows("tree", *arguments) if row["self_s"] > 0]


def stacks_through(recording, function):
    rows = [row for row in sampled_stacks(recording) if function in row["stack"]]
    assert rows, f"no sample has {function} in its stack"
    return rows


def share_of(rows, condition):
    """The share of the rows' CPU time whose stack meets `condition`."""
    matching = [row for row in rows if condition(row["stack"])]
    return total(matching, "self_s") / total(rows, "self_s")


def without_overload(rows):
    """Large stacks fill a ring in some 10 ms until their rules are known, so if the recorder is
    held up just then, it has to cut them."""
    assert share_of(rows, is_overloaded) < OVERLOAD_SHARE
    return [row for row in rows if not is_overloaded(row["stack"])]


def check_reached_by(recording, *frames, entry="_start"):
    """Every sample in the last of `frames` has these callers, and its stack begins at `entry`."""
    check_callers(stacks_through(recording, frames[-1]), *frames, entry=entry)


def check_callers(rows, *frames, entry="_start"):
    for row in rows:
        assert has_frames(row["stack"], *frames), row["stack"]
        assert not is_truncated(row["stack"])
        if entry:
            assert row["stack"][0] == entry, row["stack"]
