"""Threads and processes: many, short-lived, forked and replaced by exec."""

import os

import pytest

from checks import (
    WHOLE_STACK_SHARE,
    check_complete,
    check_reached_by,
    same_share,
    same_time,
    same_time_but_for_ends,
    same_wait_count,
)
from namespaces import in_namespaces
from support import need, only, run, total, unavailable

MAKEFILE = """
all: $(shell seq -f 'job%g' {count})
job%:
\t@{program} 0.005
"""


@pytest.fixture(scope="module")
def crowd(build, record):
    return record(build("crowd.c"), build("plugin.c", "-shared", "-fPIC", name="work.so"))


def test_600_threads_are_all_accounted_for(crowd):
    threads = check_complete(crowd)
    assert len({row["tid"] for row in threads}) == len(threads) == crowd.summary["threads"] == 601
    busiest = {row["name"]: row["cpu_s"] for row in threads[:4]}
    assert busiest == same_time_but_for_ends(crowd.truth)
    idlers = [row for row in threads if row["name"].startswith("idler-")]
    assert len(idlers) == 596
    assert total(idlers, "cpu_s") < 0.01 * total(idlers, "wait_s")


def test_threads_group_into_pools(crowd):
    threads = crowd.rows("threads")
    pools = crowd.rows("threads", "--by", "pool")
    assert len(pools) == 3
    workers = only(pools, pool=only(threads, name="worker-0")["pool"])
    assert workers["cpu_s"] == same_time(sum(crowd.truth.values()))


def test_a_module_filter_keeps_the_threads_that_ran_it(crowd):
    threads = crowd.rows("threads", "--filter", "module=work.so")
    times = {row["name"]: row["total_s"] for row in threads}
    # The main thread runs the library's start-up code, where a sample can fall.
    assert times.pop("crowd", 0) < 0.1 * min(crowd.truth.values())
    assert times == pytest.approx(crowd.truth, rel=0.1)


@pytest.mark.parametrize("column", ["cpu_s", "ready_s", "wait_s", "lifetime_s"])
def test_threads_sort_by_any_time(crowd, column):
    times = [row[column] for row in crowd.rows("threads", "--sort", column)]
    assert times == sorted(times, reverse=True)
    assert times[0] > times[-1]


def test_20000_short_lived_threads_are_all_seen(build, record):
    recording = record(build("short_threads.c"), 20000, 0.2)
    threads = check_complete(recording)
    assert len(threads) == recording.summary["threads"] == 20001
    assert all(row["cpu_s"] > 0 for row in threads)


def test_threads_shorter_than_a_sampling_period_get_their_share(build, record):
    recording = record(build("short_threads.c"), 2000, 0.6, options=["--rate", 1000])
    check_complete(recording)
    truth = recording.truth
    assert recording.summary["cpu_s"] == same_time(truth["process_s"])
    hotspots = recording.rows("hotspots")
    assert total(hotspots, "self_s") == same_time(truth["process_s"])
    for function in ("brief", "lasting"):
        share = only(hotspots, function=function)["total_s"] / total(hotspots, "self_s")
        assert share == same_share(truth[f"{function}_s"] / truth["process_s"], recording), function


def check_short_processes(recording, count, seconds_each):
    spinners = [row for row in check_complete(recording) if row["name"] == "spinner"]
    assert len({row["pid"] for row in spinners}) == count
    assert all(row["cpu_s"] >= 0.98 * seconds_each for row in spinners)
    check_reached_by(recording, "main", "outer", "inner", "spin")
    named_s = only(recording.rows("hotspots"), function="spin")["total_s"]
    assert named_s == pytest.approx(count * seconds_each, rel=0.1)
    assert recording.summary["incomplete_stack_share"] <= 1 - WHOLE_STACK_SHARE


def test_a_parallel_make_of_short_processes(build, record, tmp_path):
    need("make")
    (tmp_path / "Makefile").write_text(MAKEFILE.format(count=300, program=build("spinner.c")))
    check_short_processes(record("make", "-j8", cwd=tmp_path), 300, 0.005)


def test_programs_that_end_before_they_can_be_looked_up_have_names(build, record):
    loop = 'for run in $(seq 200); do "$0" 0.005; done'
    check_short_processes(record("sh", "-c", loop, build("spinner.c")), 200, 0.005)


def test_a_forked_child_inherits_the_mappings(build, record):
    recording = record(build("family.c"), "fork")
    check_reached_by(recording, "main", "before_exec", "spin")
    child = only(check_complete(recording), pid=recording.truth["child"])
    assert child["name"] == "family"
    assert child["cpu_s"] == pytest.approx(0.2, rel=0.05)


def check_both_programs(recording):
    check_reached_by(recording, "main", "outer", "inner")
    hotspots = recording.rows("hotspots")
    for module in ("family", "spinner"):
        row = only(hotspots, function="spin", module=module)
        assert row["total_s"] / total(hotspots, "self_s") == same_share(0.5, recording)


def test_exec_replaces_the_mappings_and_the_name(build, record):
    recording = record(build("family.c"), "exec", build("spinner.c"), 0.2)
    check_both_programs(recording)
    check_reached_by(recording, "main", "before_exec")
    assert only(check_complete(recording), pid=recording.truth["child"])["name"] == "spinner"


def test_exec_from_a_second_thread_is_followed(build, record):
    recording = record(build("family.c"), "thread", build("spinner.c"), 0.2, 7, status=7)
    check_both_programs(recording)
    threads = check_complete(recording)
    assert len({row["pid"] for row in threads}) == 1
    assert only(threads, name="spinner")["cpu_s"] >= 0.2


def test_the_recording_ends_with_the_launched_process(record):
    recording = record("sh", "-c", "sleep 600 >/dev/null 2>&1 & sleep 0.1")
    assert len(check_complete(recording)) >= 2


def test_weft_does_not_record_itself(build, record):
    recording = record(build("spinner.c"), 0.1)
    assert [row["name"] for row in recording.rows("threads")] == ["spinner"]
    modules = [row["module"] for row in recording.rows("hotspots", "--by", "module")]
    assert "weft" not in modules


def test_ids_are_those_of_the_users_pid_namespace(build, record):
    namespace = in_namespaces("--pid", "--fork", "--mount-proc")
    recording = record(build("family.c"), "exec", build("spinner.c"), 0.2, under=namespace)
    check_both_programs(recording)
    threads = check_complete(recording)
    assert {row["tid"] for row in threads} == set(recording.truth.values())
    assert only(threads, pid=recording.truth["parent"])["wait_s"] > 0.35
    assert only(threads, pid=recording.truth["child"])["cpu_s"] > 0.35


@pytest.mark.parametrize("allocator", ["jemalloc", "static"])
def test_allocator_contention_is_seen_without_injecting_anything(build, record, allocator):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("contention needs two CPUs")
    if allocator == "static":
        command = ["MALLOC_ARENA_MAX=1", build("allocators.c", "-static")]
    else:
        preload = "LD_PRELOAD=libjemalloc.so.2"
        if run("env", preload, "true").stderr:
            unavailable("jemalloc is not installed")
        command = [preload, "MALLOC_CONF=narenas:1,tcache:false", build("allocators.c")]
    recording = record("env", *command)
    waits = [row for row in recording.rows("waits", "--by", "stack") if "churn" in row["stack"]]
    assert total(waits, "wait_count") == same_wait_count(recording.truth["wait_count"])
    assert recording.truth["wait_count"] > 8


@pytest.mark.parametrize("options", [[], ["--duration", "200ms"]], ids=["to the end", "detached"])
def test_system_calls_are_never_interrupted(build, record, options):
    truth = record(build("undisturbed.c"), 0.6, options=["--rate", 2000, *options]).truth
    assert truth["waits"] > 0
    assert truth["interrupted"] == 0
