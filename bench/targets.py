"""Weft's speed targets, and the figure by which each is judged. Each limit is an upper one."""

from collections.abc import Callable
from dataclasses import dataclass

from estimates import Estimate, exact, median_of, ratio_of_medians
from results import Results, Run, after_exit_s, facts_of, program_s
from tools import PERF, SAMPLY, WEFT_COLD, WEFT_DEFAULT

# Ring buffers and allocator pools are touched bit by bit, so a flat peak is not quite flat.
MAX_GROWTH = 0.10
# With fewer scheduler events, a file is mostly names and samples.
MIN_EVENTS_FOR_SIZE = 100_000

# Takes the name of one of Weft's configurations. None means "not measured".
Judge = Callable[[Results, str], Estimate | None]


@dataclass(frozen=True)
class Target:
    title: str
    limit: float
    unit: str
    judge: Judge


def bytes_per_event(run: Run) -> float:
    return run.facts["file_bytes"] / run.facts["scheduler_events"]


def has_many_events(run: Run) -> bool:
    return run.facts.get("scheduler_events", 0) >= MIN_EVENTS_FOR_SIZE


def ratio(numerators: list[float], denominators: list[float]) -> Estimate | None:
    return ratio_of_medians(numerators, denominators) if numerators and denominators else None


def added_against(workload: str, rival: str, limit: float) -> Target:
    def judge(results: Results, weft: str) -> Estimate | None:
        return ratio(*(results.added(workload, tool, program_s) for tool in (weft, rival)))

    return Target(f"{workload}: time added, over that added by {rival}", limit, "x", judge)


def added_share(workload: str, limit: float) -> Target:
    def judge(results: Results, weft: str) -> Estimate | None:
        shares = results.added(workload, weft, program_s, share=True)
        return median_of(shares) if shares else None

    return Target(f"{workload}: time added", limit, "%", judge)


def summary_against_perf(results: Results, weft: str) -> Estimate | None:
    waits = [after_exit_s(run) for run in results.of("db_bench", weft)]
    return ratio(waits, facts_of(results.of("db_bench", PERF), "report_s"))


def cold_summary_against_perf(results: Results, weft: str) -> Estimate | None:
    return summary_against_perf(results, WEFT_COLD) if weft == WEFT_DEFAULT else None


def runs_under(results: Results, weft: str) -> list[Run]:
    """The runs with a cold cache are at the default rate too."""
    tools = {weft, WEFT_COLD} if weft == WEFT_DEFAULT else {weft}
    return [run for run in results.runs if run.tool in tools]


def worst(values: list[float]) -> Estimate | None:
    return exact(max(values)) if values else None


def lost_events(results: Results, weft: str) -> Estimate | None:
    return worst(facts_of(runs_under(results, weft), "lost_events"))


def event_size(results: Results, weft: str) -> Estimate | None:
    runs = filter(has_many_events, runs_under(results, weft))
    return worst([bytes_per_event(run) for run in runs])


def peak_memory(results: Results, weft: str) -> Estimate | None:
    return worst([run.recorder.peak_bytes for run in runs_under(results, weft)])


def memory_growth(results: Results, weft: str) -> Estimate | None:
    if weft != WEFT_DEFAULT or not results.growth:
        return None
    return median_of([
        pair.long.recorder.peak_bytes / pair.short.recorder.peak_bytes - 1
        for pair in results.growth
    ])


TARGETS = [
    added_against("sysbench", SAMPLY, 1 / 2),
    added_against("sysbench", PERF, 1 / 8),
    added_against("ping-pong", SAMPLY, 1),
    added_against("ping-pong", PERF, 1 / 6),
    added_share("pigz", 0.02),
    added_share("db_bench", 0.05),
    added_share("make", 0.10),
    Target("Lost events, worst run", 0, "count", lost_events),
    Target("db_bench: exit to summary, over `perf report`", 0.1, "x", summary_against_perf),
    Target("The same with a cold symbol cache", 0.1, "x", cold_summary_against_perf),
    Target(
        f"Bytes a scheduler event, worst run of {MIN_EVENTS_FOR_SIZE:,} events or more",
        8, "B", event_size,
    ),
    Target("Recorder's peak memory, worst run", 150e6, "MB", peak_memory),
    Target("Its growth on a ten times longer run", MAX_GROWTH, "%", memory_growth),
]
# Beyond what is required of the worst case.
STRETCH_TARGETS = [
    added_against("ping-pong", SAMPLY, 1 / 2),
    added_against("ping-pong", PERF, 1 / 8),
]
# For the user collector: with perf events, and with the preloaded sampler.
USER_TARGETS = [
    added_against("sysbench", SAMPLY, 1),
    added_against("ping-pong", SAMPLY, 1),
    added_against("crowd", SAMPLY, 1),
    added_share("pigz", 0.03),
]
