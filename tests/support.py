"""What the end-to-end tests share: running processes, building workloads and reading reports.

$WEFT names the program under test. WEFT_SANITIZED=1 says that it was built with sanitizers.
With CI=true, whatever the tests need and cannot find is a failure instead of a skip.
"""

import contextlib
import functools
import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent
WORKLOADS = TESTS / "workloads"
WEFT = Path(os.environ.get("WEFT", TESTS.parent / "build" / "weft")).resolve()
SANITIZED = os.environ.get("WEFT_SANITIZED") == "1"
IN_CI = os.environ.get("CI") == "true"

# Only turns a hang into a failure: no test comes near it.
HANG_TIMEOUT_S = 60
# A status that neither Weft nor a workload uses.
SANITIZER_STATUS = 86
SANITIZER_REPORT = re.compile(r"(ERROR|SUMMARY): \w+Sanitizer|: runtime error: ")
TRUNCATED = "[truncated: "


def unavailable(reason):
    """Ends a test that lacks something which CI has to provide."""
    if IN_CI:
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def need(*tools):
    for tool in tools:
        if not shutil.which(tool):
            unavailable(f"{tool} is not installed")


def check_no_sanitizer_report(output):
    assert not SANITIZER_REPORT.search(output), output


@contextlib.contextmanager
def started(*command, **options):
    """A Popen in a process group of its own, all of which is killed on the way out."""
    defaults = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "encoding": "utf-8",
        "errors": "surrogateescape",
        "start_new_session": True,
    }
    with subprocess.Popen([str(word) for word in command], **defaults | options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def run(*command, status=0, input=None, **options):
    """Runs a command to its end and checks its exit status, unless `status` is None."""
    if input is not None:
        options["stdin"] = subprocess.PIPE
    with started(*command, **options) as process:
        stdout, stderr = process.communicate(input, timeout=HANG_TIMEOUT_S)
    check_no_sanitizer_report(stderr or "")
    if status is not None:
        assert process.returncode == status, f"{process.args}\n{stderr}"
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def weft(*arguments, **options):
    return run(WEFT, *arguments, **options)


def wait_until(condition, what):
    """Polls `condition` and returns its first true value."""
    deadline = time.monotonic() + HANG_TIMEOUT_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.01)
    return value


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def cue(process):
    """Has workloads/on_cue.c do a round of work, and returns the CPU seconds that it took."""
    process.stdin.write("\n")
    process.stdin.flush()
    return float(process.stdout.readline())


def compile_to(output, source, *flags, compiler="gcc"):
    """Builds `source`, a path under workloads/, with `-O2 -g` unless `flags` override them."""
    need(compiler)
    defaults = ["-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{WORKLOADS}"]
    run(compiler, *defaults, WORKLOADS / source, *flags, "-o", output)
    return Path(output)


def reject_constant(name):
    raise ValueError(f"{name} is not JSON")


def parse_json(text):
    """Stricter than json.loads: no NaN, no Infinity and no invalid UTF-8."""
    return json.loads(text.encode("utf-8"), parse_constant=reject_constant)


class Recording:
    """A .weft file and, if known, the finished `weft record` that wrote it."""

    def __init__(self, path, process=None):
        self.path = Path(path)
        self.process = process

    def report(self, *arguments, **options):
        """The finished `weft report`."""
        return weft("report", *arguments, "-i", self.path, **options)

    def text(self, *arguments, **options):
        return self.report(*arguments, **options).stdout

    def json(self, *arguments, **options):
        return parse_json(self.text(*arguments, "--format", "json", **options))

    def rows(self, view, *arguments, **options):
        table = self.json(view, *arguments, **options)
        assert table["view"] == view
        return table["rows"]

    @functools.cached_property
    def summary(self):
        return self.json("summary")

    @functools.cached_property
    def truth(self):
        """What the workload measured of itself and printed as JSON."""
        return parse_json(self.process.stdout)


def only(rows, **wanted):
    """The one row that has these values."""
    found = [row for row in rows if all(row[key] == value for key, value in wanted.items())]
    assert len(found) == 1, f"{len(found)} rows match {wanted} among {rows[:20]}"
    return found[0]


def total(rows, column):
    return sum(row[column] for row in rows)


def has_frames(stack, *names):
    """Whether `names` appear in `stack` one directly after the other."""
    return any(tuple(stack[start:start + len(names)]) == names for start in range(len(stack)))


def is_overloaded(stack):
    return stack[:1] == [f"{TRUNCATED}recorder overloaded]"]


def is_truncated(stack):
    return bool(stack) and stack[0].startswith(TRUNCATED)
