"""The fixtures that all tests share, and the seed of the property tests.

`--hypothesis-profile long` searches further, from a fresh seed.
"""

import gc
from contextlib import nullcontext

import pytest
from hypothesis import HealthCheck, settings

from tests.command import cli, folder  # noqa: F401
from tests.export import servers
from tests.pictures import tab  # noqa: F401

common = {"deadline": None, "database": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("long", max_examples=2000, derandomize=False, **common)
settings.register_profile("quick", max_examples=60, derandomize=True, **common)


def pytest_configure(config):
    settings.load_profile(config.getoption("--hypothesis-profile") or "quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whatever needs a browser is slow."""
    for item in items:
        if "tab" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


def pytest_sessionfinish():
    servers.running.close()


def pytest_collection_finish():
    """The tests and their imports live to the end, so no collection of garbage need visit them."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def no_word_of_compiling(monkeypatch):
    """What a command says must not depend on which kernels earlier tests have compiled."""
    monkeypatch.setattr("funtree.cli.entry.announcing", nullcontext)
