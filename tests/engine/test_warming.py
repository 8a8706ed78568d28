"""Which kernels a process compiles. Each test needs a process that has used none yet."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

PRELUDE = """
import sys
from numba.core.dispatcher import Dispatcher
from stream_gp import datasets
from stream_gp._apps.cli.tour import tour
from stream_gp._base.settings import ModelSettings
from stream_gp._engine import Pipeline, warming
from stream_gp._io.files.records import to_records

def compiled():
    return {
        (f"{name}.{kernel.__name__}", signature)
        for name, module in list(sys.modules.items())
        if name.startswith(("stream_gp._bags", "stream_gp._engine.drift"))
        for kernel in vars(module).values()
        if isinstance(kernel, Dispatcher) and kernel.__module__ == name
        for signature in kernel.signatures
    }

def feed(records, settings):
    pipeline = Pipeline(settings)
    for record in records:
        pipeline.process(*record)
    Pipeline.restore({name: data for name, data in pipeline.changed_parts() if data})
    return next(iter(pipeline.models.values()))
"""


def printed(code):
    command = [sys.executable, "-c", PRELUDE + code]
    return subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True).strip()


def test_a_tracked_feed_compiles_no_kernel_of_the_bag_learner():
    code = """
warming.warm_up_tracking(ModelSettings())
records = [(None, record) for records, _ in tour(200) for record in records]
print(feed(records, ModelSettings()).drift.bags, compiled())
"""
    assert printed(code) == "200 set()"


@pytest.mark.parametrize("classifier", ["landmark", "pattern"])
def test_after_warming_up_a_change_of_pattern_waits_for_no_compiler(classifier):
    code = f"""
settings = ModelSettings(classifier={classifier!r})
warming.warm_up(settings)
before = compiled()
site = feed(to_records(datasets.Patterns(1500, drift="recurring", period=400), 25), settings)
print(site.drift.marks[-1].symptom, compiled() - before)
"""
    assert printed(code) == "returned_pattern set()"
