"""The unit tests whose code differs on arm64."""

import pytest


@pytest.mark.scenario("few_registers")
def test_stacks_from_two_registers_are_right_or_cut(outcome):
    outcome.process("unit")


@pytest.mark.scenario("loops")
def test_every_instruction_of_a_waiting_loop_is_recognised(outcome):
    outcome.process("unit")


@pytest.mark.scenario("accesses")
def test_sampled_addresses_are_those_that_were_used(outcome):
    outcome.process("unit")
