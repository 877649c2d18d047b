"""Text, CSV and JSON tell the same story, and names stay text in all of them."""

import csv
import io
import re
import signal
import subprocess
import unicodedata

import pytest

from checks import check_reached_by
from support import WEFT, only, started
from terminal import on_terminal

SHARED = ["--filter", "function=shared"]
TABLES = [["hotspots"], ["tree"], ["threads"], ["waits"]]
TABLES += [[view, *SHARED] for view in ("callers", "source", "asm")]
COLOUR = re.compile(r"\x1b\[[\d;]*m")
FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(A1)"]
# The last ends in half a UTF-8 character.
ODD_THREADS = ['a "b", c;d', "two\nlines", "\x1b[2J\x1b]0;x\x07", "\u202eevil", "線程 \udce7\udcb7"]
GENERIC = "<T>::get([u8; 2], x)"


def first_word(arguments):
    return arguments[0]


def csv_rows(recording, *arguments):
    text = recording.text(*arguments, "--format", "csv")
    return list(csv.DictReader(io.StringIO(text), strict=True))


def screen_of(recording, *arguments, **options):
    with on_terminal(WEFT, "report", *arguments, "-i", recording.path, **options) as terminal:
        return terminal.finish()


def display_width(line):
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in line)


def check_fits(screen, columns):
    lines = COLOUR.sub("", screen).splitlines()
    assert len(lines) > 1
    assert [line for line in lines if display_width(line) > columns] == []


@pytest.mark.parametrize("view", TABLES, ids=first_word)
def test_csv_has_the_rows_of_json(phases, view):
    rows = phases.rows(*view)
    records = csv_rows(phases, *view)
    assert len(records) == len(rows) > 0
    for row, record in zip(rows, records):
        assert list(record) == list(row)
        for column, value in row.items():
            if value is None:
                assert record[column] == ""
            elif isinstance(value, list):
                assert record[column] == ";".join(value)
            elif isinstance(value, str):
                assert record[column] in (value, "'" + value)
            elif not isinstance(value, bool):
                assert float(record[column]) == pytest.approx(value, abs=1e-6)


def test_the_summary_as_csv(phases):
    record, = csv_rows(phases, "summary")
    for column in ("elapsed_s", "cpu_s", "threads", "samples"):
        assert float(record[column]) == pytest.approx(phases.summary[column], abs=1e-6)


@pytest.mark.parametrize(
    "view, shown",
    zip(TABLES, ["inlined_step", "early", "helper-2", "sleep_s", "late", "costly", "ret"]),
    ids=[view[0] for view in TABLES],
)
def test_text_in_a_pipe_is_plain(phases, view, shown):
    # Each stray sample in the kernel adds a row above those that have no time of their own.
    text = phases.text(*view, "--limit", "all")
    assert shown in text
    assert "\x1b" not in text


@pytest.mark.parametrize("columns", [60, 100])
@pytest.mark.parametrize("view", [["summary"], *TABLES], ids=first_word)
def test_text_fits_the_terminal(phases, view, columns):
    check_fits(screen_of(phases, *view, columns=columns), columns)


def test_no_color_removes_colour_and_nothing_else(phases):
    coloured = screen_of(phases)
    assert COLOUR.search(coloured)
    assert screen_of(phases, variables={"NO_COLOR": "1"}) == COLOUR.sub("", coloured)


def test_a_failed_write_of_the_report_is_an_error(phases):
    with open("/dev/full", "w") as full:
        assert "No space left" in phases.report("tree", stdout=full, status=1).stderr


def test_a_reader_that_leaves_early_gets_no_complaint(phases):
    with started("true", stdin=subprocess.PIPE) as reader:
        reader.wait()
        result = phases.report("tree", stdout=reader.stdin, status=None)
    assert result.returncode in (0, -signal.SIGPIPE)
    assert result.stderr == ""


@pytest.fixture(scope="module")
def odd(build, record):
    return record(build("odd_names.c", "-g0"), *FORMULAS, *ODD_THREADS)


def test_json_keeps_odd_names(odd):
    names = [row["name"] for row in odd.rows("threads")]
    assert len(set(names)) == 1 + len(FORMULAS) + len(ODD_THREADS)
    assert {*FORMULAS, ODD_THREADS[0]} <= set(names)
    assert sum(name.startswith("線程 ") for name in names) == 1
    check_reached_by(odd, "run_named", "=SUM(A1)", GENERIC, entry=None)


@pytest.mark.parametrize("view", TABLES[:4], ids=first_word)
def test_csv_holds_no_formula(odd, view):
    records = csv_rows(odd, *view)
    assert len(records) == len(odd.rows(*view))
    cells = [cell for record in records for cell in record.values()]
    assert [cell for cell in cells if cell.startswith(tuple("=+-@\t\r"))] == []


def test_csv_keeps_odd_names_readable(odd):
    names = {record["name"] for record in csv_rows(odd, "threads")}
    assert {"'" + formula for formula in FORMULAS} | {ODD_THREADS[0]} <= names
    only(csv_rows(odd, "hotspots"), function=GENERIC)


def test_a_semicolon_in_a_name_does_not_deepen_a_stack(odd):
    depths = [len(record["stack"].split(";")) for record in csv_rows(odd, "tree")]
    assert depths == [len(row["stack"]) for row in odd.rows("tree")]


def check_only_text(text):
    categories = {letter: unicodedata.category(letter) for letter in text.replace("\n", "")}
    assert [letter for letter, kind in categories.items() if kind in ("Cc", "Cf", "Cs")] == []


@pytest.mark.parametrize(
    "view", [["summary"], ["threads"], ["hotspots", "--by", "thread,pool"]], ids=first_word
)
def test_names_cannot_control_the_terminal(odd, view):
    screen = screen_of(odd, *view, columns=80, variables={"NO_COLOR": "1"})
    check_only_text(screen)
    check_fits(screen, 80)
    assert not re.search("^lines", screen, re.MULTILINE)


def test_a_programs_name_cannot_control_the_terminal(build, record):
    check_only_text(record(build("spinner.c", name="a\x1b[2Jb"), 0.05).process.stderr)
