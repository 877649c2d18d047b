"""Recording without privilege, through perf events and by polling."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from attaching import awaiting_cues, wait_for_sleepers
from checks import check_reached_by, check_states_add_up, sampled_stacks, share_of
from namespaces import in_namespaces
from support import (
    WEFT,
    Recording,
    children_of,
    cue,
    has_frames,
    need,
    only,
    run,
    started,
    total,
    wait_until,
    weft,
)
from unprivileged import paranoid_level

LIBRARY = ("-shared", "-fPIC")


@pytest.fixture(scope="module")
def phases(way, build):
    return way.record(build("phases.c"))


def test_estimates_are_marked_and_no_waker_is_named(phases, way):
    summary = phases.summary
    assert summary["collector"] == "user"
    assert "wait_s" in summary["estimated"] and "elapsed_s" not in summary["estimated"]
    assert ("cpu_s" in summary["estimated"]) == way.is_polled
    assert "~lost" in phases.text("waits") and "marked ~ are estimates" in phases.text("waits")
    waits = phases.rows("waits")
    assert {(row["waker"], row["waker_thread"], row["reason"]) for row in waits} == {(None,) * 3}
    assert (waits[0]["p99_s"] is None) == way.is_polled
    assert phases.rows("wakes") == [] and "not measured" in phases.text("wakes")


def test_the_kernel_collector_has_no_estimates(record):
    recording = record("true")
    assert recording.summary["estimated"] == [] and "~" not in recording.text("threads")


def test_cpu_time_is_that_of_the_threads_clocks(way, build):
    recording = way.record(build("crowd.c"), build("plugin.c", *LIBRARY))
    threads = check_states_add_up(recording)
    assert len(threads) == 601
    workers = [row for row in threads if row["name"].startswith("worker")]
    assert total(workers, "cpu_s") > 0.8 * sum(recording.truth.values())
    # Without a thread's clock, what a hypervisor steals counts as running, also for the others.
    assert total(workers, "cpu_s") > 0.5 * total(threads, "cpu_s")


@pytest.mark.parametrize("flags", [("-O2",), ("-O0",), ("-O2", "-fno-omit-frame-pointer")])
def test_a_deadlock_is_diagnosed_by_attaching(way, build, flags):
    with started(build("stuck.c", *flags)) as process:
        wait_for_sleepers(process.pid, 7)
        recording = way.run("--duration", "300ms", "-p", process.pid)
        wait_for_sleepers(process.pid, 7)
    finding = recording.summary["findings"][0]
    assert finding["kind"] == "deadlock"
    assert all(name in finding["title"] for name in ("wants_left", "wants_right", "-> left"))
    assert {row["kind"] for row in recording.rows("waits")} == {"mutex", "condvar", "sleep", "join"}
    tree = recording.rows("tree")
    assert any(has_frames(row["stack"], "wants_left", "lock_both") for row in tree)
    assert recording.summary["incomplete_stack_share"] == 0
    assert ("Hotspots need more privilege" in recording.text()) == way.is_polled


def test_attaching_follows_new_threads_until_the_process_ends(way, build):
    with awaiting_cues(build("on_cue.c")) as process:
        cue(process)
        with way.recording("-p", process.pid) as recording:
            cpu_s = cue(process) + cue(process)
            process.stdin.close()
    threads = check_states_add_up(recording)
    assert only(threads, name="on_cue")["cpu_s"] > 0.7 * cpu_s
    assert only(recording.rows("waits"), object="gate")["function"] == "latecomer"
    if not way.is_polled:
        check_reached_by(recording, "main", "during")


def test_a_process_in_another_pid_namespace_has_its_locks_owners(way, build):
    with started(*in_namespaces("--pid", "--fork"), build("stuck.c")) as outer:
        pid, = wait_until(lambda: children_of(outer.pid), "it has forked")
        wait_for_sleepers(pid, 7)
        recording = way.run("--duration", "200ms", "-p", pid)
    assert recording.summary["findings"][0]["kind"] == "deadlock"
    assert {row["pid"] for row in recording.rows("threads")} == {pid}


def test_weft_records_inside_a_pid_namespace(way, build):
    under = in_namespaces("--pid", "--fork", "--mount-proc")
    recording = way.record(build("spinner.c"), 0.2, under=under)
    check_reached_by(recording, "main", "outer", "inner", "spin")


@pytest.mark.parametrize("mode", ["exec", "thread"])
def test_children_and_new_programs_are_followed(way, build, mode):
    recording = way.record(build("family.c"), mode, build("spinner.c"), 0.2)
    stacks = sampled_stacks(recording)
    for frames in (("before_exec", "spin"), ("inner", "spin")):
        assert share_of(stacks, lambda stack: has_frames(stack, *frames)) > 0.25
    assert "spinner" in {row["name"] for row in recording.rows("threads")}


def test_a_library_is_not_taken_for_the_one_that_had_its_address(way, build):
    first, second = (build("plugin.c", *LIBRARY, name=name) for name in ("one.so", "two.so"))
    recording = way.record(build("plugin_host.c"), 0.2, first, second)
    assert len({load["address"] for load in recording.truth}) == 1
    modules = recording.rows("hotspots", "--by", "module")
    for name in ("one.so", "two.so"):
        assert only(modules, module=name)["total_s"] > 0.25 * total(modules, "self_s")


def test_files_and_sockets_have_their_path_or_peer(way):
    script = """
import os, socket, threading, time
listener = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(listener.getsockname())
server, _ = listener.accept()
os.mkfifo("jobs.fifo")
for wait in (listener.accept, lambda: client.recv(1), lambda: server.recv(1),
             lambda: os.read(os.open("jobs.fifo", os.O_RDWR), 1)):
    threading.Thread(target=wait, daemon=True).start()
print(listener.getsockname()[1], flush=True)
input()
"""
    with started("/usr/bin/python3", "-c", script, stdin=subprocess.PIPE,
                 cwd=way.folders.mktemp("files")) as process:
        port = int(process.stdout.readline())
        wait_for_sleepers(process.pid, 5)
        recording = way.run("--duration", "100ms", "-p", process.pid)
    objects = {row["object"]: row["kind"] for row in recording.rows("waits")}
    assert objects[f"tcp port {port}"] == objects[f"tcp to 127.0.0.1:{port}"] == "socket"
    assert any(name.startswith(f"tcp port {port} from 127.0.0.1:") for name in objects)
    assert any(name.endswith("/jobs.fifo") and objects[name] == "pipe" for name in objects)


def test_a_pause_is_left_out(way, build):
    with way.recording("--start-paused", "--", build("on_cue.c")) as recording:
        assert recording.process.stdout.readline() == "ready\n"
        cue(recording.process)
        during_s = cue(recording.process)
        weft("ctl", "-i", recording.path, "resume")
        cue(recording.process)
    functions = {row["function"] for row in recording.rows("hotspots")}
    assert "after" in functions and "before" not in functions
    assert recording.summary["paused_s"] > during_s
    assert only(recording.rows("waits"), object="gate")["function"] == "latecomer"


def test_the_programs_status_is_passed_on_however_short_it_is(way):
    summary = way.record("sh", "-c", "exit 3", status=3).summary
    assert (summary["exit_status"], summary["threads"]) == (3, 1)


@pytest.mark.parametrize("limit", [[], ["--duration", "1s"]], ids=["whole", "stopped"])
def test_polling_says_how_much_it_missed(polled, limit):
    script = f"for round in $(seq {30000 if limit else 1500}); do /bin/true; done"
    recording = polled.record("sh", "-c", script, options=limit, stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL)
    assert any("of the CPU time is missing" in note for note in recording.summary["notes"])


@pytest.mark.parametrize("mode", ["leaves", "replaces", "hides", "orphans"])
def test_a_process_that_changes_its_shape_keeps_its_time(way, build, mode):
    recording = way.record(build("shifter.c"), mode)
    assert (recording.summary["processes"] > 1) == (mode == "orphans")
    assert recording.summary["cpu_s"] > 0.7 * recording.truth["cpu_s"]
    assert share_of(sampled_stacks(recording), lambda stack: "spin" in stack) > 0.7


def test_lost_switches_are_counted_and_threads_found_again(with_perf, build):
    library = build("plugin.c", *LIBRARY, name="late.so")
    with with_perf.recording("--", build("flood.c"), 100_000, library) as recording:
        recorder = recording.process
        assert recorder.stdout.readline() == "started\n"
        recorder.send_signal(signal.SIGSTOP)
        print(file=recorder.stdin, flush=True)
        assert recorder.stdout.readline() == "loaded\n"
        recorder.send_signal(signal.SIGCONT)
        weft("ctl", "-i", recording.path, "mark", "caught up")
        print(file=recorder.stdin, flush=True)
    check_states_add_up(recording)
    assert recording.summary["lost_events"] > 0 and recording.summary["unknown_s"] > 0
    assert only(recording.rows("hotspots"), function="hot_function")["module"] == "late.so"


@pytest.fixture
def as_nobody(build):
    """Runs a command as an ordinary user, in a folder that has `weft` and `spinner`."""
    need("setpriv", "prlimit")
    account = pwd.getpwnam("nobody")
    ids = [f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups"]
    with tempfile.TemporaryDirectory(prefix="weft-test-") as folder:
        os.chmod(folder, 0o777)
        for program in (WEFT, build("spinner.c"), build("without_perf.c")):
            shutil.copy(program, folder)

        def run_there(*command, **options):
            prefix = ["setpriv", *ids] if os.geteuid() == 0 else []
            return run(*prefix, "env", f"XDG_CACHE_HOME={folder}", *command, cwd=folder, **options)

        run_there.folder = Path(folder)
        yield run_there


@pytest.mark.parametrize("prefix", [[], ["./without_perf"]], ids=["perf", "polled"])
def test_an_ordinary_user_gets_an_answer_and_one_line_on_sudo(as_nobody, prefix):
    stderr = as_nobody(*prefix, "./weft", "record", "--", "./spinner", 0.2).stderr
    assert len([line for line in stderr.splitlines() if "sudo would add" in line]) == 1
    recording = Recording(as_nobody.folder / "spinner.1.weft")
    check_reached_by(recording, "main", "outer", "inner", "spin")


def test_root_that_is_refused_bpf_falls_back_and_says_why(collector, build, tmp_path):
    command = [WEFT, "record", "-q", "-o", tmp_path / "run.weft", "--", "true"]
    reason, = run(build("without_perf.c"), *command).stderr.splitlines()
    assert "using the user collector" in reason and "refuses BPF" in reason
    assert Recording(tmp_path / "run.weft").summary["collector"] == "user"


def test_two_recordings_at_once_shrink_their_buffers_to_fit(as_nobody):
    if paranoid_level() > 2:
        pytest.skip("perf events are refused here")
    inner = ["./weft", "record", "-o", "inner.weft", "--", "./spinner", 0.2]
    outer = ["./weft", "record", "-o", "outer.weft", "--"]
    as_nobody("prlimit", "--memlock=65536", *outer, *inner)
    for name in ("inner.weft", "outer.weft"):
        recording = Recording(as_nobody.folder / name)
        check_reached_by(recording, "main", "outer", "inner", "spin")
        assert any("ulimit -l" in note for note in recording.summary["notes"])


def test_too_few_descriptors_for_perf_events_leave_polling(with_perf, build):
    need("prlimit")
    with started(build("sleepers.c"), 600) as process:
        wait_for_sleepers(process.pid, 601)
        under = ["prlimit", "--nofile=256"]
        recording = with_perf.run("--duration", "200ms", "-p", process.pid, under=under)
    assert any("ulimit -Hn" in note for note in recording.summary["notes"])
    assert len(recording.rows("threads")) == 601
    assert recording.summary["cpu_s"] < 0.01
    assert total(recording.rows("waits"), "open_count") == 601
