"""Attaching with the kernel collector."""

import pytest

from support import only, total

pytestmark = pytest.mark.scenario("attach")


def test_a_deadlock_that_was_there_before_is_diagnosed(outcome):
    finding = outcome.recording("stuck").summary["findings"][0]
    assert finding["kind"] == "deadlock"
    assert all(name in finding["title"] for name in ("wants_left", "wants_right", "-> left"))


def test_threads_that_were_blocked_have_their_stacks_and_objects(outcome):
    stuck = outcome.recording("stuck")
    waits = stuck.rows("waits")
    assert total(waits, "open_count") == 7
    assert only(waits, object="left")["function"] == "lock_both"
    assert {row["kind"] for row in waits} == {"mutex", "condvar", "sleep", "join"}
    assert stuck.summary["incomplete_stack_share"] == 0
