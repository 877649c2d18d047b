"""What each view says, and how --by, --filter, --time, --sort, --columns and --limit change it."""

import pytest

from checks import TIME_TOLERANCE, same_share, same_time
from support import WORKLOADS, only, total

SHARED = ("--filter", "function=shared")
# The least that a row of each view has, with the arguments that the view needs.
VIEWS = {
    "hotspots": "self_s total_s user_s kernel_s spin_s samples function module",
    "tree": "total_s self_s wait_s stack",
    "threads": "cpu_s user_s kernel_s spin_s ready_s wait_s unknown_s lifetime_s wait_count "
    "pid tid name pool",
    "wakes": "count wait_s from_thread to_thread object",
    "concurrency": "seconds cpus_busy class",
    "waits": "lost_s wait_s wait_count object kind function file line waker_function waker_file "
    "waker_line stack",
}
SUMMARY = """
    elapsed_s paused_s cpus threads cpu_s spin_s overhead_s ready_s wait_s wait_count effective_cpus
    collector events samples lost_events incomplete_stack_share core_time findings
    partial unknown_s scheduler_events walks walks_missed notes
"""


def line_of(marker):
    lines = (WORKLOADS / "phases.c").read_text().splitlines()
    number, = [number for number, text in enumerate(lines, 1) if f"/* {marker} */" in text]
    return number


def check_share(phases, seconds, expected_s):
    whole_s = phases.summary["cpu_s"]
    assert seconds / whole_s == same_share(expected_s / whole_s, phases)


@pytest.mark.parametrize("view", VIEWS)
def test_rows_have_their_columns(phases, view):
    rows = phases.rows(view)
    assert rows
    for row in rows:
        assert set(VIEWS[view].split()) <= set(row)


def test_the_summary_agrees_with_the_threads(phases):
    summary = phases.json()
    assert summary == phases.summary
    assert set(SUMMARY.split()) <= set(summary)
    threads = phases.rows("threads")
    for column in ("cpu_s", "ready_s", "wait_s", "unknown_s", "wait_count"):
        assert summary[column] == pytest.approx(total(threads, column), abs=1e-5)
    assert summary["samples"] == total(phases.rows("hotspots"), "samples")
    assert (summary["threads"], summary["collector"]) == (3, "kernel")
    assert summary["walks"] >= summary["samples"] > summary["walks_missed"] > 0


def test_the_summary_shows_hotspots_and_waits(phases):
    text = phases.text()
    for word in ("phases", "3 threads", "compute", "sleep_s"):
        assert word in text


def test_what_was_not_measured_is_null(phases):
    assert phases.summary["predicted_elapsed_s"] is None
    sleep = only(phases.rows("waits"), kind="sleep")
    assert sleep["waker_function"] is sleep["holder_function"] is sleep["address"] is None


def test_hotspots_are_sorted_and_add_up_to_cpu_time(phases):
    rows = phases.rows("hotspots")
    times = [row["self_s"] for row in rows]
    assert times == sorted(times, reverse=True)
    assert sum(times) == same_time(phases.summary["cpu_s"])
    assert all(row["total_s"] >= row["self_s"] for row in rows)


def test_an_inlined_function_is_a_frame_of_its_own(phases):
    seconds = only(phases.rows("hotspots"), function="inlined_step")["total_s"]
    check_share(phases, seconds, phases.truth["cheap_s"])


@pytest.mark.parametrize(
    "keys",
    ["function", "line", "file", "module", "thread", "pool", "process", "cpu", "thread,function"],
)
def test_grouping_neither_adds_nor_loses_time(phases, keys):
    rows = phases.rows("hotspots", "--by", keys)
    assert total(rows, "self_s") == pytest.approx(total(phases.rows("hotspots"), "self_s"), 1e-3)
    assert total(rows, "samples") == phases.summary["samples"]


def test_hotspots_by_line(phases):
    rows = phases.rows("hotspots", "--by", "line")
    row = only(rows, function="shared", line=line_of("costly line"))
    assert row["file"].endswith("phases.c")
    check_share(phases, row["total_s"], phases.truth["costly_s"])


def test_the_tree_keeps_paths_apart_and_adds_up(phases):
    rows = phases.rows("tree")
    by_path = {tuple(row["stack"][-2:]): row for row in rows}
    for caller, seconds in (("early", 0.3), ("late", 0.15)):
        row = by_path[caller, "shared"]
        check_share(phases, row["total_s"], seconds)
    # A timer can fire late, and the workload's own figure also has the ready time after it.
    pause_s = by_path["main", "pause_between"]["wait_s"]
    assert (1 - TIME_TOLERANCE) * 0.3 < pause_s < (1 + TIME_TOLERANCE) * phases.truth["pause_s"]
    for row in rows:
        children = [child for child in rows if child["stack"][:-1] == row["stack"]]
        assert row["self_s"] + total(children, "total_s") == pytest.approx(row["total_s"], abs=1e-4)


def test_callers_and_callees(phases):
    rows = phases.rows("callers", *SHARED)
    callers = [("caller", "early", 0.3), ("caller", "late", 0.15)]
    for relation, function, seconds in [*callers, ("callee", "inlined_step", 0.15)]:
        row = only(rows, relation=relation, function=function)
        check_share(phases, row["total_s"], seconds)
    assert "main" not in [row["function"] for row in rows]


def test_source_has_every_line_beside_its_cost(phases):
    rows = phases.rows("source", *SHARED)
    source = (WORKLOADS / "phases.c").read_text().splitlines()
    numbers = [row["line"] for row in rows]
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
    assert [row["text"] for row in rows] == [source[number - 1] for number in numbers]
    costly = only(rows, line=line_of("costly line"))
    check_share(phases, costly["total_s"], phases.truth["costly_s"])
    assert only(rows, text="{")["total_s"] < 0.01


def test_asm_puts_the_time_on_the_loop(phases):
    rows = phases.rows("asm", *SHARED)
    assert any(row["instruction"].startswith("ret") for row in rows)
    hottest = sorted(rows, key=lambda row: row["self_s"])[-10:]
    assert len(rows) > 20
    assert total(hottest, "self_s") > 0.9 * total(rows, "self_s") > 0.35


@pytest.mark.parametrize("depth", [1, 10])
def test_recursion_is_counted_once_in_every_view(build, record, depth):
    recording = record(build("recursion.c"), depth, 0.25)
    once = pytest.approx(recording.summary["cpu_s"], rel=0.05)
    choice = ("--filter", "function=descend")
    assert only(recording.rows("hotspots"), function="descend")["total_s"] == once
    assert only(recording.rows("hotspots", "--by", "module"), module="recursion")["total_s"] == once
    assert only(recording.rows("threads", *choice))["total_s"] == once
    for view in (["hotspots", "--by", "line"], ["tree"], ["callers"], ["source"], ["asm"]):
        assert max(row["total_s"] for row in recording.rows(*view, *choice)) == once, view


def filtered_s(phases, *filters):
    arguments = [word for condition in filters for word in ("--filter", condition)]
    return total(phases.rows("hotspots", *arguments), "self_s")


def test_a_filter_on_code_matches_any_frame(phases):
    early_s = only(phases.rows("hotspots"), function="early")["total_s"]
    assert filtered_s(phases, "function=early") == pytest.approx(early_s, abs=1e-4)
    assert filtered_s(phases, "function=e?rl*") == pytest.approx(early_s, abs=1e-4)
    assert filtered_s(phases, "function=earl") == 0


def test_filters_join_by_or_on_one_key_and_by_and_across_keys(phases):
    either_s = filtered_s(phases, "function=late", "function=help")
    assert either_s == same_time(filtered_s(phases, "function=late") + 0.2)
    both_s = filtered_s(phases, "function=late", "function=help", "thread=helper-1")
    assert both_s == pytest.approx(0.1, rel=0.05)


def test_a_time_range_selects_a_phase(phases):
    end_s = phases.summary["elapsed_s"]
    functions = [row["function"] for row in phases.rows("hotspots", "--time", "0s..250ms")]
    assert "early" in functions and "late" not in functions
    last = phases.rows("hotspots", "--time", f"{end_s - 0.09:.6f}s..{end_s:.6f}s")
    assert "early" not in [row["function"] for row in last]


def test_time_ranges_split_every_state_without_loss(phases):
    # The cut is in the middle of the pause, unless the machine is very busy.
    halves = [phases.json("summary", "--time", span) for span in ("0s..0.45s", "0.45s..600s")]
    assert halves[0]["elapsed_s"] == pytest.approx(0.45)
    for column in ("elapsed_s", "cpu_s", "ready_s", "wait_s", "samples"):
        assert total(halves, column) == pytest.approx(phases.summary[column], abs=1e-3), column


def test_sort_columns_and_limit(phases):
    options = ["--sort", "total_s", "--columns", "function,total_s", "--limit", 3]
    rows = phases.rows("hotspots", *options)
    assert [list(row) for row in rows] == [["function", "total_s"]] * 3
    times = sorted((row["total_s"] for row in phases.rows("hotspots")), reverse=True)
    assert [row["total_s"] for row in rows] == times[:3]


@pytest.mark.parametrize(
    "arguments, wrong, valid",
    [
        (["hotspot"], "hotspot", ["summary", *VIEWS, "callers", "source", "asm"]),
        (["hotspots", "--by", "fucntion"], "fucntion", ["function", "line", "module", "thread"]),
        (["hotspots", "--filter", "modul=x"], "modul", ["function", "module", "pool"]),
        (["threads", "--sort", "cpu_time"], "cpu_time", ["cpu_s", "wait_s", "ready_s"]),
        (["hotspots", "--columns", "function,slef_s"], "slef_s", ["self_s", "total_s"]),
        (["--format", "yaml"], "yaml", ["text", "csv", "json"]),
        (["hotspots", "--filter", "spin"], "spin", ["="]),
        (["hotspots", "--time", "later"], "later", []),
        (["hotspots", "--time", "2s..1s"], "2s..1s", []),
        (["hotspots", "--limit", "few"], "few", []),
        (["--no-such-option"], "--no-such-option", []),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_usage_names_the_mistake_and_the_choices(phases, arguments, wrong, valid):
    result = phases.report(*arguments, status=2)
    assert result.stdout == ""
    for word in [wrong, *valid]:
        assert word in result.stderr


def test_without_a_filter_the_hottest_function_is_chosen(phases):
    assert phases.rows("source") == phases.rows("source", "--filter", "function=compute")


@pytest.mark.parametrize("view", ["callers", "source", "asm"])
def test_an_unknown_function_is_an_error(phases, view):
    result = phases.report(view, "--filter", "function=no_such_function", status=None)
    assert result.returncode in (1, 2)
    assert "no_such_function" in result.stderr
