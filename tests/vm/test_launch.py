"""The kernel collector, as root and with capabilities."""

import pytest

from checks import check_reached_by, check_states_add_up
from support import has_frames, only

pytestmark = pytest.mark.scenario("launch")


@pytest.fixture(params=["holds", "capable_at_2"])
def holds(request, outcome):
    return outcome.recording(request.param)


def waits_in(recording, function):
    rows = recording.rows("waits", "--by", "stack,kind,object")
    return [row for row in rows if function in row["stack"] and row["wait_count"]]


def test_the_guest_has_the_intended_kernel(outcome):
    assert outcome.text("release").startswith(outcome.guest.release)


def test_threads_have_their_ids(holds):
    assert (holds.summary["collector"], holds.summary["lost_events"]) == ("kernel", 0)
    assert {row["tid"] for row in check_states_add_up(holds)} > set(holds.truth.values())


def test_samples_have_whole_stacks(holds):
    check_reached_by(holds, "main", "keep_waiting", "spin")


def test_a_mutex_has_its_name_and_its_waker(holds):
    wait = only(waits_in(holds, "take_lock"), kind="mutex")
    assert (wait["object"], wait["call"]) == ("ledger_lock", "futex")
    assert wait["waker_function"] == "release_lock"
    assert has_frames(wait["stack"], "take_lock", "pthread_mutex_lock")


def test_a_pipe_has_its_waker_and_its_place_in_the_kernel(holds):
    wait = only(waits_in(holds, "read_pipe"), kind="pipe")
    assert (wait["call"], wait["waker_function"]) == ("read", "write_pipe")
    assert "pipe_read" in wait["kernel_stack"]


def test_a_timer_is_not_blamed_on_the_thread_that_it_interrupts(holds):
    wakes = [row for row in holds.rows("wakes") if row["kind"] == "sleep"]
    assert {row["from_thread"] for row in wakes} == {"[interrupt]"}
