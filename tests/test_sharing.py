"""False and true sharing and memory stalls, on programs whose use of memory is known."""

import csv
import io
import os
import sys
from dataclasses import replace

import pytest

from support import TESTS, only

sys.path.append(str(TESTS.parent / "bench"))

import cases  # noqa: E402 (these need the path above)
from memory_cases import CONTROLS, FAULTS  # noqa: E402

# The promise is nine runs in ten, which bench/memory counts.
ATTEMPTS = 4
# With more of the core time than this taken away, two threads run together too seldom.
SWAMPED_SHARE = 0.1
BY_MODE = {case.arguments.split()[0]: case for case in CONTROLS + FAULTS}


@pytest.fixture(autouse=True)
def two_cpus():
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("sharing needs two CPUs")


def is_swamped(summary):
    preempted_s = only(summary["core_time"], cause="preempted")["seconds"]
    return preempted_s > SWAMPED_SHARE * summary["workers"] * summary["elapsed_s"]


def record_known(case, record, program):
    """A recording that has the case's answer."""
    summaries = []
    for _ in range(ATTEMPTS):
        recording = record(program, *case.arguments.split())
        summaries.append(recording.summary)
        if case.is_found(recording.summary["findings"], recording.rows("memory")):
            return recording
    if any(map(is_swamped, summaries)):
        pytest.skip("other programs keep taking the CPUs that the known answer needs")
    pytest.fail(f"{recording.summary['findings']}\n{recording.rows('memory')}")


def name_of(case):
    return case.arguments


@pytest.mark.parametrize("case", FAULTS + CONTROLS, ids=name_of)
def test_the_finding_is_the_known_one(case, build, record):
    record_known(case, record, build(case.source.name))


@pytest.mark.parametrize("mode", ["write_read", "heap_atomic_read", "array", "by_pointers"])
def test_unoptimised_code_gives_the_same(mode, build, record):
    record_known(BY_MODE[mode], record, build(BY_MODE[mode].source.name, "-O0"))


@pytest.mark.parametrize("mode", ["heap_atomic_read", "one_cpu"])
def test_the_user_collector_gives_the_same(mode, way, build):
    record_known(BY_MODE[mode], way.record, build(BY_MODE[mode].source.name, "-O0"))


def test_a_chase_is_found_without_the_variables_below_the_stack_pointer(with_perf, build):
    """Perf's copy of the stack lacks them, so the memory has no name."""
    case = replace(BY_MODE["by_pointers"], object="memory used in by_pointers", read=())
    record_known(case, with_perf.record, build("chase.c", "-O0"))


@pytest.fixture(scope="module")
def misaligned(build, record):
    return record_known(BY_MODE["misaligned"], record, build("sharing.c"))


def test_structures_of_a_lines_size_are_said_to_need_aligning(misaligned):
    line = only(misaligned.rows("sharing"), object="account")
    assert line["verdict"] == "false"
    assert "each has 64 bytes, but begins at byte 48" in line["advice"]
    assert {access["offset"] for access in line["accesses"]} == {40, 48}
    assert len({access["tid"] for access in line["accesses"]}) == line["threads"] == 2


def test_the_lost_time_is_the_same_everywhere_and_called_a_bound(misaligned):
    line = only(misaligned.rows("sharing"), object="account")
    finding = only(misaligned.summary["findings"], kind="false_sharing")
    cause = only(misaligned.summary["core_time"], cause="false_sharing")
    assert line["lost_s"] == pytest.approx(finding["lost_s"]) == pytest.approx(cause["seconds"])
    assert line["lost_s"] <= line["stall_s"] + 1e-6
    assert finding["is_upper_bound"] is True
    assert "False sharing of `account` stalls up to" in misaligned.text()
    assert "upper bounds" in misaligned.text("sharing")
    row, = csv.DictReader(io.StringIO(misaligned.text("sharing", "--format", "csv")))
    assert "offset=48 size=8 write=true" in row["accesses"]


def test_memory_lists_lines_that_nobody_shares(build, record):
    rows = record(build("sharing.c"), "padded_atomics").rows("memory")
    for name in ("padded[0].atomic", "padded[1].atomic"):
        row = only(rows, object=name)
        assert (row["threads"], row["verdict"], row["lost_s"]) == (1, None, 0)
        assert [(access["offset"], access["write"]) for access in row["accesses"]] == [(8, True)]


def test_a_stripped_program_has_offsets_but_no_names(build, record):
    program = build("sharing.c", "-s", "-g0")
    lines = [row for row in record(program, "atomics").rows("memory") if row["address"]]
    accesses = [access for row in lines for access in row["accesses"] if access["write"]]
    assert {(access["offset"], access["field"]) for access in accesses} == {(16, None), (24, None)}


def test_the_slow_library_is_mended_by_padding(build, record):
    with cases.preloading("libtrace", "-DFIXED") as prefix:
        recording = record(*prefix, build(cases.EXAMPLES / "slow_library.c"))
    assert recording.rows("sharing") == []
    assert only(recording.rows("memory"), object="slots[0].calls")["threads"] == 1
