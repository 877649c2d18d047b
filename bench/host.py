"""What the benchmark needs from the machine, and how it describes it."""

import contextlib
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

BENCH = Path(__file__).resolve().parent
PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")
SAMPLY_MAX_PARANOID = 1
CPU_COUNT = len(os.sched_getaffinity(0))

Command = list[str | Path]


class Failure(Exception):
    """Ends the benchmark with a message."""


def output_of(command: Command) -> str:
    process = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if process.returncode != 0:
        raise Failure(f"{' '.join(map(str, command))} failed:\n{process.stderr}")
    return process.stdout


def compile_to(output: Path, source: Path, *flags: str) -> Path:
    output_of(["gcc", "-O2", "-g", "-pthread", "-D_GNU_SOURCE", *flags, source, "-o", output])
    return output


def compile_program(name: str, folder: Path) -> Path:
    """Builds bench/NAME.c as a distribution would: optimised, without frame pointers."""
    return compile_to(folder / Path(name).name, BENCH / f"{name}.c", "-fomit-frame-pointer")


def without_perf(folder: Path) -> Path:
    """A program that runs its arguments where perf events are refused."""
    return compile_program("../tests/workloads/without_perf", folder)


def find_samply() -> Path | None:
    """The samply on the path, or else conda-forge's, which is installed once, in the cache."""
    if found := shutil.which("samply"):
        return Path(found)
    prefix = Path.home() / ".cache" / "weft-bench" / "samply"
    program = prefix / "bin" / "samply"
    if not program.exists() and shutil.which("micromamba"):
        output_of(["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "samply"])
    return program if program.exists() else None


def samply_is_allowed() -> bool:
    return int(PARANOID.read_text()) <= SAMPLY_MAX_PARANOID


@contextlib.contextmanager
def samply_allowed() -> Iterator[None]:
    """Lowers perf_event_paranoid for the length of the block."""
    original = PARANOID.read_text()
    try:
        PARANOID.write_text(str(min(int(original), SAMPLY_MAX_PARANOID)))
        yield
    finally:
        PARANOID.write_text(original)


def describe() -> str:
    cpu_info = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.*)$", cpu_info, re.MULTILINE)
    kind = ", virtual" if " hypervisor" in cpu_info else ""
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{CPU_COUNT} CPUs ({model[1] if model else platform.machine()}{kind}), "
        f"{memory_gib:.0f} GiB, Linux {platform.release()}"
    )
