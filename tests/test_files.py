"""A recording stands on its own, and a file that is not a sound recording gets a clear error."""

import os
import random
import shutil
import struct

import pytest

from checks import check_reached_by, check_states_add_up
from support import WORKLOADS, Recording, compile_to, only, weft

MAGIC_BYTES = 8
HEADER_BYTES = MAGIC_BYTES + 4


@pytest.fixture(scope="module")
def sound(build, record):
    """Long enough to have been written in several pieces."""
    return record(build("spinner.c"), 1.2)


@pytest.fixture
def file_of(tmp_path):
    def write(contents):
        path = tmp_path / "input.weft"
        path.write_bytes(contents)
        return Recording(path)

    return write


def error_of(recording):
    result = recording.report(status=1)
    assert result.stdout == ""
    assert recording.path.name in result.stderr
    return result.stderr.lower()


def test_a_missing_file(tmp_path):
    assert "no such file" in error_of(Recording(tmp_path / "missing.weft"))


def test_a_folder(tmp_path):
    assert "directory" in error_of(Recording(tmp_path))


def test_no_recording_in_the_folder(tmp_path):
    assert "weft record" in weft("report", cwd=tmp_path, status=1).stderr


def test_an_empty_file(file_of):
    assert "empty" in error_of(file_of(b""))


@pytest.mark.parametrize("contents", [b"x", b"some text\n" * 100, b"\x7fELF" + bytes(100)], ids=len)
def test_a_foreign_file(file_of, contents):
    assert "not a weft recording" in error_of(file_of(contents))


def test_a_file_from_a_newer_weft(sound, file_of):
    contents = bytearray(sound.path.read_bytes())
    version, = struct.unpack_from("<I", contents, MAGIC_BYTES)
    struct.pack_into("<I", contents, MAGIC_BYTES, version + 1)
    assert "newer" in error_of(file_of(contents))


def test_a_flipped_bit_is_always_noticed(sound, file_of):
    generator = random.Random(1)
    original = sound.path.read_bytes()
    for _ in range(25):
        contents = bytearray(original)
        contents[generator.randrange(HEADER_BYTES, len(contents))] ^= 1 << generator.randrange(8)
        assert "damaged" in error_of(file_of(contents))


def test_a_cut_file_opens_as_partial(sound, file_of):
    contents = sound.path.read_bytes()
    elapsed_s = 0
    for size in [len(contents) * tenths // 10 for tenths in range(1, 10)] + [len(contents) - 1]:
        cut = file_of(contents[:size])
        assert cut.summary["partial"] is True
        assert elapsed_s <= cut.summary["elapsed_s"] <= sound.summary["elapsed_s"]
        elapsed_s = cut.summary["elapsed_s"]
        cut.text("tree")
    check_states_add_up(cut)
    check_reached_by(cut, "main", "outer", "inner", "spin")


@pytest.mark.parametrize("size", [MAGIC_BYTES, HEADER_BYTES, HEADER_BYTES + 5])
def test_a_file_cut_before_its_first_record(sound, file_of, size):
    error_of(file_of(sound.path.read_bytes()[:size]))


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_names_outlive_the_binary(record, tmp_path, build_id):
    def build_as(name):
        flags = ["-DAS_PROGRAM", f"-DHOT_FUNCTION={name}", "-DFRAME_BYTES=256"]
        return compile_to(tmp_path / "program", "plugin.c", *flags, f"-Wl,--build-id={build_id}")

    def reports():
        views = [["hotspots", "--by", "line"], ["tree"], ["asm", "--filter", "function=old_name"]]
        return [old.rows(*view) for view in views]

    old = record(build_as("old_name"))
    check_reached_by(old, "main", "plugin_run", "old_name")
    before = reports()
    new = record(build_as("new_name"))
    check_reached_by(new, "main", "plugin_run", "new_name")
    assert reports() == before
    (tmp_path / "program").unlink()
    assert reports() == before


def test_edited_source_is_not_shown_as_if_it_had_run(record, tmp_path):
    source = shutil.copy(WORKLOADS / "phases.c", tmp_path)
    recording = record(compile_to(tmp_path / "phases", source))
    choice = ["--filter", "function=shared"]
    assert "costly line" in recording.text("source", *choice)
    (tmp_path / "phases.c").write_text("/* another file */\n" * 100)
    result = recording.report("source", *choice)
    assert "another file" not in result.stdout or "changed" in result.stdout + result.stderr
    (tmp_path / "phases.c").unlink()
    lines = recording.rows("source", *choice)
    assert only(lines, line=max(lines, key=lambda row: row["total_s"])["line"])["total_s"] > 0.2


def test_without_room_for_its_temporary_file_a_report_says_what_it_lacks(build, record, tmp_path):
    recording = record(build("ping_pong.c"), 100_000)
    assert recording.summary["core_time"]
    summary = recording.json("summary", env=os.environ | {"TMPDIR": str(tmp_path / "absent")})
    assert summary["core_time"] is summary["findings"] is None
    assert summary["cpu_s"] == recording.summary["cpu_s"]
    assert any("TMPDIR" in note for note in summary["notes"])
