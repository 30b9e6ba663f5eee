"""`make test-install`: the built wheel and a git URL each install outside the checkout and run the example."""

import os
import site
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, assert_same_results


def install(folder, source):
    """Into a new environment, which borrows this one's libraries but not its cruisemap."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", "--no-deps", source], check=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(site.getsitepackages()[0])
    assert (packages / "cruisemap/workflow/Snakefile").exists()
    return folder / "bin/cruisemap"


def test_the_wheel_with_a_read_only_install_and_home(tmp_path, example):
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True, capture_output=True)
    command, home, study = (
        install(tmp_path / "venv", next(tmp_path.glob("*.whl"))),
        tmp_path / "home",
        tmp_path / "a {study}",
    )
    home.mkdir()
    # File modes do not stop root, and a read-only mount stops everyone.
    script = 'for f in "$1" "$2"; do mount --bind -o ro "$f" "$f"; done; "$3" init "$4"; "$3" check "$4"; "$3" run "$4"'
    environment = {key: value for key, value in os.environ.items() if not key.startswith("XDG_")} | {"HOME": str(home)}
    unshare = ["unshare", "--mount", *["--map-root-user"] * bool(os.geteuid())]
    subprocess.run(
        [*unshare, "sh", "-ec", script, "-", tmp_path / "venv", home, command, study],
        env=environment,
        cwd="/",
        check=True,
    )
    assert_same_results(study, example)


def test_a_git_url(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    command = install(tmp_path / "venv", f"git+{Path(ROOT).as_uri()}")
    for arguments in (["init"], ["check"], ["run"]):
        subprocess.run([command, *arguments, "study"], cwd=tmp_path, check=True)
    assert (tmp_path / "study/results/report.html").exists()
