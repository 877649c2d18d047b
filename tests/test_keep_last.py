"""--keep-last: the file stops growing, always opens, and lacks nothing of the time it keeps."""

import contextlib
import os
import signal
import subprocess

import pytest

from checks import check_states_add_up
from support import (
    HANG_TIMEOUT_S,
    WEFT,
    Recording,
    check_no_sanitizer_report,
    only,
    started,
    total,
    wait_until,
    weft,
)
from viewing import viewing

KEEP_S = 0.4
NS_PER_S = 1e9


class Running(Recording):
    def outlive_present(self):
        """Waits until all that the file has now is dropped."""
        summary = self.json()
        present_s = summary["dropped_s"] + summary["elapsed_s"]
        wait_until(lambda: self.json()["dropped_s"] > present_s, "that is dropped")

    def has_only_old_waits(self):
        summary = self.json()
        return summary["dropped_s"] > 0 and summary["events"] == 0

    def finish(self):
        _, stderr = self.process.communicate(timeout=HANG_TIMEOUT_S)
        check_no_sanitizer_report(stderr)
        assert self.process.returncode == 0, stderr
        return stderr


@contextlib.contextmanager
def keeping(path, *command, first_line="ready\n", options=()):
    options = ["-o", path, "--keep-last", f"{KEEP_S}s", "--rate", 999, *options]
    with started(WEFT, "record", *options, "--", *command, stdin=subprocess.PIPE) as process:
        assert process.stdout.readline() == first_line
        wait_until(path.exists, "the recording has its name")
        yield Running(path, process)


@pytest.fixture(scope="module")
def kept(collector, build, tmp_path_factory):
    """Of workloads/long_run.c, from a time when it had long been in `late`."""
    with keeping(tmp_path_factory.mktemp("kept") / "run.weft", build("long_run.c")) as recording:
        recording.process.stdin.write("\n")
        recording.process.stdin.flush()
        wait_until(lambda: recording.rows("hotspots", "--filter", "function=late"), "it is late")
        recording.outlive_present()
        recording.stderr = recording.finish()
    return recording


def test_only_the_end_is_kept_and_reports_say_so(kept):
    summary = kept.summary
    assert summary["elapsed_s"] >= KEEP_S and summary["dropped_s"] > 0
    assert (summary["partial"], summary["end_reason"]) == (False, "exited")
    functions = [row["function"] for row in kept.rows("hotspots")]
    assert "late" in functions and "early" not in functions
    assert "were dropped" in kept.stderr
    threads = kept.report("threads")
    assert "were dropped" in threads.stdout + threads.stderr
    assert os.listdir(kept.path.parent) == ["run.weft"]


def check_old_waits(recording):
    waits = recording.rows("waits")
    for function, kind, name in [
        ("await_gate", "mutex", "gate"),
        ("await_mail", "mutex", "mailbox.guard"),
        ("await_byte", "pipe", "pipe"),
    ]:
        wait = only(waits, function=function)
        assert (wait["kind"], wait["open_count"]) == (kind, 1) and name in wait["object"]
        assert wait["wait_s"] >= KEEP_S / 2


def test_waits_from_before_keep_their_stacks_and_objects(kept):
    check_old_waits(kept)


def test_so_do_those_that_the_user_collector_sighted(collector, build, tmp_path):
    options = ["--collector", "user"]
    with keeping(tmp_path / "run.weft", build("long_run.c"), options=options) as recording:
        wait_until(lambda: recording.rows("waits", "--filter", "function=await_byte"), "all wait")
        recording.outlive_present()
        recording.finish()
    check_old_waits(recording)


def test_threads_are_whole_and_in_their_pools(kept):
    threads = check_states_add_up(kept)
    pools = [row["pool"] for row in threads]
    assert pools.count("waiter/run_waiter") == 3 and "errand/late" in pools
    assert only(threads, name="long_run")["lifetime_s"] >= KEEP_S / 2


def test_topology_and_code_are_there(kept):
    assert all(row["core"] is not None for row in kept.rows("hotspots", "--by", "core"))
    assert total(kept.rows("asm", "--filter", "function=late"), "self_s") > 0


def test_times_count_from_the_first_moment_kept(kept):
    half_s = kept.summary["elapsed_s"] / 2
    halves = [kept.json("--time", time) for time in (f"..{half_s}", f"{half_s}..")]
    assert [half["elapsed_s"] for half in halves] == pytest.approx([half_s] * 2, abs=1e-5)
    assert total(halves, "cpu_s") == pytest.approx(kept.summary["cpu_s"], abs=1e-5)
    assert all(half["wait_s"] > 2 * half_s for half in halves)


def test_the_viewer_keeps_its_file_while_the_recorder_moves_on(collector, build, tmp_path):
    with keeping(tmp_path / "run.weft", build("long_run.c")) as recording:
        recording.outlive_present()
        with viewing(recording.path) as viewer:
            end_s = viewer.json("recording")["end_ns"] / NS_PER_S
            whole = viewer.json("report", view="summary")
            recording.outlive_present()
            part = viewer.json("report", view="summary", time=f"..{end_s / 2}")
    assert whole["elapsed_s"] == pytest.approx(end_s, abs=1e-5)
    assert part["dropped_s"] == whole["dropped_s"] > 0
    assert part["elapsed_s"] == pytest.approx(end_s / 2, abs=1e-5)


def test_it_opens_and_obeys_at_every_moment_and_after_sigkill(collector, build, tmp_path):
    with keeping(tmp_path / "run.weft", build("long_run.c")) as recording:
        starts_s = set()

        def has_moved_often():
            weft("ctl", "-i", recording.path, "mark", "now")
            summary = recording.json()
            assert summary["dropped_s"] == 0 or summary["elapsed_s"] >= KEEP_S
            starts_s.add(summary["dropped_s"])
            return len(starts_s) > 5 and summary["elapsed_s"] < 2 * KEEP_S

        wait_until(has_moved_often, "it has dropped time again and again")
        os.kill(recording.process.pid, signal.SIGKILL)
        recording.process.wait()
    assert recording.summary["partial"] and recording.summary["elapsed_s"] >= KEEP_S
    assert only(recording.rows("waits"), object="gate")["function"] == "await_gate"


def test_a_file_that_is_renamed_goes_on_under_its_new_name(collector, build, tmp_path):
    with keeping(tmp_path / "run.weft", build("long_run.c")) as recording:
        weft("ctl", "-i", recording.path, "pause")
        moved = Running(recording.path.rename(tmp_path / "moved.weft"))
        recording.path.write_text("another file")
        weft("ctl", "-i", moved.path, "resume")
        moved.outlive_present()
        assert recording.path.read_text() == "another file"


@pytest.mark.parametrize(
    "way, cycle",
    [
        ("cross", "teller -> journal -> waiter -> accounts -> teller"),
        ("handed", "waiter -> accounts -> heir -> table -> waiter"),
        ("stale", None),
    ],
)
def test_a_deadlock_from_before_is_found_with_the_true_owners(
    collector, build, tmp_path, way, cycle
):
    path = tmp_path / "run.weft"
    with keeping(path, build("deadlocks.c"), way, first_line="stuck\n") as recording:
        wait_until(recording.has_only_old_waits, "the start of the waits is dropped")
        weft("ctl", "-i", path, "stop")
    titles = [row["title"] for row in recording.rows("findings") if row["kind"] == "deadlock"]
    assert titles == ([f"Deadlock: {cycle}."] if cycle else [])


def test_a_run_that_is_shorter_is_kept_whole(record):
    recording = record("true", options=["--keep-last", "1m"])
    assert recording.summary["dropped_s"] == 0 and "dropped" not in recording.process.stderr


@pytest.mark.parametrize("output", ["/dev/null", "/dev/stdout", "fifo"])
def test_it_needs_a_file_that_it_can_replace(tmp_path, output):
    os.mkfifo(tmp_path / "fifo")
    command = ["record", "--keep-last", "1s", "-o", output, "--", "touch", "ran"]
    assert "ordinary file" in weft(*command, cwd=tmp_path, status=125).stderr
    assert os.listdir(tmp_path) == ["fifo"]


@pytest.mark.parametrize("time, words", [("0", "more than zero"), ("long", "long")])
def test_it_takes_a_time(time, words):
    assert words in weft("record", "--keep-last", time, "--", "true", status=125).stderr
