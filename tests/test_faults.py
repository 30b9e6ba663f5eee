"""Crashes, and two runs at once."""

import os
import shutil
import signal
import subprocess
import time

import numpy as np
import psutil
import pytest
from helpers import COMMAND, cruisemap, fingerprint, numbers_of, small_study

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("faults")]
TARGETS = numbers_of("zones", "biomass")


def start(folder):
    return subprocess.Popen(
        [COMMAND, "run", folder, *TARGETS], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True
    )


def inputs_of(folder):
    return {path.name: path.read_bytes() for path in (folder / "data").rglob("*.*")}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    small_study(folder)
    started = time.monotonic()
    cruisemap("run", folder, *TARGETS)
    return folder, time.monotonic() - started


@pytest.mark.parametrize("moment", range(int(os.environ.get("CRUISEMAP_KILLS", 2))))
def test_the_same_command_carries_on(undisturbed, tmp_path, moment):
    clean, seconds = undisturbed
    shutil.copytree(clean, tmp_path, ignore=shutil.ignore_patterns("results", ".snakemake"), dirs_exist_ok=True)
    run = start(tmp_path)
    time.sleep(np.random.default_rng(moment).uniform(0.05, 0.9) * seconds)
    family = psutil.Process(run.pid).children(recursive=True)
    os.killpg(run.pid, signal.SIGINT if moment % 4 == 1 else signal.SIGKILL)
    assert b"Traceback" not in run.communicate()[1]
    psutil.wait_procs(family, timeout=5)
    assert fingerprint(tmp_path).items() <= fingerprint(clean).items()  # what is there is whole
    cruisemap("run", tmp_path, *TARGETS)
    assert fingerprint(tmp_path) == fingerprint(clean) and inputs_of(tmp_path) == inputs_of(clean)


def test_a_busy_study_is_refused_while_any_job_lives(tmp_path):
    small_study(tmp_path)
    run = start(tmp_path)
    try:
        run.stderr.readline()
        assert "Another run is working" in cruisemap("run", tmp_path, fails=True)
        snakemake = psutil.Process(run.pid).children()[0]
        while not (
            jobs := [p for p in snakemake.children(recursive=True) if ".snakemake/scripts" in " ".join(p.cmdline())]
        ):
            time.sleep(0.01)
        jobs[-1].suspend()
        snakemake.kill()
        run.kill()
        snakemake.wait()
        assert f"process {jobs[-1].pid}" in cruisemap("run", tmp_path, fails=True)
    finally:
        os.killpg(run.pid, signal.SIGKILL)
        run.communicate()


def test_many_jobs_start_on_a_cold_cache(tmp_path):
    script = (
        "from cruisemap.community.som import SelfOrganizingMap; import numpy\n"
        "print(SelfOrganizingMap(epochs=2, random_state=0).fit(numpy.eye(9)).codebook_.sum())"
    )
    python, environment = (
        COMMAND.replace("bin/cruisemap", "bin/python"),
        os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
    )
    jobs = [subprocess.Popen([python, "-c", script], env=environment, stdout=subprocess.PIPE) for _ in range(8)]
    assert len({job.communicate()[0] for job in jobs}) == 1 and not any(job.returncode for job in jobs)
    assert len(list(tmp_path.rglob("*.nbc"))) == 1
