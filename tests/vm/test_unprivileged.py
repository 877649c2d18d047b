"""The user collector: with perf events at paranoid level 2, and with its sampler at level 3."""

import pytest

from checks import check_reached_by, check_states_add_up
from support import has_frames, is_truncated, only

pytestmark = pytest.mark.scenario("unprivileged")


@pytest.fixture(params=["at_2", "at_3", "unoptimised_at_2", "unoptimised_at_3", "without_btf"])
def holds(request, outcome):
    return outcome.recording(request.param)


def test_threads_have_their_ids(holds):
    assert holds.summary["collector"] == "user"
    assert {row["tid"] for row in check_states_add_up(holds)} >= set(holds.truth.values())


def test_samples_have_whole_stacks(holds):
    check_reached_by(holds, "main", "keep_waiting", "spin")


def test_waits_have_their_objects_and_whole_stacks(holds):
    waits = [row for row in holds.rows("waits", "--by", "stack,kind,object") if row["wait_count"]]
    mutex, pipe = only(waits, object="ledger_lock"), only(waits, kind="pipe")
    assert has_frames(mutex["stack"], "take_lock", "pthread_mutex_lock")
    assert has_frames(pipe["stack"], "read_pipe", "read")
    assert not is_truncated(mutex["stack"]) and not is_truncated(pipe["stack"])


@pytest.mark.parametrize("name, lack", [("at_2", "without root"), ("at_3", "without perf events")])
def test_one_line_says_what_privilege_would_add(outcome, name, lack):
    lines = outcome.process(name).stderr.splitlines()
    line, = [line for line in lines if f"Recorded {lack}" in line]
    assert "sudo" in line


def test_capabilities_still_record_at_level_3(outcome):
    check_reached_by(outcome.recording("capable_at_3"), "main", "keep_waiting", "spin")


def test_a_deadlock_is_diagnosed_by_attaching(outcome):
    assert outcome.recording("attached").summary["findings"][0]["kind"] == "deadlock"


def test_a_kernel_that_cannot_load_the_programs_is_named_in_one_line(outcome):
    lines = outcome.process("without_btf").stderr.splitlines()
    assert len([line for line in lines if "/sys/kernel/btf/vmlinux" in line]) == 1


def test_the_kernel_collector_does_not_fall_back_when_it_is_asked_for(outcome):
    assert "/sys/kernel/btf/vmlinux" in outcome.process("insisting", status=125).stderr
