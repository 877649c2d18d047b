"""The raw figures of a benchmark, and the series that are drawn from them."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Usage:
    """What launcher.c measures of one command."""

    status: int
    start_s: float
    end_s: float
    cpu_s: float
    peak_bytes: int
    switches: int

    @property
    def elapsed_s(self) -> float:
        return self.end_s - self.start_s


@dataclass(frozen=True)
class Run:
    """One workload under one tool."""

    workload: str
    tool: str
    round: int
    program: Usage
    # The whole command's times, but the CPU time and memory of the recorder alone.
    recorder: Usage
    # What the tool says of its recording. What it does not say is absent.
    facts: dict[str, float]


Figure = Callable[[Run], float]


def program_s(run: Run) -> float:
    return run.program.elapsed_s


def command_s(run: Run) -> float:
    return run.recorder.elapsed_s


def after_exit_s(run: Run) -> float:
    return run.recorder.end_s - run.program.end_s


@dataclass(frozen=True)
class Growth:
    """Weft on a short run and on a longer one."""

    short: Run
    long: Run


@dataclass
class Results:
    runs: list[Run] = field(default_factory=list)
    growth: list[Growth] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def of(self, workload: str, tool: str) -> list[Run]:
        return [run for run in self.runs if (run.workload, run.tool) == (workload, tool)]

    def added(self, workload: str, tool: str, figure: Figure, share: bool = False) -> list[float]:
        """For each round, the tool's figure less that of the same round's bare run."""
        bare = {run.round: figure(run) for run in self.of(workload, "bare")}
        return [
            (figure(run) - bare[run.round]) / (bare[run.round] if share else 1)
            for run in self.of(workload, tool)
        ]


def facts_of(runs: list[Run], name: str) -> list[float]:
    return [run.facts[name] for run in runs if name in run.facts]
