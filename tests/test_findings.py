"""The first finding is the known cause, on the examples and on real programs."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

import pytest

from support import TESTS, need, only, run, total

sys.path.append(str(TESTS.parent / "bench"))

import cases  # noqa: E402 (this needs the path above)

# What a fix must win on two CPUs, from how much work each example does where. The others depend on
# the machine's disk, timers and scheduler.
DESIGNED_SPEEDUPS = {"lock": 8 / 5, "serial": 9 / 6, "imbalance": 6 / 4, "throttling": 2}
# Beyond this share of the core time, other programs have changed the run.
DISTURBED_SHARE = 0.05
# Beyond this, they can make a finding: a worker that lacks its CPU keeps its peer waiting as long.
SWAMPED_SHARE = 0.08
ATTEMPTS = 3


@pytest.fixture(scope="module")
def disk():
    """A folder in which a sync waits."""
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("the known answers need two CPUs")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder)


@pytest.fixture
def memory(disk):
    """A folder in which a sync never waits. On a disk, a single one can take as long as a run."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


def need_real_disk(folder):
    if run("stat", "--file-system", "--format=%T", folder).stdout.strip() in ("tmpfs", "ramfs"):
        pytest.skip(f"{folder} is in memory")


def causes_of(summary):
    whole_s = summary["cpus"] * summary["elapsed_s"]
    assert total(summary["core_time"], "seconds") == pytest.approx(whole_s, rel=0.01)
    return {row["cause"]: row["seconds"] / whole_s for row in summary["core_time"]}


def first_own_finding(summary):
    """Other programs on the machine are a true finding, but not the one that is being tested."""
    return next((row for row in summary["findings"] if row["kind"] != "preempted"), None)


def preempted_share(recording):
    return causes_of(recording.summary)["preempted"]


def record_undisturbed(record, folder, *command):
    recordings = []
    for _ in range(ATTEMPTS):
        recordings.append(record(*cases.on_two_cpus(), *command, cwd=folder))
        if preempted_share(recordings[-1]) < DISTURBED_SHARE:
            break
    calmest = min(recordings, key=preempted_share)
    if preempted_share(calmest) > SWAMPED_SHARE:
        pytest.skip("other programs keep taking the CPUs that the known answer needs")
    return calmest


def stolen_s():
    """What a hypervisor has taken from all CPUs so far. That includes its delay in waking an idle
    one, which lengthens a wait and is not `preempted`."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def broken(example):
    with contextlib.ExitStack() as stack:
        try:
            prefix = stack.enter_context(example.surroundings())
        except OSError as error:
            pytest.skip(f"cannot make a control group with a quota: {error}")
        yield prefix


@pytest.fixture(params=cases.ALL_EXAMPLES, ids=lambda example: example.name)
def example(request, disk):
    if request.param.kind == "io":
        need_real_disk(disk)
    return request.param


def test_a_broken_example_shows_its_cause_object_and_line(example, build, record, disk):
    program, stolen_before_s = build(example.source), stolen_s()
    with broken(example) as prefix:
        summary = record_undisturbed(record, disk, *prefix, program).summary
    stolen_share = (stolen_s() - stolen_before_s) / (summary["cpus"] * summary["elapsed_s"])
    is_calm = max(stolen_share, causes_of(summary)["preempted"]) < DISTURBED_SHARE
    finding = first_own_finding(summary)
    assert example.is_found(finding), summary["findings"]
    assert summary["idle_threads"] > 150
    assert finding["speedup"] > 1
    if example.name in DESIGNED_SPEEDUPS and is_calm:
        assert finding["speedup"] == pytest.approx(DESIGNED_SPEEDUPS[example.name], rel=0.15)


def test_the_user_collector_finds_the_same(example, way, build, disk):
    # Its answers are estimates, and the promise is nine runs in ten.
    for _ in range(ATTEMPTS):
        with broken(example) as prefix:
            summary = record_undisturbed(way.record, disk, *prefix, build(example.source)).summary
        if example.is_found(first_own_finding(summary)):
            return
    pytest.fail(f"the findings are {summary['findings']}")


def test_a_fixed_example_has_no_finding(example, build, record, memory):
    summary = record_undisturbed(record, memory, build(example.source), "fixed").summary
    assert first_own_finding(summary) is None


@pytest.fixture(scope="module")
def inputs(disk):
    need("bzip2", "gm", "pigz", "sysbench", "db_bench", "cache_bench")
    cases.make_inputs(disk)
    return disk


@pytest.mark.parametrize("program", cases.REAL_PROGRAMS, ids=lambda program: program.name)
def test_a_real_program_gets_its_known_answer(program, record, inputs):
    if program.kind == "io":
        need_real_disk(inputs)
    # The promise is nine runs in ten, which bench/verdicts counts.
    for _ in range(ATTEMPTS):
        summary = record_undisturbed(record, inputs, "sh", "-c", program.script).summary
        if program.is_found(first_own_finding(summary)):
            return
    pytest.fail(f"the findings are {summary['findings']}")


@pytest.fixture(scope="module")
def lock(build, record, disk):
    return record_undisturbed(record, disk, build(cases.EXAMPLES / "lock.c"))


def test_the_first_screen_leads_with_the_verdict(lock):
    lines = lock.text().splitlines()
    assert "of 2 CPUs doing useful work" in lines[0]
    assert len(lines) <= 40 and max(map(len, lines)) <= 100
    assert "Mutex `cache.lock` idles" in "".join(lines[:12])
    holds, = [line for line in lines if line.split()[:2] == ["holds", "cache_fill"]]
    assert "inside compute_value" in holds


def test_an_idle_pool_waits_longest_but_costs_nothing(lock):
    waits = lock.rows("waits")
    pool = only(waits, object="idle_pool.has_job")
    assert waits[0]["object"] == "cache.lock"
    assert pool["wait_s"] > 50 * waits[0]["wait_s"]
    # Waking its 200 threads at the end has a price, which a hypervisor's delays raise.
    assert pool["lost_s"] < 0.3 * waits[0]["lost_s"]


def test_more_cpus_do_not_help_a_saturated_lock(lock):
    summary = lock.json("summary", "--cpus", 16)
    assert summary["predicted_limit"] == "lock"
    assert "cache.lock" in summary["predicted_limit_text"]
    assert summary["predicted_elapsed_s"] > 0.7 * summary["cpu_s"]
    assert lock.json("summary", "--cpus", 1)["predicted_elapsed_s"] > 0.95 * summary["cpu_s"]


def test_a_single_thread_is_told_so_and_gets_its_hotspots(build, record):
    recording = record(build("spinner.c"), 0.2)
    assert first_own_finding(recording.summary) is None
    cpus = recording.summary["cpus"]
    assert causes_of(recording.summary)["unused"] == pytest.approx((cpus - 1) / cpus, abs=0.01)
    assert "single thread" in recording.text()
    assert "compute" in recording.text()


def test_another_programs_load_is_told_from_the_programs_own(build, record, disk):
    hogs = 'for hog in 1 2; do "$0" 60 & done; "$@"; status=$?; kill $(jobs -p); exit $status'
    under = [*cases.on_two_cpus(), "bash", "-c", hogs, build("spinner.c")]
    summary = record(build(cases.EXAMPLES / "throttling.c"), under=under).summary
    assert summary["findings"][0]["kind"] == "preempted"
    assert "Other programs" in summary["findings"][0]["title"]
