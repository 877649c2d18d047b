"""Each machine's own unwind rules, stubs, waiting loops and instructions."""

import pytest

from checks import check_reached_by, sampled_stacks, stacks_through
from support import has_frames, is_truncated, only

pytestmark = pytest.mark.scenario("unwinding")


@pytest.fixture(params=["gcc", "signed", "clang", "bare"])
def calls(request, outcome):
    return outcome.recording(request.param)


def test_arm64_guests_authenticate_pointers(outcome):
    assert outcome.recording("signed").truth["can_sign"] == outcome.guest.name.startswith("arm64")


def test_a_leaf_has_each_of_its_callers(calls):
    check_reached_by(calls, "main", "repeat", "left")
    check_reached_by(calls, "main", "repeat", "right")
    stacks = [row["stack"] for row in stacks_through(calls, "leaf")]
    callers = {tuple(stack[:stack.index("leaf")][-3:]) for stack in stacks}
    assert callers == {("main", "repeat", "left"), ("main", "repeat", "right")}


def test_the_vdso_leads_back_to_main(calls):
    in_vdso = sampled_stacks(calls, "--filter", "module=*vdso*")
    stacks = [row["stack"] for row in in_vdso if "clock_gettime" in "".join(row["stack"])]
    assert any(has_frames(stack, "repeat", "read_clock") for stack in stacks)
    for stack in stacks:
        assert stack[0] == "_start" and "main" in stack, stack


def test_a_stub_has_a_name_and_a_caller(outcome):
    stacks = [row["stack"] for row in stacks_through(outcome.recording("stub"), "call_stub")]
    assert any(has_frames(stack, "loop_in_stub", "call_stub", "getppid@plt") for stack in stacks)
    assert not any(map(is_truncated, stacks))


def test_the_loaders_lazy_resolver_leads_back_to_main(outcome):
    recording = outcome.recording("lazy")
    stacks = [row["stack"] for row in stacks_through(recording, "read_clock")]
    assert any("ld-linux" in stack[-1] for stack in stacks)
    check_reached_by(recording, "main", "repeat", "read_clock")


def test_a_handler_leads_back_to_the_leaf_that_it_interrupted(calls):
    """Only from `spin`: at the handler itself, the kernel may still be setting its registers."""
    for row in stacks_through(calls, "spin"):
        assert row["stack"][0] == "_start" and "main" in row["stack"], row["stack"]
        assert has_frames(row["stack"], "main", "await_signal")


def test_nested_handlers_lead_back_to_main(outcome):
    frames = ["_start", "main", "interrupted", "raising_handler", "spinning_handler"]
    for row in stacks_through(outcome.recording("handlers"), "spin"):
        assert [frame for frame in row["stack"] if frame in frames] == frames


def test_large_frames_reach_main(outcome):
    check_reached_by(outcome.recording("recursion"), "main", *["descend"] * 5, "spin")


def test_a_32_bit_program_is_marked_as_such(outcome):
    stacks_through(outcome.recording("narrow", status=None), "[truncated: 32-bit program]")


def test_the_kernel_learns_to_walk(calls):
    assert calls.summary["walks_missed"] < calls.summary["walks"]


def test_waiting_loops_are_spin_and_working_loops_are_not(outcome):
    recording = outcome.recording("busy_waits")
    hotspots = recording.rows("hotspots")
    for function in ("spin_pause", "spin_plain"):
        assert only(hotspots, function=function)["spin_s"] > 0
    for function in ("work_compute", "work_search"):
        row = only(hotspots, function=function)
        assert row["spin_s"] < row["total_s"] / 2
    assert {"spin_lock", "own_lock"} <= {row["object"] for row in recording.rows("waits")}


def test_the_host_disassembles_the_guests_code(outcome):
    listing = outcome.recording("signed").text("asm", "--filter", "function=spin")
    wanted = {"amd64": ["imul", "ret"], "arm64": ["paciasp", "mul x", "ret"]}
    assert all(word in listing for word in wanted[outcome.guest.architecture.name]), listing
