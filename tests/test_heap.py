"""`weft record --heap`: memory is named by where it was allocated, and the program is unharmed."""

import signal
import sys
from pathlib import Path

import pytest

from attaching import awaiting_cues
from support import (
    HANG_TIMEOUT_S,
    TESTS,
    WEFT,
    WORKLOADS,
    Recording,
    has_frames,
    is_truncated,
    need,
    run,
    started,
    total,
    unavailable,
    wait_until,
    weft,
)

sys.path.append(str(TESTS.parent / "bench"))

from cases import marked_lines  # noqa: E402 (this needs the path above)

HEAP = ["--heap", "--rate", 999]


def marked_line(source, mark):
    line, = marked_lines(WORKLOADS / source, mark)
    return line


def site_of(recording, user):
    """The line that allocated the memory on which the function `user` stalls most."""
    return recording.rows("memory", "--filter", f"function={user}")[0]["allocation_line"]


def check_sites(recording, *modes):
    for mode in modes:
        assert site_of(recording, f"use_{mode}") == marked_line("heap_blocks.c", mode), mode


def notes_of(recording):
    return " ".join(recording.text("summary").split())


@pytest.fixture(scope="module")
def blocks(build, record):
    modes = "forked grown nested placed large reused mapped churn".split()
    return record(build("heap_blocks.c"), *modes, options=HEAP)


def test_each_way_to_allocate_gives_its_line(blocks):
    check_sites(blocks, "grown", "nested", "placed", "large")


def test_an_address_that_is_used_again_does_not_keep_its_old_site(blocks):
    check_sites(blocks, "first", "reused", "unmapped")
    assert site_of(blocks, "use_mapping") is None


def test_stacks_inside_the_allocator_reach_their_callers(blocks):
    rows = blocks.rows("tree")
    inside = [row for row in rows if {"calloc", "[uprobes]"} & set(row["stack"])]
    whole = [row for row in inside if has_frames(row["stack"], "main", "churn", "calloc")]
    cut = [row for row in inside if is_truncated(row["stack"])]
    assert total(whole, "self_s") > 5 * total(cut, "self_s")


def test_the_summary_says_what_was_probed_and_what_was_not(blocks):
    notes = notes_of(blocks)
    assert "The allocator in libc.so.6 was probed" in notes
    assert "Only the first process was probed" in notes


def test_new_gives_the_users_line_and_may_still_throw(build, record):
    recording = record(build("heap_new.cpp", compiler="g++"), options=HEAP)
    assert site_of(recording, "use_new") == marked_line("heap_new.cpp", "new")


def test_a_static_program_is_found_behind_a_wrapper(build, record):
    program = build("heap_blocks.c", "-static")
    check_sites(record("env", "A=1", program, "grown", options=HEAP), "grown")


def test_a_preloaded_allocator_is_probed(build, record):
    if "libjemalloc.so.2" not in run("/sbin/ldconfig", "-p").stdout:
        unavailable("jemalloc is not installed")
    command = ["env", "LD_PRELOAD=libjemalloc.so.2", build("heap_blocks.c"), "placed"]
    check_sites(record(*command, options=HEAP), "placed")


def test_the_heap_does_not_move(build, record):
    need("setarch")
    command = ["setarch", "-R", build("heap_blocks.c"), "addresses"]
    assert record(*command, options=HEAP).process.stdout == run(*command).stdout


def test_a_site_outlasts_a_pause_and_the_segments_that_are_dropped(build, record):
    options = [*HEAP, "--keep-last", "200ms", "--resume-after", "100ms"]
    recording = record(build("heap_blocks.c"), "lasting", options=options)
    check_sites(recording, "lasting")


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_running_process_is_probed_and_outlives_weft(collector, build, tmp_path, is_killed):
    path = tmp_path / "run.weft"
    with awaiting_cues(build("heap_blocks.c"), "cue", "churn", "grown", "cue") as program:
        with started(WEFT, "record", *HEAP, "-o", path, "-p", program.pid) as recorder:
            wait_until(lambda: path.exists() or recorder.poll() is not None, "it has attached")
            print(file=program.stdin, flush=True)
            if is_killed:
                maps = Path(f"/proc/{program.pid}/maps")
                wait_until(lambda: "[uprobes]" in maps.read_text(), "a probe was hit")
                recorder.kill()
            program.stdin.close()
            assert program.wait(HANG_TIMEOUT_S) == 0
            assert recorder.wait(HANG_TIMEOUT_S) == (-signal.SIGKILL if is_killed else 0)
    if not is_killed:
        check_sites(Recording(path), "grown")


@pytest.mark.parametrize("words", [["--collector", "user", "touch", "ran"], ["--cgroup", "absent"]])
def test_it_is_refused_where_it_cannot_work(tmp_path, words):
    assert "--heap" in weft("record", "--heap", *words, status=125, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())
