"""The results as Markdown."""

from collections.abc import Callable
from statistics import median

from estimates import CONFIDENCE, Estimate, median_of
from results import Figure, Results, Run, after_exit_s, command_s, facts_of, program_s
from targets import STRETCH_TARGETS, TARGETS, USER_TARGETS, Target, bytes_per_event, has_many_events
from tools import EQUAL_RATE_HZ, WEFT_DEFAULT, WEFT_EQUAL, WEFT_POLLED, WEFT_USER
from workloads import WORKLOADS

NOT_MEASURED = "-"
# The factor, the format and the suffix of each unit.
UNITS = {
    "s": (1, ".3f", " s"),
    "us": (1e6, ".2f", " µs"),
    "%": (100, ".1f", "%"),
    "fine %": (100, ".2f", "%"),
    "x": (1, ".3f", "x"),
    "B": (1, ".1f", " B"),
    "MB": (1e-6, ",.2f", " MB"),
    "count": (1, ",.0f", ""),
}
LEGEND = (
    f"Figures are medians, with {CONFIDENCE:.0%} bootstrap intervals in brackets. What a tool adds "
    "is its difference from the bare run of the same round, and is unresolved when the interval "
    f"holds zero or there are too few rounds for one. `{NOT_MEASURED}` means not measured."
)

# A column's cell, from all the results and the runs of one tool on one workload.
Column = Callable[[Results, list[Run]], str]


def number(value: float, unit: str, sign: str = "") -> str:
    factor, form, suffix = UNITS[unit]
    return f"{value * factor:{sign}{form}}{suffix}"


def with_interval(estimate: Estimate, unit: str, sign: str = "") -> str:
    text = number(estimate.value, unit, sign)
    if not estimate.has_interval or estimate.low == estimate.high:
        return text
    factor, form, _ = UNITS[unit]
    return f"{text} [{estimate.low * factor:{form}}, {estimate.high * factor:{form}}]"


def table(headings: list[str], rows: list[list[str]]) -> str:
    """Padded, so that it reads in a terminal too."""
    widths = [max(map(len, column)) for column in zip(headings, *rows)]
    lines = [headings, ["-" * width for width in widths], *rows]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def plain(figure: Figure, unit: str) -> Column:
    return lambda results, runs: number(median(map(figure, runs)), unit)


def of_recorder(figure: Figure, unit: str) -> Column:
    def cell(results: Results, runs: list[Run]) -> str:
        if runs[0].tool == "bare":
            return NOT_MEASURED
        return with_interval(median_of([figure(run) for run in runs]), unit)

    return cell


def added(figure: Figure, unit: str) -> Column:
    def cell(results: Results, runs: list[Run]) -> str:
        if runs[0].tool == "bare":
            return NOT_MEASURED
        estimate = median_of(results.added(runs[0].workload, runs[0].tool, figure, unit == "%"))
        text = with_interval(estimate, unit, "+")
        return text if estimate.differs_from_zero else f"{text} unresolved"

    return cell


def typical(values: list[float], unit: str) -> str:
    return number(median(values), unit) if values else NOT_MEASURED


def fact(name: str, unit: str) -> Column:
    return lambda results, runs: typical(facts_of(runs, name), unit)


def event_size(results: Results, runs: list[Run]) -> str:
    return typical([bytes_per_event(run) for run in runs if has_many_events(run)], "B")


def worst_loss(results: Results, runs: list[Run]) -> str:
    if events := facts_of(runs, "lost_events"):
        return number(max(events), "count")
    shares = facts_of(runs, "lost_share")
    return number(max(shares), "%") if shares else NOT_MEASURED


def missed_walks(results: Results, runs: list[Run]) -> str:
    walked = [run.facts for run in runs if run.facts.get("walks")]
    return typical([facts["walks_missed"] / facts["walks"] for facts in walked], "fine %")


TIME_COLUMNS: dict[str, Column] = {
    "Runs": lambda results, runs: str(len(runs)),
    "Program": plain(program_s, "s"),
    "Added": added(program_s, "s"),
    "Added, share": added(program_s, "%"),
    "Whole command": plain(command_s, "s"),
    "Added to it": added(command_s, "s"),
}
SWITCH_COLUMNS: dict[str, Column] = {
    "Per switch": plain(lambda run: program_s(run) / run.program.switches, "us"),
}
RECORDER_COLUMNS: dict[str, Column] = {
    "Own CPU time": of_recorder(lambda run: run.recorder.cpu_s, "s"),
    "Peak memory": plain(lambda run: run.recorder.peak_bytes, "MB"),
    "After exit": of_recorder(after_exit_s, "s"),
    "perf report": fact("report_s", "s"),
    "File": fact("file_bytes", "MB"),
    "Per event": event_size,
    "Lost, worst": worst_loss,
    "Incomplete stacks": fact("incomplete_stack_share", "fine %"),
    "Walks missed": missed_walks,
}
GROWTH_COLUMNS: dict[str, Column] = {
    "Program": plain(program_s, "s"),
    "Scheduler events": fact("scheduler_events", "count"),
    "Peak memory": of_recorder(lambda run: run.recorder.peak_bytes, "MB"),
}


def tool_table(results: Results, groups: list[list[Run]], columns: dict[str, Column]) -> str:
    """A row for each group of runs. A column in which nothing was measured is left out."""
    cells = {name: [cell(results, runs) for runs in groups] for name, cell in columns.items()}
    cells = {name: column for name, column in cells.items() if set(column) != {NOT_MEASURED}}
    rows = [[runs[0].tool, *row] for runs, *row in zip(groups, *cells.values())]
    return table(["Tool", *cells], rows)


def workload_section(results: Results, workload: str, tools: list[str]) -> list[str]:
    groups = [runs for tool in tools if (runs := results.of(workload, tool))]
    if not groups:
        return []
    columns = TIME_COLUMNS | (SWITCH_COLUMNS if WORKLOADS[workload].shows_time_per_switch else {})
    section = [f"## {workload}", tool_table(results, groups, columns)]
    if recorders := [runs for runs in groups if runs[0].tool != "bare"]:
        section.append(tool_table(results, recorders, RECORDER_COLUMNS))
    return section


def growth_section(results: Results) -> list[str]:
    if not results.growth:
        return []
    lengths = {
        "short": [pair.short for pair in results.growth],
        "long": [pair.long for pair in results.growth],
    }
    rows = [
        [length, *(cell(results, runs) for cell in GROWTH_COLUMNS.values())]
        for length, runs in lengths.items()
    ]
    return ["## Weft's memory and the length of the run", table(["Run", *GROWTH_COLUMNS], rows)]


def target_row(results: Results, target: Target, wefts: list[str], prefix: str = "") -> list[str]:
    row = [prefix + target.title, number(target.limit, target.unit)]
    for weft in wefts:
        estimate = target.judge(results, weft)
        if estimate is None:
            row += [NOT_MEASURED, NOT_MEASURED]
        else:
            row += [with_interval(estimate, target.unit), estimate.verdict(target.limit)]
    return row


def target_section(results: Results) -> list[str]:
    headings = ["Target", "At most", "Default rate", "Verdict", f"{EQUAL_RATE_HZ} Hz", "Verdict"]
    rates = [WEFT_DEFAULT, WEFT_EQUAL]
    rows = [target_row(results, target, rates) for target in TARGETS]
    rows += [target_row(results, target, rates, "Stretch, ") for target in STRETCH_TARGETS]
    user_headings = ["User collector", "At most", "Perf events", "Verdict", "Preloaded", "Verdict"]
    user_rows = [target_row(results, target, [WEFT_USER, WEFT_POLLED]) for target in USER_TARGETS]
    return ["## Targets", table(headings, rows), table(user_headings, user_rows)]


def markdown(results: Results, tools: list[str]) -> str:
    parts = ["# Benchmark", "\n".join(f"- {note}" for note in results.notes), LEGEND]
    for workload in WORKLOADS:
        parts += workload_section(results, workload, tools)
    return "\n\n".join([*parts, *growth_section(results), *target_section(results)])
