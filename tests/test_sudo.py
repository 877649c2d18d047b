"""Under sudo the program runs as the caller, who owns the recording."""

import contextlib
import os
import pwd
import select
import shutil
import signal
import tempfile
import time
from pathlib import Path

import pytest

from checks import check_reached_by
from namespaces import in_namespaces, with_private_mount
from support import (
    HANG_TIMEOUT_S,
    WEFT,
    WORKLOADS,
    Recording,
    children_of,
    compile_to,
    need,
    run,
    started,
    unavailable,
    wait_until,
    weft,
)
from terminal import SECOND_SIGNAL_WAIT_S, on_terminal
from unprivileged import paranoid_level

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
    if paranoid_level() > 2:
        pytest.skip("at this perf_event_paranoid, Debian's kernels ask for CAP_SYS_ADMIN")
    wanted = "+bpf,+perfmon"
    capable = [*as_caller(caller), f"--inh-caps={wanted}", f"--ambient-caps={wanted}"]
    program = shutil.copy(build("spinner.c"), home)
    run(*capable, "./weft", "record", "--", program, 0.1, cwd=home)
    check_reached_by(Recording(home / "spinner.1.weft"), "main", "outer", "inner", "spin")


def owners_in(home):
    return {path.lstat().st_uid for path in home.rglob("*") if path != home / "weft"}


def plant(link, target, caller):
    link.symlink_to(target)
    os.chown(link, caller.pw_uid, caller.pw_gid, follow_symlinks=False)


@pytest.fixture
def victims(caller):
    """A folder that anyone may write to, so that only Weft's own care can keep it out."""
    with tempfile.TemporaryDirectory(prefix="weft-test-") as name:
        folder = Path(name)
        (folder / "file").write_text("precious")
        os.mkfifo(folder / "pipe")
        for path in (folder, folder / "file", folder / "pipe"):
            path.chmod(0o777)
        yield folder


def is_untouched(victims):
    names = sorted(os.listdir(victims))
    return names == ["file", "pipe"] and (victims / "file").read_text() == "precious"


WRITERS = {
    "record": lambda path: ["record", "-q", "-o", path, "--", "true"],
    "doctor": lambda path: ["doctor", "--bug-report", path],
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("is_sudo", [True, False], ids=["sudo", "root"])
def test_a_link_at_the_output_is_replaced_or_refused(caller, home, victims, writer, is_sudo):
    def write(path, **options):
        environment = as_sudo_leaves_it(caller) if is_sudo else None
        return weft(*WRITERS[writer](path), cwd=home, env=environment, **options)

    plant(home / "out", victims / "file", caller)
    plant(home / "out.old", victims / "new", caller)
    plant(home / "piped", victims / "pipe", caller)
    write("out")
    assert (home / "out.old").is_symlink() and not (home / "out").is_symlink()
    assert "is a link" in write("piped", status=125 if writer == "record" else 1).stderr
    assert is_untouched(victims)
    assert not is_sudo or owners_in(home) == {caller.pw_uid}


def test_a_link_at_the_next_free_name_is_passed_over(caller, home, victims):
    plant(home / "true.1.weft", victims / "new", caller)
    weft("record", "-q", "--", "true", cwd=home, env=as_sudo_leaves_it(caller))
    assert (home / "true.2.weft").is_file() and is_untouched(victims)


def test_a_link_leads_to_no_folder_that_the_caller_cannot_write_to(caller, home, victims):
    victims.chmod(0o755)
    plant(home / "folder", victims, caller)
    command = WRITERS["record"]("folder/new")
    assert "denied" in weft(*command, cwd=home, env=as_sudo_leaves_it(caller), status=125).stderr
    assert is_untouched(victims)


def test_the_cache_is_the_callers_and_follows_no_planted_link(caller, home, victims, build):
    # Only debug information of some size is worth caching.
    ballast = build("symbols/templates.cpp", "-c", "-Dmain=unused", compiler="g++", name="big.o")
    program = compile_to(home / "spinner", "spinner.c", ballast, "-lstdc++", "-gz")

    def record_with_cache(folder, environment):
        environment = environment | {"XDG_CACHE_HOME": str(home / folder)}
        weft("record", "-q", "-o", "/dev/null", "--", program, 0.05, cwd=home, env=environment)

    record_with_cache("plain", os.environ)
    assert not (home / "plain").exists()
    record_with_cache("plain", as_sudo_leaves_it(caller))
    assert os.listdir(home / "plain" / "weft")

    shutil.rmtree(home / "plain" / "weft")
    plant(home / "plain" / "weft", victims, caller)
    plant(home / "linked", victims, caller)
    record_with_cache("plain", as_sudo_leaves_it(caller))
    record_with_cache("plain", os.environ)
    record_with_cache("linked", os.environ)
    assert is_untouched(victims)
    os.unlink(program)
    assert owners_in(home) == {caller.pw_uid}


def test_keeping_the_last_takes_the_callers_rights_and_outlasts_a_refusal(caller, home):
    command = [WEFT, "record", "-q", "-o", "run.weft", "--keep-last", "1ms", "--", "sleep", 600]
    path = home / "run.weft"
    with started(*command, cwd=home, env=as_sudo_leaves_it(caller)) as recorder:
        wait_until(path.exists, "the recording has its name")
        home.chmod(0o500)
        assert select.select([recorder.stderr], [], [], HANG_TIMEOUT_S)[0], "it says nothing"
        assert "keeps more than was asked" in recorder.stderr.readline()
        dropped_s = Recording(path).json()["dropped_s"]
        home.chmod(0o700)
        wait_until(lambda: Recording(path).json()["dropped_s"] > dropped_s, "it drops time again")
        run(*as_caller(caller), "./weft", "ctl", "stop", cwd=home)
    assert owners_in(home) == {caller.pw_uid}


def test_a_report_keeps_root_only_for_a_recording_that_needs_it(caller, home, build):
    source = Path(shutil.copy(WORKLOADS / "spinner.c", home))
    program = compile_to(home / "spinner", source)
    weft("record", "-q", "-o", "run.weft", "--", program, 0.05, cwd=home)
    source.chmod(0o600)

    def shows_source():
        command = ["report", "source", "--filter", "function=inner"]
        return "spin(seconds)" in weft(*command, cwd=home, env=as_sudo_leaves_it(caller)).stdout

    assert shows_source()
    os.chown(home / "run.weft", caller.pw_uid, caller.pw_gid)
    assert not shows_source()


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
        shell.interrupt_listener()
        shell.type("\x1a")
        shell.expect_match(r"(?s)Stopped.*ready>")
        stat = Path(f"/proc/{pid}/stat")
        wait_until(lambda: ") T " in stat.read_text(), "the program has stopped")
        shell.type("fg\n")
        wait_until(lambda: ") T " not in stat.read_text(), "the program runs again")
        os.kill(parent_of(pid), signal.SIGTERM)
        shell.expect("\n15\n")
        check_ending(shell, 0, [signal.SIGINT, signal.SIGTERM])


def family_of(pid):
    return [pid, *[member for child in children_of(pid) for member in family_of(child)]]


def test_no_process_of_wefts_stays_root(caller, shell):
    with listening(shell, "-q") as pid:
        family = family_of(parent_of(parent_of(pid)))
        assert len(family) == 5, "the keeper, the recorder, a witness for each, and the program"
        wanted = "Uid:" + f"\t{caller.pw_uid}" * 4
        statuses = [Path(f"/proc/{member}/status") for member in family]
        wait_until(lambda: all(wanted in path.read_text() for path in statuses), "all are theirs")
        check_ending(shell, 0, [])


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
        shell.interrupt_listener()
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
