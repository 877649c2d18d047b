"""`weft doctor` at each level of paranoia and of Yama, and whether its commands help."""

import pytest

from doctoring import Diagnosis

pytestmark = pytest.mark.scenario("doctor")


def diagnosis(outcome, name):
    return Diagnosis(outcome.process(name).stdout)


def test_root_is_refused_nothing(outcome):
    root = diagnosis(outcome, "root")
    assert not any(facility.remedy for facility in root.values())
    assert root.choice == "the kernel collector."
    report = outcome.text("report.txt")
    assert f"Kernel: {outcome.guest.release}" in report and "perf_event_paranoid: 3" in report


def test_at_level_3_capabilities_load_bpf_but_open_no_timer(outcome):
    capable = diagnosis(outcome, "capable")
    assert capable["BPF"].verdict == "works"
    assert capable["perf events"].remedy == "sudo sysctl kernel.perf_event_paranoid=2"
    assert capable.choice.startswith("the user collector without perf events")


def test_a_user_is_told_of_paranoia_and_yama(outcome):
    strict = diagnosis(outcome, "strict")
    assert "perf_event_paranoid is 3" in strict["perf events"].detail
    assert strict["ptrace"].verdict == "limited" and "Yama" in strict["ptrace"].detail
    assert strict.choice.startswith("the user collector without perf events")


def test_its_commands_mend_both(outcome):
    mended = diagnosis(outcome, "mended")
    assert mended["perf events"].verdict == mended["ptrace"].verdict == "works"
    assert mended.choice.startswith("the user collector with perf events")


def test_yama_can_refuse_even_a_child(outcome):
    ptrace = diagnosis(outcome, "tight")["ptrace"]
    assert ptrace.verdict == "no" and "ptrace_scope is 2" in ptrace.detail


def test_the_locked_memory_that_it_asks_for_is_enough(outcome):
    assert diagnosis(outcome, "tight")["locked memory"].verdict == "limited"
    assert diagnosis(outcome, "loosened")["locked memory"].verdict == "works"
