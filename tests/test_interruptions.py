"""Signals, a killed or stalled recorder and a full disk: the program and the recording survive."""

import contextlib
import os
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from checks import check_complete, check_reached_by, check_states_add_up
from namespaces import with_private_mount
from support import (
    HANG_TIMEOUT_S,
    WEFT,
    Recording,
    check_no_sanitizer_report,
    only,
    run,
    started,
    wait_until,
)
from terminal import SECOND_SIGNAL_WAIT_S, on_terminal


class Session:
    """A `weft record` under way, whose program talks on its standard streams."""

    def __init__(self, process, folder):
        self.process = process
        self.folder = folder
        self.recording = Recording(folder / "run.weft")

    def read_line(self):
        return self.process.stdout.readline().rstrip("\n")

    def send_line(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()

    def end_program(self):
        """Its lines that have not been read yet."""
        self.process.stdin.close()
        return self.process.stdout.read().split()

    def await_recorder(self, status):
        """Its messages."""
        self.process.wait(HANG_TIMEOUT_S)
        messages = (self.folder / "stderr").read_text()
        check_no_sanitizer_report(messages)
        assert self.process.returncode == status, messages
        return messages

    @contextlib.contextmanager
    def recorder_stopped(self):
        self.process.send_signal(signal.SIGSTOP)
        stat = Path(f"/proc/{self.process.pid}/stat")
        wait_until(lambda: ") T " in stat.read_text(), "the recorder has stopped")
        yield
        self.process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def recording_of(folder, *command, options=()):
    recorder = [WEFT, "record", "-o", folder / "run.weft", *options, "--", *command]
    with open(folder / "stderr", "w") as stderr:
        with started(*recorder, stdin=subprocess.PIPE, stderr=stderr) as process:
            yield Session(process, folder)


@pytest.fixture
def listener(collector, build, tmp_path):
    with recording_of(tmp_path, build("listener.c")) as session:
        session.pid = int(session.read_line())
        yield session


def check_no_more_signals(listener):
    time.sleep(SECOND_SIGNAL_WAIT_S)
    assert listener.end_program() == ["finished"]


def test_ctrl_c_ends_an_ordinary_program_and_prints_the_summary(collector, build, tmp_path):
    path = tmp_path / "run.weft"
    program = ["sh", "-c", '"$0" 0.1; echo running; exec "$0" 600', build("spinner.c")]
    with on_terminal(WEFT, "record", "-o", path, "--", *program) as terminal:
        terminal.expect("running\n")
        terminal.type("\x03")
        assert re.search(r"\bcompute\b", terminal.finish(128 + signal.SIGINT))
    check_complete(Recording(path))


def test_ctrl_c_on_a_terminal_reaches_the_program_once(collector, build, tmp_path):
    path = tmp_path / "run.weft"
    with on_terminal(WEFT, "record", "-q", "-o", path, "--", build("listener.c")) as terminal:
        terminal.expect("\n")
        terminal.interrupt_listener()
        time.sleep(SECOND_SIGNAL_WAIT_S)
        terminal.type("\x04")
        lines = terminal.finish().replace("^C", "").splitlines()
    assert lines.count(f"{signal.SIGINT:d}") == 1
    check_complete(Recording(path))


def test_a_signal_to_the_group_reaches_the_program_once(listener):
    # Two signals in quick succession would merge into one, so the recorder sees it only later.
    with listener.recorder_stopped():
        os.killpg(listener.process.pid, signal.SIGINT)
        assert listener.read_line() == f"{signal.SIGINT:d}"
    check_no_more_signals(listener)
    listener.await_recorder(0)
    check_complete(listener.recording)
    assert listener.recording.summary["elapsed_s"] > SECOND_SIGNAL_WAIT_S


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"])
def test_a_signal_to_weft_alone_is_passed_on_once(listener, name):
    listener.process.send_signal(signal.Signals[name])
    assert listener.read_line() == f"{signal.Signals[name]:d}"
    check_no_more_signals(listener)


def test_a_program_that_obeys_sigterm_leaves_a_complete_recording(collector, tmp_path):
    with recording_of(tmp_path, "sh", "-c", "echo running; exec sleep 600") as session:
        assert session.read_line() == "running"
        session.process.terminate()
        session.await_recorder(128 + signal.SIGTERM)
    check_complete(session.recording)


@pytest.mark.parametrize("names", [["SIGINT", "SIGINT"], ["SIGTERM"], ["SIGHUP"]], ids=" ".join)
def test_weft_lets_go_of_a_program_that_will_not_end(listener, names):
    for number in (signal.Signals[name] for name in names):
        os.killpg(listener.process.pid, number)
        assert listener.read_line() == f"{number:d}"
        time.sleep(SECOND_SIGNAL_WAIT_S)
    messages = listener.await_recorder(128 + number)
    assert "runs on" in messages
    assert str(listener.pid) in messages
    assert "partial" in messages.lower()
    assert listener.end_program() == ["finished"]
    check_partial(listener.recording, "listen_to")


def check_partial(recording, *frames):
    assert recording.summary["partial"] is True
    assert "partial" in recording.text().lower()
    check_states_add_up(recording)
    check_reached_by(recording, *frames, "spin")


def test_a_killed_recorder_leaves_all_but_the_last_second(listener):
    ran_s = 2.2
    time.sleep(ran_s)
    listener.process.kill()
    listener.await_recorder(-signal.SIGKILL)
    check_no_more_signals(listener)
    check_partial(listener.recording, "main", "listen_to")
    assert listener.recording.summary["elapsed_s"] >= ran_s - 1


def test_a_full_disk_leaves_a_recording_and_the_program_runs_on(collector, build, tmp_path):
    (tmp_path / "disk").mkdir()
    small_disk = with_private_mount("-t", "tmpfs", "-o", "size=1m", "tmpfs", tmp_path / "disk")
    then_copy = ["sh", "-c", '"$@"; status=$?; cp disk/run.weft .; exit $status', "sh"]
    program = '"$0" 1.5; cat /dev/zero >disk/filler 2>/dev/null; "$1" 50000; echo finished'
    workloads = build("spinner.c"), build("ping_pong.c")
    recorder = [WEFT, "record", "-o", "disk/run.weft", "--", "sh", "-c", program, *workloads]

    result = run(*small_disk, *then_copy, *recorder, cwd=tmp_path, status=125)

    assert "No space left" in result.stderr
    assert result.stdout.endswith("finished\n")
    recording = Recording(tmp_path / "run.weft")
    check_partial(recording, "main", "outer", "inner")
    assert recording.summary["elapsed_s"] >= 0.5


def test_a_file_size_limit_is_an_error_and_not_a_crash(build, record):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    recording = record(build("ping_pong.c"), 100_000, preexec_fn=limit_file_size, status=125)
    assert "File too large" in recording.process.stderr
    assert len(recording.truth) == 2
    assert recording.summary["partial"] is True


def test_a_stalled_recorder_counts_its_losses_and_recovers(collector, build, tmp_path):
    library = build("plugin.c", "-shared", "-fPIC", name="late.so")
    command = build("flood.c"), 400_000, library
    with recording_of(tmp_path, *command, options=["--rate", 2000]) as session:
        assert session.read_line() == "started"
        wait_until(session.recording.path.exists, "the recording has its name")
        with session.recorder_stopped():
            session.send_line()
            assert session.read_line() == "loaded"
        written = session.recording.path.stat().st_size
        wait_until(lambda: session.recording.path.stat().st_size > written, "it writes again")
        session.send_line()
        messages = session.await_recorder(0)

    recording = session.recording
    check_states_add_up(recording)
    assert recording.summary["lost_events"] > 0
    assert recording.summary["unknown_s"] > 0
    assert "lost" in messages.lower()
    check_reached_by(recording, "main", "plugin_run", "hot_function")
    assert only(recording.rows("hotspots"), function="hot_function")["module"] == "late.so"
