import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import require

pytest_plugins = ["tests.support.browser", "tests.support.prometheus"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

# They start a server, build the package or read public data. Tests that use one are slow.
SLOW_FIXTURES = {"broker", "secured", "browser", "prometheus", "from_wheel", "world", "data"}


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else ()
        fixtures = set(item.fixturenames).difference(parameters)
        if fixtures & SLOW_FIXTURES and not item.get_closest_marker("essential"):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def data():
    """The folder of public data files."""
    folder = os.environ.get("STREAM_GP_DATA", "")
    require(folder and Path(folder).is_dir(), "set STREAM_GP_DATA to the files in docs/files.md")
    return Path(folder).resolve()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skips((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skips((yield))


def _forbid_skips(report):
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"nothing may skip in CI: {report.longrepr}"
    return report
