"""Moorline as users install it: from a wheel or a git URL, and run away from the checkout."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, arguments)], check=True)


def from_wheel(folder):
    pip("wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def from_git(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this copy of Moorline is not a git checkout")
    return f"git+{ROOT.as_uri()}"


def page_files(root):
    folder = root / "streams/pipeline/routes/page/static"
    return sorted(file.relative_to(folder) for file in folder.rglob("*"))


@pytest.mark.parametrize("source", [from_wheel, from_git])
def test_an_installed_copy_runs_the_demo_outside_the_checkout(source, tmp_path):
    site = tmp_path / "site"
    pip("install", "--no-deps", "--no-build-isolation", "--target", site, source(tmp_path))

    # -S skips the .pth file of an editable install, so only the installed copy can be imported.
    path = os.pathsep.join([str(site), sysconfig.get_path("purelib"), sysconfig.get_path("platlib")])
    demo = subprocess.run(
        [sys.executable, "-S", site / "bin" / "moorline", "demo", "--no-kafka"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )

    assert demo.returncode == 0, demo.stderr
    assert "Scheduled" in demo.stdout
    if source is from_wheel:  # the other has only what is committed
        assert page_files(site) == page_files(ROOT) != []


def test_the_lock_file_pins_every_package_and_names_no_host():
    pins = [line for line in (ROOT / "requirements.lock").read_text().splitlines() if not line.startswith("#")]

    assert "faust-streaming==0.15.3" in pins
    assert all("==" in pin and "://" not in pin for pin in pins)
