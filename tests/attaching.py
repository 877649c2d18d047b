"""What the tests that attach to running processes share."""

import contextlib
import subprocess
from pathlib import Path

from support import started, wait_until


def thread_states(pid):
    paths = Path(f"/proc/{pid}/task").glob("*/stat")
    return [path.read_text().rpartition(") ")[2][0] for path in paths]


def wait_for_sleepers(pid, count):
    """Twice, since the threads are not all looked at in the same instant."""
    wait_until(lambda: thread_states(pid) == thread_states(pid) == ["S"] * count, "all sleep")


@contextlib.contextmanager
def awaiting_cues(*command, **options):
    with started(*command, stdin=subprocess.PIPE, **options) as process:
        assert process.stdout.readline() == "ready\n"
        yield process
