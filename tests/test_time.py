"""CPU, ready and wait times agree with what the workloads measure of themselves."""

import os
from pathlib import Path

import pytest

from checks import (
    MOST_MISSING_SHARE,
    RATE_HZ,
    SHARE_TOLERANCE,
    check_complete,
    check_reached_by,
    same_share,
    same_time,
    same_time_but_for_ends,
    same_wait_count,
    sampled_stacks,
    share_of,
)
from namespaces import with_private_mount
from support import only, total

BUILDS = [(compiler, level) for compiler in ("gcc", "clang") for level in ("-O0", "-O2")]
every_build = pytest.fixture(scope="module", params=BUILDS, ids="".join)

WAKERS = {
    "await_mutex": "release_mutex",
    "await_condition": "release_condition",
    "await_semaphore": "release_semaphore",
    "await_pipe": "release_pipe",
}
BYTES_PER_SCHEDULER_EVENT = 8
RATE_LIMIT = Path("/proc/sys/kernel/perf_event_max_sample_rate")


@every_build
def shares(request, build, record):
    compiler, level = request.param
    return record(build("shares.c", level, compiler=compiler), options=["--rate", RATE_HZ])


@every_build
def waits(request, build, record):
    compiler, level = request.param
    return record(build("waits.c", level, compiler=compiler))


def longest_wait(recording, function):
    rows = [row for row in recording.rows("waits") if function in row["stack"]]
    assert rows, f"no wait has {function} in its stack"
    return max(rows, key=lambda row: row["wait_s"])


def test_functions_get_their_share_of_cpu_time(shares):
    hotspots = shares.rows("hotspots")
    truth = shares.truth["functions"]
    for function, cpu_s in truth.items():
        share = only(hotspots, function=function)["total_s"] / total(hotspots, "self_s")
        assert share == same_share(cpu_s / sum(truth.values()), shares), function


def test_thread_cpu_time_matches_its_clock(shares):
    threads = check_complete(shares)
    truth = shares.truth["threads"]
    for name in ("first", "second"):
        assert only(threads, name=name)["cpu_s"] == same_time(truth[name])
    assert only(threads, name="shares")["cpu_s"] == same_time_but_for_ends(truth["shares"])
    assert shares.summary["cpu_s"] == same_time(sum(truth.values()))
    assert shares.summary["threads"] == 3


def test_samples_have_their_callers(shares):
    check_reached_by(shares, "main", "medium")
    check_reached_by(shares, "first_thread", "large", entry=None)
    check_reached_by(shares, "second_thread", "read_zeros", entry=None)


def test_kernel_time_is_told_from_user_time(shares):
    threads = shares.rows("threads")
    for thread in threads:
        assert thread["user_s"] + thread["kernel_s"] == same_time(thread["cpu_s"])
    first, second = only(threads, name="first"), only(threads, name="second")
    assert first["kernel_s"] < 0.1 * first["cpu_s"]
    in_kernel = shares.truth["functions"]["read_zeros"] / shares.truth["threads"]["second"]
    assert second["kernel_s"] / second["cpu_s"] == pytest.approx(in_kernel, abs=0.1)


def test_kernel_frames_continue_the_user_stack(shares):
    rows = [row for row in sampled_stacks(shares) if "read_zeros" in row["stack"]]
    # Some 3% of its 200 samples fall in entering the kernel and in reading the clock.
    assert share_of(rows, lambda stack: "vfs_read" in stack[stack.index("read_zeros"):]) > 0.8
    assert only(shares.rows("hotspots"), function="vfs_read")["module"] == "[kernel]"


def test_waits_last_as_long_as_the_threads_were_blocked(waits):
    threads = check_complete(waits)
    for name, truth in waits.truth.items():
        assert only(threads, name=name)["wait_s"] == same_time(truth["wait_s"]), name
        assert longest_wait(waits, name)["wait_s"] == same_time(truth["wait_s"]), name


def test_futex_waits_have_their_address(waits):
    for name in ("await_mutex", "await_semaphore"):
        assert longest_wait(waits, name)["address"] == hex(waits.truth[name]["address"])


def test_waits_name_the_function_that_ended_them(waits):
    for waiter, waker in WAKERS.items():
        row = longest_wait(waits, waiter)
        assert (row["function"], row["waker_function"]) == (waiter, waker)
        assert row["waker_file"].endswith("waits.c")


def test_a_timer_does_not_blame_the_thread_that_it_interrupts(waits):
    for waiter in ("await_sleep", "await_poll"):
        assert longest_wait(waits, waiter)["waker_function"] is None


def test_waits_have_their_system_call_and_the_kernels_reason(waits):
    expected = {
        "await_mutex": ("futex", "futex"),
        "await_pipe": ("read", "pipe"),
        "await_sleep": ("nanosleep", "nanosleep"),
        "await_poll": ("poll", "poll"),
    }
    for waiter, (call, reason) in expected.items():
        row = longest_wait(waits, waiter)
        assert row["call"].endswith(call), row
        assert reason in row["reason"], row


def test_ready_time_matches_the_schedulers(build, record):
    recording = record(build("rivals.c"))
    threads = check_complete(recording)
    for truth in recording.truth:
        thread = only(threads, tid=truth["tid"])
        assert thread["ready_s"] == same_time(truth["ready_s"])
        assert thread["wait_s"] < 0.1 * thread["lifetime_s"]


@pytest.fixture(scope="module", params=[(50000,), (10000, "anywhere")], ids=["one CPU", "any CPU"])
def ping_pong(request, build, record):
    return record(build("ping_pong.c"), *request.param)


def test_constant_switching_keeps_times_and_counts_exact(ping_pong):
    threads = check_complete(ping_pong)
    for truth in ping_pong.truth:
        thread = only(threads, tid=truth["tid"])
        assert thread["cpu_s"] == same_time(truth["cpu_s"])
        assert thread["wait_count"] == same_wait_count(truth["wait_count"])


def test_scheduler_events_are_small_on_disk(build, record):
    recording = record(build("ping_pong.c"), 50000)
    events = recording.summary["scheduler_events"]
    assert events >= 2 * total(recording.truth, "wait_count") > 0
    assert recording.path.stat().st_size <= BYTES_PER_SCHEDULER_EVENT * events


def check_rate(recording, rate_hz):
    summary = recording.summary
    # A hypervisor can hold the timer back, or let it run while it has taken the CPU away.
    least_s = (1 - MOST_MISSING_SHARE) * summary["cpu_s"]
    assert least_s < summary["samples"] / rate_hz < 1.1 * summary["elapsed_s"]


def test_a_fixed_rate_is_kept(build, record):
    check_rate(record(build("spinner.c"), 0.5, options=["--rate", 400]), 400)


def test_shares_stay_true_while_the_default_rate_falls(build, record):
    early = build("plugin.c", "-shared", "-fPIC", name="early.so")
    late = build("plugin.c", "-shared", "-fPIC", name="late.so")
    recording = record(build("plugin_host.c"), 1.5, early, late)
    modules = recording.rows("hotspots", "--by", "module")
    for name in ("early.so", "late.so"):
        share = only(modules, module=name)["total_s"] / total(modules, "self_s")
        assert share == pytest.approx(0.5, abs=SHARE_TOLERANCE)
    assert recording.summary["samples"] >= 0.95 * 199 * recording.summary["cpu_s"]


def test_a_rate_above_the_kernels_limit_is_clamped(build, record, tmp_path):
    # The real limit is so high that a virtual machine would do little but take samples.
    (tmp_path / "limit").write_text("500\n")
    low_limit = with_private_mount("--bind", tmp_path / "limit", RATE_LIMIT)
    recording = record(build("spinner.c"), 0.4, options=["--rate", 5000], under=low_limit)
    assert RATE_LIMIT.name in recording.process.stderr
    check_rate(recording, 500)
    assert total(recording.rows("hotspots"), "self_s") == same_time(recording.summary["cpu_s"])


def test_a_wake_from_a_page_fault_names_the_faulting_code(build, record):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("contention needs two CPUs")
    waits = record(build("faulter.c")).rows("waits", "--filter", "function=mprotect")
    assert {row["waker"] for row in waits} == {"thread"}
    assert waits[0]["waker_function"] in ("touch_pages", "fault")


def test_cpus_are_those_of_the_program_and_not_the_recorders(build, record):
    cpus = sorted(os.sched_getaffinity(0))
    confined = ["taskset", "--cpu-list", cpus[0]]
    freed = ["taskset", "--cpu-list", ",".join(map(str, cpus))]
    program = [build("spinner.c"), 0.2]
    assert record("sh", "-c", '"$@"; true', "sh", *confined, *program).summary["cpus"] == 1
    assert record(*freed, *program, under=confined).summary["cpus"] == len(cpus)
