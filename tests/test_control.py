"""Pauses, marks and `weft ctl`."""

import contextlib
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from checks import check_states_add_up
from support import (
    HANG_TIMEOUT_S,
    WEFT,
    Recording,
    check_no_sanitizer_report,
    cue,
    only,
    run,
    started,
    total,
    wait_until,
    weft,
)


class Cued(Recording):
    """A recording of workloads/on_cue.c that is still being made."""

    def cue(self):
        return cue(self.process)

    def ctl(self, *words, **options):
        return weft("ctl", "-i", self.path, *words, **options)

    def finish(self):
        _, stderr = self.process.communicate(timeout=HANG_TIMEOUT_S)
        check_no_sanitizer_report(stderr)
        assert self.process.returncode == 0, stderr
        return stderr

    def functions(self, *arguments):
        return {row["function"]: row for row in self.rows("hotspots", *arguments)}


@pytest.fixture
def cued(collector, build, tmp_path):
    with contextlib.ExitStack() as stack:

        def start(*options, path=tmp_path / "run.weft"):
            command = [WEFT, "record", "-o", path, "--rate", 999, *options, "--", build("on_cue.c")]
            process = stack.enter_context(started(*command, stdin=subprocess.PIPE))
            assert process.stdout.readline() == "ready\n"
            wait_until(path.exists, "the recording has its name")
            return Cued(path, process)

        yield start


def test_a_pause_is_reported_and_left_out_of_all_else(cued):
    recording = cued()
    before_s = recording.cue()
    recording.ctl("pause")
    during_s = recording.cue()
    recording.ctl("resume")
    after_s = recording.cue()
    assert "paused)" in recording.finish()

    summary = recording.summary
    recorded_s = summary["elapsed_s"] - summary["paused_s"]
    assert summary["paused_s"] > during_s
    assert summary["cpu_s"] == pytest.approx(before_s + after_s, rel=0.1)
    core_s = total(summary["core_time"], "seconds")
    assert core_s == pytest.approx(summary["cpus"] * recorded_s, rel=1e-3)
    assert set(recording.functions()) & {"before", "during", "after"} == {"before", "after"}

    threads = check_states_add_up(recording)
    assert {row["name"] for row in threads} == {"on_cue", "latecomer"}
    assert total(threads, "unknown_s") == 0
    assert only(threads, name="on_cue")["lifetime_s"] == pytest.approx(recorded_s, rel=0.1)


def test_a_wait_that_began_in_a_pause_has_its_object_and_place(cued):
    recording = cued("--start-paused")
    recording.cue()
    recording.cue()
    recording.ctl("resume")
    after_s = recording.cue()
    recording.finish()
    wait = only(recording.rows("waits"), object="gate")
    assert (wait["kind"], wait["function"], wait["wait_count"]) == ("mutex", "latecomer", 1)
    summary = recording.summary
    assert after_s * 0.9 < wait["wait_s"] <= summary["elapsed_s"] - summary["paused_s"] + 1e-6
    assert "before" not in recording.functions()


def test_resume_after_leaves_the_start_out(record):
    recording = record("sleep", "1", options=["--resume-after", "300ms"])
    assert recording.summary["paused_s"] >= 0.3
    [mark] = recording.rows("marks")
    assert mark == {"time_s": 0, "paused_s": recording.summary["paused_s"], "mark": "[paused]"}


def test_a_deadlock_that_formed_in_a_pause_is_found(collector, build, tmp_path):
    path = tmp_path / "run.weft"
    command = [WEFT, "record", "-q", "-o", path, "--start-paused", "--"]
    with started(*command, build("deadlocks.c"), "cross") as recorder:
        assert recorder.stdout.readline() == "stuck\n"
        weft("ctl", "-i", path, "resume")
        wait_until(lambda: (Recording(path).json()["wait_s"] or 0) > 2, "it is long stuck")
        weft("ctl", "-i", path, "stop")
        assert Recording(path).summary["findings"][0]["kind"] == "deadlock"


def test_a_recording_that_never_resumes_says_so(record):
    recording = record("true", options=["--start-paused"])
    assert "paused all the time" in recording.process.stderr
    assert recording.rows("hotspots") == []


def test_marks_divide_the_recording(cued):
    recording = cued()
    recording.cue()
    recording.ctl("mark", "=first half, done")
    recording.ctl("pause")
    recording.ctl("pause")
    recording.cue()
    recording.ctl("RESUME")
    recording.cue()
    recording.finish()
    mark, pause = recording.rows("marks")
    assert (mark["mark"], mark["paused_s"], pause["mark"]) == ("=first half, done", 0, "[paused]")
    first = recording.functions("--time", f"..{mark['time_s']}")
    second = recording.functions("--time", f"{mark['time_s']}..")
    assert "before" in first and "after" not in first
    assert "after" in second and "before" not in second


def test_stop_returns_when_the_file_is_whole_and_the_program_runs_on(cued):
    recording = cued()
    recording.cue()
    weft("ctl", "stop", cwd=recording.path.parent)
    assert (recording.summary["end_reason"], recording.summary["partial"]) == ("stopped", False)
    assert "before" in recording.functions()
    assert recording.process.wait(HANG_TIMEOUT_S) == 0
    assert recording.cue() > 0
    assert "is not being recorded" in recording.ctl("pause", status=1).stderr


def test_a_recorder_that_is_killed_in_a_pause_keeps_what_came_before(cued):
    recording = cued()
    recording.cue()
    recording.ctl("pause")
    wait_until(lambda: recording.json()["paused_s"], "the pause is written")
    os.kill(recording.process.pid, signal.SIGKILL)
    recording.process.wait(HANG_TIMEOUT_S)
    assert "before" in recording.functions()
    assert recording.summary["partial"] and recording.summary["paused_s"] > 0


def test_the_program_can_give_an_order_as_its_first_action(collector, tmp_path):
    for number in range(10):
        weft("record", "-q", "-o", "run.weft", "--", WEFT, "ctl", "mark", number, cwd=tmp_path)
        assert only(Recording(tmp_path / "run.weft").rows("marks"))["mark"] == str(number)


def test_only_the_owner_can_control_it(cued):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        recording = cued(path=Path(folder) / "run.weft")
        stranger = pwd.getpwnam("nobody")
        refusal = run(shutil.copy(WEFT, folder), "ctl", "-i", recording.path, "stop", status=1,
                      user=stranger.pw_uid, group=stranger.pw_gid, cwd=folder)
        assert "only the owner" in refusal.stderr
        recording.cue()
        recording.finish()
        assert recording.summary["end_reason"] == "exited"


@pytest.mark.parametrize(
    "words", [[], ["halt"], ["mark"], ["mark", ""], ["mark", "x" * 256], ["stop", "now"]])
def test_wrong_usage_of_ctl(words):
    assert weft("ctl", *words, status=2).stderr.startswith("weft: ")


def test_a_duration_that_ends_before_the_resumption_is_refused():
    refusal = weft("record", "--resume-after", "5s", "--duration", "2s", "--", "true", status=125)
    assert "more than --resume-after" in refusal.stderr
