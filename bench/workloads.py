"""The programs that are recorded. At scale 1, on two cores, the two that do little but switch run
for under a second, and db_bench, pigz and make for two or three."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cases import pseudo_words
from host import CPU_COUNT, Command, compile_program

SOURCE_TEMPLATE = """#include <stdio.h>
int print_multiples_{number}(int count)
{{
    int written = 0;
    for (int index = 0; index < count; index++)
        written += printf("%d\\n", index * {number});
    return written;
}}
"""
# The objects go to the working directory, which is new for each run.
MAKEFILE = """all: $(patsubst $(VPATH)/%.c,%.o,$(wildcard $(VPATH)/*.c))
%.o: %.c
\tgcc -O2 -c $< -o $@
"""


@dataclass(frozen=True)
class Workload:
    name: str
    # Makes the input in a folder, for a scale, and returns the command.
    prepare: Callable[[Path, float], Command]
    rounds: int
    shows_time_per_switch: bool = False
    # Whether to time `perf report` and Weft with a cold cache too, both of which are slow.
    compares_reports: bool = False


def scaled(count: int, scale: float) -> int:
    return max(1, round(count * scale))


def ping_pong(folder: Path, scale: float) -> Command:
    return [compile_program("ping_pong", folder), str(scaled(200_000, scale))]


def crowd(folder: Path, scale: float) -> Command:
    return [*ping_pong(folder, scale), "600"]


def sysbench(folder: Path, scale: float) -> Command:
    events = scaled(200, scale)
    return ["sysbench", "threads", "--threads=64", f"--events={events}", "--time=0", "run"]


def db_bench(folder: Path, scale: float) -> Command:
    keys = scaled(60_000, scale)
    return ["db_bench", "--benchmarks=fillrandom", "--threads=8", f"--num={keys}", "--db=db"]


def pigz(folder: Path, scale: float) -> Command:
    # About 1 MB: far more than deflate's window of 32 KB, so repeats of it look like new text.
    block = pseudo_words(150_000)
    text = folder / "text"
    text.write_text(block * scaled(200, scale))
    return ["pigz", "-p2", "-c", text]


def make(folder: Path, scale: float) -> Command:
    for number in range(scaled(300, scale)):
        (folder / f"unit_{number}.c").write_text(SOURCE_TEMPLATE.format(number=number))
    (folder / "Makefile").write_text(MAKEFILE)
    return ["make", "--silent", f"-j{CPU_COUNT}", "-f", folder / "Makefile", f"VPATH={folder}"]


def true(folder: Path, scale: float) -> Command:
    return ["true"]


WORKLOADS = {
    workload.name: workload
    for workload in [
        Workload("ping-pong", ping_pong, rounds=7, shows_time_per_switch=True),
        Workload("crowd", crowd, rounds=7, shows_time_per_switch=True),
        Workload("sysbench", sysbench, rounds=7),
        Workload("db_bench", db_bench, rounds=5, compares_reports=True),
        Workload("pigz", pigz, rounds=5),
        Workload("make", make, rounds=5),
        Workload("true", true, rounds=11),
    ]
}
