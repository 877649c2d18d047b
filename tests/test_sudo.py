"""Under sudo the program runs as the caller, who owns the recording."""

import contextlib
import os
import pwd
import shutil
import signal
import tempfile
import time
from pathlib import Path

import pytest

from checks import check_reached_by
from namespaces import in_namespaces, with_private_mount
from support import WEFT, Recording, need, run, unavailable, wait_until, weft
from terminal import SECOND_SIGNAL_WAIT_S, on_terminal

SUDOERS = """
Defaults env_reset, use_pty, !fqdn, !syslog, !pam_session, !pam_acct_mgmt
Defaults secure_path=/usr/sbin:/usr/bin:/sbin:/bin
nobody ALL=(root) NOPASSWD: ALL
"""
IDENTITY = "id -u; id -ru; id -g; id -G; grep -E '^Cap(Prm|Eff)' /proc/self/status"


@pytest.fixture
def caller(collector):
    return pwd.getpwnam("nobody")


@pytest.fixture
def home(caller):
    """A folder of the caller's with a copy of Weft. Only root can enter pytest's own."""
    with tempfile.TemporaryDirectory(prefix="weft-test-") as folder:
        os.chown(folder, caller.pw_uid, caller.pw_gid)
        shutil.copy(WEFT, Path(folder) / "weft")
        yield Path(folder)


def as_caller(caller):
    need("setpriv")
    return ["setpriv", f"--reuid={caller.pw_uid}", f"--regid={caller.pw_gid}", "--init-groups"]


def as_sudo_leaves_it(caller):
    return os.environ | {"SUDO_UID": str(caller.pw_uid), "SUDO_GID": str(caller.pw_gid)}


def test_the_program_has_the_callers_identity(caller, home):
    expected = run(*as_caller(caller), "sh", "-c", IDENTITY, cwd=home).stdout
    result = weft("record", "--", "sh", "-c", IDENTITY, cwd=home, env=as_sudo_leaves_it(caller))
    assert result.stdout == expected
    owner = (home / "sh.1.weft").stat()
    assert (owner.st_uid, owner.st_gid) == (caller.pw_uid, caller.pw_gid)


def test_the_callers_program_has_names_and_stacks(caller, home, build):
    program = shutil.copy(build("spinner.c"), home)
    weft("record", "--", program, 0.1, cwd=home, env=as_sudo_leaves_it(caller))
    check_reached_by(Recording(home / "spinner.1.weft"), "main", "outer", "inner", "spin")


def test_without_privilege_the_error_names_the_remedy(caller, home):
    command = ["./weft", "record", "--collector", "kernel", "--", "touch", "ran"]
    assert "sudo" in run(*as_caller(caller), *command, cwd=home, status=125).stderr
    assert os.listdir(home) == ["weft"]


def test_two_capabilities_are_enough(caller, home, build):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("at this perf_event_paranoid, Debian's kernels ask for CAP_SYS_ADMIN")
    wanted = "+bpf,+perfmon"
    capable = [*as_caller(caller), f"--inh-caps={wanted}", f"--ambient-caps={wanted}"]
    program = shutil.copy(build("spinner.c"), home)
    run(*capable, "./weft", "record", "--", program, 0.1, cwd=home)
    check_reached_by(Recording(home / "spinner.1.weft"), "main", "outer", "inner", "spin")


@pytest.fixture
def user(caller, home, tmp_path):
    """A prefix that runs a command as the caller, who may use the real sudo."""
    need("sudo")
    sudoers = tmp_path / "sudoers"
    sudoers.write_text(SUDOERS)
    sudoers.chmod(0o440)
    # These rules exist only inside the namespace, which has no network either.
    private = with_private_mount("--bind", sudoers, "/etc/sudoers") + in_namespaces("--net")
    variables = [f"HOME={home}", f"PATH={home}/bin:/usr/bin:/bin", "FLAVOUR=two words"]
    user = [*as_caller(caller), "env", "-i", *variables]
    probe = run(*private, *user, "sudo", "-n", "true", cwd=home, status=None)
    if probe.returncode != 0:
        unavailable(f"sudo does not work in a private namespace: {probe.stderr}")
    return [*private, *user]


def test_real_sudo_keeps_the_callers_environment(caller, home, user):
    # Only the caller's PATH leads to it.
    (home / "bin").mkdir()
    (home / "bin" / "greet").write_text('#!/bin/sh\necho "$(id -u) $FLAVOUR $HOME"\n')
    (home / "bin" / "greet").chmod(0o755)
    result = run(*user, "sudo", "-n", "./weft", "record", "--", "greet", cwd=home)

    assert result.stdout == f"{caller.pw_uid} two words {home}\n"
    assert {path.stat().st_uid for path in home.glob("*.weft")} == {caller.pw_uid}
    assert all(path.stat().st_uid == caller.pw_uid for path in home.glob(".cache/**/*"))
    assert "greet" in run(*user, "./weft", "report", "threads", cwd=home).stdout


SETTINGS = "umask 002; ulimit -Ss 16384; ulimit -Sn 300; ulimit -St 1000; ulimit -c 0"
SHOW_SETTINGS = "sh -c 'umask; cat /proc/self/limits'"
RECORD = "./weft record -q -o run.weft"


@pytest.mark.parametrize(
    "before, after",
    [("", ""), ("umask 077; ulimit -Sn 400; exec", ""), ("", "prlimit --stack=4000000:")],
    ids=["shell", "subshell", "after sudo"],
)
@pytest.mark.parametrize("has_terminal", [False, True], ids=["script", "terminal"])
def test_real_sudo_keeps_the_callers_umask_and_limits(home, user, has_terminal, before, after):
    def shown_by(prefix):
        command = [*user, "sh", "-c", f"{SETTINGS}; ({before} {prefix} {SHOW_SETTINGS}); exit"]
        if not has_terminal:
            return run(*command, cwd=home).stdout
        with on_terminal(*command, cwd=home) as terminal:
            return terminal.finish()

    assert shown_by(f"sudo -n {after} {RECORD} --") == shown_by(after)


def test_real_sudo_keeps_the_callers_core_limit(home, user):
    allow_cores = "ulimit -Hc 0 && ulimit -Hc 1000"
    if run("sh", "-c", allow_cores, status=None).returncode != 0:
        pytest.skip("root cannot raise a hard limit here")
    script = f"ulimit -c 1000; sudo -n {RECORD} -- sh -c 'ulimit -Sc; ulimit -Hc'; exit"
    result = run("prlimit", "--core=unlimited", *user, "sh", "-c", script, cwd=home)
    assert result.stdout == "1000\n1000\n"


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


@pytest.fixture
def shell(home, user, build):
    """The terminal of the caller's interactive shell."""
    shutil.copy(build("listener.c"), home)
    with on_terminal(*user, "PS1=ready>", "bash", "--norc", "-i", cwd=home) as terminal:
        terminal.expect("ready>")
        yield terminal


@contextlib.contextmanager
def listening(shell, options=""):
    """The pid of a recorded listener. sudo's session is out of the reach of `started`."""
    shell.type(f"sudo -n ./weft record {options} -- ./listener\n")
    pid = int(shell.expect_match(r"(?m)^\r?(\d+)\r*\n")[1])
    handle = os.pidfd_open(pid)
    try:
        yield pid
    finally:
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(handle, signal.SIGKILL)
        os.close(handle)


def check_ending(shell, status, signals):
    """The listener still has its terminal, and has had exactly these signals."""
    time.sleep(SECOND_SIGNAL_WAIT_S)
    shell.type("\x04")
    shell.expect_match(r"(?s)finished\n.*ready>")
    shell.type("exit\n")
    lines = shell.finish(status).replace("^C", "").split("\n")
    _pid, *received = [int(line) for line in lines if line.isdigit()]
    assert received == signals


def test_the_program_keeps_sudos_terminal_after_the_duration(shell):
    with listening(shell, "--duration 300ms") as pid:
        shell.expect_match(f"(?s)weft report.*runs on.*waiting for process {pid}")
        shell.type("\x03")
        shell.expect("^C2\n")
        shell.type("\x1a")
        shell.expect_match(r"(?s)Stopped.*ready>")
        stat = Path(f"/proc/{pid}/stat")
        wait_until(lambda: ") T " in stat.read_text(), "the program has stopped")
        shell.type("fg\n")
        wait_until(lambda: ") T " not in stat.read_text(), "the program runs again")
        os.kill(parent_of(pid), signal.SIGTERM)
        shell.expect("\n15\n")
        check_ending(shell, 0, [signal.SIGINT, signal.SIGTERM])


def test_the_program_keeps_sudos_terminal_when_the_recorder_is_killed(shell):
    with listening(shell) as pid:
        os.kill(parent_of(pid), signal.SIGKILL)
        shell.expect(f"waiting for process {pid}")
        check_ending(shell, 128 + signal.SIGKILL, [])


def test_the_program_keeps_sudos_terminal_when_it_ignores_sigterm(shell):
    with listening(shell, "-q") as pid:
        monitor = os.getsid(pid)
        os.kill(parent_of(monitor), signal.SIGTERM)
        shell.expect(f"waiting for process {pid}")
        check_ending(shell, 128 + signal.SIGTERM, [signal.SIGTERM])


def test_ctrl_c_on_sudos_terminal_reaches_the_program_once(shell):
    with listening(shell, "-q"):
        shell.type("\x03")
        shell.expect("^C2\n")
        check_ending(shell, 0, [signal.SIGINT])
    assert "waiting" not in shell.screen


def test_the_programs_status_passes_through_sudos_terminal(home, user):
    script = f"sudo -n {RECORD} -- sh -c 'exit 3'"
    with on_terminal(*user, "sh", "-c", script, cwd=home) as terminal:
        assert terminal.finish(3) == ""


@pytest.mark.parametrize(
    "command",
    ["sudo -n {} </dev/null >log 2>&1", "sudo -n sh -c '{} >log 2>&1; exit'"],
    ids=["redirected", "inside a shell"],
)
def test_the_duration_returns_at_once_unless_the_terminal_needs_weft(home, user, command):
    os.mkfifo(home / "gate")
    (home / "gate").chmod(0o666)
    recorder = command.format(f"{RECORD} --duration 100ms -- cat gate")
    with on_terminal(*user, "sh", "-c", f"{recorder} && echo ran on >gate", cwd=home) as terminal:
        terminal.finish()
    wait_until(lambda: (home / "log").read_text().endswith("\nran on\n"), "the program ends")
