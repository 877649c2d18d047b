"""Sixteen CPUs in two sockets, of which CPU 5 is offline."""

import pytest

from checks import check_reached_by

pytestmark = pytest.mark.scenario("sockets")


def test_only_online_cpus_count(outcome):
    assert outcome.recording("pinned").summary["cpus"] == 15


def test_cpus_on_both_sides_of_the_gap_are_sampled_and_have_their_sockets(outcome):
    recording = outcome.recording("pinned")
    rows = recording.rows("hotspots", "--by", "function,cpu,socket")
    places = {(row["cpu"], row["socket"]) for row in rows if row["function"] == "spin"}
    assert places == {(4, 0), (6, 0), (15, 1)}
    check_reached_by(recording, "main", "outer", "inner", "spin")
