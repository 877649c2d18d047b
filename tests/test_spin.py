"""Busy waiting is spin and work is not, and a lock is charged the CPU time that it takes."""

import os

import pytest

from support import only, run, total
from waiting import evidence, source_line, without_libc_symbols

SPINNERS = ["spin_pthread", "spin_exchange", "spin_pause", "spin_plain", "spin_yield"]
WORKERS = ["work_compute", "work_search", "work_count"]
# The CPU time that loading a runtime takes, which a workload cannot count.
START_UP_S = 0.01

needs_two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")


@pytest.fixture(scope="module")
def sample(record):
    def record_often(*command, **environment):
        settings = [f"{name}={value}" for name, value in environment.items()]
        return record(*command, options=["--rate", 999], under=[*without_libc_symbols(), *settings])

    return record_often


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", "-O2"),
        ("gcc", "-O0"),
        ("clang", "-O2"),
        ("clang", "-O0"),
        ("gcc", "-s"),
        ("gcc", "-static -s"),
    ],
)
def test_waiting_loops_are_spin_and_working_loops_are_not(build, sample, compiler, flags):
    threads = sample(build("busy_waits.c", *flags.split(), compiler=compiler)).rows("threads")
    for name in SPINNERS + WORKERS:
        thread = only(threads, name=name)
        share = thread["spin_s"] / thread["cpu_s"]
        assert share > 0.75 if name in SPINNERS else share < 0.05, (name, share)


def test_spin_is_charged_to_its_function_and_its_lock(build, sample):
    recording = sample(build("busy_waits.c"))
    hotspots = recording.rows("hotspots")
    plain = only(hotspots, function="spin_plain")
    assert plain["spin_s"] == pytest.approx(plain["self_s"], rel=0.05)
    assert only(hotspots, function="work_search")["spin_s"] == 0
    waits = recording.rows("waits")
    for label, function in [("spin_lock", "spin_pthread"), ("own_lock", "spin_exchange")]:
        row = only(waits, object=label)
        assert (row["kind"], row["function"], row["wait_count"]) == ("mutex", function, 0)
    assert not [row for row in waits if row["function"] in WORKERS and row["kind"] == "mutex"]


def check_only_work_is_effective(recording):
    """Whatever CPU time the workload did not count as its work is spin or overhead."""
    summary = recording.summary
    wasted_s = summary["cpu_s"] - recording.truth["work_s"]
    margin_s = START_UP_S + 0.1 * summary["cpu_s"]
    assert summary["spin_s"] + summary["overhead_s"] == pytest.approx(wasted_s, abs=margin_s)


def waste_findings(recording):
    kinds = ("spin", "overhead", "lock")
    return [finding for finding in recording.rows("findings") if finding["kind"] in kinds]


@pytest.fixture(scope="module", params=["gcc", "clang"], ids=["libgomp", "libomp"])
def openmp_team(request, build):
    return build("openmp_team.c", "-fopenmp", compiler=request.param)


@needs_two_cpus
def test_openmp_spins_at_a_barrier(openmp_team, sample, tmp_path):
    run("strip", openmp_team, "-o", tmp_path / "stripped")
    for program in (openmp_team, tmp_path / "stripped"):
        recording = sample(program, "barrier", OMP_WAIT_POLICY="active")
        check_only_work_is_effective(recording)
        assert recording.summary["spin_s"] > 0.5 * recording.summary["overhead_s"]


def test_healthy_openmp_has_no_waste(openmp_team, sample):
    recording = sample(openmp_team, "even")
    check_only_work_is_effective(recording)
    assert not waste_findings(recording)


@needs_two_cpus
def test_an_openmp_critical_section_is_a_lock(openmp_team, sample):
    recording = sample(openmp_team, "critical", OMP_WAIT_POLICY="active")
    check_only_work_is_effective(recording)
    row = max(recording.rows("waits", "--filter", "kind=mutex"), key=lambda row: row["lost_s"])
    assert "omp critical" in source_line(row)
    assert row["object"].startswith("critical section in ")
    assert {finding["kind"] for finding in waste_findings(recording)} <= {"lock"}


@pytest.mark.parametrize("mode", ["even", "scraps"])
def test_idle_tbb_threads_spin_and_wait_for_no_lock(build, sample, mode):
    recording = sample(build("tbb_team.cpp", "-ltbb", compiler="g++"), mode)
    check_only_work_is_effective(recording)
    kinds = {finding["kind"] for finding in waste_findings(recording)}
    assert kinds <= ({"spin", "overhead"} if mode == "scraps" else set())


@pytest.mark.parametrize(
    "mode, label, function",
    [("brief", "cache.lock", "cache_get"), ("rwlock", "table_lock", "table_visit")],
)
def test_a_lock_that_rarely_sleeps_is_charged_its_handling(build, sample, mode, label, function):
    recording = sample(build("holders.c"), mode)
    assert recording.summary["overhead_s"] > 0.5 * recording.summary["cpu_s"]
    rows = recording.rows("waits", "--filter", "kind=mutex", "--filter", "kind=rwlock")
    assert only(rows, object=label)["lost_s"] > 0.9 * total(rows, "lost_s")
    assert total(rows, "lost_s") > 0.4 * recording.summary["cpu_s"]
    finding = only(recording.rows("findings"), kind="lock")
    assert finding["object"] == label
    assert evidence(finding, "waits")[0]["function"] == function
