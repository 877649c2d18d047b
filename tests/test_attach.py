"""`weft record -p`, on processes that the tests start."""

import contextlib
import os
import pwd
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from attaching import awaiting_cues, thread_states, wait_for_sleepers
from checks import check_reached_by, check_states_add_up
from namespaces import in_namespaces, with_private_mount
from support import (
    HANG_TIMEOUT_S,
    WEFT,
    Recording,
    check_no_sanitizer_report,
    children_of,
    cue,
    has_frames,
    need,
    only,
    parse_json,
    run,
    started,
    total,
    wait_until,
    weft,
)

pytestmark = pytest.mark.usefixtures("collector")


def attach_for(duration, pid, folder, under=(), **options):
    path = Path(folder) / "run.weft"
    command = [WEFT, "record", "-o", path, "--rate", 999, "--duration", duration, "-p", pid]
    return Recording(path, run(*under, *command, **options))


@contextlib.contextmanager
def attached(pid, folder):
    """A Recording that has begun. It must have ended well by the end of the block."""
    path = Path(folder) / "run.weft"
    with started(WEFT, "record", "-o", path, "--rate", 999, "-p", pid) as recorder:
        wait_until(lambda: path.exists() or recorder.poll() is not None, "it has attached")
        yield Recording(path, recorder)
        _, stderr = recorder.communicate(timeout=HANG_TIMEOUT_S)
    check_no_sanitizer_report(stderr)
    assert recorder.returncode == 0, stderr


@pytest.fixture(scope="module")
def stuck(collector, build, tmp_path_factory):
    with started(build("stuck.c")) as process:
        wait_for_sleepers(process.pid, 7)
        recording = attach_for("1s", process.pid, tmp_path_factory.mktemp("stuck"))
        assert thread_states(process.pid) == ["S"] * 7
    return recording


def test_a_deadlock_that_was_there_before_is_diagnosed(stuck):
    finding = stuck.summary["findings"][0]
    assert finding["kind"] == "deadlock"
    assert all(name in finding["title"] for name in ("wants_left", "wants_right", "-> left"))
    assert f"runs on as process {stuck.rows('threads')[0]['pid']}" in stuck.process.stderr


def test_threads_that_were_blocked_have_their_stacks_and_objects(stuck):
    threads = check_states_add_up(stuck)
    assert [row["wait_s"] for row in threads] == pytest.approx([stuck.summary["elapsed_s"]] * 7)
    waits = stuck.rows("waits")
    assert total(waits, "open_count") == 7
    assert only(waits, object="left")["function"] == "lock_both"
    assert {row["kind"] for row in waits} == {"mutex", "condvar", "sleep", "join"}
    assert any(has_frames(row["stack"], "wants_left", "lock_both") for row in stuck.rows("tree"))
    assert stuck.summary["incomplete_stack_share"] == 0


def test_it_records_until_the_process_ends(build, tmp_path):
    with awaiting_cues(build("on_cue.c")) as process:
        cue(process)
        wait_for_sleepers(process.pid, 1)
        with attached(process.pid, tmp_path) as recording:
            cpu_s = cue(process) + cue(process)
            process.stdin.close()
    summary = recording.summary
    assert summary["program"] == "on_cue"
    assert (summary["end_reason"], summary["exit_status"]) == ("ended", None)
    threads = check_states_add_up(recording)
    assert {row["name"] for row in threads} == {"on_cue", "latecomer", "passer_by"}
    assert only(threads, name="on_cue")["cpu_s"] == pytest.approx(cpu_s, rel=0.1)
    check_reached_by(recording, "main", "during")
    assert only(recording.rows("waits"), kind="pipe")["open_count"] >= 1


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_detaches_and_does_not_reach_the_process(build, tmp_path, name):
    with awaiting_cues(build("on_cue.c")) as process:
        with attached(process.pid, tmp_path) as recording:
            cue(process)
            recording.process.send_signal(getattr(signal, name))
        assert cue(process) > 0
    assert (recording.summary["end_reason"], recording.summary["partial"]) == ("stopped", False)


def test_attaching_and_detaching_interrupt_no_call(build, tmp_path):
    with started(build("undisturbed.c"), 3) as process:
        wait_until(lambda: len(thread_states(process.pid)) > 1, "it has threads")
        recording = attach_for("200ms", process.pid, tmp_path)
        assert parse_json(process.stdout.read())["interrupted"] == 0
    assert recording.summary["threads"] >= 2


def test_children_that_start_later_have_names(build, tmp_path):
    script = f"echo ready; read line; {build('spinner.c')} 0.1 >/dev/null; true"
    with awaiting_cues("sh", "-c", script) as process:
        with attached(process.pid, tmp_path) as recording:
            process.stdin.close()
    check_reached_by(recording, "main", "outer", "inner", "spin")


@pytest.fixture
def sleepers(build):
    with started(build("sleepers.c"), 600) as process:
        wait_for_sleepers(process.pid, 601)
        yield process


def test_600_sleeping_threads_are_idle_whatever_the_soft_limit(sleepers, tmp_path):
    need("prlimit")
    recording = attach_for("200ms", sleepers.pid, tmp_path, under=["prlimit", "--nofile=256:"])
    summary = recording.summary
    assert (summary["threads"], summary["cpu_s"], summary["unknown_s"]) == (601, 0, 0)
    assert only(recording.rows("waits"), function="doze")["threads"] == 600


def test_too_few_descriptors_are_refused_with_the_number_needed(sleepers, tmp_path):
    need("prlimit")
    limited = ["prlimit", "--nofile=500:500"]
    refusal = attach_for("1s", sleepers.pid, tmp_path, under=limited, status=125).process
    assert "601 threads" in refusal.stderr and "allows 500" in refusal.stderr
    assert os.listdir(tmp_path) == []


def test_a_deleted_program_has_names(build, tmp_path):
    program = shutil.copy(build("on_cue.c"), tmp_path)
    with awaiting_cues(program) as process:
        os.remove(program)
        with attached(process.pid, tmp_path) as recording:
            cue(process)
            process.stdin.close()
    check_reached_by(recording, "main", "before")


def test_a_program_in_other_namespaces_has_its_own_names_and_our_ids(build, tmp_path):
    decoy = shutil.copy(build("spinner.c"), tmp_path / "program")
    mounted = with_private_mount("--bind", build("on_cue.c"), decoy)
    with awaiting_cues(*mounted, *in_namespaces("--pid", "--fork"), decoy) as process:
        [pid] = children_of(process.pid)
        with attached(pid, tmp_path) as recording:
            cue(process)
            process.stdin.close()
    check_reached_by(recording, "main", "before")
    assert [(row["pid"], row["tid"]) for row in recording.rows("threads")] == [(pid, pid)]


def test_a_deadlock_in_another_pid_namespace_has_its_owners(build, tmp_path):
    with started(*in_namespaces("--pid", "--fork"), build("stuck.c")) as process:
        assert parse_json(process.stdout.readline())["pid"] == 1
        [pid] = children_of(process.pid)
        wait_for_sleepers(pid, 7)
        finding = attach_for("300ms", pid, tmp_path).summary["findings"][0]
    assert "left -> wants_right -> right -> wants_left" in finding["title"]


def test_the_proc_of_another_namespace_is_refused(tmp_path):
    inside = [*in_namespaces("--pid", "--fork"), "sh", "-c", '"$@"; exit $?', "sh"]
    refusal = attach_for("1s", 1, tmp_path, under=inside, status=125).process
    assert "another PID namespace" in refusal.stderr


def test_a_process_whose_first_thread_has_ended(build, tmp_path):
    with started(build("leaderless.c")) as process:
        wait_until(lambda: sorted(thread_states(process.pid)) == ["S", "S", "Z"], "it has ended")
        recording = attach_for("300ms", process.pid, tmp_path)
    assert {row["function"] for row in recording.rows("waits")} == {"await_lock", "await_outsider"}
    # Another process could still post the semaphore.
    assert "deadlock" not in [finding["kind"] for finding in recording.summary["findings"]]


def count_working_threads(pid):
    """Those after the first that have had a millisecond on a CPU."""
    threads = [path for path in Path(f"/proc/{pid}/task").iterdir() if path.name != str(pid)]
    return sum(int((path / "schedstat").read_text().split()[0]) > 1e6 for path in threads)


def test_threads_that_get_no_cpu_are_ready_and_not_unknown(tmp_path):
    need("sysbench", "taskset")
    crowded = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    with started(*crowded, "sysbench", "cpu", "--threads=40", "--time=60", "run") as process:
        # They can all be runnable for a moment before they wait for each other at the start.
        wait_until(lambda: count_working_threads(process.pid) >= 40, "all are at work")
        summary = attach_for("20ms", process.pid, tmp_path).summary
    assert summary["unknown_s"] == 0
    assert summary["cpu_s"] + summary["ready_s"] == pytest.approx(40 * 0.02, rel=0.05)


def test_under_sudo_the_caller_owns_a_recording_of_roots_process(build):
    caller = pwd.getpwnam("nobody")
    environment = os.environ | {"SUDO_UID": str(caller.pw_uid), "SUDO_GID": str(caller.pw_gid)}
    with tempfile.TemporaryDirectory() as home, awaiting_cues(build("on_cue.c")) as process:
        os.chown(home, caller.pw_uid, caller.pw_gid)
        wait_for_sleepers(process.pid, 1)
        recording = attach_for("50ms", process.pid, home, env=environment)
        assert recording.path.stat().st_uid == caller.pw_uid
        assert only(recording.rows("waits"), kind="pipe")["function"] in {"main", "getchar"}


def test_what_cannot_be_attached_to_is_named(sleepers, tmp_path):
    def refusal(*arguments):
        return weft("record", *arguments, status=125, cwd=tmp_path).stderr

    thread = max(set(map(int, os.listdir(f"/proc/{sleepers.pid}/task"))) - {sleepers.pid})
    assert "is a thread" in refusal("-p", thread)
    assert "no process" in refusal("-p", 2**31 - 1)
    assert "not '1,2'" in refusal("-p", "1,2")
    assert "only one of" in refusal("-p", sleepers.pid, "--", "true")
    assert os.listdir(tmp_path) == []
