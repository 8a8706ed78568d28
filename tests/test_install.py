"""The package runs when installed outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import require

ROOT = Path(__file__).parent.parent


def python(*arguments, site=None):
    """Runs in `site`, where the installed copy shadows the checkout. Dependencies are shared."""
    environment = os.environ | ({"PYTHONPATH": str(site)} if site else {})
    return subprocess.check_output(
        [sys.executable, *arguments], cwd=site, env=environment, text=True
    )


def install(source, site):
    python("-m", "pip", "install", "--quiet", "--no-deps", "--target", site, source)
    assert python("-c", "import stream_gp; print(stream_gp.__file__)", site=site).startswith(
        str(site)
    )
    return site


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    python("-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, ROOT)
    return install(next(folder.glob("*.whl")), folder / "site")


def test_a_wheel_runs_the_demo(from_wheel):
    command = from_wheel / "bin" / "stream-gp", "demo", "--bags", "60", "--metrics-port", "0"
    assert "mistakes" in python(*command, site=from_wheel)


def test_a_git_url_installs_the_same_files(from_wheel, tmp_path):
    require(shutil.which("git") and (ROOT / ".git").exists(), "run from a git clone, with git")
    site = install(f"git+{ROOT.as_uri()}", tmp_path / "site")
    assert "evaluate" in python(site / "bin" / "stream-gp", "--help", site=site)
    tracked = subprocess.check_output(
        ["git", "ls-tree", "-r", "--name-only", "HEAD", "stream_gp"], cwd=ROOT, text=True
    )
    assert [name for name in tracked.split() if not (site / name).exists()] == []
