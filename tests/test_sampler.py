"""The preloaded sampler samples, and harms nothing."""

import os
import re
import signal
import subprocess

import pytest

from checks import sampled_stacks, share_of, stacks_through
from support import cue, has_frames, need, only, run, started, wait_until, weft

LIBRARY = ("-shared", "-fPIC")


def check_unharmed(recording):
    assert recording.truth["attempts"] > 0
    assert recording.truth["failures"] == 0


def notes_of(recording):
    return " ".join(recording.summary["notes"])


def test_no_call_is_interrupted_and_no_write_is_short(way, build):
    recording = way.record(build("touchy.c"), "calls")
    check_unharmed(recording)
    assert recording.summary["samples"] > 5
    assert recording.summary["kernel_s"] > recording.summary["user_s"] or os.uname()[4] != "x86_64"


def test_forks_and_waits_are_undisturbed(way, build):
    truth = way.record(build("undisturbed.c"), 0.3).truth
    assert truth["waits"] > 0 and truth["interrupted"] == 0


@pytest.mark.parametrize("mode, caller", [
    ("masks", "work_masked"), ("resets", "resets"), ("handler", "handler"),
])
def test_it_samples_a_program_that_does_odd_things_with_signals(polled, build, mode, caller):
    recording = polled.record(build("touchy.c"), mode)
    check_unharmed(recording)
    stacks = sampled_stacks(recording)
    assert share_of(stacks, lambda stack: has_frames(stack, caller, "spin")) > 0.8


def test_a_thread_is_left_alone_while_it_has_a_signal_stack_of_its_own(polled, build):
    recording = polled.record(build("touchy.c"), "stale_stack")
    check_unharmed(recording)
    hotspots = recording.rows("hotspots")
    for function in ("spin", "[not sampled]"):
        assert only(hotspots, function=function)["total_s"] > 0.25 * recording.summary["cpu_s"]
    assert "Hotspots of touchy need more privilege" in notes_of(recording)


@pytest.mark.parametrize("mode", ["urgent", "borrower"])
def test_a_program_that_uses_the_signal_gets_only_its_own(polled, build, mode):
    recording = polled.record(build("touchy.c"), mode)
    check_unharmed(recording)
    assert recording.summary["samples"] < 10


def test_its_memory_is_not_locked_with_the_programs(polled, build):
    check_unharmed(polled.record(build("touchy.c"), "locker"))


def test_a_tiny_stack_is_neither_overrun_nor_read_past(polled, build):
    recording = polled.record(build("touchy.c"), "coroutine")
    check_unharmed(recording)
    assert only(recording.rows("hotspots"), function="run_coroutine")["total_s"] > 0


def test_ended_threads_leave_no_timers(polled, build):
    need("prlimit")
    check_unharmed(polled.record("prlimit", "--sigpending=1000", build("touchy.c"), "churn"))


def test_it_leaves_no_frame_of_its_own(polled, build):
    recording = polled.record(build("shares.c"))
    for row in stacks_through(recording, "large"):
        assert "begin_thread" not in row["stack"]
    assert len({row["pool"] for row in recording.rows("threads")}) == 3


def test_the_users_own_preload_is_kept_and_comes_first(polled, build):
    library = build("empty_library.c", *LIBRARY, name="own.so")
    script = 'echo "$LD_PRELOAD"; grep -c own.so /proc/$$/maps'
    # A sanitized Weft would refuse to start after it.
    environment = os.environ | {"LD_PRELOAD": str(library)}
    environment["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    preloads, count = polled.record("sh", "-c", script, env=environment).process.stdout.split()
    assert re.fullmatch(f"{library}:/.*/weft-sampler-[0-9a-f]+.so", preloads)
    assert int(count) > 0


def test_a_program_with_address_sanitizer_runs(polled, build):
    recording = polled.record(build("spinner.c", "-fsanitize=address"), 0.2)
    assert recording.summary["cpu_s"] > 0.1


def test_the_program_outlives_a_killed_recorder(polled, build, tmp_path):
    script = '"$0" && "$1" 0.1 && echo finished'
    path = tmp_path / "run.weft"
    command = polled.command(path, "--", "sh", "-c", script, build("on_cue.c"), build("spinner.c"))
    with started(*command, stdin=subprocess.PIPE) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        cue(recorder)
        wait_until(path.exists, "the recording has its name")
        recorder.send_signal(signal.SIGKILL)
        assert cue(recorder) > 0 and cue(recorder) > 0
        stdout, stderr = recorder.communicate()
    assert (stdout.splitlines()[-1], stderr) == ("finished", "")


def test_its_timers_end_with_the_recording(polled, build):
    with polled.recording("--", build("listener.c")) as recording:
        timers = f"/proc/{int(recording.process.stdout.readline())}/timers"
        if not os.path.exists(timers):
            pytest.skip("this kernel does not list timers")
        assert run("cat", timers).stdout
        weft("ctl", "-i", recording.path, "stop")
        wait_until(lambda: not run("cat", timers).stdout, "the timer is gone")


def test_a_static_program_has_states_and_waits_but_no_hotspots(polled, build):
    recording = polled.record(build("phases.c", "-static"))
    assert "Hotspots of phases need more privilege" in notes_of(recording)
    assert recording.summary["cpu_s"] > 0.1 and recording.summary["spin_s"] is None
    assert {row["function"] for row in recording.rows("hotspots")} == {"[not sampled]"}
    assert recording.rows("waits")[0]["function"]


def test_a_folder_that_others_can_write_is_not_loaded_from(polled, tmp_path):
    need("unshare")
    if os.geteuid() != 0:
        pytest.skip("a private /tmp needs root")
    # Only this one folder is covered, in a mount namespace of the test's own.
    folder = "/tmp/weft-0"
    plant = f'mkdir -p {folder} && mount -t tmpfs -o mode=777 none {folder} && exec "$@"'
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    under = ["unshare", "--mount", "sh", "-c", plant, "sh"]
    recording = polled.record("printenv", "LD_PRELOAD", under=under, env=environment)
    assert recording.process.stdout.startswith(f"{tmp_path}/weft/")
