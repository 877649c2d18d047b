"""`weft record` is transparent to the program, and careful with the user's files."""

import os
import re
import resource
import select
import shutil
import signal
import subprocess

import pytest

from checks import check_complete, check_reached_by
from support import HANG_TIMEOUT_S, WEFT, Recording, parse_json, run, started, weft
from terminal import on_terminal

OWN_FAILURE = 125


@pytest.mark.parametrize(
    "ending, status, told",
    [
        (3, 3, r"status 3\b"),
        (255, 255, r"status 255\b"),
        ("abort", 128 + signal.SIGABRT, r"ABRT|Aborted"),
        ("segv", 128 + signal.SIGSEGV, r"SEGV|Segmentation"),
    ],
)
def test_a_failing_program_keeps_its_recording_and_status(build, record, ending, status, told):
    recording = record(build("spinner.c"), 0.1, ending, status=status)
    check_complete(recording)
    check_reached_by(recording, "main", "outer", "inner", "spin")
    assert re.search(told, recording.process.stderr)


def test_a_killed_program_keeps_its_recording(record):
    check_complete(record("sh", "-c", "kill -KILL $$", status=128 + signal.SIGKILL))


@pytest.mark.parametrize(
    "command, status, cause",
    [
        ("no-such-program", 127, "No such file"),
        ("./no-such-program", 127, "No such file"),
        ("./not-executable", 126, "Permission denied"),
        ("/", 126, "Permission denied"),
    ],
)
def test_a_command_that_cannot_start_touches_no_file(collector, tmp_path, command, status, cause):
    (tmp_path / "not-executable").write_text("text")
    (tmp_path / "kept.weft").write_text("an earlier recording")
    for output in ([], ["-o", "kept.weft"]):
        result = weft("record", *output, "--", command, cwd=tmp_path, status=status)
        assert command in result.stderr
        assert cause in result.stderr
    assert sorted(os.listdir(tmp_path)) == ["kept.weft", "not-executable"]
    assert (tmp_path / "kept.weft").read_text() == "an earlier recording"


@pytest.mark.parametrize(
    "options, named",
    [
        (["--no-such-option"], "--no-such-option"),
        (["--rate", "0"], "rate"),
        (["--rate", "-5"], "rate"),
        (["--rate", "fast"], "fast"),
        (["--duration", "soon"], "soon"),
        (["--duration", "-1s"], "-1s"),
        (["--collector", "magic"], "kernel"),
        (["-o", "no/such/folder/run.weft"], "no/such/folder"),
        (["-o", "."], "."),
        (["-o", "/dev/fd/3"], "/dev/fd/3: Bad file descriptor"),
    ],
    ids=str,
)
def test_wrong_usage_does_not_run_the_program(tmp_path, request, options, named):
    if options[0] == "-o":
        request.getfixturevalue("collector")
    result = weft("record", *options, "--", "touch", "ran", cwd=tmp_path, status=OWN_FAILURE)
    assert named in result.stderr
    assert os.listdir(tmp_path) == []


def test_a_command_is_required(tmp_path):
    assert "command" in weft("record", cwd=tmp_path, status=OWN_FAILURE).stderr.lower()


def test_help_version_and_unknown_commands():
    assert {"record", "report"} <= set(weft("--help").stdout.split())
    assert "--duration" in weft("record", "--help").stdout
    assert "--filter" in weft("report", "--help").stdout
    assert re.search(r"\d+\.\d+", weft("--version").stdout)
    assert "record" in weft("recrod", status=2).stderr


def test_standard_streams_are_the_programs_own(record):
    script = "cat; echo complaint >&2"
    quiet = record("sh", "-c", script, options=["-q"], input="line\n").process
    assert (quiet.stdout, quiet.stderr) == ("line\n", "complaint\n")
    usual = record("sh", "-c", script, input="line\n").process
    assert usual.stdout == "line\n"
    assert usual.stderr.startswith("complaint\n")
    assert "weft report" in usual.stderr
    assert not re.search("[\r\x1b]", usual.stderr)


def test_the_summary_is_the_one_that_report_prints(build, record):
    recording = record(build("spinner.c"), 0.1)
    assert "compute" in recording.text()
    assert recording.text() == recording.process.stderr


def test_arguments_arrive_unchanged(record):
    arguments = ["-o", "--help", "--", "", "two words", "$HOME;*", "\udcff\n"]
    recording = record("printf", r"%s\0", *arguments)
    assert recording.process.stdout.split("\0")[:-1] == arguments
    check_complete(recording)


def test_a_closed_standard_output_stays_closed(collector, tmp_path):
    path = tmp_path / "run.weft"
    program = ["sh", "-c", "test ! -e /proc/$$/fd/1 && test ! -e /proc/$$/fd/0"]
    run("sh", "-c", 'exec "$@" <&- >&-', "sh", WEFT, "record", "-o", path, "--", *program)
    check_complete(Recording(path))


def test_a_pipe_closes_when_the_program_closes_it(collector, tmp_path):
    reading, writing = os.pipe()
    program = ["bash", "-c", f"exec {writing}>&-; read -r line; echo $line"]
    command = [WEFT, "record", "-o", tmp_path / "run.weft", "--", *program]
    with open(reading) as pipe:
        with started(*command, stdin=subprocess.PIPE, pass_fds=[writing]) as process:
            os.close(writing)
            assert select.select([pipe], [], [], HANG_TIMEOUT_S)[0]
            assert pipe.read() == ""
            assert process.communicate("running\n", HANG_TIMEOUT_S)[0] == "running\n"
    assert process.returncode == 0


@pytest.mark.parametrize(
    "words, has_summary",
    [
        ("/dev/fd/3 true 3>run.weft", True),
        ("/dev/fd/3/run.weft true 3<.", True),
        ("/dev/fd/1 true >run.weft", False),
        ("/dev/fd/3 true 3>&1 | cat >run.weft", False),
    ],
    ids=["file", "folder", "output", "pipe"],
)
def test_the_recording_can_go_to_a_descriptor(collector, tmp_path, words, has_summary):
    messages = run("sh", "-c", f'"$0" record -o {words}', WEFT, cwd=tmp_path).stderr
    assert "weft report" in messages if has_summary else messages == ""
    assert os.listdir(tmp_path) == ["run.weft"]
    check_complete(Recording(tmp_path / "run.weft"))


def test_the_program_has_the_terminal(collector, tmp_path):
    script = 'test -t 0 -a -t 1 -a -t 2 && stty size && read line </dev/tty && echo "got $line"'
    command = [WEFT, "record", "-o", tmp_path / "run.weft", "--", "sh", "-c", script]
    with on_terminal(*command, columns=91) as terminal:
        terminal.expect("50 91\n")
        terminal.type("hello\n")
        assert "got hello\n" in terminal.finish()


def set_unusual_state():
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 4096))
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (65536, 1 << 20))
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGTERM])
    for number in (signal.SIGHUP, signal.SIGCHLD, signal.SIGUSR2):
        signal.signal(number, signal.SIG_IGN)
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    os.nice(3)
    os.umask(0o027)


@pytest.mark.parametrize("prepare", [None, set_unusual_state], ids=["usual", "unusual"])
@pytest.mark.parametrize(
    "command",
    [
        ["cat", "/proc/self/limits"],
        ["grep", "-E", "^(Sig(Blk|Ign)|Umask|Cpus_allowed|Cap|NoNew|Tracer)", "/proc/self/status"],
        ["nice"],
        ["ls", "/proc/self/fd"],
        ["env"],
    ],
    ids=["limits", "signals", "niceness", "descriptors", "environment"],
)
def test_the_program_starts_as_it_would_alone(record, command, prepare):
    with open(os.devnull) as inherited:
        options = {"preexec_fn": prepare, "pass_fds": [inherited.fileno()]}
        alone = run(*command, **options).stdout
        recorded = record(*command, options=["-q"], **options).process.stdout
    if command == ["env"]:
        # Only names are compared aloud, since values may be secrets.
        changed = set(alone.splitlines()) ^ set(recorded.splitlines())
        assert [line.partition("=")[0] for line in changed] == []
    else:
        assert recorded == alone


def test_recordings_get_the_next_free_name_and_the_newest_is_read(collector, tmp_path):
    for shell in ("sh", shutil.which("sh")):
        weft("record", "--", shell, "-c", "", cwd=tmp_path)
    result = weft("record", "--", "env", "true", cwd=tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["env.1.weft", "sh.1.weft", "sh.2.weft"]
    assert "env.1.weft" in result.stderr
    newest = parse_json(weft("report", "--format", "json", cwd=tmp_path).stdout)
    assert newest == Recording(tmp_path / "env.1.weft").summary


def test_a_replaced_recording_is_kept_as_old(collector, tmp_path):
    path = tmp_path / "run.weft"
    weft("record", "-o", path, "--", "sleep", 0)
    first = path.read_bytes()
    weft("record", "-o", path, "--collector", "kernel", "--", "true")
    assert (tmp_path / "run.weft.old").read_bytes() == first
    assert [row["name"] for row in Recording(path).rows("threads")] == ["true"]


def test_a_short_program_does_not_wait_for_the_duration(record):
    recording = record("false", options=["--duration", "10m"], status=1)
    assert "runs on" not in recording.process.stderr
