"""Fixtures for the end-to-end tests. Plain helpers are in support.py."""

import functools
import os
import signal
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

import support  # noqa: E402 (imported after the line above, so that its asserts explain themselves)
import unprivileged  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    """Keeps the user's cache, terminal settings and sudo out of every test."""
    if not support.WEFT.is_file():
        pytest.exit(f"{support.WEFT} does not exist: run scripts/build or set $WEFT", 2)
    # A shell's background job and nohup ignore these, which the workloads would inherit.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    with pytest.MonkeyPatch.context() as patch:
        for name in ("SUDO_UID", "SUDO_GID", "SUDO_USER", "DEBUGINFOD_URLS", "NO_COLOR", "COLUMNS"):
            patch.delenv(name, raising=False)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("LC_ALL", "C.UTF-8")
        for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS"):
            patch.setenv(name, f"halt_on_error=1:exitcode={support.SANITIZER_STATUS}", prepend=":")
        yield


@pytest.fixture(scope="session")
def collector(environment, tmp_path_factory):
    """Skips a test that records, unless the kernel collector works here."""
    if os.geteuid() != 0:
        pytest.skip("the kernel collector needs root")
    if not Path("/sys/kernel/btf/vmlinux").exists():
        pytest.skip("the kernel collector needs a kernel with BTF")
    path = tmp_path_factory.mktemp("probe") / "true.weft"
    probe = support.weft("record", "-q", "-o", path, "--", "true", status=None)
    if probe.returncode == 125:
        support.unavailable(f"the kernel collector cannot start: {probe.stderr}")
    assert probe.returncode == 0, probe.stderr


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build("shares.c", "-O0", compiler="clang") compiles a workload, once a session.

    The result is shared, so copy it before changing it. It is named after its source, or `name`.
    """

    @functools.cache
    def build_once(source, *flags, compiler="gcc", name=None):
        output = tmp_path_factory.mktemp("build") / (name or Path(source).stem)
        return support.compile_to(output, source, *flags, compiler=compiler)

    return build_once


@pytest.fixture(scope="session")
def record(collector, tmp_path_factory):
    """record(program, argument, options=["--rate", 999], status=3) gives a support.Recording.

    `under` is a command that Weft itself runs under. Other keywords go to support.run.
    """

    def record_command(*command, options=(), under=(), **run_options):
        folder = tmp_path_factory.mktemp("recording")
        path = folder / "run.weft"
        run_options.setdefault("cwd", folder)
        recorder = [*under, support.WEFT, "record", "-o", path, *options]
        return support.Recording(path, support.run(*recorder, "--", *command, **run_options))

    return record_command


@pytest.fixture(scope="session")
def phases(build, record):
    """A recording of workloads/phases.c, for tests that only report."""
    return record(build("phases.c"), options=["--rate", 999])


@pytest.fixture(scope="session")
def with_perf(build, tmp_path_factory):
    """The user collector where perf events are allowed, as an unprivileged.Way."""
    return unprivileged.make_way("perf", build, tmp_path_factory)


@pytest.fixture(scope="session")
def polled(build, tmp_path_factory):
    """The same where they are refused."""
    return unprivileged.make_way("polled", build, tmp_path_factory)


@pytest.fixture(scope="session", params=["with_perf", "polled"])
def way(request):
    return request.getfixturevalue(request.param)
