"""A test marked `scenario("NAME")` gets an `outcome` from each guest that runs that scenario.

Each guest boots once, and runs the scenarios of the tests that were selected.
"""

import collections
import functools
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from emulator import boot
from guests import GUESTS
from image import Toolchain, make_image
from scenario import Outcome, Scenario


def pytest_addoption(parser):
    parser.addoption("--guest", action="append", choices=GUESTS, help="only in this guest")


def pytest_configure(config):
    config.addinivalue_line("markers", "scenario(name): the script in scenarios/ that it checks")


def scenario_of(test):
    return test.get_closest_marker("scenario").args[0]


def pytest_generate_tests(metafunc):
    scenario = Scenario(scenario_of(metafunc.definition))
    names = [name for name, guest in GUESTS.items() if scenario.runs_on(guest)]
    assert names, f"no guest runs {scenario.name}"
    metafunc.parametrize("outcome", names, indirect=True)


def guest_of(test):
    return test.callspec.params["outcome"]


def pytest_collection_modifyitems(config, items):
    wanted = config.getoption("guest") or GUESTS
    items[:] = [test for test in items if guest_of(test) in wanted]


@pytest.fixture(scope="session")
def boots(request, environment, tmp_path_factory):
    """For each guest's name, the future of its results."""
    scenarios = collections.defaultdict(set)
    for test in request.session.items:
        scenarios[guest_of(test)].add(scenario_of(test))

    @functools.cache
    def toolchain(architecture):
        return Toolchain(architecture, tmp_path_factory.mktemp("programs"))

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        futures = {}
        for name, chosen in scenarios.items():
            guest, folder = GUESTS[name], tmp_path_factory.mktemp(name, numbered=False)
            image = make_image(toolchain(guest.architecture), map(Scenario, chosen), folder)
            futures[name] = pool.submit(boot, guest, image, folder)
        yield futures
        pool.shutdown(cancel_futures=True)


@pytest.fixture
def outcome(request, boots):
    results = boots[request.param].result()
    return Outcome(GUESTS[request.param], results / scenario_of(request.node))
