"""The recorders: how each is started, and what it says of its own recording."""

import contextlib
import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import host
from host import Command, output_of

COLLECTORS = ("kernel", "user", "preloaded")
EQUAL_RATE_HZ = 999
WEFT_DEFAULT = "weft"
WEFT_EQUAL = f"weft, {EQUAL_RATE_HZ} Hz"
WEFT_COLD = "weft, cold cache"
WEFT_USER = "weft, user"
WEFT_POLLED = "weft, preloaded"
USER_COLLECTOR = ("--collector", "user")
SAMPLY = "samply"
PERF = "perf, full"
WEFT_FACTS = [
    "scheduler_events", "lost_events", "incomplete_stack_share", "walks", "walks_missed",
]


@dataclass
class Tool:
    """On its own, this is the bare run."""

    name: str
    file_name = "recording"

    @contextlib.contextmanager
    def set_up(self, folder: Path) -> Iterator[Command]:
        """Readies a run in `folder`, and gives the words to put before it. They are not timed."""
        yield []

    def recorder(self, recording: Path) -> Command:
        """The words to put before the program."""
        return []

    def facts(self, recording: Path, with_report: bool) -> dict[str, float]:
        return {}


@dataclass
class Weft(Tool):
    program: Path
    options: tuple[str, ...] = ()
    cold_cache: bool = False
    lacks_perf: bool = False

    @staticmethod
    def with_collector(name: str, program: Path) -> "Weft":
        """`name` is one of COLLECTORS."""
        options = () if name == "kernel" else USER_COLLECTOR
        return Weft(name, program, options, lacks_perf=name == "preloaded")

    @contextlib.contextmanager
    def set_up(self, folder: Path) -> Iterator[Command]:
        prefix: Command = [host.without_perf(folder)] if self.lacks_perf else []
        yield [*prefix, "env", f"XDG_CACHE_HOME={folder / 'cache'}"] if self.cold_cache else prefix

    def recorder(self, recording: Path) -> Command:
        return [self.program, "record", "-o", recording, *self.options, "--"]

    def facts(self, recording: Path, with_report: bool) -> dict[str, float]:
        report: Command = [self.program, "report", "summary", "-i", recording, "--format", "json"]
        summary = json.loads(output_of(report))
        return {name: summary[name] for name in WEFT_FACTS if summary[name] is not None}


@dataclass
class Samply(Tool):
    program: Path
    lower_paranoid: bool
    # Its default name. The ending makes it compress.
    file_name = "profile.json.gz"

    @contextlib.contextmanager
    def set_up(self, folder: Path) -> Iterator[Command]:
        with host.samply_allowed() if self.lower_paranoid else contextlib.nullcontext():
            yield []

    def recorder(self, recording: Path) -> Command:
        options = ["--save-only", "--rate", str(EQUAL_RATE_HZ)]
        return [self.program, "record", *options, "-o", recording, "--"]


class Perf(Tool):
    """The nearest way to get Weft's facts from perf."""

    @contextlib.contextmanager
    def set_up(self, folder: Path) -> Iterator[Command]:
        tracefs = "/sys/kernel/tracing"
        mount = f'{{ mountpoint -q {tracefs} || mount -t tracefs tracefs {tracefs}; }} && exec "$@"'
        yield ["unshare", "--mount", "--propagation", "private", "sh", "-c", mount, "sh"]

    def recorder(self, recording: Path) -> Command:
        return [
            "perf", "record", "--call-graph", "dwarf", "-e", f"cpu-clock/freq={EQUAL_RATE_HZ}/",
            "-e", "sched:sched_switch", "-e", "sched:sched_waking", "--switch-events",
            "-o", recording, "--",
        ]

    def facts(self, recording: Path, with_report: bool) -> dict[str, float]:
        facts = {}
        counts = output_of(["perf", "report", "--stats", "-i", recording])
        # Only the lines of each event count samples. The totals, which end in a share, count
        # records.
        kept, lost = (
            sum(map(int, re.findall(rf"^\s*{kind} events:\s*(\d+)$", counts, re.MULTILINE)))
            for kind in ("SAMPLE", "LOST_SAMPLES")
        )
        if kept + lost:
            facts["lost_share"] = lost / (kept + lost)
        if with_report:
            start_s = time.monotonic()
            output_of(["perf", "report", "--stdio", "-i", recording])
            facts["report_s"] = time.monotonic() - start_s
        return facts
