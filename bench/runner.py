"""Runs workloads under tools. Every run has a new folder, which goes as soon as it is measured."""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from host import Command, Failure, compile_program
from results import Growth, Run, Usage
from tools import Perf, Tool, Weft
from workloads import WORKLOADS, Workload

GROWTH_FACTOR = 10
GROWTH_ROUNDS = 3
# Nothing writes more events a second, so it shows best what the recorder keeps for each.
GROWTH_WORKLOAD = WORKLOADS["sysbench"]


def run_to_end(command: Command, folder: Path, log: Path) -> None:
    """If the benchmark is interrupted, this leaves none of the command's processes behind."""
    with log.open("w") as log_file, subprocess.Popen(
        command, cwd=folder, start_new_session=True,
        stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=log_file,
    ) as process:
        try:
            process.wait()
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)


def read_usage(path: Path, what: str, log: Path) -> Usage:
    usage = Usage(**json.loads(path.read_text())) if path.exists() else None
    if usage is None or usage.status != 0:
        raise Failure(f"{what} failed:\n{log.read_text(errors='replace')}")
    return usage


class Runner:
    def __init__(self, scratch: Path, scale: float) -> None:
        self.scratch = scratch
        self.scale = scale
        self.launcher = compile_program("launcher", scratch)

    def prepare(self, workload: Workload, factor: int = 1) -> Command:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        return workload.prepare(folder, self.scale * factor)

    def run_once(self, workload: Workload, command: Command, tool: Tool, number: int) -> Run:
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            folder = Path(name)
            outer, inner, log = folder / "outer.json", folder / "inner.json", folder / "log"
            recording = folder / tool.file_name
            with tool.set_up(folder) as prefix:
                recorder = [*prefix, self.launcher, outer, *tool.recorder(recording)]
                run_to_end([*recorder, self.launcher, inner, *command], folder, log)
            what = f"{workload.name} ({tool.name})"
            program_usage = read_usage(inner, what, log)
            recorder_usage = read_usage(outer, what, log)
            facts = tool.facts(recording, workload.compares_reports)
            if recording.exists():
                facts["file_bytes"] = recording.stat().st_size
        print(
            f"{what}, round {number}: program {program_usage.elapsed_s:.3f} s, "
            f"whole command {recorder_usage.elapsed_s:.3f} s",
            file=sys.stderr,
        )
        return Run(workload.name, tool.name, number, program_usage, recorder_usage, facts)

    def run_rounds(
        self, workload: Workload, tools: list[Tool], rounds: int, perf_rounds: int
    ) -> list[Run]:
        """Runs each tool once a round, in a new order each time, so that drift favours none."""
        command = self.prepare(workload)
        # Round 0 is not counted. It fills the page cache and, under Weft, the symbol cache.
        warming = next((tool for tool in tools if isinstance(tool, Weft)), tools[0])
        self.run_once(workload, command, warming, 0)
        runs = []
        for number in range(1, rounds + 1):
            due = [tool for tool in tools if number <= perf_rounds or not isinstance(tool, Perf)]
            random.shuffle(due)
            runs += [self.run_once(workload, command, tool, number) for tool in due]
        return runs

    def run_growth(self, weft: Tool, rounds: int) -> list[Growth]:
        short, long = self.prepare(GROWTH_WORKLOAD), self.prepare(GROWTH_WORKLOAD, GROWTH_FACTOR)
        # A cold symbol cache would raise the short run's peak, and so hide growth.
        self.run_once(GROWTH_WORKLOAD, short, weft, 0)
        return [
            Growth(*(self.run_once(GROWTH_WORKLOAD, size, weft, number) for size in (short, long)))
            for number in range(1, rounds + 1)
        ]
