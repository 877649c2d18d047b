"""Under sudo the program runs as the caller, who owns the recording."""

import os
import pwd
import shutil
import tempfile
from pathlib import Path

import pytest

from checks import check_reached_by
from namespaces import in_namespaces, with_private_mount
from support import WEFT, Recording, need, run, unavailable, weft

SUDOERS = """
Defaults env_reset, !fqdn, !syslog, !pam_session, !pam_acct_mgmt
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


def test_real_sudo_keeps_the_callers_environment(caller, home, tmp_path):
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

    # Only the caller's PATH leads to it.
    (home / "bin").mkdir()
    (home / "bin" / "greet").write_text('#!/bin/sh\necho "$(id -u) $FLAVOUR $HOME"\n')
    (home / "bin" / "greet").chmod(0o755)
    result = run(*private, *user, "sudo", "-n", "./weft", "record", "--", "greet", cwd=home)

    assert result.stdout == f"{caller.pw_uid} two words {home}\n"
    assert {path.stat().st_uid for path in home.glob("*.weft")} == {caller.pw_uid}
    assert all(path.stat().st_uid == caller.pw_uid for path in home.glob(".cache/**/*"))
    assert "greet" in run(*user, "./weft", "report", "threads", cwd=home).stdout
