"""Names, lines and inlined frames, from every form that symbols and debug information take."""

import contextlib
import http.server
import os
import re
import select
import shutil
import socket
import threading

import pytest

from checks import sampled_stacks, share_of, x86_64_only
from support import WORKLOADS, compile_to, has_frames, need, only, run, total

SOURCES = WORKLOADS / "symbols"
SECONDS = 0.2
RATE = ["--rate", 999]
COMPILERS = ["gcc", "clang"]
# The rest of a short run goes to starting the program and to reading its clock.
MOST = 0.8
# Where the time of layers.c goes, with and without its inlined functions.
ALL_LAYERS = ("main", "outer", "middle", "inner", "burn", "compute")
BUILD_ID = "0123456789abcdef0123456789abcdef01234567"


def line_of(path, text):
    """The number of the one line that contains `text`."""
    (number,) = [n for n, line in enumerate(path.read_text().splitlines(), 1) if text in line]
    return number


def share_through(recording, *frames):
    return share_of(sampled_stacks(recording), lambda stack: has_frames(stack, *frames))


def functions_of(recording):
    return {row["function"] for row in recording.rows("hotspots")}


def hot_lines(recording, function):
    """The places in `function` that most of the time passes through."""
    rows = recording.rows("hotspots", "--by", "function,line")
    enough_s = total(rows, "self_s") / 10
    return {
        (row["file"], row["line"])
        for row in rows
        if row["function"] == function and row["total_s"] > enough_s
    }


def warnings_of(recording):
    """What the recorder said, with its line breaks undone."""
    return " ".join(recording.process.stderr.split())


def check_layers(recording, source=SOURCES / "layers.c", share=MOST):
    """Every frame of layers.c is there, at the line of its call."""
    assert share_through(recording, *ALL_LAYERS) > share
    for function in ("outer", "middle"):
        expected = (str(source), line_of(source, f"{function}'s call"))
        assert hot_lines(recording, function) == {expected}
    header = SOURCES / "layers.h"
    assert hot_lines(recording, "inner") == {(str(header), line_of(header, "inner's work"))}
    assert "debug information" not in warnings_of(recording)


def check_only_lines(recording):
    """The functions of layers.c that have symbols are named, and the hot line is known."""
    assert share_through(recording, "main", "outer") > MOST
    assert "middle" not in functions_of(recording)
    hottest = recording.rows("hotspots", "--by", "line")[0]
    assert hottest["file"] == str(WORKLOADS / "workload.h")


def check_nameless(recording, program):
    assert recording.rows("hotspots")[0]["function"].startswith(f"{program.name}+0x")


def build_layers(folder, *flags, compiler="gcc", source=SOURCES / "layers.c"):
    """Compiles apart from linking, so that split DWARF lands in `folder` with either compiler."""
    compile_to(folder / "layers.o", source, "-c", f"-I{SOURCES}", *flags, compiler=compiler)
    run(compiler, folder / "layers.o", *flags, "-o", folder / "layers")
    return folder / "layers"


def split_off_debug_file(program, debug_file, *options):
    need("objcopy")
    debug_file.parent.mkdir(exist_ok=True)
    run("objcopy", "--only-keep-debug", *options, program, debug_file)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", program)


@pytest.fixture
def profile(record):
    """Records a workload of this file, with further environment variables."""

    def record_briefly(program, *options, **variables):
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        return record(program, SECONDS, options=[*RATE, *options], env=environment)

    return record_briefly


# DWARF as compilers and linkers write it


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("flag", ["-O0", "-gdwarf-4", "-gdwarf-5", "-gdwarf64", "-flto", "-static"])
def test_inlined_frames_have_their_lines(profile, tmp_path, compiler, flag):
    linker = ["-fuse-ld=lld"] if compiler == "clang" and flag == "-flto" else []
    check_layers(profile(build_layers(tmp_path, flag, *linker, compiler=compiler)))


@pytest.mark.parametrize("first, second", [("gcc", "clang"), ("clang", "gcc"), ("gcc", "gcc")])
def test_units_of_mixed_versions_and_compilers(profile, build, first, second):
    other = build("symbols/other_unit.c", "-c", "-gdwarf-4", compiler=second, name="other.o")
    recording = profile(build("symbols/layers.c", "-gdwarf-5", other, compiler=first))
    check_layers(recording, share=MOST / 4)
    source = SOURCES / "other_unit.c"
    assert (str(source), line_of(source, "elsewhere's call")) in hot_lines(recording, "elsewhere")
    # Inlined in two units and called out of line in one, it is still one function.
    rows = recording.rows("hotspots")
    assert only(rows, function="inner")["total_s"] > MOST * total(rows, "self_s")


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_discarded_code_lends_no_names_or_lines(profile, build, linker):
    flags = ["-ffunction-sections", "-Wl,--gc-sections", f"-fuse-ld={linker}"]
    recording = profile(build("symbols/discarded.c", SOURCES / "layers.c", *flags))
    check_layers(recording)
    files = {row["file"] for row in recording.rows("hotspots", "--by", "line")}
    assert str(SOURCES / "discarded.c") not in files


@pytest.mark.parametrize("compression", ["zlib", "zlib-gnu", "zstd"])
@pytest.mark.parametrize("separate", [False, True], ids=["inside", "separate"])
def test_compressed_sections(profile, tmp_path, compression, separate):
    option = f"--compress-debug-sections={compression}"
    program = build_layers(tmp_path, f"-Wl,{option}")
    if separate:
        split_off_debug_file(program, tmp_path / "layers.debug", option)
    check_layers(profile(program))


@pytest.mark.parametrize(
    "compiler, version, packer",
    [("gcc", 4, "dwp"), ("clang", 4, "llvm-dwp"), ("clang", 5, "llvm-dwp")],
)
def test_split_dwarf_in_a_package(profile, tmp_path, compiler, version, packer):
    need(packer)
    program = build_layers(tmp_path, "-gsplit-dwarf", f"-gdwarf-{version}", compiler=compiler)
    run(packer, tmp_path / "layers.dwo", "-o", tmp_path / "layers.dwp")
    (tmp_path / "layers.dwo").unlink()
    check_layers(profile(program))


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("version", [4, 5])
def test_split_dwarf_present_then_missing(profile, tmp_path, compiler, version):
    program = build_layers(tmp_path, "-gsplit-dwarf", f"-gdwarf-{version}", compiler=compiler)
    check_layers(profile(program))
    (tmp_path / "layers.dwo").unlink()
    recording = profile(program)
    check_only_lines(recording)
    assert "layers.dwo" in warnings_of(recording)


def test_shared_file_of_dwz_present_then_missing(profile, tmp_path):
    need("dwz")
    program = build_layers(tmp_path)
    twin = shutil.copy(program, tmp_path / "twin")
    run("dwz", "-m", "common.debug", "-M", "common.debug", program, twin, cwd=tmp_path)
    check_layers(profile(program))
    (tmp_path / "common.debug").unlink()
    recording = profile(program)
    check_only_lines(recording)
    assert "common.debug" in warnings_of(recording)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_debug_link_is_followed_only_to_the_same_build(profile, tmp_path, build_id):
    debug_file = tmp_path / ".debug" / "layers.debug"
    program = build_layers(tmp_path, f"-Wl,--build-id={build_id}")
    split_off_debug_file(program, debug_file)
    check_layers(profile(program))

    (tmp_path / "other").mkdir()
    other = build_layers(tmp_path / "other", "-O1", f"-Wl,--build-id={build_id}")
    run("objcopy", "--only-keep-debug", other, debug_file)
    recording = profile(program)
    check_nameless(recording, program)
    assert "another build" in warnings_of(recording)


# Code without debug information


def test_stripped_function_is_not_charged_to_its_neighbour(profile, build, tmp_path):
    library = tmp_path / "libhidden.so"
    compile_to(library, "symbols/hidden_library.c", "-shared", "-fPIC", "-fno-toplevel-reorder")
    symbols = [line.split() for line in run("nm", "-nS", library).stdout.splitlines()]
    names = [symbol[-1] for symbol in symbols]
    assert has_frames(names, "exported_neighbour", "hidden")
    start, size = (int(number, 16) for number in symbols[names.index("hidden")][:2])
    run("strip", library)

    recording = profile(build("symbols/library_user.c", library))
    hidden = f"libhidden.so+{start:#x}..{start + size:#x} (under library_entry)"
    assert share_through(recording, "main", "library_entry", hidden) > MOST
    assert "exported_neighbour" not in functions_of(recording)


def test_stripped_static_function_is_one_row(profile, tmp_path):
    program = build_layers(tmp_path, "-static", "-s")
    rows = profile(program).rows("hotspots")
    assert re.match(r"layers\+0x\w+\.\.0x\w+", rows[0]["function"])
    assert rows[0]["self_s"] > MOST * total(rows, "self_s")


def test_compressed_symbol_table(profile, tmp_path):
    need("objcopy", "xz")
    program = build_layers(tmp_path, "-g0")
    run("objcopy", "--only-keep-debug", program, tmp_path / "symbols")
    run("xz", tmp_path / "symbols")
    section = f"--add-section=.gnu_debugdata={tmp_path / 'symbols.xz'}"
    run("objcopy", "--strip-all", section, program)
    assert share_through(profile(program), "main", "outer") > MOST


@x86_64_only
@pytest.mark.parametrize(
    "flags",
    [
        "-fuse-ld=bfd",
        "-fuse-ld=bfd -Wl,-z,now",
        "-fuse-ld=bfd -fcf-protection -Wl,-z,ibtplt",
        "-fuse-ld=gold",
        "-fuse-ld=lld",
        "-fuse-ld=lld -fcf-protection -Wl,-z,force-ibt",
        "-fuse-ld=mold",
    ],
)
def test_plt_entries_are_named_after_their_targets(profile, build, flags):
    rows = profile(build("symbols/stubs.c", "-fno-builtin", *flags.split())).rows("hotspots")
    assert {row["function"] for row in rows[:3]} == {"abs@plt", "labs@plt", "indirect@plt"}
    assert total(rows[:3], "self_s") > MOST * total(rows, "self_s")


# Names


def test_libc_functions_have_their_public_names(profile, build):
    names = functions_of(profile(build("symbols/libc_user.c")))
    assert {"malloc", "free", "read"} <= names
    assert not [name for name in names if name.startswith("__GI_") or "@GLIBC" in name]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp_and_rust_names(profile, build, compiler):
    recording = profile(build("symbols/names.cpp", compiler=compiler))
    method = "shop::Cart<int>::total"
    share = MOST / 8
    assert share_through(recording, method, "shop::(anonymous namespace)::Till::ring") > share
    (lambda_name,) = [name for name in functions_of(recording) if name.endswith("operator()")]
    assert lambda_name.startswith(f"{method}::{{lambda")
    assert share_through(recording, method, lambda_name) > share
    assert share_through(recording, "main", "shop::cart::checkout") > share
    assert share_through(recording, "main", "shop::cart::refund") > share


def test_name_too_large_to_spell_out_stays_mangled(profile, build):
    recording = profile(build("symbols/huge_name.cpp", "-g0", compiler="g++"))
    name = recording.rows("hotspots")[0]["function"]
    assert name.startswith("_Z3hotI4PairI")
    assert share_through(recording, "main", name) > MOST


def test_template_heavy_program_is_named_throughout(profile, build):
    recording = profile(build("symbols/templates.cpp", compiler="g++"))
    assert share_through(recording, "main", "count_words") > MOST
    names = [row["function"] for row in recording.rows("hotspots") if row["module"] == "templates"]
    assert len([name for name in names if name.startswith("std::")]) > 30
    assert not [name for name in names if name.startswith("_Z")]


# The cache


@pytest.fixture
def cacheable(build):
    """Flags for a program with one build id whatever its source, and DWARF worth caching."""
    ballast = build("symbols/templates.cpp", "-c", "-Dmain=unused", compiler="g++", name="big.o")
    return [ballast, "-lstdc++", "-gz", f"-Wl,--build-id=0x{BUILD_ID}"]


def cache_entries(cache):
    return sorted((cache / "weft").glob(f"{BUILD_ID}-*"))


def test_cache_is_reused_and_survives_damage(profile, tmp_path, cacheable):
    cache = tmp_path / "cache"
    program = compile_to(tmp_path / "layers", "symbols/layers.c", *cacheable)
    check_layers(profile(program, XDG_CACHE_HOME=cache))
    assert (cache / "weft").stat().st_mode & 0o777 == 0o700
    (answers,) = [entry for entry in cache_entries(cache) if ".answers" in entry.name]

    # Loading an entry marks it as used, and only a miss would replace the DWARF's.
    (dwarf,) = [entry for entry in cache_entries(cache) if ".debug_info" in entry.name]
    inode = dwarf.stat().st_ino
    os.utime(answers, (0, 0))
    check_layers(profile(program, XDG_CACHE_HOME=cache))
    assert answers.stat().st_mtime > 0
    assert dwarf.stat().st_ino == inode

    for entry in cache_entries(cache):
        entry.write_bytes(entry.read_bytes().replace(b"middle", b"muddle"))
    assert b"muddle" in answers.read_bytes()
    check_layers(profile(program, XDG_CACHE_HOME=cache))


def test_cache_does_not_outlive_the_debug_information(profile, tmp_path, cacheable):
    cache = tmp_path / "cache"
    program = compile_to(tmp_path / "layers", "symbols/layers.c", *cacheable)
    check_layers(profile(program, XDG_CACHE_HOME=cache))
    assert cache_entries(cache)

    moved = tmp_path / "moved.c"
    moved.write_text("\n" * 10 + (SOURCES / "layers.c").read_text())
    compile_to(program, moved, f"-I{SOURCES}", *cacheable)
    check_layers(profile(program, XDG_CACHE_HOME=cache), source=moved)

    debug_file = tmp_path / "layers.debug"
    split_off_debug_file(program, debug_file)
    hidden = debug_file.rename(tmp_path / "hidden")
    check_nameless(profile(program, XDG_CACHE_HOME=cache), program)
    hidden.rename(debug_file)
    check_layers(profile(program, XDG_CACHE_HOME=cache), source=moved)


def test_cache_hides_neither_a_warning_nor_its_remedy(profile, tmp_path, cacheable):
    cache = tmp_path / "cache"
    unit = compile_to(tmp_path / "layers.o", "symbols/layers.c", "-c", "-gsplit-dwarf")
    program = tmp_path / "layers"
    run("gcc", unit, *cacheable, "-o", program)
    hidden = (tmp_path / "layers.dwo").rename(tmp_path / "hidden")
    for _ in range(2):
        assert "layers.dwo" in warnings_of(profile(program, XDG_CACHE_HOME=cache))
    hidden.rename(tmp_path / "layers.dwo")
    check_layers(profile(program, XDG_CACHE_HOME=cache))


def test_unusable_cache_is_ignored(profile, tmp_path, cacheable):
    (tmp_path / "file").touch()
    program = compile_to(tmp_path / "layers", "symbols/layers.c", *cacheable)
    check_layers(profile(program, XDG_CACHE_HOME=tmp_path / "file"))


# debuginfod


@pytest.fixture
def stripped(tmp_path):
    """A stripped program, whose debug file is tmp_path/server/buildid/BUILD_ID/debuginfo."""
    program = build_layers(tmp_path, f"-Wl,--build-id=0x{BUILD_ID}")
    folder = tmp_path / "server" / "buildid" / BUILD_ID
    folder.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", program, folder / "debuginfo")
    run("strip", program)
    return program


def client_settings(port, tmp_path):
    return {
        "DEBUGINFOD_URLS": f"http://127.0.0.1:{port}",
        "DEBUGINFOD_CACHE_PATH": tmp_path / "downloads",
        "no_proxy": "127.0.0.1",
    }


@contextlib.contextmanager
def serving(folder):
    def handler(*arguments):
        return http.server.SimpleHTTPRequestHandler(*arguments, directory=folder)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def test_debuginfod_is_used_when_asked(profile, stripped, tmp_path):
    with serving(tmp_path / "server") as port:
        check_layers(profile(stripped, "--debuginfod", **client_settings(port, tmp_path)))


def test_silent_debuginfod_is_left_alone_or_given_up(profile, stripped, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        settings = client_settings(listener.getsockname()[1], tmp_path)
        check_nameless(profile(stripped, **settings), stripped)
        assert not select.select([listener], [], [], 0)[0], "it connected without being asked"

        recording = profile(stripped, "--debuginfod", **settings)
        assert select.select([listener], [], [], 0)[0]
    check_nameless(recording, stripped)
    assert "timed out" in warnings_of(recording)


def test_namesakes_without_debug_information_stay_apart(record, tmp_path):
    source = "symbols/namesakes.cpp"
    flags = ["-g0", "-fno-ipa-icf"]
    second = compile_to(tmp_path / "second.o", source, *flags, "-c", "-DSECOND", compiler="g++")
    program = compile_to(tmp_path / "namesakes", source, *flags, second, compiler="g++")
    recording = record(program, options=RATE)
    names = [row["function"] for row in recording.rows("hotspots")]
    assert [names.count(name) for name in ("helper", "over", "whole")] == [2, 2, 1]
    text = recording.text("hotspots", "--limit", "all")
    assert len(set(re.findall(r"helper \(0x\w+\)", text))) == 2
