"""Threads that are still blocked when --duration ends the recording."""

import contextlib
import re
import subprocess

import pytest

from checks import check_complete
from support import (
    HANG_TIMEOUT_S,
    WEFT,
    Recording,
    check_no_sanitizer_report,
    need,
    only,
    parse_json,
    run,
    started,
)

DURATION_S = 1
STUCK_THREADS = ["wants_left", "wants_right", "sleeps", "waits_timed", "sorts", "handles"]


@contextlib.contextmanager
def left_running(folder, *command):
    """The recording and the finished recorder, while the program lives on."""
    path = folder / "run.weft"
    with open(folder / "stderr", "w") as stderr:
        recorder = [WEFT, "record", "-o", path, "--duration", f"{DURATION_S}s", "--", *command]
        with started(*recorder, stdin=subprocess.PIPE, stderr=stderr) as process:
            status = process.wait(HANG_TIMEOUT_S)
            messages = (folder / "stderr").read_text()
            check_no_sanitizer_report(messages)
            assert status == 0, messages
            assert "runs on" in messages
            yield Recording(path), process


@pytest.fixture(scope="module")
def stuck(collector, build, tmp_path_factory):
    with left_running(tmp_path_factory.mktemp("stuck"), build("stuck.c")) as (recording, process):
        recording.truth = parse_json(process.stdout.readline())
        yield recording


def longest_wait(recording, tid):
    return recording.rows("waits", "--filter", f"thread={tid}", "--sort", "wait_s")[0]


def eu_stack(pid):
    """Each thread's frames, outermost first, as (name, module, offset in the module)."""
    need("eu-stack")
    output = run("eu-stack", "--inlines", "--module", "--build-id", "--pid", pid).stdout
    frame = re.compile(r"^#\d+ +0x\w+ (\S*) *- \S*?([^/\s]+)\n.*\+(0x\w+)$", re.MULTILINE)
    parts = re.split(r"^TID (\d+):$", output, flags=re.MULTILINE)
    return {
        int(tid): [(name, module, int(at, 16)) for name, module, at in frame.findall(text)][::-1]
        for tid, text in zip(parts[1::2], parts[2::2])
    }


def test_the_duration_is_honoured_and_is_not_partial(stuck):
    check_complete(stuck)
    assert stuck.summary["elapsed_s"] == pytest.approx(DURATION_S, rel=0.02)


def test_waits_that_outlast_the_recording_are_kept(stuck):
    threads = stuck.rows("threads")
    for name in STUCK_THREADS:
        thread = only(threads, name=name)
        assert thread["cpu_s"] < 0.02 * thread["lifetime_s"]
        assert thread["wait_s"] > 0.8 * thread["lifetime_s"] > 0.5 * DURATION_S
        wait = longest_wait(stuck, thread["tid"])
        assert name in wait["stack"]
        assert wait["wait_s"] > 0.8 * thread["wait_s"]
        assert wait["waker_function"] is None
        assert wait["open_count"] == 1


def test_a_deadlock_shows_both_locks(stuck):
    threads = stuck.rows("threads")
    for name in ("wants_left", "wants_right"):
        wait = longest_wait(stuck, only(threads, name=name)["tid"])
        assert wait["address"] == stuck.truth[name]
        assert wait["function"] == "lock_both"


def check_agrees_with_eu_stack(recording, pid):
    stacks = eu_stack(pid)
    assert set(stacks) == {row["tid"] for row in recording.rows("threads") if row["pid"] == pid}
    for tid, expected in stacks.items():
        stack = longest_wait(recording, tid)["stack"]
        left = list(stack)
        for previous, frame in zip([None, *expected], expected):
            if left and is_same_frame(left[0], *frame):
                left.pop(0)
            else:
                # gcc can split a function and inline one half into the other: one frame in Weft.
                assert frame == previous, (stack, expected)
        assert not left, (stack, expected)


def is_same_frame(frame, name, module, offset):
    if not name:
        start, end = (int(number, 16) for number in re.findall(r"0x[0-9a-f]+", frame)[:2])
        return module in frame and start <= offset < end
    return without_decoration(frame) == without_decoration(name)


def without_decoration(name):
    """glibc's functions have aliases that differ in these ways."""
    return re.sub(r"^_*(GI_+)?(libc_)?|(_impl|64)$|@.*", "", name)


def test_blocked_stacks_agree_with_eu_stack(stuck):
    check_agrees_with_eu_stack(stuck, stuck.truth["pid"])


def test_blocked_stacks_of_a_stripped_program_agree_with_eu_stack(collector, tmp_path):
    need("pigz")
    # pigz compresses the first megabyte and then waits for more, with all its threads started.
    script = 'mkfifo "$0"; exec 3<>"$0"; head -c 1M /dev/zero >&3 & exec pigz -p2 <&3 >/dev/null'
    with left_running(tmp_path, "sh", "-c", script, tmp_path / "fifo") as (recording, _):
        pid, = {row["pid"] for row in recording.rows("threads") if row["name"] == "pigz"}
        check_agrees_with_eu_stack(recording, pid)
