"""Runs a command on a pseudo-terminal, as a user at a keyboard would."""

import contextlib
import errno
import fcntl
import os
import re
import select
import signal
import struct
import termios

from support import HANG_TIMEOUT_S, check_no_sanitizer_report, started

# How long a test leaves for a signal that should not come.
SECOND_SIGNAL_WAIT_S = 0.2


class Terminal:
    def __init__(self, fd, process):
        self.fd = fd
        self.process = process
        self.received = b""

    @property
    def screen(self):
        return self.received.decode(errors="surrogateescape").replace("\r\n", "\n")

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def read_more(self):
        """False once every process has closed the terminal."""
        ready, _, _ = select.select([self.fd], [], [], HANG_TIMEOUT_S)
        assert ready, f"nothing follows {self.screen!r}"
        try:
            self.received += os.read(self.fd, 65536)
        except OSError as error:
            assert error.errno == errno.EIO
            return False
        return True

    def expect(self, text):
        self.expect_match(re.escape(text))

    def expect_match(self, pattern):
        while not (match := re.search(pattern, self.screen)):
            assert self.read_more(), f"{pattern!r} is not in {self.screen!r}"
        return match

    def interrupt_listener(self):
        """Types Ctrl-C and awaits the answer of workloads/listener.c, which can outrun the echo."""
        self.type("\x03")
        self.expect_match(rf"(?m)^\r*(\^C)?{signal.SIGINT:d}(\^C)?\r*\n")

    def finish(self, status=0):
        """All that was shown."""
        while self.read_more():
            continue
        check_no_sanitizer_report(self.screen)
        assert self.process.wait(HANG_TIMEOUT_S) == status, self.screen
        return self.screen


def take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


@contextlib.contextmanager
def on_terminal(*command, columns=100, variables=None, cwd=None):
    ours, theirs = os.openpty()
    with open(ours, "rb", buffering=0), open(theirs, "rb", buffering=0) as their_side:
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        environment = os.environ | {"TERM": "xterm"} | (variables or {})
        options = {"env": environment, "cwd": cwd, "preexec_fn": take_terminal}
        with started(*command, **streams, **options) as process:
            their_side.close()
            yield Terminal(ours, process)
