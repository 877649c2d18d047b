"""Starts `weft view` and asks it what the browser would."""

import contextlib
import csv
import http.client
import io
import re
import select
import signal
import socket
from typing import NamedTuple
from urllib.parse import urlencode

from support import HANG_TIMEOUT_S, WEFT, check_no_sanitizer_report, parse_json, started

LOOPBACK = "127.0.0.1"
ADDRESS = re.compile(r"http://127\.0\.0\.1:(\d+)/([0-9a-f]{32})/\n")
DEFINITION = re.compile(r' \([^() ]+:\d+\)(?=")')
# The most that the server gives at once.
WINDOW_ROWS = 512
WINDOW_COLUMNS = 128


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes


class Viewer:
    """A running `weft view`. Keywords are a request's arguments; a list repeats one."""

    def __init__(self, process):
        self.process = process
        assert select.select([process.stdout], [], [], HANG_TIMEOUT_S)[0], "it printed nothing"
        line = process.stdout.readline()
        address = ADDRESS.fullmatch(line)
        assert address, line or process.stderr.read()
        self.port = int(address[1])
        self.token = address[2]

    def send(self, request, method="GET"):
        """Sends these very bytes, on a connection of their own."""
        with socket.create_connection((LOOPBACK, self.port), HANG_TIMEOUT_S) as connection:
            # It may refuse a request before it has read all of it.
            with contextlib.suppress(ConnectionError):
                connection.sendall(request)
            with http.client.HTTPResponse(connection, method=method) as response:
                response.begin()
                return Reply(response.status, response.headers, response.read())

    def request(self, path, method="GET", headers=None, body=""):
        """A header that is None is left out."""
        headers = {"Host": f"{LOOPBACK}:{self.port}"} | (headers or {})
        lines = [f"{name}: {value}" for name, value in headers.items() if value is not None]
        text = "\r\n".join([f"{method} {path} HTTP/1.1", *lines, "", body])
        return self.send(text.encode(), method)

    def ask(self, route, **arguments):
        return self.request(f"/{self.token}/api/{route}?{urlencode(arguments, doseq=True)}")

    def body(self, route, **arguments):
        reply = self.ask(route, **arguments)
        assert reply.status == 200, reply.body
        return reply.body

    def json(self, route, **arguments):
        """With functions named as in a report, which does not tell namesakes apart."""
        return parse_json(DEFINITION.sub("", self.body(route, **arguments).decode()))

    def csv(self, **arguments):
        text = self.body("grid/csv", **arguments).decode()
        return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))

    def grid(self, **arguments):
        """The rows that show, each by the headings that CSV has: `cpu_s`, `cpu_s (core 1)`."""
        shape = self.json("grid", **arguments)
        names = [group["name"] for group in shape["columns"] for _ in range(1 + group["parts"])]
        rows = [{} for _ in range(shape["rows"])]
        for first in range(0, len(rows), WINDOW_ROWS):
            for column in range(0, len(names), WINDOW_COLUMNS):
                window = self.json("grid/cells", row=first, rows=WINDOW_ROWS, column=column,
                                   columns=WINDOW_COLUMNS, **arguments)
                headings = [f"{name} ({part})" if part else name
                            for name, part in zip(names[column:], window["parts"])]
                for row, shown in zip(rows[first:], window["rows"]):
                    row.update(zip(headings, shown["cells"], strict=True))
        return rows

    def stop(self, number=signal.SIGTERM):
        """Checks that it ends well, and that the address was all of its output."""
        self.process.send_signal(number)
        stdout, stderr = self.process.communicate(timeout=HANG_TIMEOUT_S)
        check_no_sanitizer_report(stderr)
        assert (self.process.returncode, stdout) == (0, ""), stderr
        return stderr


@contextlib.contextmanager
def viewing(path, *options, opens=False, **run_options):
    """A Viewer of `path`, or of whichever recording Weft chooses if that is None."""
    words = [*(["-i", path] if path else []), *([] if opens else ["--no-open"]), *options]
    with started(WEFT, "view", *words, **run_options) as process:
        viewer = Viewer(process)
        yield viewer
        if process.returncode is None:
            viewer.stop()
