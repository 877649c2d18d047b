"""A deadlock is the first finding however the recording ends, and a long wait is not one."""

import os
import signal
from pathlib import Path

import pytest

from support import HANG_TIMEOUT_S, WEFT, Recording, check_no_sanitizer_report, children_of, started
from waiting import build_rust, evidence, source_line, without_libc_symbols

# How long the workloads have been stuck when they say so.
STUCK_S = 0.3


def child_of(recorder, program):
    children = children_of(recorder.pid)
    return next(pid for pid in children if Path(f"/proc/{pid}/exe").resolve() == program)


def record_stuck(folder, program, *arguments, ending="kill", duration_s=1):
    path = folder / "run.weft"
    options = ["--duration", f"{duration_s}s"] if ending == "duration" else []
    command = [*without_libc_symbols(), WEFT, "record", "-q", "-o", path, *options]
    with open(folder / "stderr", "w") as stderr:
        with started(*command, "--", program, *arguments, stderr=stderr) as recorder:
            assert recorder.stdout.readline() == "stuck\n"
            ended_too_soon = recorder.poll() is not None
            if ending == "kill":
                os.kill(child_of(recorder, program), signal.SIGKILL)
            elif ending == "interrupt":
                os.killpg(recorder.pid, signal.SIGINT)
            recorder.wait(HANG_TIMEOUT_S)
    check_no_sanitizer_report((folder / "stderr").read_text())
    if ending == "duration" and ended_too_soon:
        return record_stuck(folder, program, *arguments, ending=ending, duration_s=2 * duration_s)
    return Recording(path)


def the_deadlock(recording):
    first, *others = recording.rows("findings")
    assert first["kind"] == "deadlock"
    assert "deadlock" not in [finding["kind"] for finding in others]
    return first


@pytest.mark.parametrize("ending", ["kill", "interrupt", "duration"])
def test_two_locks_are_printed_as_a_cycle(collector, build, tmp_path, ending):
    recording = record_stuck(tmp_path, build("deadlocks.c"), "cross", ending=ending)
    finding = the_deadlock(recording)
    assert "teller -> journal -> waiter -> accounts -> teller" in finding["title"]
    assert finding["title"] in recording.text()
    teller, waiter = evidence(finding, "waits")
    assert (teller["function"], waiter["function"]) == ("cross", "audit")
    assert "lock(&journal)" in source_line(teller) and "held by waiter" in teller["remark"]
    assert "lock(&accounts)" in source_line(waiter) and "held by teller" in waiter["remark"]


@pytest.mark.parametrize(
    "way, cycle",
    [
        ("join", "teller -> join -> waiter -> accounts -> teller"),
        ("self", "teller -> accounts -> teller"),
        ("rwlock", "teller -> table -> waiter -> accounts -> teller"),
        ("handed", "waiter -> accounts -> heir -> table -> waiter"),
        ("part", "teller -> journal -> waiter -> accounts -> teller"),
    ],
)
def test_other_cycles(collector, build, tmp_path, way, cycle):
    assert cycle in the_deadlock(record_stuck(tmp_path, build("deadlocks.c"), way))["title"]


def test_a_cycle_needs_no_symbols(collector, build, tmp_path):
    finding = the_deadlock(record_stuck(tmp_path, build("deadlocks.c", "-static", "-s"), "cross"))
    teller, waiter = evidence(finding, "waits")
    assert "held by waiter" in teller["remark"] and "held by teller" in waiter["remark"]
    assert teller["function"] != waiter["function"]


def test_cpp_locks_of_one_name_are_told_apart(collector, build, tmp_path):
    finding = the_deadlock(record_stuck(tmp_path, build("deadlocks.cpp", compiler="g++")))
    first, second = finding["title"].split(" -> ")[1::2]
    assert first != second
    assert first.startswith("Account.guard") and second.startswith("Account.guard")
    assert ["second(to.guard)" in source_line(row) for row in finding["evidence"]] == [True, True]


def test_rust_locks_have_no_owner_so_every_stuck_thread_is_listed(collector, tmp_path):
    finding = the_deadlock(record_stuck(tmp_path, build_rust(tmp_path, "deadlocks.rs", "-O")))
    waits = evidence(finding, "waits")[:2]
    assert {row["remark"].split("`")[1] for row in waits} == {
        "deadlocks::ACCOUNTS",
        "deadlocks::JOURNAL",
    }
    assert all("to.lock()" in source_line(row) for row in waits)


@pytest.mark.parametrize(
    "way, ending",
    [
        ("finite", "kill"),
        ("idle", "kill"),
        ("idle", "duration"),
        ("asleep", "duration"),
        ("asleep", "interrupt"),
        ("timeout", "kill"),
        ("stale", "kill"),
    ],
)
def test_a_wait_that_can_end_is_no_deadlock(collector, build, tmp_path, way, ending):
    recording = record_stuck(tmp_path, build("deadlocks.c"), way, ending=ending)
    futexes = recording.rows("waits", "--filter", "kind=mutex", "--filter", "kind=condvar")
    assert max(row["longest_s"] for row in futexes) > 0.9 * STUCK_S
    assert "deadlock" not in [finding["kind"] for finding in recording.rows("findings")]
