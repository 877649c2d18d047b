"""A scenario is a shell script in scenarios/, which a guest runs as root, in a folder of its own.

It can use the functions of helpers.sh. Comments declare what it needs:

    # guests: PATTERN...             where it runs; without this, everywhere
    # program: NAME SOURCE [FLAG...] built for the guest and put on the path; one line for each
    # unit: NAME...                  tests of tests/unit, from the cross build, put on the path

SOURCE is named from the top of the checkout. A flag like `arm64:FLAG` is for that architecture.
The compiler is gcc, unless the first flag is `clang`.
"""

import re
import subprocess
from fnmatch import fnmatch
from pathlib import Path

from support import Recording

FOLDER = Path(__file__).resolve().parent / "scenarios"


class Scenario:
    def __init__(self, name):
        self.name = name
        self.path = FOLDER / f"{name}.sh"

    def declared(self, key):
        lines = re.findall(rf"^# {key}: (.*)", self.path.read_text(), re.MULTILINE)
        return [line.split() for line in lines]

    def runs_on(self, guest):
        patterns = sum(self.declared("guests"), []) or ["*"]
        return any(fnmatch(guest.name, pattern) for pattern in patterns)

    def programs(self, architecture):
        """The name, the source and the flags of each."""
        for name, source, *flags in self.declared("program"):
            own = [flag.removeprefix(f"{architecture.name}:") for flag in flags]
            yield name, source, tuple(flag for flag in own if not re.match(r"\w+:", flag))


class Outcome:
    """What a scenario left in its folder, in one guest."""

    def __init__(self, guest, folder):
        self.guest = guest
        self.folder = folder

    def text(self, file_name):
        return (self.folder / file_name).read_text(errors="replace")

    def process(self, name, status=0):
        """What `run NAME ...` ran. Checks its exit status, unless `status` is None."""
        assert (self.folder / f"{name}.status").exists(), self.text("scenario.log")
        streams = self.text(f"{name}.stdout"), self.text(f"{name}.stderr")
        process = subprocess.CompletedProcess(name, int(self.text(f"{name}.status")), *streams)
        assert status in (None, process.returncode), process.stderr
        return process

    def recording(self, name, status=0):
        """What `record NAME ...` recorded, to be read by the host's Weft."""
        return Recording(self.folder / f"{name}.weft", self.process(name, status))
