"""The user collector where Yama lets a user look only into descendants, as on Ubuntu."""

import pytest

from support import total

pytestmark = pytest.mark.scenario("yama")


@pytest.mark.parametrize("name", ["attached_at_2", "attached_at_3"])
def test_attaching_names_yama_and_still_has_the_states(outcome, name):
    warning = outcome.process(name).stderr.splitlines()[0]
    assert "Yama" in warning and "kernel.yama.ptrace_scope=0" in warning
    recording = outcome.recording(name)
    assert any("Yama" in note for note in recording.summary["notes"])
    threads = recording.rows("threads")
    assert len(threads) == 7 and total(threads, "wait_s") > 0.9 * total(threads, "lifetime_s")


def test_a_program_that_weft_starts_has_its_waits(outcome):
    assert "Yama" not in outcome.process("launched").stderr
    assert outcome.recording("launched").rows("waits", "--sort", "wait_s")[0]["kind"] == "sleep"
