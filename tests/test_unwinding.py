"""Stacks are whole, or are marked and counted as cut."""

import shutil

import pytest

from checks import (
    OVERLOAD_SHARE,
    ROUNDING_S,
    WHOLE_STACK_SHARE,
    check_callers,
    check_complete,
    check_reached_by,
    same_share,
    same_wait_count,
    sampled_stacks,
    share_of,
    stacks_through,
    without_overload,
    x86_64_only,
)
from support import has_frames, is_overloaded, is_truncated, need, only, total

FRAME_POINTERS = ["-fomit-frame-pointer", "-fno-omit-frame-pointer"]
LIBRARY = ("-shared", "-fPIC")
STACK_FRAME_LIMIT = 4096


def plugin_flags(name, frame_bytes):
    return f"-DHOT_FUNCTION={name}", f"-DFRAME_BYTES={frame_bytes}"


@pytest.mark.parametrize("frame_pointers", FRAME_POINTERS)
@pytest.mark.parametrize("depth, frame_bytes", [(2000, 256), (1, 128 * 1024), (40, 9000)])
def test_large_stacks_reach_main(build, record, frame_pointers, depth, frame_bytes):
    program = build("recursion.c", frame_pointers, f"-DFRAME_BYTES={frame_bytes}")
    recording = record(program, depth, 0.3)
    rows = without_overload(stacks_through(recording, "spin"))
    check_callers(rows, "main", *["descend"] * depth, "spin")


def test_a_stack_beyond_the_limit_hangs_under_one_marked_root(build, record):
    recording = record(build("recursion.c"), STACK_FRAME_LIMIT + 100, 0.3)
    hotspots = recording.rows("hotspots")
    roots = {row["function"]: row["total_s"] for row in hotspots if is_truncated([row["function"]])}
    spin_s = only(hotspots, function="spin")["total_s"]
    assert sum(roots.values()) >= spin_s - ROUNDING_S
    root, = [name for name in roots if not is_overloaded([name])]
    assert "deep" in root and roots[root] > (1 - OVERLOAD_SHARE) * spin_s
    # The way down touches a megabyte of new stack, which can be slow in a virtual machine.
    assert recording.summary["incomplete_stack_share"] > 0.5


@x86_64_only
@pytest.mark.parametrize("fault", ["missing", "invalid"])
def test_bad_unwind_information_cuts_only_its_own_stacks(build, record, fault):
    recording = record(build("broken_frames.c"), fault)
    check_reached_by(recording, "main", "sound")
    for row in stacks_through(recording, "beyond_relay"):
        assert is_truncated(row["stack"])
        assert "unwind" in row["stack"][0]
        assert row["stack"][1:3] == [f"relay_{fault}", "beyond_relay"]
    assert share_of(sampled_stacks(recording), is_truncated) == same_share(0.5, recording)
    assert recording.summary["incomplete_stack_share"] == pytest.approx(0.5, abs=0.15)
    assert "unwind" in recording.process.stderr


@x86_64_only
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2"])
def test_frame_pointers_stand_in_for_unwind_information(build, record, compiler, level):
    flags = level, "-g0", "-fno-omit-frame-pointer", "-fno-asynchronous-unwind-tables"
    recording = record(build("short_calls.c", *flags, compiler=compiler), options=["--rate", 5000])
    check_reached_by(recording, "main", "repeat", "choose")
    check_reached_by(recording, "main", "repeat", "choose", "leaf")


@x86_64_only
def test_code_without_a_frame_does_not_borrow_its_callers(build, record):
    recording = record(build("broken_frames.c", "-fno-omit-frame-pointer"), "frameless")
    for row in stacks_through(recording, "beyond_relay"):
        assert is_truncated(row["stack"])
        assert row["stack"][1:3] == ["relay_frameless", "beyond_relay"]


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
@pytest.mark.parametrize("form", ["pie", "no-pie", "library"])
def test_every_linker_gives_the_same_stacks(build, record, linker, form):
    need(f"ld.{linker}")
    if form == "library":
        command = build("plugin_host.c"), 0.1, build("plugin.c", f"-fuse-ld={linker}", *LIBRARY)
    else:
        command = [build("plugin.c", f"-fuse-ld={linker}", "-DAS_PROGRAM", f"-f{form}", f"-{form}")]
    check_reached_by(record(*command), "main", "plugin_run", "hot_function")


def test_a_static_program_has_whole_stacks(build, record):
    recording = record(build("spinner.c", "-static"), 0.1)
    check_reached_by(recording, "main", "outer", "inner", "spin")


def stacks_in_handler(recording):
    """Only from `spin`: at the handler itself, the kernel may still be setting its registers."""
    return stacks_through(recording, "spin")


@pytest.mark.parametrize(
    "mode, frames",
    [
        ("plain", ["main", "interrupted", "spinning_handler"]),
        ("nested", ["main", "interrupted", "raising_handler", "spinning_handler"]),
    ],
)
def test_a_signal_handler_leads_back_to_the_interrupted_code(build, record, mode, frames):
    recording = record(build("handlers.c"), mode)
    for row in stacks_in_handler(recording):
        assert row["stack"][0] == "_start"
        assert [frame for frame in row["stack"] if frame in frames] == frames


@x86_64_only
def test_a_fault_on_a_first_instruction_belongs_to_that_function(build, record):
    recording = record(build("handlers.c"), "entry")
    for row in stacks_in_handler(recording):
        stack = row["stack"]
        assert stack[0] == "_start"
        trampoline = stack.index("exiting_handler") - 1
        assert stack[trampoline - 2:trampoline] == ["main", "faults_at_entry"]


def test_a_handler_on_an_alternate_stack_is_whole_or_marked(build, record):
    recording = record(build("handlers.c"), "alternate")
    for row in stacks_in_handler(recording):
        stack = row["stack"]
        assert is_truncated(stack) or has_frames(stack, "main", "interrupted"), stack


def test_the_vdso_leads_back_to_main(build, record):
    recording = record(build("clock_reader.c"))
    modules = recording.rows("hotspots", "--by", "module")
    assert only(modules, module="[vdso]")["total_s"] > 0.3 * total(modules, "self_s")
    rows = sampled_stacks(recording, "--filter", "module=*vdso*")
    assert share_of(rows, lambda stack: has_frames(stack, "main", "read_clocks")) == 1
    in_vdso = [row for row in recording.rows("hotspots") if row["module"] == "[vdso]"]
    assert any("clock_gettime" in row["function"] for row in in_vdso), in_vdso


@pytest.mark.parametrize(
    "flags",
    [
        ["-Wl,-z,lazy"],
        ["-Wl,-z,now"],
        pytest.param(["-fcf-protection", "-Wl,-z,ibtplt"], marks=x86_64_only),
    ],
    ids=" ".join,
)
def test_a_linker_stub_has_a_name_and_a_caller(build, record, flags):
    library = build("empty_library.c", *LIBRARY)
    recording = record(build("stub_caller.c", library, *flags), options=["--rate", 2000])
    check_reached_by(recording, "main", "call_often", "do_nothing@plt")


def test_a_library_is_not_taken_for_the_one_that_had_its_address(build, record):
    first = build("plugin.c", *LIBRARY, *plugin_flags("in_first", 256), name="first.so")
    second = build("plugin.c", *LIBRARY, *plugin_flags("in_second", 1024), name="second.so")
    recording = record(build("plugin_host.c"), 0.1, *[first, second] * 3)
    assert len({load["address"] for load in recording.truth}) == 1
    hotspots = recording.rows("hotspots")
    for function, module in (("in_first", "first.so"), ("in_second", "second.so")):
        check_reached_by(recording, "main", "plugin_run", function)
        row = only(hotspots, function=function, module=module)
        assert row["total_s"] / total(hotspots, "self_s") == same_share(0.5, recording)


def test_programs_at_one_address_keep_their_own_rules(build, record):
    fixed = ("-DAS_PROGRAM", "-fno-pie", "-no-pie")
    first = build("plugin.c", *fixed, *plugin_flags("in_first", 256), name="first")
    second = build("plugin.c", *fixed, *plugin_flags("in_second", 1024), name="second")
    recording = record("sh", "-c", '"$0" & "$1"; wait; "$1" & "$0"; wait', first, second)
    hotspots = recording.rows("hotspots")
    for function in ("in_first", "in_second"):
        check_reached_by(recording, "main", "plugin_run", function)
        share = only(hotspots, function=function)["total_s"] / total(hotspots, "self_s")
        assert share == same_share(0.5, recording)


@pytest.mark.parametrize("how", ["memfd", "unlink"])
def test_a_program_without_a_file_has_names_and_stacks(build, record, tmp_path, how):
    recording = record(shutil.copy(build("fileless.c"), tmp_path), how)
    check_reached_by(recording, "main", "without_file", "spin")
    assert "(deleted)" not in only(recording.rows("hotspots"), function="spin")["module"]


def test_thousands_of_paths_to_one_wait_all_stay_apart(build, record):
    recording = record(build("many_paths.c"))
    check_complete(recording)
    bits = {"zero": "0", "one": "1"}
    paths = {
        int("".join(bits.get(frame, "") for frame in row["stack"]), 2)
        for row in recording.rows("waits", "--by", "stack")
        if "wait_briefly" in row["stack"]
    }
    assert len(recording.truth) > 2000
    # The kernel also counts a block that is woken before the thread leaves its CPU, and a page
    # fault may block outside the counted stretch. Colliding stacks would lose hundreds.
    assert len(paths ^ set(recording.truth)) < len(recording.truth) / 100


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_stacks_that_look_alike_stay_apart(build, record, compiler, level):
    recording = record(build("look_alikes.c", level, compiler=compiler))
    assert recording.summary["walks_missed"] < recording.summary["walks"] / 2
    waits = recording.rows("waits", "--by", "stack", "--filter", "kind=sleep")
    for path, count in recording.truth.items():
        first, last = path.split()
        rows = [row for row in waits if has_frames(row["stack"], first, "outer", "inner", last)]
        assert total(rows, "wait_count") == same_wait_count(count), path


def test_code_that_linkers_and_gcc_add_has_whole_stacks(build, record):
    library = build("empty_library.c", *LIBRARY)
    recording = record(build("reloader.c"), library, options=["--rate", 5000])
    in_library = sampled_stacks(recording, "--filter", f"module={library.name}")
    assert share_of(in_library, lambda stack: "main" in stack) == 1
    assert share_of(sampled_stacks(recording), is_truncated) <= 1 - WHOLE_STACK_SHARE
