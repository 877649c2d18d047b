"""The user collector's two ways of following a program, for the tests that run it."""

import contextlib
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import (
    HANG_TIMEOUT_S,
    WEFT,
    Recording,
    check_no_sanitizer_report,
    run,
    started,
    wait_until,
)


@dataclass
class Way:
    """`prefix` is a command under which the user collector takes that way."""

    is_polled: bool
    prefix: list
    folders: pytest.TempPathFactory

    def command(self, path, *words, under=()):
        return [*under, *self.prefix, WEFT, "record", "--collector", "user", "-o", path, *words]

    def run(self, *words, under=(), **options):
        path = self.folders.mktemp("recording") / "run.weft"
        options.setdefault("cwd", path.parent)
        return Recording(path, run(*self.command(path, *words, under=under), **options))

    def record(self, *command, options=(), **run_options):
        """As the fixture of that name."""
        return self.run(*options, "--", *command, **run_options)

    @contextlib.contextmanager
    def recording(self, *words, status=0, under=()):
        """A Recording that has begun, and whose input is closed at the end of the block."""
        path = self.folders.mktemp("recording") / "run.weft"
        with started(*self.command(path, *words, under=under), stdin=subprocess.PIPE) as recorder:
            wait_until(lambda: path.exists() or recorder.poll() is not None, "it has begun")
            yield Recording(path, recorder)
            _, stderr = recorder.communicate(timeout=HANG_TIMEOUT_S)
        check_no_sanitizer_report(stderr)
        assert recorder.returncode == status, stderr


def paranoid_level():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def make_way(name, build, folders):
    if name == "polled":
        return Way(True, [build("without_perf.c")], folders)
    if os.geteuid() != 0 and paranoid_level() > 2:
        pytest.skip("perf events are refused here")
    return Way(False, [], folders)
