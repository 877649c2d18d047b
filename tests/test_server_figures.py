"""Every figure that `weft view` serves is the one that `weft report` prints."""

import struct

import pytest

from support import WEFT, Recording, only, parse_json, run, total
from viewing import viewing

# `phases` lasts longer than this on any machine.
RANGE = "50ms..500ms"
QUESTIONS = [{}, {"time": RANGE}, {"filter": "thread=helper-*"}]
FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(A1)"]
NS_PER_S = 1e9


@pytest.fixture(scope="module")
def viewer(phases):
    with viewing(phases.path) as viewer:
        yield viewer


def as_options(arguments):
    return [word for name, value in arguments.items() for word in (f"--{name}", value)]


def exactly(figure):
    """CSV has nine decimals, and sums of floats are rounded."""
    return pytest.approx(figure, abs=2e-9)


def reports(viewer, recording, question):
    """Each view that takes the question, with what `weft report` answers."""
    views = viewer.json("recording")["views"]
    assert {"summary", "hotspots", "tree", "source", "waits"} <= {view["name"] for view in views}
    for view in views:
        if "filter" in question and "thread" not in view["filter_keys"]:
            continue
        report = recording.json(view["name"], *as_options(question))
        # The page itself says that it took the hottest function.
        advice = " Choose another with --filter function=NAME."
        report["notes"] = [note for note in report["notes"] if not note.endswith(advice)]
        yield {"view": view["name"], **question}, report


def check_csv(records, rows):
    assert len(records) == len(rows)
    for record, row in zip(records, rows):
        for heading, field in record.items():
            value = row[heading]
            if isinstance(value, bool):
                assert field == str(value).lower()
            elif isinstance(value, (int, float)):
                assert float(field) == exactly(value), heading
            else:
                text = ";".join(value) if isinstance(value, list) else value or ""
                assert field == ("'" + text if text.startswith(tuple("=+-@\t")) else text)


def depth_first(rows):
    """A tree's rows, each after its parent. Siblings keep their order."""
    places = {tuple(row["stack"]): place for place, row in enumerate(rows)}

    def places_of_path(row):
        return [places[tuple(row["stack"][:depth + 1])] for depth in range(len(row["stack"]))]

    return sorted(rows, key=places_of_path)


def check_tree(viewer, arguments, rows):
    """CSV has every row with its path, and the grid those that are open, by their last names."""
    rows = depth_first(rows)
    check_csv(viewer.csv(**arguments), rows)
    grid = viewer.grid(**arguments)
    assert grid
    remaining = (row | {"stack": row["stack"][-1]} for row in rows)
    for shown in grid:
        assert any(shown.items() <= row.items() for row in remaining), shown


def check_table(viewer, arguments, rows):
    check_csv(viewer.csv(**arguments), rows)
    for shown, row in zip(viewer.grid(**arguments), rows, strict=True):
        figures = {name for name, value in row.items() if isinstance(value, (int, float))}
        assert figures <= set(shown), arguments
        assert shown == {name: row[name] for name in shown}, arguments


@pytest.mark.parametrize("question", QUESTIONS, ids=["whole", "range", "filter"])
def test_reports_grids_and_csv_equal_the_report(viewer, phases, question):
    for arguments, report in reports(viewer, phases, question):
        assert viewer.json("report", **arguments) == report, arguments
        assert viewer.json("grid", **arguments)["notes"] == report["notes"]
        rows = report.get("rows", [report])
        if arguments["view"] == "tree":
            check_tree(viewer, arguments, rows)
        elif arguments["view"] != "summary":
            check_table(viewer, arguments, rows)


@pytest.fixture(scope="module", params=["seeded", "real"])
def long_recording(request, tmp_path_factory):
    """With so many events that the viewer reads only a part of them for a range of time."""
    if request.param == "real":
        record = request.getfixturevalue("record")
        return record("sysbench", "threads", "--threads=64", "--events=100", "--time=0", "run")
    path = tmp_path_factory.mktemp("seeded") / "server.weft"
    run(WEFT.parent / "bench" / "synthesize", "server", 100, 400_000, path)
    return Recording(path)


@pytest.mark.parametrize("shares", [(0, 0.1), (0.5, 0.502), (0.3, 0.7), (0.9, 2)])
def test_a_range_of_a_long_recording_equals_the_report(long_recording, shares):
    assert long_recording.summary["events"] > 100_000
    time = "..".join(f"{long_recording.summary['elapsed_s'] * share:.6f}s" for share in shares)
    with viewing(long_recording.path) as viewer:
        for view in ("summary", "waits", "wakes", "threads"):
            expected = long_recording.json(view, "--time", time)
            assert viewer.json("report", view=view, time=time) == expected, view


def test_a_prediction_equals_the_report(viewer, phases):
    assert viewer.json("report", cpus=8) == phases.json("summary", "--cpus", 8)


def test_a_window_is_a_piece_of_the_grid(viewer):
    whole = [list(row.values()) for row in viewer.grid(view="threads")]
    window = viewer.json("grid/cells", view="threads", row=1, rows=1, column=2, columns=3)
    assert [(row["name"], row["cells"]) for row in window["rows"]] == [(whole[1][0], whole[1][2:5])]


def test_csv_is_of_the_current_view(viewer):
    arguments = {"view": "threads", "sort": "tid", "reversed": 1, "search": "HELPER",
                 "unfold": "cpu_s:cpu"}
    grid = viewer.grid(**arguments)
    assert {row["name"] for row in grid} == {"helper-1", "helper-2"}
    assert grid[0]["tid"] > grid[1]["tid"]
    records = viewer.csv(**arguments)
    assert list(records[0]) == list(grid[0])
    check_csv(records, grid)


def test_names_that_look_like_formulas_stay_text(build, record):
    recording = record(build("odd_names.c", "-g0"), *FORMULAS, 'a,"b"')
    with viewing(recording.path) as viewer:
        assert {*FORMULAS} < {row["name"] for row in viewer.grid(view="threads")}
        records = viewer.csv(view="threads", unfold="cpu_s:thread")
        functions = viewer.csv(view="hotspots")
    assert {"'" + name for name in FORMULAS} | {'a,"b"'} < {record["name"] for record in records}
    only(functions, function="'=SUM(A1)")
    fields = [field for record in records + functions for field in [*record, *record.values()]]
    assert [field for field in fields if field.startswith(tuple("=+-@\t\r"))] == []


def figures_by_row(rows, identity, column):
    """Leaves out what is nothing, which a part may lack."""
    return {tuple(str(row[name]) for name in identity): row[column] for row in rows if row[column]}


@pytest.mark.parametrize("key", ["thread", "cpu", "core", "socket"])
@pytest.mark.parametrize(
    "view, column, identity",
    [
        ("hotspots", "self_s", ["function", "module"]),
        ("hotspots", "total_s", ["function", "module"]),
        ("threads", "cpu_s", ["tid"]),
        ("threads", "wait_count", ["tid"]),
        ("waits", "wait_s", ["object", "kind"]),
    ],
)
def test_parts_add_up_and_equal_the_filtered_report(viewer, phases, view, column, identity, key):
    grid = viewer.grid(view=view, unfold=f"{column}:{key}")
    # Once CPUs are told apart, samples are scaled to the time on each, which shifts their weights.
    everywhere = [] if key == "thread" else ["--filter", f"{key}=*"]
    whole = figures_by_row(phases.rows(view, *everywhere), identity, column)
    assert whole and figures_by_row(grid, identity, column) == exactly(whole)
    parts = [heading for heading in grid[0] if heading.startswith(f"{column} (")]
    assert len(parts) == len(phases.rows("threads", "--by", key))
    for row in grid:
        assert sum(row[part] or 0 for part in parts) == exactly(row[column])
    for part in parts:
        label = part[len(column) + 2:-1]
        rows = phases.rows(view, "--filter", f"{key}={label}")
        assert figures_by_row(grid, identity, part) == figures_by_row(rows, identity, column)


def test_a_rows_stacks_add_up_to_it(viewer, phases):
    cells = viewer.json("grid/cells", view="hotspots", search="shared", rows=9)
    row = viewer.json("grid/row", view="hotspots", id=only(cells["rows"], name="shared")["id"])
    assert row["cells"] == only(phases.rows("hotspots"), function="shared")
    assert row["filters"] == ["function=shared"]
    stacks = row["cpu"]["heaviest"]
    assert total(stacks, "time_s") == exactly(row["cells"]["total_s"])
    assert {stack["frames"][1]["function"] for stack in stacks} == {"early", "late"}


@pytest.mark.parametrize("question", QUESTIONS, ids=["whole", "range", "filter"])
def test_the_flame_graph_weighs_what_the_reports_do(viewer, phases, question):
    for weight, view, column in [("cpu", "hotspots", "self_s"), ("wait", "waits", "wait_s")]:
        expected_s = total(phases.rows(view, *as_options(question)), column)
        for inverted in ("", "1"):
            flame = viewer.json("flame", weight=weight, inverted=inverted, **question)
            assert flame["whole_ns"] / NS_PER_S == exactly(expected_s)


def test_the_timeline_has_each_threads_time(viewer, phases):
    recording = viewer.json("recording")
    width = 50
    picture = viewer.body("timeline", to=recording["end_ns"], width=width, lanes=300, flat=1)
    length, = struct.unpack_from("<I", picture)
    lanes = parse_json(picture[4:4 + length].decode())["lanes"]
    # Utilisation and the critical path come first, and a pixel ends with its critical share.
    assert len(picture) == 4 + length + (2 + len(lanes)) * width * (len(recording["states"]) + 1)
    times = {lane["label"]: lane["cpu_ns"] / NS_PER_S for lane in lanes if lane["id"][0] == "t"}
    assert times == exactly({row["thread"]: row["cpu_s"] for row in phases.rows("threads")})
