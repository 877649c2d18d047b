"""The allocator's probes."""

import pytest

from support import has_frames, total

pytestmark = pytest.mark.scenario("heap")


@pytest.mark.parametrize("function", ["use_grown", "use_nested", "use_placed"])
def test_a_block_has_its_site(outcome, function):
    if outcome.guest.name.startswith("arm64"):
        pytest.skip("QEMU interrupts only after a branch there, so no sample shows a stall")
    rows = outcome.recording("blocks").rows("memory", "--filter", f"function={function}")
    assert {row["allocation_function"] for row in rows} >= {function}


def test_stacks_inside_the_allocator_reach_their_callers(outcome):
    rows = [row for row in outcome.recording("blocks").rows("tree") if "calloc" in row["stack"]]
    whole = [row for row in rows if has_frames(row["stack"], "churn", "calloc")]
    assert total(whole, "self_s") > 0.8 * total(rows, "self_s")
