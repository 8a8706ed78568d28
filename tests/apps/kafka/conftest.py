from contextlib import closing

import pytest

pytest.register_assert_rewrite("tests.support.service", "tests.support.workers")

from tests.support import require  # noqa: E402
from tests.support.broker import HOW_TO_GET, Broker, available  # noqa: E402
from tests.support.service import Site  # noqa: E402

# Compaction, retention and the end of an abandoned transaction come within a test's time.
_EAGER = {
    "log.cleaner.backoff.ms": 100,
    "log.retention.check.interval.ms": 1000,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
    "log.initial.task.delay.ms": 0,
}


@pytest.fixture(scope="session")
def broker():
    require(available(), HOW_TO_GET)
    with Broker(properties=_EAGER) as running:
        yield running


@pytest.fixture
def site(broker, tmp_path):
    with closing(Site(broker, tmp_path)) as opened:
        yield opened
