"""Programs that nobody wrote for these tests: stripped, optimised and without frame pointers."""

import random
import re

import pytest

from checks import WHOLE_STACK_SHARE, check_complete, sampled_stacks, share_of, without_overload
from support import is_truncated, need, only, total

PERL_SCRIPT = r"""
sub fibonacci { my $n = shift; $n < 2 ? $n : fibonacci($n - 1) + fibonacci($n - 2) }
my %seen;
while ((times)[0] < 0.8) {
    $seen{$_} .= join ",", sort { $a <=> $b } map { fibonacci($_) } 1 .. 12 for 1 .. 20;
    s/(\d+),/$1 + 1/ge for values %seen;
    %seen = ();
}
"""
THREAD_ENTRY = re.compile(r"_*(GI_*)?clone3?|thread_start")
# A sample can also fall in the dynamic loader, or in exec and exit, which have no user stack.
# Loading takes several times as long when the libraries have to be read from the disk.
STARTUP_SHARE = 0.15


@pytest.fixture(scope="module")
def text_file(tmp_path_factory):
    generator = random.Random(1)
    words = [generator.randbytes(generator.randint(1, 5)).hex() for _ in range(5000)]
    path = tmp_path_factory.mktemp("input") / "words.txt"
    path.write_text(" ".join(generator.choices(words, k=400_000)))
    return path


@pytest.fixture(scope="module", params=["pigz", "xz", "perl", "db_bench"])
def real_program(request, record, text_file):
    need(request.param)
    arguments = {
        "pigz": ["-p2", "-c", *[text_file] * 8],
        "xz": ["-T2", "--block-size=500k", "-c", text_file],
        "perl": ["-e", PERL_SCRIPT],
        "db_bench": ["--benchmarks=fillrandom,readrandom", "--threads=4", "--num=15000", "--db=db"],
    }
    return record(request.param, *arguments[request.param], options=["--rate", 999])


def starts_at_an_entry(stack):
    """Judged by libc's frames, and not by what Weft says of the stack."""
    in_main_thread = any(frame.startswith("__libc_start_main") for frame in stack[1:2])
    return in_main_thread or bool(THREAD_ENTRY.fullmatch(stack[0]))


def test_stacks_are_whole(real_program):
    check_complete(real_program)
    assert real_program.summary["samples"] > 200
    rows = without_overload(sampled_stacks(real_program))
    assert share_of(rows, is_truncated) <= 1 - WHOLE_STACK_SHARE
    if real_program.summary["incomplete_stack_cause"] != "recorder overloaded":
        assert real_program.summary["incomplete_stack_share"] <= 1 - WHOLE_STACK_SHARE


def test_whole_stacks_truly_begin_at_an_entry(real_program):
    outside_main = real_program.rows("hotspots", "--by", "function,module")
    exempt = {row["function"] for row in outside_main if re.match(r"ld-|\[kernel", row["module"])}
    exempt.add("[not sampled]")
    rows = without_overload(sampled_stacks(real_program))
    in_program = [row for row in rows if row["stack"][0] not in exempt]
    assert total(in_program, "self_s") > (1 - STARTUP_SHARE) * total(rows, "self_s")
    assert share_of(in_program, starts_at_an_entry) >= WHOLE_STACK_SHARE


def test_wait_stacks_begin_at_an_entry(record, text_file):
    need("pigz")
    waits = record("pigz", "-p2", "-c", text_file).rows("waits")
    on_futexes = [row for row in waits if row["call"] == "futex"]
    assert total(on_futexes, "wait_count") > 5
    for row in on_futexes:
        assert starts_at_an_entry(row["stack"]), row["stack"]


def test_the_summary_of_pigz_points_at_zlib(record, text_file):
    need("pigz")
    recording = record("pigz", "-p2", "-c", *[text_file] * 3)
    hottest = recording.rows("hotspots")[0]
    assert hottest["module"].startswith("libz.so")
    assert "libz.so" in recording.process.stderr
    deflate = only(recording.rows("hotspots"), function="deflate")
    assert deflate["total_s"] > 0.7 * recording.summary["cpu_s"]
    # The hot code is static and stripped: it is reached through `deflate` but is not part of it.
    assert deflate["self_s"] < 0.1 * deflate["total_s"]
