"""`weft record --cgroup`, on groups that the tests make. `-a` runs only in the guests of vm/."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from attaching import awaiting_cues, wait_for_sleepers
from checks import check_reached_by, check_states_add_up
from support import (
    HANG_TIMEOUT_S,
    WEFT,
    Recording,
    check_no_sanitizer_report,
    cue,
    only,
    started,
    total,
    wait_until,
    weft,
)


class Group:
    """Its processes are killed with the test's `stack`, and it is removed after that."""

    def __init__(self, folder, path, stack):
        self.folder, self.path, self.stack = folder, path, stack
        folder.mkdir()
        stack.callback(self.remove)

    def remove(self):
        def is_removed():
            with contextlib.suppress(OSError):
                self.folder.rmdir()
            return not self.folder.exists()

        wait_until(is_removed, "the group is empty")

    def below(self, name):
        return Group(self.folder / name, f"{self.path}/{name}", self.stack)

    def admit(self, process):
        (self.folder / "cgroup.procs").write_text(str(process.pid))
        return process

    def prefix(self):
        """Runs the command after it in the group."""
        return ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', self.folder]


@pytest.fixture
def top(collector):
    """A new group inside the tests' own."""
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    roots = [mount[1] for mount in mounts if mount[2] == "cgroup2"]
    own = Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip().rstrip("/")
    if not roots or not os.access(roots[0] + own, os.W_OK):
        pytest.skip("there is no cgroup2 file system to write to")
    path = f"{own}/weft-test-{os.getpid()}"
    with contextlib.ExitStack() as stack:
        yield Group(Path(roots[0] + path), path, stack)


@contextlib.contextmanager
def recording_of(name, folder, *options, under=()):
    """Ctrl-C ends it with the block, unless it has ended."""
    path = folder / "run.weft"
    command = [WEFT, "record", "-o", path, "--rate", 999, *options, "--cgroup", name]
    with started(*under, *command) as recorder:
        wait_until(lambda: path.exists() or recorder.poll() is not None, "it has attached")
        recording = Recording(path, recorder)
        yield recording
        recorder.send_signal(signal.SIGINT)
        _, recording.stderr = recorder.communicate(timeout=HANG_TIMEOUT_S)
    check_no_sanitizer_report(recording.stderr)
    assert recorder.returncode == 0, recording.stderr


def pids_of(recording):
    return {row["pid"] for row in recording.rows("threads")}


def test_members_at_any_depth_are_recorded_and_no_others(top, build, tmp_path):
    service = top.below("my.service")
    inner = service.below("a").below("b")
    enter = top.stack.enter_context
    worker = service.admit(enter(awaiting_cues(build("on_cue.c"))))
    stuck = inner.admit(enter(started(build("stuck.c"))))
    neighbour = top.admit(enter(awaiting_cues(build("on_cue.c"))))
    wait_for_sleepers(stuck.pid, 7)

    with recording_of(service.path, tmp_path, under=inner.prefix()) as recording:
        cpu_s = cue(worker)
        cue(neighbour)
    assert pids_of(recording) == {worker.pid, stuck.pid}
    assert recording.stderr.startswith("my.service: ") and "2 processes" in recording.stderr
    assert recording.summary["end_reason"] == "stopped"
    assert recording.summary["cpu_s"] == pytest.approx(cpu_s, rel=0.25)
    assert recording.summary["findings"][0]["kind"] == "deadlock"
    check_reached_by(recording, "main", "before")


def test_what_a_member_starts_is_recorded_from_its_birth(top, build, tmp_path):
    script = 'echo ready; read line; for i in 1 2 3; do "$0" 0.03; done; echo 0'
    shell = top.stack.enter_context(awaiting_cues("sh", "-c", script, build("spinner.c")))
    top.admit(shell)
    with recording_of(top.folder, tmp_path) as recording:
        cue(shell)
    spinners = [row for row in check_states_add_up(recording) if row["name"] == "spinner"]
    assert len(spinners) == 3 and all(row["cpu_s"] > 0.02 for row in spinners)
    check_reached_by(recording, "main", "outer", "inner", "spin")


@pytest.mark.parametrize("name", ["kernel", "user", "polled"])
def test_a_process_counts_from_when_it_joins_until_it_leaves(top, build, tmp_path, name):
    under = [build("without_perf.c")] if name == "polled" else []
    options = ["--collector", "kernel" if name == "kernel" else "user"]
    group, outside = top.below("in"), top.below("out")
    enter = top.stack.enter_context
    worker = enter(awaiting_cues(build("on_cue.c")))
    sleepers = enter(started(build("sleepers.c"), 50))
    wait_for_sleepers(sleepers.pid, 51)

    def is_recorded_no_more():
        last_s = recording.json()["elapsed_s"] - 1e-3
        rows = recording.rows("threads", "--time", f"{last_s:.6f}..")
        return {row["pid"] for row in rows} == {sleepers.pid}

    with recording_of(f"0::{group.path}", tmp_path, *options, under=under) as recording:
        cue(worker)
        for process in (worker, sleepers):
            group.admit(process)
        wait_until(lambda: {worker.pid, sleepers.pid} <= pids_of(recording), "they are noticed")
        cue(worker)
        outside.admit(worker)
        wait_until(is_recorded_no_more, "its leaving is noticed")
        cue(worker)
    assert "no process yet" in recording.stderr
    functions = {row["function"] for row in recording.rows("hotspots")}
    assert functions & {"before", "during", "after"} == (set() if under else {"during"})
    summary = recording.summary
    core_s = total(summary["core_time"], "seconds")
    assert core_s == pytest.approx(summary["cpus"] * summary["elapsed_s"], rel=1e-3)
    threads = check_states_add_up(recording)
    assert total([row for row in threads if row["pid"] == sleepers.pid], "cpu_s") == 0
    assert only(recording.rows("waits"), function="doze")["wait_count"] == 50
    assert only(recording.rows("waits"), object="gate")["wait_s"] > 0


@pytest.mark.parametrize("has_perf", [True, False], ids=["perf", "polling"])
def test_the_user_collector_has_members_and_those_that_join(top, build, tmp_path, has_perf):
    enter = top.stack.enter_context
    stuck = top.admit(enter(started(build("stuck.c"))))
    worker, _outsider = [enter(awaiting_cues(build("on_cue.c"))) for _ in range(2)]
    wait_for_sleepers(stuck.pid, 7)
    under = [] if has_perf else [build("without_perf.c")]
    with recording_of(top.folder, tmp_path, "--collector", "user", under=under) as recording:
        top.admit(worker)
        wait_until(lambda: worker.pid in pids_of(recording), "it is noticed")
        cpu_s = cue(worker)
        wait_until(lambda: recording.json()["cpu_s"] > cpu_s / 2, "its work is written")
    assert pids_of(recording) == {stuck.pid, worker.pid}
    assert recording.summary["cpu_s"] == pytest.approx(cpu_s, rel=0.5)
    assert recording.summary["findings"][0]["kind"] == "deadlock"


def test_it_ends_at_the_time_limit_or_when_the_group_is_removed(top, tmp_path):
    group = top.below("job")
    result = weft("record", "--cgroup", group.folder, "--duration", "100ms", cwd=tmp_path)
    assert "No process was in the group" in result.stderr
    summary = Recording(tmp_path / "job.1.weft").summary
    assert (summary["end_reason"], summary["threads"]) == ("duration", 0)
    with recording_of(group.folder, tmp_path) as recording:
        group.remove()
        recording.process.wait(HANG_TIMEOUT_S)
    assert recording.summary["end_reason"] == "ended"


def test_a_group_of_threads_is_refused(top, tmp_path):
    threads = top.below("threads")
    (threads.folder / "cgroup.type").write_text("threaded")
    refusal = weft("record", "--cgroup", threads.folder, cwd=tmp_path, status=125)
    assert "a group of threads" in refusal.stderr


@pytest.mark.parametrize("name", ["weft-has-no-such-group", "/usr/lib", "", "0::/../weft-outside"])
def test_what_is_no_group_is_refused(tmp_path, name):
    refusal = weft("record", "--cgroup", name, cwd=tmp_path, status=125)
    assert "is not a control group" in refusal.stderr and os.listdir(tmp_path) == []


def test_only_one_subject_can_be_named():
    refusal = weft("record", "--cgroup", "weft-has-no-such-group", "--", "true", status=125)
    assert "only one of" in refusal.stderr
