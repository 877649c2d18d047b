"""`-a`, and `--cgroup` in both versions."""

import pytest

from checks import check_reached_by, check_states_add_up
from support import only

pytestmark = pytest.mark.scenario("groups")


@pytest.mark.parametrize("name", ["all", "first", "second"])
def test_old_and_new_processes_are_recorded(outcome, name):
    recording = outcome.recording(name)
    assert only(check_states_add_up(recording), name="spinner")["cpu_s"] > 0.25
    check_reached_by(recording, "main", "outer", "inner", "spin")
    assert recording.summary["findings"][0]["kind"] == "deadlock"


def test_all_is_every_process_but_the_recorder_and_the_kernels(outcome):
    recording = outcome.recording("all")
    threads = recording.rows("threads")
    assert recording.summary["program"] == "system"
    assert 1 in [row["pid"] for row in threads]
    names = [row["name"] for row in threads]
    assert not {"kthreadd", "ksoftirqd/0", "weft-naming", "signal-witness"} & set(names)
    assert names.count("weft") == 1, "only `weft ctl`"
    assert "Kernel threads" in recording.process.stderr


@pytest.mark.parametrize("name", ["first", "second"])
def test_a_group_has_no_outsiders(outcome, name):
    recording = outcome.recording(name)
    assert recording.summary["program"] == f"{name}.service"
    processes = {row["pid"]: row["name"] for row in recording.rows("threads")}
    assert 1 not in processes and "weft" not in processes.values()


@pytest.mark.parametrize("name", ["all_as_user", "all_with_user_collector"])
def test_all_needs_the_kernel_collector(outcome, name):
    assert "only with the kernel collector" in outcome.process(name, status=125).stderr
