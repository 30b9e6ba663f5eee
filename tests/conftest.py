import json
import os
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """As in the workflow's jobs."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def from_r():
    return json.loads((Path(__file__).parent / "reference" / "from_r.json").read_text())


@pytest.fixture(scope="session")
def data():
    if not Path(os.environ.get("CRUISEMAP_DATA", "/nowhere")).is_dir():
        pytest.skip("CRUISEMAP_DATA does not name the folder of real data")
    return Path(os.environ["CRUISEMAP_DATA"]).resolve()
