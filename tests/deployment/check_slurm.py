"""`make test-slurm`: the example through a Slurm on this machine. It needs root."""

import subprocess
import tempfile
from pathlib import Path

from helpers import COMMAND, ROOT, assert_same_results, cruisemap


def test_the_example_runs_as_a_few_slurm_jobs(tmp_path, example):
    cruisemap("init", tmp_path / "study")
    quick = [
        "--slurm-status-command=squeue",
        "--slurm-init-seconds-before-status-checks=2",
        "--seconds-between-status-checks=2",
    ]
    run = [COMMAND, "run", tmp_path / "study", "--profile", "slurm", "--partition", "main", *quick]
    with tempfile.TemporaryDirectory() as home:  # the path of a socket must be short
        subprocess.run([ROOT / "tools/with_slurm.sh", home, *run], check=True, timeout=900)
        jobs = Path(home, "jobs.log").read_text().splitlines()
    assert 8 <= len(jobs) <= 12 and all("JobState=COMPLETED Partition=main" in job for job in jobs)
    assert_same_results(tmp_path / "study", example)
