"""Programs whose trouble is known: the examples, and real ones where a fix proved the cause.

The tests and bench/verdicts both judge Weft's first finding by these.
"""

import contextlib
import json
import os
import random
import re
import string
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from host import BENCH, compile_to, output_of

EXAMPLES = BENCH.parent / "examples"
QUOTA_PERIOD_US = 100_000

Finding = dict[str, Any]


def marked_lines(source: Path, mark: str) -> set[int]:
    """The lines with the comment `mark`, perhaps followed by a thread's number."""
    comment = re.compile(rf"/\* {re.escape(mark)}( \d)? \*/")
    lines = source.read_text().splitlines()
    return {number for number, text in enumerate(lines, 1) if comment.search(text)}


@dataclass(frozen=True)
class Example:
    name: str
    kind: str
    object: str | None = None  # a pattern
    library: str | None = None  # that has the fault, and is preloaded

    @property
    def source(self) -> Path:
        return EXAMPLES / f"{self.name}.c"

    @property
    def line(self) -> int | None:
        source = EXAMPLES / f"{self.library or self.name}.c"
        return min(marked_lines(source, "the culprit"), default=None)

    def surroundings(self) -> contextlib.AbstractContextManager[list[str]]:
        """Gives a prefix for the command that runs it broken."""
        if self.kind == "throttled":
            return under_quota_of_one_cpu()
        if self.library:
            return preloading(self.library)
        return contextlib.nullcontext([])

    def is_found(self, finding: Finding | None) -> bool:
        return (
            finding is not None
            and (finding["kind"], finding["line"]) == (self.kind, self.line)
            and (self.object is None or bool(re.fullmatch(self.object, finding["object"] or "")))
        )


ALL_EXAMPLES = [
    Example("lock", "lock", r"cache\.lock"),
    Example("serial", "serial"),
    Example("imbalance", "imbalance"),
    Example("spin", "spin", "is_done"),
    Example("io", "io", r"/.*/example\.journal"),
    Example("sleep", "sleep", "clock_nanosleep in back_off"),
    Example("throttling", "throttled"),
    Example("slow_library", "false_sharing", "slots", library="libtrace"),
]


@dataclass(frozen=True)
class RealProgram:
    name: str
    script: str  # for sh, in the folder of make_inputs
    kind: str | None  # None for a healthy program
    clues: tuple[str, ...] = ()  # all of which the finding mentions

    def is_found(self, finding: Finding | None) -> bool:
        if finding is None:
            return self.kind is None
        text = json.dumps(finding)
        return finding["kind"] == self.kind and all(clue in text for clue in self.clues)


BLUR = "OMP_NUM_THREADS=2 exec gm convert in.ppm -blur 0x8 out.png"
RESIZE = (
    "OMP_NUM_THREADS=2 gm benchmark -iterations 80 convert small.ppm -blur 0x1 -resize 50% null:"
)
REAL_PROGRAMS = [
    RealProgram(
        "cache_bench",
        "exec cache_bench --threads=2 --ops_per_thread=800000 --cache_size=8388608 "
        "--value_bytes=64 --num_shard_bits=0",
        "lock",
        ("mutex", "LRUCacheShard::Lookup", "LRUCacheShard::Release"),
    ),
    RealProgram(
        "sysbench mutex",
        "exec sysbench mutex --threads=2 --mutex-locks=10000000 --mutex-loops=0 --mutex-num=1 run",
        "lock",
        ("mutex",),
    ),
    RealProgram(
        "bzip2 into pigz", "bzip2 -dc text.bz2 | pigz -p2 -1", "serial", ("BZ2_bzDecompress",)
    ),
    RealProgram("gm convert", BLUR, "serial", ("deflate", "png_write_row")),
    RealProgram("gm convert, spinning", f"OMP_WAIT_POLICY=active {BLUR}", "serial", ("deflate",)),
    RealProgram("two gm at once", f"{RESIZE} & {RESIZE}; wait", "oversubscription"),
    RealProgram(
        "db_bench with sync",
        "exec db_bench --db=db --compression_type=none --benchmarks=fillrandom --threads=2 "
        "--num=5000 --sync=1",
        "io",
        ("fdatasync", ".log", "WriteToWAL"),
    ),
    RealProgram("pigz -p2", "exec pigz -p2 -c text", None),
    RealProgram("pigz -p200", "exec pigz -p200 -c text", None),
]


def pseudo_words(count: int) -> str:
    generator = random.Random(0)
    words = [
        "".join(generator.choices(string.ascii_lowercase, k=generator.randint(2, 10)))
        for _ in range(20_000)
    ]
    return " ".join(generator.choices(words, k=count))


def make_inputs(folder: Path) -> None:
    (folder / "text").write_text(pseudo_words(3_600_000))
    output_of(["bzip2", "--keep", folder / "text"])
    picture = folder / "in.ppm"
    output_of(["gm", "convert", "-size", "1500x1500", "plasma:fractal", "-depth", "8", picture])
    output_of(["gm", "convert", picture, "-resize", "200x200", folder / "small.ppm"])


def on_two_cpus() -> list[str]:
    """A prefix for a command, since the known answers are those for two CPUs."""
    return ["taskset", "--cpu-list", ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))]


@contextlib.contextmanager
def preloading(library: str, *flags: str) -> Iterator[list[str]]:
    """A prefix for a command."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"{library}.so"
        compile_to(path, EXAMPLES / f"{library}.c", "-shared", "-fPIC", *flags)
        # Under polling, the variable already holds Weft's sampler.
        yield ["sh", "-c", 'LD_PRELOAD="$0 $LD_PRELOAD" exec "$@"', str(path)]


@contextlib.contextmanager
def under_quota_of_one_cpu() -> Iterator[list[str]]:
    """A prefix for a command. Raises OSError if no such control group can be made."""
    root = Path("/sys/fs/cgroup")
    is_version_1 = (root / "cpu" / "cpu.cfs_quota_us").exists()
    group = (root / "cpu" if is_version_1 else root) / f"weft-quota-{os.getpid()}"
    group.mkdir()
    try:
        with open(group / ("cpu.cfs_quota_us" if is_version_1 else "cpu.max"), "r+") as limit:
            limit.write(str(QUOTA_PERIOD_US))
        yield ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', str(group)]
    finally:
        group.rmdir()
