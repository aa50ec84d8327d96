"""The built wheel is whole, and works away from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile

from tests.support import ROOT, command

PACKAGES = {"chamber": "chamber", "protocols": "chamber_protocols"}


def test_the_wheel_has_every_file_and_runs_the_main_job(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in PACKAGES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    wanted = {
        "/".join((package, *path.relative_to(source / name).parts))
        for name, package in PACKAGES.items()
        for path in (source / name).rglob("*")
        if path.is_file()
    }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", tmp_path, source]
    subprocess.run(build, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == wanted
        wheel.extractall(site)
    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = "import chamber, chamber_protocols as p; print(chamber.__file__, p.__file__)"
    assert (
        subprocess.check_output([sys.executable, "-c", where], text=True, **away).count(str(site))
        == 2
    )
    for words in (("simulate", "triads", "--for", "1 h"), ("replay", "data"), ("report", "data")):
        assert command(*words, **away).returncode == 0
