"""Whom `weft view` answers, what it refuses, how it starts and ends, and which files it shows."""

import contextlib
import os
import pwd
import shutil
import signal
import socket
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from support import WORKLOADS, compile_to, wait_until, weft
from viewing import LOOPBACK, viewing

TCP_LISTEN = "0A"
# More than the server keeps for one request.
OVERSIZE = 70_000


@pytest.fixture(scope="module")
def viewer(phases):
    with viewing(phases.path) as viewer:
        yield viewer


def check_serves(viewer):
    assert viewer.json("recording")["views"]


def check_refused(viewer, reply, *statuses):
    assert reply.status in statuses, reply.body
    assert viewer.token not in f"{reply.headers}{reply.body}"
    check_serves(viewer)


def test_the_address_leads_to_the_page(viewer):
    page = viewer.request(f"/{viewer.token}/")
    assert (page.status, page.headers.get_content_type()) == (200, "text/html")
    head = viewer.request(f"/{viewer.token}/", "HEAD")
    assert (head.status, int(head.headers["Content-Length"])) == (200, len(page.body))
    bare = viewer.request(f"/{viewer.token}")
    assert (bare.status, bare.headers["Location"]) == (303, f"/{viewer.token}/")


def test_each_run_has_its_own_token(viewer, phases):
    with viewing(phases.path) as other:
        assert other.token != viewer.token
        check_refused(other, other.request(f"/{viewer.token}/"), 403)


@pytest.mark.parametrize("page", ["", "main.js", "api/recording"])
def test_nothing_is_served_without_the_token(viewer, page):
    token = viewer.token
    assert viewer.request(f"/{token}/{page}").status == 200
    for prefix in ("", "/", f"/{token[:-1]}", f"/{token[:-1]}x", f"/x{token[1:]}", f"/{token}0"):
        check_refused(viewer, viewer.request(f"{prefix}/{page}"), 403)


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8000", "127.0.0.1:8000", "[::1]:8000"])
def test_a_forwarded_port_is_trusted(viewer, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert viewer.request(f"/{viewer.token}/", headers=headers).status == 200


@pytest.mark.parametrize(
    "host",
    [None, "", "other.test", "localhost.other.test", "127.0.0.1.other.test", "notlocalhost",
     "localhost:80@other.test", "127x0x0x1"],
)
def test_another_host_is_refused(viewer, host):
    check_refused(viewer, viewer.request(f"/{viewer.token}/", headers={"Host": host}), 400, 403)


@pytest.mark.parametrize(
    "origin",
    "null http://other.test http://127.0.0.1 https://127.0.0.1:{} http://127.0.0.1:{}0".split(),
)
def test_another_origin_is_refused(viewer, origin):
    headers = {"Origin": origin.format(viewer.port)}
    check_refused(viewer, viewer.request(f"/{viewer.token}/api/recording", headers=headers), 403)


@pytest.mark.parametrize("path", ["/", "/{}", "/{}/", "/{}/api/grid/csv?view=threads", "/{}/none"])
def test_every_reply_has_a_strict_policy(viewer, path):
    headers = viewer.request(path.format(viewer.token)).headers
    policy = dict(rule.split(maxsplit=1) for rule in headers["Content-Security-Policy"].split(";"))
    assert set(policy.values()) == {"'none'", "'self'"}
    for directive in ("default-src", "base-uri", "form-action", "frame-ancestors"):
        assert policy[directive] == "'none'"
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert headers["Referrer-Policy"] == "no-referrer"
    assert "Access-Control-Allow-Origin" not in headers


def listening_addresses(pid):
    links = set()
    for path in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            links.add(os.readlink(path))
    tables = Path(f"/proc/{pid}/net").glob("tcp*")
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return [row[1] for row in rows if row[3] == TCP_LISTEN and f"socket:[{row[9]}]" in links]


def test_it_listens_on_loopback_only(viewer):
    address = int.from_bytes(socket.inet_aton(LOOPBACK), sys.byteorder)
    assert listening_addresses(viewer.process.pid) == [f"{address:08X}:{viewer.port:04X}"]


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE", "OPTIONS", "TRACE"])
def test_other_methods_are_refused(viewer, method):
    check_refused(viewer, viewer.request(f"/{viewer.token}/api/recording", method), 405)


@pytest.mark.parametrize(
    "headers, body",
    [({"Content-Length": 2}, "{}"), ({"Content-Length": 1 << 40}, ""),
     ({"Transfer-Encoding": "chunked"}, "2\r\n{}\r\n0\r\n\r\n")],
    ids=["small", "promised", "chunked"],
)
def test_a_body_is_refused(viewer, headers, body):
    check_refused(viewer, viewer.request(f"/{viewer.token}/", headers=headers, body=body), 413)


def test_an_oversized_request_is_refused(viewer):
    page = f"/{viewer.token}/"
    check_refused(viewer, viewer.request(f"{page}?{'a' * OVERSIZE}"), 414)
    check_refused(viewer, viewer.request(page, headers={"Padding": "a" * OVERSIZE}), 431)


@pytest.mark.parametrize(
    "text",
    ["GET {} NONSENSE", "GET {} HTTP/1.1\r\nno colon",
     "GET {} HTTP/1.1\r\nHost: localhost\r\nContent-Length: many"],
    ids=["version", "header", "length"],
)
def test_a_malformed_request_is_refused(viewer, text):
    request = text.format(f"/{viewer.token}/") + "\r\n\r\n"
    check_refused(viewer, viewer.send(request.encode()), 400, 413)


def test_an_unfinished_request_holds_nothing_up(phases):
    with viewing(phases.path) as viewer:
        with socket.create_connection((LOOPBACK, viewer.port)) as connection:
            connection.sendall(b"GET / HT")
            check_serves(viewer)
            viewer.stop()


@pytest.mark.parametrize(
    "question",
    """
    report?view=none report?view=%ff%1b report?view=threads&by=function report?filter=none
    report?time=later report?cpus=-1 report?view=wakes&by=cpu
    grid?view=threads&sort=none grid?view=threads&sort=cpu_s@x grid?view=threads&unfold=cpu_s
    grid?view=threads&unfold=name:cpu grid?view=threads&unfold=cpu_s:function
    grid/cells?view=threads&rows=513 grid/cells?view=threads&columns=129
    grid/cells?view=threads&row=-1 grid/cells?view=threads&column=4294967296
    grid/rows?view=memory&rows=513 grid/row?view=threads&id=3 grid/csv?view=threads&sort=none
    flame?weight=none flame?zoom=1..2 flame?zoom=zzzzzzzzzzzz flame?by=object
    timeline timeline?to=9&width=10 timeline?from=9&to=1&width=1 timeline?to=99999&width=12001
    timeline?to=18446744073709551615&width=1 timeline?to=9&width=1&lanes=301
    timeline?to=9&width=1&sort=none timeline?to=9&width=1&filter=cpu=0
    episode episode?id=t0 episode?id=t99 episode?id=c4294967295 episode?id=t1&at=soon
    """.split(),
)
def test_a_wrong_argument_is_explained(viewer, question):
    reply = viewer.request(f"/{viewer.token}/api/{question}")
    check_refused(viewer, reply, 400)
    assert reply.headers.get_content_type() == "text/plain"
    assert reply.body and reply.body.decode().isprintable()


def test_a_window_past_the_end_is_empty(viewer):
    last = 2**32 - 1
    window = viewer.json("grid/cells", view="threads", row=last, rows=9, column=last, columns=9)
    assert window == {"parts": [], "rows": []}
    assert viewer.json("episode", id="t1", at=2**58) is None
    assert viewer.ask("timeline", to=2**58, width=1, lane=last, lanes=9, reveal=last).status == 200


@pytest.fixture
def desktop(tmp_path):
    """An environment whose xdg-open only writes its arguments to `opened`."""
    opener = tmp_path / "xdg-open"
    opener.write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/opened\n')
    opener.chmod(0o755)
    (tmp_path / "opened").touch()
    return os.environ | {"PATH": str(tmp_path), "DISPLAY": ":99", "WAYLAND_DISPLAY": "none"}


def opened_addresses(folder):
    return wait_until((folder / "opened").read_text, "the browser starts").split()


def test_the_browser_gets_a_ticket_that_works_once(phases, desktop, tmp_path):
    with viewing(phases.path, opens=True, env=desktop) as viewer:
        address, = opened_addresses(tmp_path)
        assert viewer.token not in address
        assert urlsplit(address).netloc == f"{LOOPBACK}:{viewer.port}"
        ticket = urlsplit(address).path
        check_refused(viewer, viewer.request(f"{ticket}/api/recording"), 403)
        check_refused(viewer, viewer.request(ticket, headers={"Host": "other.test"}), 403)
        reply = viewer.request(ticket)
        assert (reply.status, reply.headers["Location"]) == (303, f"/{viewer.token}/")
        check_refused(viewer, viewer.request(ticket), 403)


def test_a_browser_is_wanted_only_with_a_screen_and_without_no_open(phases, desktop, tmp_path):
    def complaint(**options):
        with viewing(phases.path, **options) as viewer:
            check_serves(viewer)
            return viewer.stop()

    # Then an attempt shows before Weft ends, and there is no need to wait for a child.
    (tmp_path / "xdg-open").unlink()
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    console = {name: value for name, value in desktop.items() if name not in screens}
    assert "xdg-open" in complaint(opens=True, env=desktop)
    assert complaint(opens=False, env=desktop) == ""
    assert complaint(opens=True, env=console) == ""


def test_a_chosen_port_is_used_unless_it_is_taken(viewer, phases):
    taken = weft("view", "--no-open", "-i", phases.path, "--port", viewer.port, status=1)
    assert f"{LOOPBACK}:{viewer.port}" in taken.stderr
    assert taken.stdout == ""
    # A socket that is bound but does not listen keeps the port for Weft.
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((LOOPBACK, 0))
        _, port = holder.getsockname()
        with viewing(phases.path, "--port", port) as other:
            assert other.port == port
            check_serves(other)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
@pytest.mark.parametrize("is_used", [False, True], ids=["at once", "after use"])
def test_a_signal_ends_it_cleanly(phases, number, is_used):
    with viewing(phases.path) as viewer:
        if is_used:
            assert viewer.grid(view="hotspots", unfold="self_s:cpu")
        assert viewer.stop(number) == ""


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        ("", 1, "no recording"),
        ("-i absent.weft", 1, "absent.weft"),
        ("-i notes.txt", 1, "notes.txt"),
        ("-i /dev/stdin", 1, "pipe"),
        ("-i one.weft -i two.weft", 2, "one recording"),
        ("run.weft", 2, "-i run.weft"),
        ("threads", 2, "weft view --help"),
        ("--host", 2, "weft view --help"),
        ("--port 65536", 2, "--port"),
        ("--port http", 2, "--port"),
        ("--source-map old", 2, "OLD=NEW"),
    ],
)
def test_bad_input_is_an_error(tmp_path, arguments, status, words):
    (tmp_path / "notes.txt").write_text("This is no recording.\n" * 10)
    result = weft("view", "--no-open", *arguments.split(), cwd=tmp_path, status=status, input="")
    assert words in result.stderr
    assert result.stdout == ""


def test_it_keeps_to_the_newest_recording_that_it_found(phases, tmp_path):
    (tmp_path / "older.weft").touch()
    os.utime(tmp_path / "older.weft", (0, 0))
    shutil.copy(phases.path, tmp_path / "newer.weft")
    with viewing(None, cwd=tmp_path) as viewer:
        assert viewer.json("recording")["file"] == "newer.weft"
        (tmp_path / "older.weft").replace(tmp_path / "newer.weft")
        expected = phases.json("threads", "--time", "100ms..200ms")
        assert viewer.json("report", view="threads", time="100ms..200ms") == expected


def test_under_sudo_it_becomes_the_caller(phases):
    caller = pwd.getpwnam("nobody")
    environment = os.environ | {"SUDO_UID": str(caller.pw_uid), "SUDO_GID": str(caller.pw_gid)}
    # Only root can enter pytest's own folders.
    refusal = weft("view", "--no-open", "-i", phases.path, env=environment, status=1)
    assert "Permission denied" in refusal.stderr
    with tempfile.TemporaryDirectory(prefix="weft-test-") as home:
        path = shutil.copy(phases.path, home)
        for owned in (home, path):
            os.chown(owned, caller.pw_uid, caller.pw_gid)
        with viewing(path, cwd=home, env=environment) as viewer:
            lines = Path(f"/proc/{viewer.process.pid}/status").read_text().splitlines()
            status = {name: values for name, *values in map(str.split, lines)}
            assert status["Uid:"] == [str(caller.pw_uid)] * 4
            assert status["Gid:"] == [str(caller.pw_gid)] * 4
            assert "0" not in status["Groups:"]
            assert status["CapPrm:"] == status["CapEff:"] == ["0" * 16]
            # A range makes it open the file again.
            expected = phases.json("threads", "--time", "100ms..200ms")
            assert viewer.json("report", view="threads", time="100ms..200ms") == expected


SOURCE = (WORKLOADS / "spinner.c").read_text()
INNER = ["FRAME static void inner(double seconds)", "{", "    spin(seconds);", "}"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return tmp_path_factory.mktemp("project")


@pytest.fixture(scope="module")
def spinner(project, record):
    (project / "spinner.c").write_text(SOURCE)
    return record(compile_to(project / "spinner", project / "spinner.c"), 0.05)


@pytest.fixture
def source(project, spinner):
    """The source file of `spinner`, as it was recorded."""
    (project / "spinner.c").write_text(SOURCE)
    return project / "spinner.c"


def listing(viewer, **arguments):
    """The text that is shown of `inner`, and the notes."""
    report = viewer.json("report", view="source", focus="inner", **arguments)
    return [row["text"] for row in report["rows"] if row["text"]], " ".join(report["notes"])


def check_withheld(viewer, reason, **arguments):
    lines, notes = listing(viewer, **arguments)
    assert lines == []
    assert reason in notes and "--source-map" in notes


def test_source_is_shown_only_while_it_is_unchanged(spinner, source):
    with viewing(spinner.path) as viewer:
        assert listing(viewer) == (INNER, "")
        source.write_text(SOURCE.replace("spin(", "spun("))
        check_withheld(viewer, f"{source} has changed")
        source.unlink()
        check_withheld(viewer, f"{source} is missing")
        os.mkfifo(source)
        try:
            check_withheld(viewer, "not a regular file")
        finally:
            source.unlink()


def test_a_source_map_finds_a_moved_file(spinner, source, tmp_path):
    moved = Path(shutil.move(source, tmp_path))
    with viewing(spinner.path, "--source-map", f"{source.parent}={tmp_path}") as viewer:
        assert listing(viewer) == (INNER, "")
        moved.write_text(SOURCE + "\n")
        check_withheld(viewer, f"{moved} has changed")


def test_a_request_cannot_choose_a_file(spinner, source, tmp_path):
    moved = shutil.move(source, tmp_path)
    mapping = f"{source.parent}={tmp_path}"
    arguments = {"source-map": mapping, "source_map": mapping, "file": moved}
    with viewing(spinner.path, cwd=tmp_path) as viewer:
        check_withheld(viewer, "is missing", **arguments)
        for path in ("spinner.c", moved, "../" * 20 + moved, "%2e%2e%2f" * 20 + moved):
            check_refused(viewer, viewer.request(f"/{viewer.token}/{path}"), 404)


def test_naming_a_file_is_not_enough_to_have_it_served(record, tmp_path):
    private = tmp_path / "private.txt"
    (tmp_path / "spinner.c").write_text(f'#line 1 "{tmp_path}/old/../private.txt"\n{SOURCE}')
    recording = record(compile_to(tmp_path / "spinner", tmp_path / "spinner.c"), 0.05)
    private.write_text("private\n" * 100)
    for folder in ("old", "new"):
        (tmp_path / folder).mkdir()
    for options in ([], ["--source-map", f"{tmp_path}/old={tmp_path}/new"]):
        with viewing(recording.path, *options) as viewer:
            check_withheld(viewer, "private.txt was missing")
