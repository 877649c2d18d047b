"""`weft doctor`. What takes another kernel or a sysctl is in vm/test_doctor_guests.py."""

import os
import pwd
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from doctoring import Diagnosis
from namespaces import in_namespaces, with_private_mount
from support import WEFT, need, run, weft

NAMES = {"BTF", "BPF", "perf events", "CPU timers", "PMU", "watchpoints", "ptrace", "locked memory",
         "open files"}


def diagnose(*prefix):
    return Diagnosis(run(*prefix, WEFT, "doctor").stdout)


def test_root_is_told_that_the_kernel_collector_works(collector, tmp_path):
    places = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    diagnosis = Diagnosis(weft("doctor", cwd=tmp_path, env=os.environ | places).stdout)
    assert set(diagnosis) == NAMES
    for name in ("BTF", "BPF", "perf events", "CPU timers"):
        assert (diagnosis[name].verdict, diagnosis[name].remedy) == ("works", "")
    assert diagnosis.choice == "the kernel collector."
    assert os.listdir(tmp_path) == []


def test_a_kernel_without_btf_means_the_user_collector(collector):
    diagnosis = diagnose(*with_private_mount("-t", "tmpfs", "none", "/sys/kernel/btf"))
    assert diagnosis["BTF"].verdict == diagnosis["BPF"].verdict == "no"
    assert "CONFIG_DEBUG_INFO_BTF" in diagnosis["BTF"].detail
    assert diagnosis.choice.startswith("the user collector with perf events")


def test_a_sandbox_that_refuses_perf_events_is_found_by_trying(collector, build):
    diagnosis = diagnose(build("without_perf.c"))
    assert diagnosis["perf events"].verdict == diagnosis["watchpoints"].verdict == "no"
    assert diagnosis.choice.startswith("the user collector without perf events")


def test_the_limit_on_files_that_it_asks_for_is_enough():
    need("prlimit")
    files = diagnose("prlimit", "--nofile=300")["open files"]
    wanted = re.fullmatch(r"sudo prlimit --pid \$\$ --nofile=(\d+)", files.remedy)[1]
    assert files.verdict == "limited"
    if run("prlimit", f"--nofile={wanted}", "true", status=None).returncode == 0:
        assert diagnose("prlimit", f"--nofile=300:{wanted}")["open files"].verdict == "works"


def test_under_sudo_it_speaks_for_both_and_the_report_gives_nothing_away(collector):
    caller = pwd.getpwnam("nobody")
    with tempfile.TemporaryDirectory(prefix="secret-") as folder:
        os.chown(folder, caller.pw_uid, caller.pw_gid)
        variables = {"SUDO_UID": str(caller.pw_uid), "SUDO_GID": str(caller.pw_gid),
                     "TOKEN": "secret-token", "HOME": folder, "USER": "secret-user"}
        renamed = [*in_namespaces("--uts"), "sh", "-c", 'hostname secret-host && exec "$@"', "sh"]
        command = [shutil.copy(WEFT, folder), "doctor", "--bug-report", "secret.txt"]
        output = run(*renamed, *command, cwd=folder, env=os.environ | variables).stdout
        path = Path(folder) / "secret.txt"
        assert path.stat().st_uid == caller.pw_uid
        report = path.read_text()

    as_root, as_caller = map(Diagnosis, output.split("Without sudo:"))
    assert (as_root["BPF"].verdict, as_root.choice) == ("works", "the kernel collector.")
    assert as_caller["BPF"].remedy.startswith("sudo weft record")
    assert as_caller.choice.startswith("the user collector")

    assert report.endswith(output)
    version = weft("--version").stdout.split()[1]
    online = os.sysconf("SC_NPROCESSORS_ONLN")
    for fact in (f"Weft: {version}", os.uname().release, "glibc", "libbpf.so", f"{online} online"):
        assert fact in report
    assert "secret" not in report and caller.pw_name not in report
    assert not re.search(r"(^|\s)[/~]", report)


def test_a_report_that_cannot_be_written_is_a_failure(tmp_path):
    result = weft("doctor", "--bug-report", tmp_path / "missing" / "report", status=1)
    assert "cannot write" in result.stderr and "BTF" in result.stdout


@pytest.mark.parametrize("words", [["now"], ["--bug-report"], ["--mend"]])
def test_wrong_usage(words):
    assert "weft doctor --help" in weft("doctor", *words, status=2).stderr
