"""Cached machine code is never stale."""

import os
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from shutil import copytree, ignore_patterns
from types import ModuleType

from numba.core.dispatcher import Dispatcher

import stream_gp
from stream_gp._base.compiled import dependencies


def kernels():
    for found in pkgutil.walk_packages(stream_gp.__path__, "stream_gp."):
        if "kernel\ndef " in Path(found.module_finder.find_spec(found.name).origin).read_text():
            members = vars(import_module(found.name)).values()
            yield from (each for each in members if isinstance(each, Dispatcher))


def callees(kernel):
    names = kernel.py_func.__code__.co_names
    used = [kernel.py_func.__globals__.get(name) for name in names]
    modules = [each for each in used if isinstance(each, ModuleType)]
    used += [vars(module).get(name) for module in modules for name in names]
    return [each for each in used if isinstance(each, Dispatcher)]


def test_each_kernel_s_fingerprint_covers_every_kernel_that_it_calls():
    calls = {(a.__module__, b.__module__) for a in kernels() for b in callees(a)}
    assert len(calls) > 30
    assert [(a, b) for a, b in calls if b not in dependencies(a)] == []


def test_editing_a_kernel_recompiles_its_callers_in_other_packages(tmp_path):
    package = tmp_path / "stream_gp"
    copytree(stream_gp.__path__[0], package, ignore=ignore_patterns("__pycache__"))

    def write(name, imports, value):
        (package / name).mkdir(exist_ok=True)
        (package / name / "code.py").write_text(
            f"from {dependencies.__module__} import kernel\n{imports}\n"
            f"@kernel\ndef {name}():\n    return {value}\n"
        )

    def run():
        code = "from stream_gp.outer.code import outer as f; print(f(), len(f.stats.cache_hits))"
        environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
        command = [sys.executable, "-B", "-c", code]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    write("inner", "", "1")
    write("middle", "from stream_gp.inner import (\n    code,\n)", "code.inner()")
    write("outer", "from stream_gp.middle.code import middle", "middle()")
    assert run() == ["1", "0"]
    assert run() == ["1", "1"]
    write("inner", "", "2")
    assert run() == ["2", "0"]
